"""Reads that describe a stretch of traffic, for the monitors and the report."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, case, func, null, select, union

from spamloop.records import CATEGORIES, Flag
from spamloop.storage import campaigns, past_reviews, rows, state, totals
from spamloop.storage.causes import IMITATION
from spamloop.storage.messages import INBOX, REVIEW, lowest_number
from spamloop.storage.schema import (
    holds,
    label_events,
    labels,
    messages,
    outcomes,
    queue_items,
    selections,
)
from spamloop.storage.search import Wanted
from spamloop.text.codes import mask_codes

_m = messages.c
# Enough of a text to tell what it is about. Anyone can send huge ones.
OPENING = func.substr(_m.text, 1, 1_000)
_SAMPLE = 1_500
# A log that is read in a moment still has the rhythm of its own times.
_TIME = func.coalesce(_m.sent_at, _m.received_at)
_TIME_FROM = select(_TIME).where(_m.seq >= bindparam("seq")).order_by(_m.seq).limit(1)
_TO_INBOX = outcomes.c.folder == INBOX
_RELEASED_AT = (
    select(func.min(outcomes.c.at)).where(outcomes.c.seq == _m.seq, _TO_INBOX).scalar_subquery()
)
# Shadow mode delivered it at once, and without it the hold would have ended in the inbox.
_SPARED_A_WAIT = (_m.route == REVIEW) & (
    _m.flags.bitwise_and(int(Flag.SHADOW | Flag.FALLS_TO_SPAM)) == int(Flag.SHADOW)
)
# Seconds from arrival to first reaching the inbox, or null if it has not.
_DELIVERED_AFTER = case(
    ((_m.route == INBOX) | _SPARED_A_WAIT, 0.0), else_=_RELEASED_AT - _m.received_at
)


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
    p_spam: float | None = None
    category: int | None = None

    @property
    def host(self) -> str | None:
        return self.contacts and self.contacts.partition("host:")[2].partition(" ")[0]

    @property
    def masked(self) -> str:
        """The text as a report may show it."""
        return mask_codes(self.text or "", self.category == CATEGORIES.index("code"))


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


class Delay(NamedTuple):
    """A message that was blocked or held, and reached the inbox after `seconds` or still waits."""

    seq: int
    route: int
    score_bin: int
    followed: int
    seconds: float | None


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


def first_sent(connection: Connection, moment: float, last: int, first: int = 1) -> int:
    """The first message up to `last` whose `at` is `moment` or later, if times run in order."""

    def time_of(seq: int) -> float:
        return float(connection.scalar(_TIME_FROM, {"seq": seq}) or 0)

    if time_of(first) >= moment:
        return first
    return bisect_left(range(first, last + 1), moment, key=time_of) + first


def sample(connection: Connection, first: int, last: int) -> list[Arrival]:
    """Evenly spaced, from those whose texts are kept."""
    return arrivals(connection, spread(max(first, erased_to(connection) + 1), last, _SAMPLE))


def erased_to(connection: Connection) -> int:
    """Up to this message only labelled ones keep their text, and they are no fair sample."""
    return int(state.get(connection, "retention", 0))


def training_sample(connection: Connection) -> list[Arrival]:
    found = arrivals(connection, spread(lowest_number(connection), -1, _SAMPLE))
    # Recipients' reports are numbered among the examples, and have a score.
    return [row for row in found if row.p_spam is None]


def labelled_against_route(
    connection: Connection, first: int, last: int, route: int, label: str, most: int
) -> list[Text]:
    """The newest messages that took `route` and were then given `label`, with codes masked."""
    query = (
        select(labels.c.seq)
        .join_from(labels, messages, labels.c.seq == _m.seq)
        .where(labels.c.seq.between(first, last), labels.c.label == label)
        .where(_m.route == route, _m.text.is_not(None))
    )
    seqs = connection.scalars(query.order_by(labels.c.seq.desc()).limit(most)).all()
    found = arrivals(connection, seqs)[::-1]
    return [Text(one.seq, one.id, one.masked, one.p_spam, one.flags) for one in found]


def tally(
    connection: Connection, span: totals.Span, campaign: int | None = None, **wanted: Any
) -> tuple[int, int]:
    """How many of these messages a list would show, and how many of those reached the inbox."""
    among: ColumnElement[bool] = _m.seq.between(*span)
    if campaign:
        members = select(_m.seq).where(campaigns.everywhere(connection, campaign))
        among &= _m.seq.in_(members.correlate(None))
    query = select(func.count(), func.count(_DELIVERED_AFTER)).select_from(messages)
    query = query.where(among, *Wanted(**wanted).conditions(connection, among))
    found, delivered = connection.execute(query).one()
    return found, delivered


def imitations(connection: Connection, first: int, last: int, most: int) -> list[int]:
    """The latest imitation in each campaign of each account, those with the most first."""
    held = select(selections.c.seq).where(selections.c.seq.between(first, last))
    query = select(func.max(_m.seq)).where(_m.seq.in_(held), _m.cause == IMITATION)
    query = query.where(_m.text.is_not(None))
    query = query.group_by(_m.campaign, func.coalesce(_m.account, _m.sender))
    return list(connection.scalars(query.order_by(func.count().desc(), _m.campaign).limit(most)))


def answers(connection: Connection, first: int, last: int) -> list[Answer]:
    """`campaign` is that of the queue item."""
    past, first = past_reviews.read(connection, Answer, first, last)
    s, q, item_label = selections.c, queue_items.c, labels.alias("item_label")

    def given(event: ColumnElement[int]) -> ColumnElement[str]:
        return select(label_events.c.label).where(label_events.c.id == event).scalar_subquery()

    of_item = func.coalesce(item_label.c.label, given(q.closed_by))
    # A held copy may have been moved by a label of its own source, before its item was answered.
    moved_by = case((_m.route == REVIEW, given(_m.label_event)), else_=null())
    is_spam = func.coalesce(labels.c.label, moved_by, of_item) == "spam"
    query = (
        select(s.seq, func.coalesce(func.nullif(s.item, 0), s.seq), _m.route, _m.p_spam, s.chance)
        .add_columns(is_spam, totals.SCORE_BIN, totals.FOLLOWED, q.campaign)
        .join_from(selections, messages, _m.seq == s.seq)
        .outerjoin(queue_items, q.seq == s.item)
        .outerjoin(labels, labels.c.seq == s.seq)
        .outerjoin(item_label, item_label.c.seq == s.item)
        .where(s.seq.between(first, last), func.coalesce(labels.c.label, of_item).is_not(None))
        .order_by(s.seq)
    )
    return past + list(map(Answer._make, connection.execute(query).all()))


def delays(connection: Connection, first: int, last: int) -> list[Delay]:
    past, first = past_reviews.read(connection, Delay, first, last)
    tables = outcomes, selections, holds
    touched = union(*(select(t.c.seq).where(t.c.seq.between(first, last)) for t in tables))
    query = (
        select(_m.seq, _m.route, totals.SCORE_BIN, totals.FOLLOWED, _DELIVERED_AFTER)
        .where(_m.seq.in_(touched))
        .where(_m.route != INBOX, _DELIVERED_AFTER.is_not(None) | (_m.folder == REVIEW))
    )
    return past + list(map(Delay._make, connection.execute(query.order_by(_m.seq)).all()))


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


# What is read from the rows of a window before they are deleted.
PACKED = answers, delays, waits
