"""Gathers what a reviewer is shown of one message."""

from contextlib import suppress
from dataclasses import dataclass

from spamloop.errors import NoModelError
from spamloop.filter import Filter
from spamloop.records import Campaign, StoredMessage
from spamloop.review.browsing import is_blind
from spamloop.storage import messages, user_reports
from spamloop.web.display import Piece, masked, pieces
from spamloop.web.pages.evidence import MarkedText, evidence
from spamloop.web.pages.rules import RuleOffer, rule_offers


@dataclass(frozen=True, slots=True)
class Card:
    """There is no `evidence` for an audit item or an erased text, or without a usable model."""

    message: StoredMessage
    pieces: list[Piece]
    evidence: MarkedText | None
    offers: list[RuleOffer]
    reporters: int
    campaign: Campaign


def card(spam_filter: Filter, id: str) -> Card:
    message = spam_filter.message(id)
    text, marked = masked(message), None
    if message.text is not None and not is_blind(message):
        with suppress(NoModelError):
            explanation = spam_filter.explain(message.text, message.sender, message.account)
            marked = evidence(text, explanation)
    with spam_filter.database.read() as connection:
        reporters = user_reports.reporters(connection, messages.require_one(connection, id))
    return Card(
        message,
        marked.pieces if marked else pieces(text),
        marked,
        rule_offers(message, spam_filter.config.region),
        reporters,
        spam_filter.campaign(id),
    )
