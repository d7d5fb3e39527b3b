"""What the estimates need of reviewed messages. It is packed by window, to outlive their rows."""

import json
import zlib
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, bindparam, case, func, select, union

from spamloop.records import Flag
from spamloop.storage import rows
from spamloop.storage.messages import INBOX, REVIEW
from spamloop.storage.schema import (
    holds,
    label_events,
    labels,
    messages,
    outcomes,
    past_reviews,
    queue_items,
    selections,
)
from spamloop.storage.totals import FOLLOWED, SCORE_BIN


class Answer(NamedTuple):
    """A message that was drawn for review, with a person's label on it or on its queue item.
    `campaign` is that of the item."""

    seq: int
    item: int
    route: int
    p_spam: float
    chance: float
    is_spam: bool
    score_bin: int = 0
    followed: int = 0
    campaign: int | None = None


class Delay(NamedTuple):
    """A message that was blocked or held, and reached the inbox after `seconds` or still waits."""

    seq: int
    route: int
    score_bin: int
    followed: int
    seconds: float | None


class Wait(NamedTuple):
    seq: int
    queued_at: float
    closed_at: float | None
    answered: bool
    audit: bool


_R = TypeVar("_R", Answer, Delay, Wait)
_m, _s, _q, _o, _p = messages.c, selections.c, queue_items.c, outcomes.c, past_reviews.c
_SPAN: tuple[Any, Any] = bindparam("first"), bindparam("last")

RELEASED_AT = select(func.min(_o.at)).where(_o.seq == _m.seq, _o.folder == INBOX).scalar_subquery()
# Shadow mode delivered it at once, and without it the hold would have ended in the inbox.
_SPARED_A_WAIT = (_m.route == REVIEW) & (
    _m.flags.bitwise_and(int(Flag.SHADOW | Flag.FALLS_TO_SPAM)) == int(Flag.SHADOW)
)
# Seconds from arrival to first reaching the inbox, or null if it has not.
DELIVERED_AFTER = case(
    ((_m.route == INBOX) | _SPARED_A_WAIT, 0.0), else_=RELEASED_AT - _m.received_at
)


def _given(event: ColumnElement[int]) -> ColumnElement[str]:
    return select(label_events.c.label).where(label_events.c.id == event).scalar_subquery()


_item_label = labels.alias("item_label")
_OF_ITEM = func.coalesce(_item_label.c.label, _given(_q.closed_by))
# A held copy may have been moved by a label of its own source, before its item was answered.
_LABEL = func.coalesce(labels.c.label, case((_m.route == REVIEW, _given(_m.label_event))), _OF_ITEM)
_TOUCHED = union(*(select(t.seq).where(t.seq.between(*_SPAN)) for t in (_o, _s, holds.c)))
_FROM_ROWS: dict[Any, Select[*tuple[Any, ...]]] = {
    Answer: select(_s.seq, func.coalesce(func.nullif(_s.item, 0), _s.seq), _m.route, _m.p_spam)
    .add_columns(_s.chance, _LABEL == "spam", SCORE_BIN, FOLLOWED, _q.campaign)
    .join_from(selections, messages, _m.seq == _s.seq)
    .outerjoin(queue_items, _q.seq == _s.item)
    .outerjoin(labels, labels.c.seq == _s.seq)
    .outerjoin(_item_label, _item_label.c.seq == _s.item)
    .where(_s.seq.between(*_SPAN), func.coalesce(labels.c.label, _OF_ITEM).is_not(None))
    .order_by(_s.seq),
    Delay: select(_m.seq, _m.route, SCORE_BIN, FOLLOWED, DELIVERED_AFTER)
    .where(_m.seq.in_(_TOUCHED), _m.route != INBOX)
    .where(DELIVERED_AFTER.is_not(None) | (_m.folder == REVIEW))
    .order_by(_m.seq),
    Wait: select(_q.seq, _q.queued_at, _q.closed_at, _q.closed_by.is_not(None))
    .add_columns(_q.reason == "audit")
    .where(_q.seq.between(*_SPAN))
    .order_by(_q.seq),
}


def read(connection: Connection, kind: type[_R], first: int, last: int) -> list[_R]:
    """Of these messages, in order: from the packed windows, and after those from the rows."""
    query = select(_p.last_message, _p.packed).order_by(_p.last_message)
    query = query.where(_p.last_message >= first, _p.first_message <= last)
    found: list[_R] = []
    for end, packed in connection.execute(query).all():
        columns = json.loads(zlib.decompress(packed)).get(kind.__name__, {})
        for row in zip(*columns.values(), strict=True):
            if first <= (one := kind(**dict(zip(columns, row, strict=True)))).seq <= last:
                found.append(one)
        first = end + 1
    stored = connection.execute(_FROM_ROWS[kind], {"first": first, "last": last})
    return found + list(map(kind._make, stored.all()))


def pack(connection: Connection, first: int, last: int) -> bytes:
    """By column, which compresses best. The records' class and field names are thus stored."""
    columns = {
        kind.__name__: dict(zip(kind._fields, zip(*records, strict=True), strict=True))
        for kind in _FROM_ROWS
        if (records := read(connection, kind, first, last))
    }
    return zlib.compress(json.dumps(columns, separators=(",", ":")).encode())


def add(connection: Connection, first: int, last: int, packed: bytes) -> None:
    values = {"first_message": first, "last_message": last, "packed": packed}
    connection.execute(past_reviews.insert(), values)


def packed_up_to(connection: Connection) -> int:
    return rows.last_key(connection, _p.last_message)
