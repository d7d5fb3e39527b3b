"""Where each message is now, given its route, its label, its campaign's label and expiry."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Connection, Row, Select, case, false, func, select

from spamloop.records import CATEGORIES, Cause, Flag, StoredMessage
from spamloop.storage import causes, rows
from spamloop.storage.messages import INBOX, REVIEW, ROUTES, SPAM, delivered_route
from spamloop.storage.schema import labels, messages, queue_items, selections

View = Literal["all", "inbox", "spam", "review", "labelled"]

_m = messages.c
_campaign_labels = labels.alias("campaign_labels")
_ITEM = case((_m.campaign > 0, _m.campaign), else_=_m.seq)

WITH_LABELS = messages.outerjoin(labels, labels.c.seq == _m.seq).outerjoin(
    _campaign_labels, _campaign_labels.c.seq == _m.campaign
)
LABEL = func.coalesce(labels.c.label, _campaign_labels.c.label)

_JOINED = WITH_LABELS.outerjoin(selections, selections.c.seq == _m.seq).outerjoin(
    queue_items, queue_items.c.seq == _ITEM
)
_FOLDER = case(
    (LABEL == "spam", SPAM),
    (LABEL == "ham", INBOX),
    (_m.flags.bitwise_and(int(Flag.SHADOW)) != 0, INBOX),
    (queue_items.c.expired & (_m.route == REVIEW), selections.c.fallback),
    else_=_m.route,
)
_STORED = select(
    _m.id,
    _m.text,
    _m.sender,
    _m.received_at,
    _m.p_spam,
    _m.route,
    _m.flags,
    _m.model_version,
    _m.cause,
    _m.cause_id,
    _m.category,
    _m.account,
    _m.recipient,
    _m.sent_at,
    _FOLDER.label("folder"),
    LABEL.label("label"),
    func.coalesce(queue_items.c.waiting, false()).label("waiting"),
    queue_items.c.reason,
    queue_items.c.copies,
).select_from(_JOINED)


def get(connection: Connection, seq: int) -> StoredMessage:
    return _read(connection, _STORED.where(_m.seq == seq))[0]


def browse(
    connection: Connection, view: View, search: str | None, before: int | None, limit: int | None
) -> list[StoredMessage]:
    """Traffic, newest first."""
    query = _STORED.where(_m.seq > 0).order_by(_m.seq.desc()).limit(limit)
    if view == "labelled":
        query = query.where(labels.c.label.is_not(None))
    elif view != "all":
        query = query.where(_FOLDER.in_([ROUTES.index(view)]))
    if search:
        query = query.where(rows.contains(_m.text, search))
    if before is not None:
        query = query.where(_m.seq < before)
    return _read(connection, query)


def with_selected_copies(connection: Connection, seqs: Sequence[int]) -> dict[int, int]:
    """The folder of each of these messages, and of those queued under them."""
    traffic = [seq for seq in seqs if seq > 0]
    affected = set(traffic)
    for chunk in rows.chunks(traffic):
        affected.update(
            connection.scalars(select(selections.c.seq).where(selections.c.item.in_(chunk)))
        )
    query = select(_m.seq, _FOLDER).select_from(_JOINED).order_by(_m.seq)
    return {
        seq: folder
        for chunk in rows.chunks(sorted(affected))
        for seq, folder in connection.execute(query.where(_m.seq.in_(chunk)))
    }


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredMessage]:
    found = connection.execute(query).all()
    told = causes.describe(connection, ((row.cause, row.cause_id) for row in found))
    return [_stored(row, told.get((row.cause, row.cause_id))) for row in found]


def _stored(row: Row[*tuple[Any, ...]], cause: Cause | None) -> StoredMessage:
    is_traffic = row.route is not None
    return StoredMessage(
        id=row.id,
        text=row.text,
        sender=row.sender,
        received_at=row.received_at,
        p_spam=row.p_spam,
        route=delivered_route(row.route, row.flags) if is_traffic else None,
        model_version=row.model_version,
        folder="spam" if row.folder == SPAM else "inbox" if row.folder == INBOX else None,
        label=row.label,
        waiting=bool(row.waiting) and row.label is None,
        reason=row.reason,
        count=row.copies or 1,
        shadow_route=ROUTES[row.route] if row.flags & Flag.SHADOW else None,
        cause=cause or Cause.of_score(row.p_spam) if is_traffic else None,
        category=None if row.category is None else CATEGORIES[row.category],
        account=row.account,
        recipient=row.recipient,
        sent_at=row.sent_at,
    )
