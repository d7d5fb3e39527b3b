"""The pages about a period of traffic: the drift report, in a frame, and the accounts."""

from urllib.parse import urlencode

from fastapi import APIRouter, Response

from spamloop.parsing import period
from spamloop.web.api import Position
from spamloop.web.page_request import PAGE_SIZE, FromBrowser

router = APIRouter()


@router.get("/report")
def report(request: FromBrowser, since: str = "", until: str = "") -> Response:
    period(since, until)  # A refusal inside the frame would be JSON.
    return request.page("report.html", since=since, until=until)


@router.get("/accounts")
def accounts(
    request: FromBrowser, search: str = "", since: str = "", until: str = "", offset: Position = 0
) -> Response:
    found = request.filter.accounts(*period(since, until), search=search)
    choices, end = {"search": search, "since": since, "until": until}, offset + PAGE_SIZE
    more = len(found) > end and urlencode({**choices, "offset": end})
    rows = found[offset:end]
    return request.page("accounts.html", rows=rows, count=len(found), more=more, **choices)


@router.get("/account")
def account(request: FromBrowser, name: str, since: str = "", until: str = "") -> Response:
    view = request.filter.account(name, *period(since, until))
    return request.page("account.html", view=view, name=name, since=since, until=until)
