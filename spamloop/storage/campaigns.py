"""The stored messages of a campaign, and moving them between folders."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    Text,
    bindparam,
    case,
    cast,
    func,
    literal_column,
    select,
)

from spamloop.records import Flag
from spamloop.storage import causes, ledger, rows
from spamloop.storage.messages import SPAM, lowest_number
from spamloop.storage.schema import SEGMENT_SIZE, label_events, messages

_m, _e = messages.c, label_events.c
SEGMENT = literal_column(f"(messages.seq / {SEGMENT_SIZE})", Integer)
_STEP_MESSAGES = 5_000


class Copy(NamedTuple):
    """What decides which label reaches a message, and where it goes if none does.

    `numbers` lists it and the messages that are alike in all this.
    """

    seq: int
    source: int | None
    account: str | None
    route: int
    flags: int
    cause: int
    cause_id: int | None
    folder: int
    label_event: int | None
    held_until: float | None
    numbers: str

    @property
    def seqs(self) -> list[int]:
        return list(map(int, self.numbers.split(",")))


class Origin(NamedTuple):
    """One message, and who sent it."""

    seq: int
    campaign: int
    source: int | None
    account: str | None
    sender: str | None
    contacts: str | None
    cause: int | None
    folder: int | None
    category: int | None
    p_spam: float | None
    text: str | None


class Member(NamedTuple):
    seq: int
    account: str | None
    sender: str | None
    contacts: str | None


_COPIES = select(*_m[Copy._fields[:-1]], cast(_m.seq, Text)).where(_m.route.is_not(None))
_ORIGINS, _CHANGE = select(*_m[Origin._fields]), messages.update()
_LABELLED = (
    select(_m.campaign, _m.text, _m.contacts, _e.label)
    .join(label_events, _e.seq == _m.seq)
    .where(_e.id > bindparam("after"), _e.scope.is_not(None), _m.source.is_not(None))
    .order_by(_e.id.desc())
    .limit(bindparam("most"))
)


def within(
    segments: Sequence[int], campaign: int, source: int | None = None
) -> ColumnElement[bool]:
    chosen = rows.listed(SEGMENT, segments) & (_m.campaign == campaign)
    return chosen if source is None else chosen & (_m.source == source)


def everywhere(
    connection: Connection, campaign: int, source: int | None = None
) -> ColumnElement[bool]:
    first, last = lowest_number(connection), ledger.read(connection).messages
    return within(range(first // SEGMENT_SIZE, last // SEGMENT_SIZE + 1), campaign, source)


def steps(connection: Connection, campaign: int, source: int | None = None) -> list[list[int]]:
    """The segments that hold the campaign, in order, in runs that each make a short transaction."""
    query = select(SEGMENT, func.count()).where(everywhere(connection, campaign, source))
    found: list[list[int]] = []
    size = _STEP_MESSAGES
    for segment, count in sorted(map(tuple, connection.execute(query.group_by(SEGMENT)))):
        if size + count > _STEP_MESSAGES:
            found.append([])
            size = 0
        found[-1].append(segment)
        size += count
    return found


def runs_back(first: int, last: int) -> Iterator[range]:
    """The segments from message `last` back to `first`, in runs that grow."""
    segments, size = range(last // SEGMENT_SIZE, first // SEGMENT_SIZE - 1, -1), 1
    while segments:
        yield segments[:size]
        segments, size = segments[size:], 2 * size


def these(connection: Connection, seqs: Sequence[int]) -> list[Copy]:
    return list(map(Copy._make, rows.among(connection, _COPIES, _m.seq, seqs)))


def origins(connection: Connection, seqs: Sequence[int]) -> list[Origin]:
    """In the order of `seqs`."""
    found = {row.seq: Origin._make(row) for row in rows.among(connection, _ORIGINS, _m.seq, seqs)}
    return [found[seq] for seq in seqs]


def sources(connection: Connection, campaign: int) -> list[tuple[Origin, int]]:
    """The first message and the size of each source in the traffic, oldest first."""
    traffic = case((_m.seq > 0, _m.seq))
    query = select(func.min(traffic), func.count(traffic)).group_by(_m.source)
    found = connection.execute(
        query.where(everywhere(connection, campaign), _m.source.is_not(None))
    )
    sizes = dict(sorted((first, size) for first, size in found if first))
    return list(zip(origins(connection, list(sizes)), sizes.values(), strict=True))


def members(
    connection: Connection,
    chosen: ColumnElement[bool],
    most_read: int | None,
    most_counted: int,
) -> tuple[int, list[Member]]:
    """How much traffic is `chosen`, by the index alone, and some of the latest."""
    # Written to go by the index of campaigns, and not by the key.
    traffic = select(_m.seq).where(chosen, _m.seq + 0 > 0)
    latest = traffic.with_only_columns(*_m[Member._fields]).order_by(SEGMENT.desc())
    found = list(map(Member._make, connection.execute(latest.limit(most_read)).all()))
    if len(found) != most_read:
        return len(found), found
    counted = select(func.count()).select_from(traffic.limit(most_counted).subquery())
    return connection.scalar(counted) or 0, found


def unchallenged(connection: Connection, campaign: int, since: float) -> list[Member]:
    """Its latest messages that are neither in spam nor taken for an imitation."""
    query = select(*_m[Member._fields]).where(everywhere(connection, campaign), _m.folder != SPAM)
    query = query.where(_m.cause != causes.IMITATION, _m.received_at >= since)
    query = query.order_by(SEGMENT.desc()).limit(2 * causes.MOST_COUNTED)
    return list(map(Member._make, connection.execute(query).all()))


def has_text(connection: Connection, campaign: int) -> bool:
    query = select(_m.seq).where(everywhere(connection, campaign), _m.text.is_not(None))
    return connection.scalar(query.limit(1)) is not None


def wordings(
    connection: Connection, after: int, last: int, only_new: bool = False
) -> Sequence[tuple[int, str]]:
    """The campaign and text of a run of messages or kept reports."""
    query = select(_m.campaign, _m.text).where(
        _m.seq.between(after + 1, last), _m.source.is_not(None)
    )
    if only_new:
        query = query.where(_m.flags.bitwise_and(int(Flag.NEW_WORDING)) != 0)
    return connection.execute(query.order_by(_m.seq)).all()


def labelled_wordings(
    connection: Connection, after_event: int, most: int
) -> Sequence[tuple[int, str, str, str]]:
    """The campaign, text, contacts and label of the latest labelled messages."""
    return connection.execute(_LABELLED, {"after": after_event, "most": most}).all()[::-1]


def move(connection: Connection, seqs: Sequence[int], folder: int, label_event: int | None) -> None:
    rows.change(connection, _CHANGE, _m.seq, seqs, folder=folder, label_event=label_event)


def follow(connection: Connection, seqs: Sequence[int], event: int) -> None:
    """Tie messages that their score held to the label of another source."""
    rows.change(connection, _CHANGE, _m.seq, seqs, cause_id=event)
