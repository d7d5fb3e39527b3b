"""Reads that describe a stretch of traffic, for the monitors, the report and retraining."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from spamloop.records import CATEGORIES
from spamloop.storage import campaigns, rows, state, totals
from spamloop.storage.causes import IMITATION
from spamloop.storage.erasure import UNLABELLED
from spamloop.storage.reviews import DELIVERED_AFTER
from spamloop.storage.schema import label_events, labels, messages, selections
from spamloop.storage.search import Wanted
from spamloop.text.codes import mask_codes

_m, _l, _e = messages.c, labels.c, label_events.c
# Enough of a text to tell what it is about. Anyone can send huge ones.
_OPENING = func.substr(_m.text, 1, 1_000)
_SAMPLE = 1_500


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
    signals: bytes | None = None

    @property
    def host(self) -> str | None:
        return self.contacts and self.contacts.partition("host:")[2].partition(" ")[0]

    @property
    def masked(self) -> str:
        """The text as a report may show it."""
        return mask_codes(self.text or "", CATEGORIES[self.category or 0])


class Checked(NamedTuple):
    """The current label of a message that was drawn for review and routed by its score."""

    event: int
    seq: int
    campaign: int
    p_spam: float
    is_spam: bool


_ARRIVALS = (
    select(_m.seq, totals.SENT, _m.flags, _m.model_version, _OPENING, *_m[Arrival._fields[5:]])
    # Recipients' reports are numbered among the training examples, and have a score.
    .where((_m.seq > 0) | _m.p_spam.is_(None))
    .order_by(_m.seq)
)
_CHECKED = (
    select(_l.event, _m.seq, _m.campaign, _m.p_spam, _l.label == "spam")
    .join_from(labels, selections, selections.c.seq == _l.seq)
    .join(messages, _m.seq == _l.seq)
    .where(totals.FOLLOWED == 0)
    .order_by(_l.event)
)


def spread(first: int, last: int, most: int) -> list[int]:
    """At most `most` numbers, evenly spaced and ending at `last`.

    >>> spread(1, 10, 3)
    [2, 6, 10]
    """
    step = max(-(-(last - first + 1) // most), 1)
    return list(range(last, first - 1, -step))[::-1]


def arrivals(connection: Connection, seqs: Sequence[int]) -> list[Arrival]:
    """Those of the messages and training examples that are still stored, in order."""
    found: list[Arrival] = []
    for chunk in rows.chunks(sorted(set(seqs))):
        unbroken = chunk[-1] - chunk[0] < len(chunk)
        chosen = _m.seq.between(chunk[0], chunk[-1]) if unbroken else rows.listed(_m.seq, chunk)
        found += map(Arrival._make, connection.execute(_ARRIVALS.where(chosen)).all())
    return found


def sample(connection: Connection, first: int, last: int) -> list[Arrival]:
    """Evenly spaced, from those whose texts are kept. Numbers below 0 are training examples."""
    first = max(first, erased_to(connection) + 1) if first > 0 else first
    return arrivals(connection, spread(first, last, _SAMPLE))


def erased_to(connection: Connection) -> int:
    """Up to this message only labelled ones keep their text, and they are no fair sample."""
    return int(state.get(connection, UNLABELLED, 0))


def mistaken(
    connection: Connection, span: totals.Span, route: int, label: str, most: int
) -> list[Arrival]:
    """The newest messages that took `route` and were then given `label`."""
    query = select(_l.seq).join_from(labels, messages, _l.seq == _m.seq).order_by(_l.seq.desc())
    query = query.where(_l.seq.between(*span), _l.label == label, _m.route == route)
    seqs = connection.scalars(query.where(_m.text.is_not(None)).limit(most)).all()
    return arrivals(connection, seqs)[::-1]


def tally(
    connection: Connection, span: totals.Span, campaign: int | None = None, **wanted: Any
) -> tuple[int, int]:
    """How many of these messages a list would show, and how many of those reached the inbox."""
    among: ColumnElement[bool] = _m.seq.between(*span)
    if campaign:
        members = select(_m.seq).where(campaigns.everywhere(connection, campaign), among)
        among = _m.seq.in_(members.correlate(None))
    query = select(func.count(), func.count(DELIVERED_AFTER)).select_from(messages)
    query = query.where(among, *Wanted(**wanted).conditions(connection, among))
    found, delivered = connection.execute(query).one()
    return found, delivered


def imitations(connection: Connection, span: totals.Span, most: int) -> list[Arrival]:
    """The latest imitation in each campaign of each account, for those with the most."""
    held = select(selections.c.seq).where(selections.c.seq.between(*span))
    query = select(func.max(_m.seq)).where(_m.seq.in_(held), _m.cause == IMITATION)
    query = query.where(_m.text.is_not(None)).order_by(func.count().desc(), _m.campaign)
    query = query.group_by(_m.campaign, func.coalesce(_m.account, _m.sender)).limit(most)
    return arrivals(connection, connection.scalars(query).all())


def checked(connection: Connection, after: int = 0, among: Sequence[int] = ()) -> list[Checked]:
    """As they were given: those `among` these messages, or else those `after` an event."""
    chosen = _l.seq.in_(among or select(_e.seq).where(_e.id > after))
    return list(map(Checked._make, connection.execute(_CHECKED.where(chosen, _l.event > after))))


def cancelled_after(connection: Connection, event: int) -> set[int]:
    """The messages that have lost a label since `event`."""
    return set(connection.scalars(select(_e.seq).where(_e.id > event, _e.cancels.is_not(None))))
