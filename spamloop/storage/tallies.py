"""The copies of a campaign, in groups that no label can tell apart.

A preview needs only the groups' sizes. So those of a large campaign are kept for each full segment,
outside `process`, and whatever changes a message there drops them. Other segments are read.
"""

import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    Connection,
    Double,
    Select,
    Text,
    bindparam,
    case,
    cast,
    func,
    literal_column,
    select,
    true,
)

from spamloop.records import Flag
from spamloop.storage import ledger, rows, state
from spamloop.storage.campaigns import SEGMENT, Copy, within
from spamloop.storage.causes import RULE
from spamloop.storage.database import PAUSE_SECONDS, Database
from spamloop.storage.schema import SEGMENT_SIZE, label_events, messages, tallies

_m, _t, _e = messages.c, tallies.c, label_events.c
_CAMPAIGN, _NOW = bindparam("of", type_=_m.campaign.type), bindparam("now", type_=Double)
_DONE = "tallied segments"
# A tally pays from so many copies in a segment, with so many for each source.
_FEWEST, _FEWEST_PER_SOURCE = 16, 4
# So many messages are read in a moment.
_MANY = 20_000


class Others(NamedTuple):
    """The traffic of a campaign or `source`, but the messages `own` and those in `folder`."""

    campaign: int
    source: int | None
    own: Sequence[int]
    folder: int | None


def _alike(c: Any, held: Any) -> Select[Any]:
    """The fields of `Copy` for groups of messages or of tallies. A labelled message stands alone,
    and a rule or shadow mode also tells apart what came before and after each label."""
    placing = c.flags.bitwise_and(literal_column(str(int(Flag.SHADOW | Flag.FALLS_TO_SPAM))))
    keys = c.source, c.account, c.route, placing, c.cause, c.cause_id, c.folder, c.label_event
    events = select(_e.seq).where(_e.campaign == _CAMPAIGN)
    earlier = events.with_only_columns(func.count()).where(_e.last_message < c.seq)
    is_overruled = (c.cause == RULE) | (placing.bitwise_and(int(Flag.SHADOW)) != 0)
    apart = case((c.seq.in_(events), c.seq), (is_overruled, -earlier.scalar_subquery()))
    query = select(func.min(c.seq), *keys, func.min(c.held_until)).where(c.route.is_not(None))
    return query.group_by(*keys, held, apart)


_MESSAGES, _TALLIES = _alike(_m, _m.held_until > _NOW), _alike(_t, _t.held_until > _NOW)
_NUMBERED = _MESSAGES.add_columns(func.aggregate_strings(cast(_m.seq, Text), ","))
# A tally is read later, when some of its holds will have ended.
_COUNT = _alike(_m, case((_m.held_until > _NOW, _m.held_until))).add_columns(func.count())
_COUNT = _COUNT.where(bindparam("segment") == SEGMENT, _m.campaign == _CAMPAIGN)


def copies(connection: Connection, of: Others, segments: Sequence[int], now: float) -> list[Copy]:
    """Each group with the numbers of its messages."""
    query = _NUMBERED.where(within(segments, of.campaign, of.source))
    return list(map(Copy._make, _read(connection, query, _m, of, now)))


def sizes(connection: Connection, of: Others, now: float) -> list[tuple[Copy, int]]:
    """Each group, with its size in place of the numbers."""
    segments = range(ledger.read(connection).messages // SEGMENT_SIZE + 1)
    tallied = _tallied(connection, segments, of) - {seq // SEGMENT_SIZE for seq in of.own}
    rest = within([one for one in segments if one not in tallied], of.campaign, of.source)
    found = _read(connection, _MESSAGES.add_columns(func.count()).where(rest), _m, of, now)
    summed = _TALLIES.add_columns(func.sum(_t.size)).where(*_within(sorted(tallied), of))
    found += _read(connection, summed, _t, of, now) if tallied else []
    return [(Copy._make((*group, "")), int(size)) for *group, size in found]


def catch_up(database: Database, now: float, of: Others | None = None) -> None:
    """Tally the segments that have filled since last time, or all those `of` one campaign if a
    preview would otherwise read many messages."""
    with database.read() as connection:
        full = ledger.read(connection).messages // SEGMENT_SIZE
        if not (segments := range(0 if of else state.get(connection, _DONE, 0), full)):
            return
        chosen: Any = rows.listed(SEGMENT, segments) & (_m.campaign != 0)
        if of:
            tallied = _tallied(connection, segments, of)
            chosen = within([one for one in segments if one not in tallied], of.campaign, of.source)
        size, sources = func.count(), func.count(_m.source.distinct())
        query = select(SEGMENT, _m.campaign, size).where(chosen).group_by(SEGMENT, _m.campaign)
        query = query.having(size >= _FEWEST, size >= _FEWEST_PER_SOURCE * sources)
        due = list(connection.execute(query))
    if of and sum(size for _, _, size in due) < _MANY:
        return
    while due:
        with database.write() as connection:
            read = 0
            while due and read < 2 * _MANY:
                segment, campaign, messages_read = due.pop()
                _count(connection, segment, campaign, now)
                read += messages_read + 100  # What a statement costs, in messages.
        time.sleep(PAUSE_SECONDS * bool(due))
    if not of:
        database.do(state.put, _DONE, full)


def drop(connection: Connection, seqs: Iterable[int], campaigns: Collection[int] = ()) -> None:
    """Those that count any of these messages, which are of `campaigns` if that is known."""
    if rows.last_key(connection, _t.id):
        chosen = tallies.delete().where(
            rows.listed(_t.campaign, [*campaigns]) if campaigns else true()
        )
        rows.change(connection, chosen, _t.segment, [*{n // SEGMENT_SIZE for n in seqs}])


def _count(connection: Connection, segment: int, campaign: int, now: float) -> None:
    # Another process may have counted it meanwhile.
    connection.execute(tallies.delete().where(_t.segment == segment, _t.campaign == campaign))
    if found := connection.execute(_COUNT, {"segment": segment, "of": campaign, "now": now}).all():
        columns = dict(zip([*Copy._fields[:-1], "size"], zip(*found, strict=True), strict=True))
        rows.append(connection, tallies, columns, {"segment": segment, "campaign": campaign})


def _within(segments: Sequence[int], of: Others) -> list[Any]:
    chosen = [rows.listed(_t.segment, segments), _t.campaign == of.campaign]
    return chosen if of.source is None else [*chosen, _t.source == of.source]


def _tallied(connection: Connection, segments: Sequence[int], of: Others) -> set[int]:
    return set(connection.scalars(select(_t.segment).where(*_within(segments, of)).distinct()))


def _read(connection: Connection, query: Select[Any], c: Any, of: Others, now: float) -> list[Any]:
    query = query.where(~rows.listed(c.seq, of.own))
    query = query if of.folder is None else query.where(c.folder != of.folder)
    return list(connection.execute(query, {"of": of.campaign, "now": now}))
