"""Scoring a typed text, and entering it as a recipient's report."""

import secrets
from urllib.parse import quote

from fastapi import APIRouter, Response

from spamloop.errors import InputError
from spamloop.inert import MAX_ID_LENGTH, MAX_TEXT_LENGTH, clean
from spamloop.records import Message
from spamloop.web.page_request import FromBrowser, PageRequest
from spamloop.web.pages.message import evidence

_FORGOTTEN = "That text is no longer kept. Type it again."

router = APIRouter()


@router.get("/try")
def trial(request: FromBrowser, result: str = "") -> Response:
    if not result:
        return request.page("try.html", tried=Message(""), evidence=None)
    if not (tried := _tried(request, result)):
        return request.redirect("/try", _FORGOTTEN)
    explanation = request.filter.explain(tried.text, tried.sender, tried.account, tried.recipient)
    return request.page("try.html", tried=tried, evidence=evidence(tried.text, explanation))


@router.post("/try")
def try_a_text(request: FromBrowser) -> Response:
    """The result gets an address, so that Back works. The text stays out of that address."""
    text = clean(request.form.get("text", "")).replace("\r\n", "\n")
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The text is longer than {MAX_TEXT_LENGTH:,} characters. Shorten it.")
    if not text:
        return request.redirect("/try")
    sender, account, recipient = (
        request.field(name)[:MAX_ID_LENGTH] or None for name in ("sender", "account", "recipient")
    )
    tried = Message(text, secrets.token_hex(4), sender, None, account, recipient)
    request.session.trials.append(tried)
    return request.redirect(f"/try?result={tried.id}")


@router.post("/report-spam")
def report_spam(request: FromBrowser) -> Response:
    if not (tried := _tried(request, request.field("result"))):
        return request.redirect("/try", _FORGOTTEN)
    report = request.filter.report_spam(tried.text, request.field("reporter") or None, tried.sender)
    found = "It is about this message." if report.matched else "It matches no stored message."
    return request.redirect(f"/message?id={quote(report.id, '')}", f"Stored the report. {found}")


def _tried(request: PageRequest, result: str) -> Message | None:
    return next((one for one in request.session.trials if one.id == result), None)
