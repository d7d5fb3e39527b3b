"""Reads that describe a stretch of traffic, for the monitors and the report."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from spamloop.storage import folders
from spamloop.storage.messages import REVIEW, SPAM
from spamloop.storage.schema import labels, messages, queue_items, selections

_m = messages.c


class Arrival(NamedTuple):
    seq: int
    received_at: float
    p_spam: float
    flags: int


class Answer(NamedTuple):
    """A message that was chosen for review and has a label, its own or its campaign's."""

    seq: int
    item: int
    route: int
    p_spam: float
    chance: float
    is_spam: bool


class Text(NamedTuple):
    seq: int
    id: str
    text: str
    p_spam: float | None
    flags: int


class Wait(NamedTuple):
    seq: int
    queued_at: float
    closed_at: float | None
    answered: bool
    audit: bool


_TEXTS = select(_m.seq, _m.id, _m.text, _m.p_spam, _m.flags).where(_m.text.is_not(None))


def route_counts(connection: Connection, first: int, last: int) -> tuple[int, int, int]:
    """How many of these messages the filter chose to deliver, to block and to hold."""
    blocked, held = connection.execute(
        select(
            func.count().filter(_m.route == SPAM), func.count().filter(_m.route == REVIEW)
        ).where(_m.seq.between(first, last))
    ).one()
    return last - first + 1 - blocked - held, blocked, held


def spread(first: int, last: int, most: int) -> list[int]:
    """At most `most` numbers, evenly spaced and ending at `last`.

    >>> spread(1, 10, 3)
    [2, 6, 10]
    """
    step = max(-(-(last - first + 1) // most), 1)
    return list(range(last, first - 1, -step))[::-1]


def arrivals(connection: Connection, first: int, last: int, most: int) -> list[Arrival]:
    query = select(_m.seq, _m.received_at, _m.p_spam, _m.flags).order_by(_m.seq)
    found = connection.execute(query.where(_m.seq.in_(spread(first, last, most))))
    return list(map(Arrival._make, found.all()))


def texts(connection: Connection, first: int, last: int, most: int) -> list[Text]:
    query = _TEXTS.where(_m.seq.in_(spread(first, last, most))).order_by(_m.seq)
    return list(map(Text._make, connection.execute(query).all()))


def first_example(connection: Connection) -> int:
    return min(connection.scalar(select(func.min(_m.seq))) or 0, 0)


def labelled_against_route(connection: Connection, route: int, label: str, most: int) -> list[Text]:
    """The newest messages that took `route` and were then given `label`."""
    query = _TEXTS.join_from(labels, messages, labels.c.seq == _m.seq).where(
        labels.c.seq > 0, labels.c.label == label, _m.route == route
    )
    found = connection.execute(query.order_by(labels.c.seq.desc()).limit(most))
    return list(map(Text._make, found))


def answers(connection: Connection, first: int, last: int) -> list[Answer]:
    s = selections.c
    query = (
        select(s.seq, s.item, _m.route, _m.p_spam, s.chance, folders.LABEL == "spam")
        .select_from(folders.WITH_LABELS.join(selections, s.seq == _m.seq))
        .where(s.seq.in_(select(s.seq).where(s.seq.between(first, last)).correlate(None)))
        .where(folders.LABEL.is_not(None))
        .order_by(s.seq)
    )
    return list(map(Answer._make, connection.execute(query).all()))


def waits(connection: Connection) -> list[Wait]:
    q = queue_items.c
    query = select(
        q.seq, q.queued_at, q.closed_at, labels.c.seq.is_not(None), q.reason == "audit"
    ).outerjoin_from(queue_items, labels, labels.c.seq == q.seq)
    return list(map(Wait._make, connection.execute(query.order_by(q.seq)).all()))


def response_rates(connection: Connection, first: int) -> tuple[float, float]:
    """The share of held, and of audited, items from `first` on that got a label."""
    q = queue_items.c
    query = (
        select(q.reason, func.count(), func.count(labels.c.seq))
        .outerjoin_from(queue_items, labels, labels.c.seq == q.seq)
        .where(q.seq >= first)
        .group_by(q.reason)
    )
    rates = {reason: max(done, 1) / total for reason, total, done in connection.execute(query)}
    return rates.get("uncertain", 1.0), rates.get("audit", 1.0)
