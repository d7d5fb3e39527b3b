"""Gathers what a reviewer is shown of one message."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from spamloop.errors import NoModelError
from spamloop.records import SCOPES, Explanation, Spread, StoredMessage
from spamloop.review import browsing
from spamloop.review.browsing import Effect, Weighed
from spamloop.storage import folders, messages, user_reports
from spamloop.web.display import Piece, pieces
from spamloop.web.page_request import PageRequest
from spamloop.web.pages.rules import RuleOffer, rule_offers

_STRONG = 0.5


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

    `copied` is the notice that it imitates. `effects` are by scope, with "" for the default.
    """

    message: StoredMessage
    pieces: list[Piece]
    evidence: Evidence | None
    offers: list[RuleOffer]
    reporters: int
    campaign: Spread
    copied: StoredMessage | None
    effects: dict[str, dict[str, Effect]]


def card(request: PageRequest, id: str) -> Card:
    message, region = request.filter.message(id), request.filter.config.region
    text, cause, marked = browsing.masked(message), message.cause, None
    if message.text is not None and not browsing.is_blind(message):
        with suppress(NoModelError):
            explanation = request.filter.explain(message.text, message.sender, message.account)
            marked = evidence(text, explanation)
    copied = cause.message_id if cause and cause.kind == "suspect" else None
    effect = request.filter.previews.effect
    effects: dict[str, dict[str, Effect]] = {
        scope or "": {name: effect(id, name, scope, request.reviewer) for name in ("spam", "ham")}
        for scope in (None, *SCOPES)
    }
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
