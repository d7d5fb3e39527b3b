"""Scoring a text without storing it."""

import secrets

from fastapi import APIRouter, Response

from spamloop.errors import InputError
from spamloop.records import Message
from spamloop.text import MAX_ID_LENGTH, MAX_TEXT_LENGTH, clean
from spamloop.web.page_request import FromBrowser
from spamloop.web.pages.evidence import evidence

router = APIRouter()


@router.get("/try")
def trial(request: FromBrowser, result: str = "") -> Response:
    if not result:
        return request.page("try.html", tried=Message(""), evidence=None)
    tried = next((one for one in request.session.trials if one.id == result), None)
    if tried is None:
        return request.redirect("/try", "That text is no longer kept. Type it again.")
    explanation = request.filter.explain(tried.text, tried.sender, tried.account)
    return request.page(
        "try.html",
        tried=tried,
        evidence=evidence(tried.text, explanation),
        rule_id=explanation.rule_id,
    )


@router.post("/try")
def try_a_text(request: FromBrowser) -> Response:
    """The result gets an address, so that Back works. The text stays out of that address."""
    text = clean(request.form.get("text", "")).replace("\r\n", "\n")
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The text is longer than {MAX_TEXT_LENGTH:,} characters. Shorten it.")
    if not text:
        return request.redirect("/try")
    sender, account = (request.field(name)[:MAX_ID_LENGTH] for name in ("sender", "account"))
    tried = Message(text, secrets.token_hex(4), sender or None, account=account or None)
    request.session.trials.append(tried)
    return request.redirect(f"/try?result={tried.id}")
