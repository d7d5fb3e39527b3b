"""The pages that show one message: the next of the queue, and any with its timeline."""

import shlex
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, cast

from fastapi import APIRouter, Response

from spamloop.errors import NoModelError
from spamloop.records import Category, Explanation, Scope, Spread, StoredMessage
from spamloop.review import browsing
from spamloop.review.browsing import Effect, Weighed
from spamloop.storage import folders, messages, user_reports
from spamloop.web.display import Piece, pieces
from spamloop.web.page_request import FromBrowser, PageRequest
from spamloop.web.pages.rules import RuleOffer, rule_offers

_STRONG = 0.5

router = APIRouter()


class Evidence(NamedTuple):
    """The baseline, the `reasons` and the `other` reasons add up to the log-odds."""

    explanation: Explanation
    pieces: list[Piece]
    reasons: list[Weighed]
    other: float
    largest: float


@dataclass(frozen=True, slots=True)
class Card:
    """There is no `evidence` for an audit item or an erased text, or without a usable model.

    `copied` is the notice that it imitates.
    """

    message: StoredMessage
    pieces: list[Piece]
    evidence: Evidence | None
    offers: list[RuleOffer]
    reporters: int
    campaign: Spread
    copied: StoredMessage | None
    effects: dict[Scope | None, dict[str, Effect]]


def card(request: PageRequest, id: str) -> Card:
    message, region = request.filter.message(id), request.filter.config.region
    text, copied, marked = browsing.masked(message), browsing.imitated(message), None
    if message.text is not None and not browsing.is_blind(message):
        with suppress(NoModelError):
            explanation = request.filter.explain(message.text, message.sender, message.account)
            marked = evidence(text, explanation)
    effects = request.filter.previews.effects(id, request.reviewer)
    with request.filter.database.read() as connection:
        return Card(
            message,
            marked.pieces if marked else pieces(text),
            marked,
            rule_offers(message, region),
            user_reports.reporters(connection, messages.require_one(connection, id)),
            browsing.spread(connection, id, region),
            folders.by_id(connection, [copied]).get(copied) if copied else None,
            effects,
        )


def evidence(text: str, explanation: Explanation) -> Evidence:
    """`text` is the one explained, or that one masked."""
    reasons, other = browsing.strongest(text, explanation)
    tones, largest = [""] * len(text), max((abs(one.weight) for one in reasons), default=1.0)
    for reason in sorted(reasons, key=lambda one: abs(one.weight)):
        side = "spam" if reason.weight > 0 else "ham"
        tone = f"{side} strong" if abs(reason.weight) >= _STRONG * largest else side
        for start, end in reason.spans:
            tones[start:end] = [tone] * (end - start)
    return Evidence(explanation, pieces(text, tones), reasons, other, largest)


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
    with request.filter.database.read() as connection:
        erasure = browsing.what_erasure_takes(connection, id)
    return request.page(
        "message.html",
        card=shown,
        own_label=label if label and label.reviewer == request.reviewer else None,
        timeline=browsing.visible(shown.message, request.filter.timeline(id)),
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
