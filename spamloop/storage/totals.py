"""Counts of traffic by window, which outlive the messages' rows.

A window is a run of messages within one UTC day that ends at a round number: every 100 up to
message 10,000, every 1,000 up to 100,000, and so on up to every 100,000.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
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

Key = Literal["account", "has_account", "category", "route", "score_bin", "followed"]

# Both are stored, so neither may change. Scores are summed as whole millionths, so that a sum
# does not depend on its order.
SCORE_EDGES = (0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9, 0.99)
_MILLION = 1_000_000
_SHORTEST_WINDOW, _LONGEST_WINDOW = 100, 100_000

_FLAG_COLUMNS = ("disguised", "novel", "long", "ambiguous", "spam_like")
_SUMS = ("messages", "score_sum", *_FLAG_COLUMNS)
_STORED_KEYS: tuple[Key, ...] = ("account", "category", "route", "score_bin", "followed")

_m, _t = messages.c, totals.c


def _has(flags: ColumnElement[int], bits: int) -> ColumnElement[int]:
    return case((flags.bitwise_and(int(bits)) != 0, 1), else_=0)


def _has_account(account: ColumnElement[str]) -> ColumnElement[int]:
    return case((account.is_(None), 0), else_=1)


SCORE_BIN = case(
    *((_m.p_spam < edge, place) for place, edge in enumerate(SCORE_EDGES)), else_=len(SCORE_EDGES)
)
FOLLOWED = _has(_m.flags, Flag.FOLLOWED_LABEL)
# Keys with values below `_RADIX`, which can be the digits of one integer.
_RADIX, _NO_CATEGORY = 16, 15
_DIGITS: dict[Key, ColumnElement[int]] = {
    "has_account": _has_account(_m.account),
    "category": func.coalesce(_m.category, _NO_CATEGORY),
    "route": _m.route,
    "score_bin": SCORE_BIN,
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


def roll_up(database: Database, now: float) -> None:
    """Total each window that has closed."""
    while True:
        with database.read() as connection:
            done = rolled_up_to(connection)
            window = _closed_window(connection, done + 1, now)
            if window is None:
                return
            columns = _to_store(connection, window.first, window.last)
        with database.write() as connection:
            # Another process may have done it meanwhile.
            if rolled_up_to(connection) == done:
                _store(connection, window, columns)


@contextmanager
def recounting(connection: Connection, seq: int) -> Iterator[None]:
    """Around a change to a message. If it is totalled, it is subtracted and then added again."""
    window = window_of(connection, seq)
    if window is None or seq < window.first:
        yield
        return
    old = _to_store(connection, seq, seq)
    _store(connection, window, old | {name: [-old[name][0]] for name in _SUMS})
    yield
    _store(connection, window, _to_store(connection, seq, seq))


def rolled_up_to(connection: Connection) -> int:
    return rows.last_key(connection, _t.last_message)


def counts(connection: Connection, first: int, last: int, by: Sequence[Key]) -> list[Count]:
    """Messages `first` to `last`, grouped. Pass them through `widened` first."""
    inside = _t.last_message.between(first, last) & (_t.first_message >= first)
    start, end = connection.execute(
        select(func.min(_t.first_message), func.max(_t.last_message)).where(inside)
    ).one()
    stored = {**_t, "has_account": _has_account(_t.account)}
    parts = [select(*(stored[name].label(name) for name in (*by, *_SUMS))).where(inside)]
    loose = [(first, last)] if start is None else [(first, start - 1), (end + 1, last)]
    parts += [_from_messages(low, high, by) for low, high in loose if low <= high]
    width = len(by)
    return [
        Count(row[:width], row[width], row[width + 1] / _MILLION, row[width + 2 :])
        for row in connection.execute(_summed(union_all(*parts), by))
        if row[width]
    ]


def merged(found: Iterable[Count], width: int) -> list[Count]:
    """Added up by the first `width` values of their keys."""
    sums: dict[tuple[Any, ...], list[int]] = {}
    for one in found:
        values = one.messages, round(one.p_spam_sum * _MILLION), *one.flags
        so_far = sums.get(key := one.key[:width], [0] * len(values))
        sums[key] = [a + b for a, b in zip(so_far, values, strict=True)]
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


def widened(connection: Connection, first: int, last: int) -> tuple[int, int]:
    """Where rows have been deleted, a run of messages widens to whole windows."""
    return edge(connection, first - 1, up=False) + 1, edge(connection, last, up=True)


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


def _to_store(connection: Connection, first: int, last: int) -> dict[str, Sequence[Any]]:
    found = connection.execute(_summed(_from_messages(first, last, _STORED_KEYS), _STORED_KEYS))
    return dict(zip(found.keys(), zip(*found, strict=True), strict=True))


def _store(connection: Connection, window: Window, columns: dict[str, Sequence[Any]]) -> None:
    constants = dict(zip(_WINDOWS.selected_columns.keys(), window, strict=True))
    rows.append(connection, totals, columns, constants)


def _from_messages(first: int, last: int, by: Sequence[Key]) -> Select[Any]:
    """Grouped by the flags and keys packed in one integer, which SQLite sorts twice as fast."""
    digits = [name for name in by if name in _DIGITS]
    code: ColumnElement[int] = cast(_m.flags, BigInteger)
    for name in digits:
        code = code * _RADIX + _DIGITS[name]
    grouping = [code.label("code"), *([_m.account] if "account" in by else [])]
    score_sum = func.sum(cast(func.round(_m.p_spam * _MILLION), BigInteger))
    query = select(*grouping, func.count().label("messages"), score_sum.label("score_sum"))
    groups = query.where(_m.seq.between(first, last)).group_by(*grouping).subquery().c

    columns: dict[str, ColumnElement[Any]] = {**groups}
    code = groups.code
    for name in reversed(digits):
        code, columns[name] = code // _RADIX, code % _RADIX
    if "category" in by:
        columns["category"] = func.nullif(columns["category"], _NO_CATEGORY)
    columns["followed"] = _has(code, Flag.FOLLOWED_LABEL)
    for column, bits in zip(_FLAG_COLUMNS, FLAG_SIGNALS.values(), strict=True):
        columns[column] = _has(code, bits) * groups.messages
    return select(*(columns[name].label(name) for name in (*by, *_SUMS)))


def _summed(query: Any, by: Sequence[Key]) -> Select[Any]:
    found = query.subquery().c
    keys = [found[name] for name in by]
    sums = (cast(func.sum(found[name]), BigInteger).label(name) for name in _SUMS)
    return select(*keys, *sums).group_by(*keys).order_by(*keys)
