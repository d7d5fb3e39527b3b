"""The drift report, in a frame."""

from fastapi import APIRouter, Response

from spamloop.web.bodies import read_period
from spamloop.web.page_request import FromBrowser

router = APIRouter()


@router.get("/report")
def report(request: FromBrowser, since: str = "", until: str = "") -> Response:
    read_period(since, until)  # A refusal inside the frame would be JSON.
    return request.page("report.html", since=since, until=until)
