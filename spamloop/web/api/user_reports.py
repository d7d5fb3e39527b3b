"""The JSON API for recipients' reports."""

from typing import NotRequired

from fastapi import Request
from typing_extensions import TypedDict

from spamloop.parsing import Name, Text
from spamloop.records import UserReport
from spamloop.web.api import new_router
from spamloop.web.bodies import JsonBody
from spamloop.web.service import Served


class NewReport(TypedDict):
    text: Text
    reporter: NotRequired[Name | None]
    sender: NotRequired[Name | None]


_REPORT = JsonBody[NewReport](
    NewReport, {"text": "Your parcel is held, pay at bad.example", "reporter": "+447700900555"}
)

router = new_router("Gateway")


@router.post("/v1/reports", openapi_extra=_REPORT.openapi)
def report_spam(request: Request, service: Served) -> UserReport:
    """Take a text that a recipient forwarded as spam. It is matched to stored traffic, or kept,
    and its campaign is queued for review. Sending it again changes nothing."""
    (given,), _ = _REPORT.read(request)
    return service.filter.report_spam(**given)
