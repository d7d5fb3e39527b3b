"""Reads that describe a stretch of traffic, for the monitors and the report."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from spamloop.storage import past_reviews, rows, state, totals
from spamloop.storage.messages import lowest_number
from spamloop.storage.schema import label_events, labels, messages, queue_items, selections

_m = messages.c
# Enough of a text to tell what it is about. Anyone can send huge ones.
OPENING = func.substr(_m.text, 1, 1_000)
_SAMPLE = 1_500
# A log that is read in a moment still has the rhythm of its own times.
_TIME = func.coalesce(_m.sent_at, _m.received_at)


class Arrival(NamedTuple):
    """`at` is when it was sent, if that is known, or else received."""

    seq: int
    at: float
    flags: int
    model_version: int | None
    text: str | None
    campaign: int = 0
    contacts: str | None = None
    sender: str | None = None
    account: str | None = None
    id: str = ""
    route: int | None = None
    p_spam: float | None = None


class Answer(NamedTuple):
    """A message that was drawn for review, with a person's label on it or on its queue item."""

    seq: int
    item: int
    route: int
    p_spam: float
    chance: float
    is_spam: bool
    score_bin: int = 0
    followed: int = 0
    campaign: int | None = None


class Checked(NamedTuple):
    """The current label of a message that was drawn for review and routed by its score."""

    event: int
    seq: int
    campaign: int
    p_spam: float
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


_CHECKED = (
    select(labels.c.event, _m.seq, _m.campaign, _m.p_spam, labels.c.label == "spam")
    .join_from(labels, selections, selections.c.seq == labels.c.seq)
    .join(messages, _m.seq == labels.c.seq)
    .where(totals.FOLLOWED == 0)
)


def spread(first: int, last: int, most: int) -> list[int]:
    """At most `most` numbers, evenly spaced and ending at `last`.

    >>> spread(1, 10, 3)
    [2, 6, 10]
    """
    step = max(-(-(last - first + 1) // most), 1)
    return list(range(last, first - 1, -step))[::-1]


def arrivals(connection: Connection, seqs: Sequence[int]) -> list[Arrival]:
    """Those of the messages that are still stored, in order."""
    rest = (_m[name] for name in Arrival._fields[5:])
    query = select(_m.seq, _TIME, _m.flags, _m.model_version, OPENING, *rest).order_by(_m.seq)
    found: list[Arrival] = []
    for chunk in rows.chunks(sorted(set(seqs))):
        unbroken = chunk[-1] - chunk[0] < len(chunk)
        chosen = _m.seq.between(chunk[0], chunk[-1]) if unbroken else _m.seq.in_(chunk)
        found += map(Arrival._make, connection.execute(query.where(chosen)).all())
    return found


def first_sent(connection: Connection, moment: float, last: int) -> int:
    """The first message up to `last` whose `at` is `moment` or later, if times run in order."""

    def time_of(seq: int) -> float:
        query = select(_TIME).where(_m.seq >= seq).order_by(_m.seq).limit(1)
        return float(connection.scalar(query) or 0)

    return bisect_left(range(1, last + 1), moment, key=time_of) + 1


def sample(connection: Connection, first: int, last: int) -> list[Arrival]:
    """Evenly spaced, from those whose texts are kept."""
    return arrivals(connection, spread(max(first, erased_to(connection) + 1), last, _SAMPLE))


def erased_to(connection: Connection) -> int:
    """Up to this message only labelled ones keep their text, and they are no fair sample."""
    return int(state.get(connection, "retention", 0))


def training_sample(connection: Connection, most: int = _SAMPLE) -> list[Arrival]:
    first = lowest_number(connection)
    # Recipients' reports are numbered among the examples, and have a score.
    return [row for row in arrivals(connection, spread(first, -1, most)) if row.p_spam is None]


def labelled_against_route(
    connection: Connection, first: int, last: int, route: int, label: str, most: int
) -> list[Text]:
    """The newest messages that took `route` and were then given `label`."""
    query = (
        select(*(_m[name] for name in Text._fields))
        .join_from(labels, messages, labels.c.seq == _m.seq)
        .where(labels.c.seq.between(first, last), labels.c.label == label)
        .where(_m.route == route, _m.text.is_not(None))
    )
    found = connection.execute(query.order_by(labels.c.seq.desc()).limit(most))
    return list(map(Text._make, found))


def answers(connection: Connection, first: int, last: int) -> list[Answer]:
    """`campaign` is that of the queue item."""
    past, first = past_reviews.read(connection, Answer, first, last)
    s, item, item_label = selections.c, messages.alias("item"), labels.alias("item_label")
    label = func.coalesce(labels.c.label, item_label.c.label)
    query = (
        select(s.seq, s.item, _m.route, _m.p_spam, s.chance, label == "spam")
        .add_columns(totals.SCORE_BIN, totals.FOLLOWED, item.c.campaign)
        .join_from(selections, messages, _m.seq == s.seq)
        .outerjoin(item, item.c.seq == s.item)
        .outerjoin(labels, labels.c.seq == s.seq)
        .outerjoin(item_label, item_label.c.seq == s.item)
        .where(s.seq.between(first, last), label.is_not(None))
        .order_by(s.seq)
    )
    return past + list(map(Answer._make, connection.execute(query).all()))


def checked_after(connection: Connection, event: int) -> list[Checked]:
    """Labels given after `event`, in that order."""
    later = select(label_events.c.seq).where(label_events.c.id > event)
    query = _CHECKED.where(labels.c.seq.in_(later), labels.c.event > event)
    return list(map(Checked._make, connection.execute(query.order_by(labels.c.event)).all()))


def checked_among(connection: Connection, seqs: Sequence[int]) -> list[Checked]:
    query = _CHECKED.where(labels.c.seq.in_(seqs)).order_by(labels.c.event)
    return list(map(Checked._make, connection.execute(query).all()))


def cancelled_after(connection: Connection, event: int) -> set[int]:
    """The messages that have lost a label since `event`."""
    e = label_events.c
    return set(connection.scalars(select(e.seq).where(e.id > event, e.cancels.is_not(None))))


def waits(connection: Connection, first: int, last: int) -> list[Wait]:
    past, first = past_reviews.read(connection, Wait, first, last)
    q = queue_items.c
    query = select(q.seq, q.queued_at, q.closed_at, q.closed_by.is_not(None), q.reason == "audit")
    found = connection.execute(query.where(q.seq.between(first, last)).order_by(q.seq))
    return past + list(map(Wait._make, found.all()))
