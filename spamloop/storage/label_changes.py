"""The labels that hold now: whose they are, and which ones they replaced."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from spamloop.storage import rows
from spamloop.storage.schema import label_events, labels, messages

_e = label_events.c
_earlier, _withdrawal = label_events.alias("earlier").c, label_events.alias("withdrawal").c
_CURRENT = (
    select(_e.id, _e.seq, messages.c.id, labels.c.label, _e.reviewer)
    .join_from(label_events, labels, (labels.c.seq == _e.seq) & (labels.c.event == _e.id))
    .join(messages, messages.c.seq == _e.seq)
    .order_by(_e.id)
)


class CurrentLabel(NamedTuple):
    """The label that holds for the message `id`."""

    event: int
    seq: int
    id: str
    label: str
    reviewer: str


class ReviewerTotals(NamedTuple):
    reviewer: str
    ham: int
    spam: int
    first_at: float
    last_at: float


def by_reviewer(connection: Connection) -> list[ReviewerTotals]:
    """Whoever labelled last comes first."""
    counts = (func.count().filter(_e.label == label) for label in ("ham", "spam"))
    query = (
        select(_e.reviewer, *counts, func.min(_e.at), func.max(_e.at))
        .join_from(labels, label_events, labels.c.event == _e.id)
        .group_by(_e.reviewer)
        .order_by(func.max(_e.id).desc())
    )
    return list(map(ReviewerTotals._make, connection.execute(query)))


def of_messages(connection: Connection, seqs: Sequence[int]) -> list[CurrentLabel]:
    return [CurrentLabel(*row) for row in rows.among(connection, _CURRENT, _e.seq, seqs)]


def still_current(connection: Connection, events: Sequence[int]) -> list[CurrentLabel]:
    return [CurrentLabel(*row) for row in rows.among(connection, _CURRENT, _e.id, events)]


def overruling(connection: Connection, reviewer: str, after: int) -> list[CurrentLabel]:
    """Others' labels, later than the event `after`, that contradict one by `reviewer`."""
    contradicts = exists().where(
        _earlier.seq == _e.seq,
        _earlier.reviewer == reviewer,
        _earlier.label != _e.label,
        ~exists()
        .where(_withdrawal.seq == _earlier.seq, _withdrawal.cancels == _earlier.id)
        .correlate_except(_withdrawal.id.table),
    )
    query = _CURRENT.where(_e.id > after, _e.reviewer != reviewer, contradicts)
    return [CurrentLabel(*row) for row in connection.execute(query)]
