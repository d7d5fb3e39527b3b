"""Counts of traffic by window, which outlive the messages' rows.

A window is a run of messages within one UTC day that ends at a round number: every 100 up to
message 10,000, every 1,000 up to 100,000, and so on up to every 100,000.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    case,
    cast,
    func,
    select,
    union_all,
)

from spamloop.clock import DAY
from spamloop.records import FLAG_SIGNALS, Flag
from spamloop.storage import ledger, rows
from spamloop.storage.database import Database
from spamloop.storage.schema import messages, totals

Key = Literal["account", "category", "route", "score_bin", "followed"]

# Both are stored, so neither may change. Scores are summed as whole millionths, so that a sum
# does not depend on its order.
SCORE_EDGES = (0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9, 0.99)
_MILLION = 1_000_000
_SHORTEST_WINDOW, _LONGEST_WINDOW = 100, 100_000

_FLAG_COLUMNS = ("disguised", "novel", "long", "ambiguous", "spam_like")

_m, _t = messages.c, totals.c


def _has(bits: int) -> ColumnElement[int]:
    return case((_m.flags.bitwise_and(bits) != 0, 1), else_=0)


SCORE_BIN = case(
    *((_m.p_spam < edge, place) for place, edge in enumerate(SCORE_EDGES)), else_=len(SCORE_EDGES)
)
FOLLOWED = _has(int(Flag.FOLLOWED_LABEL))
_KEYS: dict[Key, ColumnElement[Any]] = {
    "account": _m.account,
    "category": _m.category,
    "route": _m.route,
    "score_bin": SCORE_BIN,
    "followed": FOLLOWED,
}
_SUMS: dict[str, ColumnElement[Any]] = {
    "messages": cast(1, BigInteger),
    "score_sum": cast(func.round(_m.p_spam * _MILLION), BigInteger),
    **{name: _has(bits) for name, bits in zip(_FLAG_COLUMNS, FLAG_SIGNALS.values(), strict=True)},
}


class Count(NamedTuple):
    """`key` has a value for each name that was asked for. `flags` counts by `FLAG_SIGNALS`."""

    key: tuple[Any, ...]
    messages: int
    p_spam_sum: float
    flags: tuple[int, ...]


class Window(NamedTuple):
    first: int
    last: int
    started_at: float
    ended_at: float


_WINDOWS = select(_t.first_message, _t.last_message, _t.started_at, _t.ended_at)


def roll_up(database: Database, now: float) -> int:
    """Total each window that has closed. Returns the last message of the last one."""
    while True:
        with database.read() as connection:
            done = rolled_up_to(connection)
            window = _closed_window(connection, done + 1, now)
            if window is None:
                return done
            query = _summed(_from_messages(window.first, window.last, list(_KEYS)), list(_KEYS))
            found = connection.execute(query).all()
        with database.write() as connection:
            # Another process may have done it meanwhile.
            if rolled_up_to(connection) == done:
                columns = dict(zip([*_KEYS, *_SUMS], zip(*found, strict=True), strict=True))
                constants = dict(zip(_WINDOWS.selected_columns.keys(), window, strict=True))
                rows.append(connection, totals, columns, constants)


def rolled_up_to(connection: Connection) -> int:
    return rows.last_key(connection, _t.last_message)


def counts(connection: Connection, first: int, last: int, by: Sequence[Key]) -> list[Count]:
    """Messages `first` to `last`, grouped. Pass both ends through `edge` first."""
    inside = _t.last_message.between(first, last) & (_t.first_message >= first)
    start, end = connection.execute(
        select(func.min(_t.first_message), func.max(_t.last_message)).where(inside)
    ).one()
    parts = [select(*(_t[name] for name in (*by, *_SUMS))).where(inside)]
    loose = [(first, last)] if start is None else [(first, start - 1), (end + 1, last)]
    parts += [_from_messages(low, high, by) for low, high in loose if low <= high]
    width = len(by)
    return [
        Count(row[:width], row[width], row[width + 1] / _MILLION, row[width + 2 :])
        for row in connection.execute(_summed(union_all(*parts), by))
        if row[width]
    ]


def merged(found: Iterable[Count]) -> list[Count]:
    """One count for each key, as if the periods had been counted together."""
    sums: dict[tuple[Any, ...], list[int]] = {}
    for one in found:
        values = one.messages, round(one.p_spam_sum * _MILLION), *one.flags
        so_far = sums.get(one.key, [0] * len(values))
        sums[one.key] = [a + b for a, b in zip(so_far, values, strict=True)]
    return [Count(key, s[0], s[1] / _MILLION, tuple(s[2:])) for key, s in sorted(sums.items())]


def by_route(found: Sequence[Count]) -> tuple[int, int, int]:
    """Inbox, blocked and held, from counts whose key begins with the route."""
    sizes = [sum(one.messages for one in found if one.key[0] == route) for route in range(3)]
    return sizes[0], sizes[1], sizes[2]


def window_of(connection: Connection, seq: int) -> Window | None:
    query = _WINDOWS.where(_t.last_message >= seq).order_by(_t.last_message).limit(1)
    found = connection.execute(query).first()
    return found and Window(*found)


def edge(connection: Connection, seq: int, *, up: bool) -> int:
    """`seq`, if traffic can be counted up to it. Else the end of its window, or of the last."""
    window = window_of(connection, seq)
    if window is None or seq < window.first or seq == window.last or _whole(connection, window):
        return seq
    return window.last if up else window.first - 1


def first_from(connection: Connection, moment: float) -> int:
    """The first message to arrive at `moment` or later, which may be the next to come."""
    query = _WINDOWS.where(_t.ended_at >= moment).order_by(_t.last_message).limit(1)
    found = connection.execute(query).first()
    if found and not _whole(connection, window := Window(*found)):
        return window.first
    start = found.first_message if found else rolled_up_to(connection) + 1
    return _first_from(connection, start, moment) or ledger.read(connection).messages + 1


def arrival_time(connection: Connection, seq: int) -> float:
    """When a message arrived. If its row is gone, that is estimated from its window."""
    stored: float | None = connection.scalar(select(_m.received_at).where(_m.seq == seq))
    if stored is not None:
        return stored
    window = window_of(connection, seq)
    assert window
    share = (seq - window.first) / max(window.last - window.first, 1)
    return window.started_at + share * (window.ended_at - window.started_at)


def _closed_window(connection: Connection, first: int, now: float) -> Window | None:
    total = ledger.read(connection).messages
    if first > total:
        return None
    length = min(max(10 ** (len(str(first)) - 2), _SHORTEST_WINDOW), _LONGEST_WINDOW)
    full = -(-first // length) * length
    started_at, last = arrival_time(connection, first), min(full, total)
    midnight = (started_at // DAY + 1) * DAY
    if arrival_time(connection, last) >= midnight:
        last = _first_from(connection, first, midnight) - 1
    elif last < full and now < midnight:
        return None
    return Window(first, last, started_at, arrival_time(connection, last))


def _first_from(connection: Connection, start: int, moment: float) -> int:
    query = select(_m.seq).where(_m.seq >= start, _m.received_at >= moment)
    return connection.scalar(query.order_by(_m.seq).limit(1)) or 0


def _whole(connection: Connection, window: Window) -> bool:
    stored = connection.scalar(select(func.count()).where(_m.seq.between(*window[:2])))
    return stored == window.last - window.first + 1


def _from_messages(first: int, last: int, by: Sequence[Key]) -> Select[Any]:
    keys = (_KEYS[name].label(name) for name in by)
    sums = (value.label(name) for name, value in _SUMS.items())
    return select(*keys, *sums).where(_m.seq.between(first, last))


def _summed(query: Any, by: Sequence[Key]) -> Select[Any]:
    found = query.subquery().c
    keys = [found[name] for name in by]
    sums = (cast(func.sum(found[name]), BigInteger) for name in _SUMS)
    return select(*keys, *sums).group_by(*keys).order_by(*keys)
