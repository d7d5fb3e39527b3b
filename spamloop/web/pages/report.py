"""The drift report, in a frame."""

from fastapi import APIRouter, Response

from spamloop.web.page_request import FromBrowser

router = APIRouter()


@router.get("/report")
def report(request: FromBrowser) -> Response:
    return request.page("report.html")
