"""The pages that show one message: the next of the queue, any stored one, and a typed text."""

import secrets
import shlex
from contextlib import suppress
from typing import Any, cast
from urllib.parse import quote

from fastapi import Response

from spamloop.errors import InputError, NoModelError
from spamloop.inert import MAX_ID_LENGTH, MAX_TEXT_LENGTH, clean
from spamloop.records import Category, Explanation, Message, StoredMessage
from spamloop.review import browsing
from spamloop.rules.domains import to_block
from spamloop.storage import folders, messages, user_reports
from spamloop.web.display import pieces
from spamloop.web.pages.request import FromBrowser, PageRequest, router

_STRONG = 0.5
_BLOCKS_OFFERED = 3
_FORGOTTEN = "That text is no longer kept. Type it again."


def card(request: PageRequest, id: str) -> dict[str, Any]:
    """What `card.html` shows. `copied` is the notice that the message imitates.

    There is no `evidence` for an audit item or an erased text, or without a usable model.
    """
    message, region = request.filter.message(id), request.filter.config.region
    text, copied, marked = browsing.masked(message), browsing.imitated(message), None
    if message.text is not None and not browsing.is_blind(message):
        with suppress(NoModelError):
            explanation = request.filter.explain(message.text, message.sender, message.account)
            marked = evidence(text, explanation)
    effects = request.filter.previews.effects(id, request.reviewer)
    with request.filter.database.read() as connection:
        return {
            "message": message,
            "pieces": marked["pieces"] if marked else pieces(text),
            "evidence": marked,
            "offers": rule_offers(message, region),
            "reporters": user_reports.reporters(connection, messages.require_one(connection, id)),
            "campaign": browsing.spread(connection, id, region),
            "copied": folders.by_id(connection, [copied]).get(copied) if copied else None,
            "effects": effects,
        }


def evidence(text: str, explanation: Explanation) -> dict[str, Any]:
    """The baseline, the `reasons` and the `other` reasons add up to the log-odds.

    `text` is the one explained, or that one masked.
    """
    reasons, other = browsing.strongest(text, explanation)
    tones, largest = [""] * len(text), max((abs(one.weight) for one in reasons), default=1.0)
    for reason in sorted(reasons, key=lambda one: abs(one.weight)):
        side = "spam" if reason.weight > 0 else "ham"
        tone = f"{side} strong" if abs(reason.weight) >= _STRONG * largest else side
        for start, end in reason.spans:
            tones[start:end] = [tone] * (end - start)
    weights = {"reasons": reasons, "other": other, "largest": largest}
    return {"explanation": explanation, "pieces": pieces(text, tones), **weights}


def rule_offers(message: StoredMessage, region: str | None) -> list[tuple[str, str, str]]:
    """Action, condition and value: to block the message's contacts, and to trust its sender."""
    # Only what the masked text has too, or an offer would show the secret of a reset link.
    shown = set(to_block(browsing.masked(message).replace("•", " "), region))
    found = dict.fromkeys(one for one in to_block(message.text or "", region) if one in shown)
    offers = [("block", *one) for one in found][:_BLOCKS_OFFERED]
    # An imitation's sender is the forged one.
    if message.sender and not browsing.imitated(message):
        offers.append(("allow", "sender", message.sender))
    return offers


@router.get("/")
def review(request: FromBrowser) -> Response:
    session = request.session
    # After a reload or an undo the same item comes up, although more useful ones have come.
    item = request.filter.claim(session.holder, list(session.skipped), prefer=session.showing)
    session.showing = item.id if item else None
    return request.page(
        "review.html",
        item=item,
        card=item and card(request, item.id),
        skipped=len(request.session.skipped),
        database=shlex.quote(request.filter.database.name),
        base_url=request.filter.config.server.public_url or str(request.http.base_url),
    )


@router.post("/skip")
def skip(request: FromBrowser) -> Response:
    request.session.skipped.extend(request.ids())
    request.session.showing = None
    return request.redirect("/")


@router.post("/unskip")
def unskip(request: FromBrowser) -> Response:
    request.session.skipped.clear()
    return request.redirect("/")


@router.get("/message")
def message(request: FromBrowser, id: str) -> Response:
    shown, label = card(request, id), request.filter.labeller.current(id)
    erasure = request.filter.database.ask(browsing.what_erasure_takes, id)
    return request.page(
        "message.html",
        card=shown,
        own_label=label if label and label.reviewer == request.reviewer else None,
        timeline=browsing.visible(shown["message"], request.filter.timeline(id)),
        erasure=erasure,
    )


@router.post("/category")
def correct_category(request: FromBrowser) -> Response:
    if not (category := request.field("category")):
        return request.redirect(news="Choose a category first.")
    request.filter.set_category(request.id(), cast(Category, category), request.reviewer)
    return request.redirect(news=f"Its category is now {category}. Retraining learns from that.")


@router.post("/erase")
def erase(request: FromBrowser) -> Response:
    request.filter.erase(request.id())
    return request.redirect(news="The message is erased.")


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
