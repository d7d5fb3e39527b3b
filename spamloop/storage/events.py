"""All that is stored of what happened to one message."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from spamloop.storage import rows
from spamloop.storage.schema import (
    category_labels,
    label_events,
    messages,
    outcomes,
    queue_items,
    user_reports,
)
from spamloop.storage.user_reports import REPORTERS

_m, _e, _q, _r = messages.c, label_events.c, queue_items.c, user_reports.c


class Labelling(NamedTuple):
    """A label event of the message `id`. One with no `label` acts on the label `cancelled`."""

    event: int
    at: float
    reviewer: str
    origin: str
    label: str | None
    scope: str | None
    last_message: int | None
    id: str
    cancelled: str | None


class Queued(NamedTuple):
    """The queue item of the message `id`."""

    queued_at: float
    reason: str
    expired: bool
    closed_at: float | None
    id: str


class Move(NamedTuple):
    at: float
    folder: int
    cause: str
    event: int | None


def labellings(connection: Connection, seq: int, others: Iterable[int]) -> list[Labelling]:
    """A message's own label events and those with the numbers `others`, oldest first."""
    cancelled = label_events.alias("cancelled")
    query = (
        select(_e.id, *_e[Labelling._fields[1:-2]], _m.id, cancelled.c.label)
        .join_from(label_events, messages, _m.seq == _e.seq)
        .outerjoin(cancelled, cancelled.c.id == _e.cancels)
    )
    found = [*connection.execute(query.where(_e.seq == seq))]
    found += rows.among(connection, query, _e.id, list(others))
    return sorted(set(map(Labelling._make, found)))


def queued(connection: Connection, item: int) -> Queued | None:
    query = select(*_q[Queued._fields[:-1]], _m.id).join(messages, _m.seq == _q.seq)
    return next(map(Queued._make, connection.execute(query.where(_q.seq == item)).all()), None)


def moves(connection: Connection, seq: int) -> list[Move]:
    query = select(*outcomes.c[Move._fields]).where(outcomes.c.seq == seq).order_by(outcomes.c.id)
    return list(map(Move._make, connection.execute(query)))


def reports(connection: Connection, seq: int) -> tuple[float | None, int]:
    """When it, or a copy that it stands for, was first reported, and by how many since."""
    query = select(func.min(_r.at), REPORTERS).where((_r.seq == seq) | (_r.item == seq))
    first, reporters = connection.execute(query).one()
    return first, reporters


def categories(connection: Connection, seq: int) -> list[tuple[float, str, int]]:
    """The time, reviewer and new category of each correction."""
    c = category_labels.c
    query = select(c.at, c.reviewer, c.category).where(c.seq == seq).order_by(c.id)
    return list(map(tuple, connection.execute(query)))
