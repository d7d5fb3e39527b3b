"""Stored traffic as a reviewer pages through it."""

from spamloop.records import Category, QueueItem, StoredMessage
from spamloop.review.campaigns import StoredCampaign
from spamloop.storage import folders, messages
from spamloop.storage.database import Connection


def page(
    connection: Connection,
    region: str | None,
    view: folders.View,
    limit: int | None,
    *,
    search: str | None,
    before: str | None,
    campaign: str | None,
    category: Category | None,
    first: int,
    last: int | None,
) -> list[StoredMessage]:
    """`before` and `campaign` are ids of messages, and `first` and `last` their numbers."""
    if before:
        older = messages.require_one(connection, before) - 1
        last = older if last is None else min(last, older)
    among = None
    if campaign:
        seq = messages.require_one(connection, campaign)
        among = StoredCampaign(connection, seq, region).members()
    return folders.browse(
        connection,
        view,
        limit,
        search=search,
        category=category,
        first=first,
        last=last,
        among=among,
    )


def is_blind(message: QueueItem | StoredMessage) -> bool:
    """An audit measures the filter, so its opinion must not sway the one who labels."""
    return message.reason == "audit" and (isinstance(message, QueueItem) or message.waiting)
