"""Counts of traffic by window, which outlive the messages' rows.

A window is a run of messages within one UTC day that ends at a round number: every 100 up to
message 10,000, every 1,000 up to 100,000, and from there every 100,000.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, case, cast, func, select

from spamloop.clock import DAY
from spamloop.errors import InputError
from spamloop.records import FLAG_SIGNALS, Flag
from spamloop.storage import accounts, ledger, rows
from spamloop.storage.accounts import IN_SPAN, SCORE_SUM
from spamloop.storage.causes import IMITATION
from spamloop.storage.database import Database
from spamloop.storage.schema import messages, totals

# A first and a last message.
Span = tuple[int, int]

# The bins are stored, so these may not change.
SCORE_EDGES = (0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9, 0.99)
# So many messages are counted in a moment, and need no totals yet.
FEW = 20_000
LONGEST = 100_000

_m, _t = messages.c, totals.c

# A log that is read in a moment still has the rhythm of its own times.
SENT = func.coalesce(_m.sent_at, _m.received_at)
SCORE_BIN = case(
    *((_m.p_spam < edge, place) for place, edge in enumerate(SCORE_EDGES)), else_=len(SCORE_EDGES)
)
# The route followed from the campaign, so the score says nothing about it.
FOLLOWED = case(
    ((_m.flags.bitwise_and(int(Flag.FOLLOWED_LABEL)) != 0) | (_m.cause == IMITATION), 1), else_=0
)


class Count(NamedTuple):
    """Messages that are alike in the first four fields. `score_sum` is in millionths, and the
    fields after it count by `FLAG_SIGNALS`."""

    route: int
    score_bin: int
    followed: int
    category: int | None
    messages: int
    score_sum: int
    disguised: int = 0
    novel: int = 0
    long: int = 0
    ambiguous: int = 0
    spam_like: int = 0


class Window(NamedTuple):
    first: int
    last: int
    started_at: float
    ended_at: float


_KEYS, _SUMS = Count._fields[:4], Count._fields[4:]
_WINDOWS = select(_t.first_message, _t.last_message, _t.started_at, _t.ended_at)
_FIRST_WINDOW = _WINDOWS.order_by(_t.last_message).limit(1)
_ALIKE = _m.route, SCORE_BIN.label("bin"), FOLLOWED.label("followed"), _m.category
_FLAGGED = (func.count().filter(_m.flags.bitwise_and(bits) != 0) for bits in FLAG_SIGNALS.values())
_COUNTS = select(*_ALIKE, func.count(), SCORE_SUM, *_FLAGGED).where(IN_SPAN).group_by(*_ALIKE)
_TIMES = select(_m.seq, _m.received_at, SENT.label("sent")).order_by(_m.seq).limit(1)
_TIMES = _TIMES.where(_m.seq >= bindparam("seq"))


def roll_up(database: Database, now: float, leaving: int = 0) -> None:
    """Total each window that has closed, until no more than `leaving` messages are left."""
    while True:
        with database.read() as connection:
            done, total = rolled_up_to(connection), ledger.read(connection).messages
            if total - done <= leaving or not (window := _closed(connection, done + 1, total, now)):
                return
            counted = _counted(connection, window.first, window.last)
            running = accounts.carried_on(connection, window.first, window.last)
        with database.write() as connection:
            # Another process may have done it meanwhile.
            if rolled_up_to(connection) == done:
                _store(connection, window, counted)
                accounts.store(connection, *running, window.last, window.started_at)


@contextmanager
def recounting(connection: Connection, seq: int) -> Iterator[None]:
    """Around a change to a message. If it is totalled, it is subtracted and then added again."""
    window = window_of(connection, seq)
    if window is None or seq < window.first:
        yield
        return
    (old,) = _counted(connection, seq, seq)
    _store(connection, window, [old._replace(**{name: -getattr(old, name) for name in _SUMS})])
    yield
    _store(connection, window, _counted(connection, seq, seq))


def rolled_up_to(connection: Connection) -> int:
    return rows.last_key(connection, _t.last_message)


def split(connection: Connection, first: int, last: int) -> tuple[Span, list[Span]]:
    """The whole windows among these messages, which may be none, and the runs outside them."""
    before = window_of(connection, first - 1) if first > 1 else None
    start = before.last + 1 if before else first
    end = connection.scalar(select(func.max(_t.last_message)).where(_t.last_message <= last)) or 0
    if end < start:
        return (1, 0), [(first, last)]
    return (start, end), [run for run in ((first, start - 1), (end + 1, last)) if run[0] <= run[1]]


def counts(connection: Connection, first: int, last: int) -> list[Count]:
    """Pass the messages through `widened` first. Counts that are alike may come apart."""
    totalled, loose = split(connection, first, last)
    query = select(*_t[_KEYS], *(cast(func.sum(column), BigInteger) for column in _t[_SUMS]))
    query = query.where(_t.last_message.between(*totalled)).group_by(*_t[_KEYS])
    found = list(map(Count._make, connection.execute(query)))
    return found + [count for run in loose for count in _counted(connection, *run)]


def window_of(connection: Connection, seq: int) -> Window | None:
    found = connection.execute(_FIRST_WINDOW.where(_t.last_message >= seq)).first()
    return found and Window(*found)


def edges(connection: Connection, seqs: Iterable[int], *, up: bool = False) -> Iterator[int]:
    """Each, if traffic can be counted up to it. Else the end of the last window, or of its own."""
    is_whole = cache(partial(_whole, connection))
    for seq in seqs:
        window = window_of(connection, seq)
        if window is None or seq < window.first or seq == window.last or is_whole(window):
            yield seq
        else:
            yield window.last if up else window.first - 1


def widened(connection: Connection, first: int, last: int) -> Span:
    """Where rows have been deleted, a run of messages widens to whole windows."""
    return next(edges(connection, [first - 1])) + 1, next(edges(connection, [last], up=True))


def between(connection: Connection, since: float | None, until: float | None) -> Span:
    """The messages that arrived from `since` and before `until`. With none, the last is the one
    before the first."""
    if since is not None and until is not None and since >= until:
        raise InputError("The period is empty: `since` must be before `until`.")
    first = 1 if since is None else first_from(connection, since)
    last = ledger.read(connection).messages if until is None else first_from(connection, until) - 1
    return (last + 1, last) if first > last else widened(connection, first, last)


def first_from(connection: Connection, moment: float) -> int:
    """The first message to arrive at `moment` or later, or the next to come."""
    found = connection.execute(_FIRST_WINDOW.where(_t.ended_at >= moment)).first()
    if not found:
        loose = rolled_up_to(connection) + 1, ledger.read(connection).messages
        return first_at(connection, moment, *loose)
    window = Window(*found)
    return first_at(connection, moment, *window[:2]) if _whole(connection, window) else window.first


def first_at(
    connection: Connection, moment: float, first: int, last: int, clock: str = "received_at"
) -> int:
    """The first of these messages whose time is `moment` or later, if times run in order, or else
    the one after them. The other `clock` is "sent"."""

    def is_later(seq: int) -> bool:
        return getattr(times(connection, seq), clock, 0) >= moment

    return first + (not is_later(first) and bisect_left(range(first, last + 1), True, key=is_later))


def times(connection: Connection, seq: int) -> Any:
    """`seq`, `received_at` and `sent` of this message or the next that is stored, or None."""
    return connection.execute(_TIMES, {"seq": seq}).first()


def arrival_time(connection: Connection, seq: int) -> float:
    """When a message arrived. If its row is gone, that is estimated from its window."""
    if (stored := times(connection, seq)) and stored.seq == seq:
        return float(stored.received_at)
    window = window_of(connection, seq)
    assert window
    share = (seq - window.first) / max(window.last - window.first, 1)
    return window.started_at + share * (window.ended_at - window.started_at)


def _closed(connection: Connection, first: int, total: int, now: float) -> Window | None:
    length = 100 if first <= 10_000 else 1_000 if first <= 100_000 else LONGEST
    full = -(-first // length) * length
    started_at, last = arrival_time(connection, first), min(full, total)
    midnight = (started_at // DAY + 1) * DAY
    if arrival_time(connection, last) >= midnight:
        last = first_at(connection, midnight, first, last) - 1
    elif last < full and now < midnight:
        return None
    return Window(first, last, started_at, arrival_time(connection, last))


def _whole(connection: Connection, window: Window) -> bool:
    stored = connection.scalar(select(func.count()).where(_m.seq.between(*window[:2])))
    return stored == window.last - window.first + 1


def _store(connection: Connection, window: Window, counted: Sequence[Count]) -> None:
    columns = dict(zip(Count._fields, zip(*counted, strict=True), strict=True))
    constants = dict(zip(_WINDOWS.selected_columns.keys(), window, strict=True))
    rows.append(connection, totals, columns, constants)


def _counted(connection: Connection, first: int, last: int) -> list[Count]:
    return list(map(Count._make, connection.execute(_COUNTS, {"first": first, "last": last})))
