"""Cuts the report's traffic into stretches and weeks, and counts it once for all its figures."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl

from spamloop.clock import DAY, WEEK
from spamloop.config import Costs
from spamloop.monitor.estimates import Period, estimate_period
from spamloop.records import CATEGORIES, FLAG_SIGNALS
from spamloop.storage import totals, traffic
from spamloop.storage.accounts import MILLION
from spamloop.storage.database import Connection
from spamloop.storage.messages import REVIEW, SPAM
from spamloop.storage.totals import Count, Span

_R = TypeVar("_R", traffic.Answer, traffic.Delay)

_MOST_STRETCHES, _SHORTEST_STRETCH = 48, 100
_LABELS_PER_PERIOD = 25
_FIRST_MONDAY, _MOST_WEEKS = 4 * DAY, 26

_messages, _blocked, _held = pl.col("messages"), pl.col("blocked"), pl.col("held")
_SUMS = pl.col(*Count._fields[4:], "blocked", "held").sum()
_ROUTES = _messages - _blocked - _held, _blocked, _held, pl.col("score_sum") / MILLION / _messages


@dataclass(frozen=True, slots=True)
class Stretch:
    """What needs no labels. `signals` are shares of messages, by the names of `FLAG_SIGNALS`."""

    first: int
    last: int
    ended_at: float
    inbox: int
    blocked: int
    held: int
    mean_p_spam: float
    signals: dict[str, float]
    waiting: int


@dataclass(frozen=True, slots=True)
class Group:
    """Routes on arrival. `name` is None for the messages without an account or category."""

    name: str | None
    messages: int
    inbox: int
    blocked: int
    held: int
    mean_p_spam: float


class Census:
    """Answers for any run of messages that begins and ends where some of `spans` do."""

    def __init__(self, connection: Connection, spans: Iterable[Span], costs: Costs) -> None:
        edges = sorted({edge for first, last in spans for edge in (first - 1, last)})
        pieces = [
            (*count, last)
            for before, last in pairwise(edges)
            for count in totals.counts(connection, before + 1, last)
        ]
        columns = dict.fromkeys([*Count._fields, "last"], pl.Int64)
        self._counts = pl.DataFrame(pieces, columns, orient="row").with_columns(
            blocked=_messages * (pl.col("route") == SPAM),
            held=_messages * (pl.col("route") == REVIEW),
        )
        self._answers = traffic.answers(connection, edges[0] + 1, edges[-1])
        self._delays = traffic.delays(connection, edges[0] + 1, edges[-1])
        self._costs = costs
        self.period = cache(self._period)

    def answers(self, first: int, last: int) -> list[traffic.Answer]:
        return _within(self._answers, first, last)

    def _table(self, first: int, last: int) -> pl.DataFrame:
        return self._counts.filter(pl.col("last").is_between(first, last))

    def _period(self, first: int, last: int) -> Period:
        counts = [Count(*row) for row in self._table(first, last).select(Count._fields).rows()]
        answers, delays = self.answers(first, last), _within(self._delays, first, last)
        return estimate_period(first, last, counts, answers, delays, self._costs)

    def within(self, spans: Sequence[Span], first: int, last: int) -> Period | None:
        """Of the stretches that end within these messages, if any does."""
        found = [span for span in spans if first <= span[1] <= last]
        return self.period(found[0][0], found[-1][1]) if found else None

    def periods(self, spans: Sequence[Span], labels: int) -> list[Period]:
        """As many in a row as so many labels can support."""
        count = min(max(labels // _LABELS_PER_PERIOD, 1), len(spans), _MOST_STRETCHES // 2)
        # Labels fall unevenly on the routes, so lengthen the periods until most have an estimate.
        while True:
            cuts = np.linspace(0, len(spans), count + 1).round().astype(int)
            found = [self.period(spans[at][0], spans[stop - 1][1]) for at, stop in pairwise(cuts)]
            if count <= 2 or sum(one.spam_rate.value is None for one in found) <= count / 3:
                return found
            count = count * 2 // 3

    def stretches(
        self, connection: Connection, spans: Sequence[Span], waits: Sequence[traffic.Wait]
    ) -> list[Stretch]:
        queued = np.array([wait.seq for wait in waits])
        closed = np.array([np.inf if wait.closed_at is None else wait.closed_at for wait in waits])
        found = []
        for first, last in spans:
            sums, ended_at = (
                self._table(first, last).select(_SUMS),
                totals.arrival_time(connection, last),
            )
            shares = sums.select(pl.col(Count._fields[6:]) / _messages).row(0)
            inbox, blocked, held, mean = sums.select(_ROUTES).row(0)
            signals = dict(zip(FLAG_SIGNALS, shares, strict=True))
            waiting = int(np.sum((queued <= last) & (closed >= ended_at)))
            found.append(
                Stretch(first, last, ended_at, inbox, blocked, held, mean, signals, waiting)
            )
        return found

    def categories(self, first: int, last: int) -> list[Group]:
        table = self._table(first, last).group_by("category").agg(_SUMS).filter(_messages > 0)
        name = pl.col("category").replace_strict(dict(enumerate(CATEGORIES)), default=None)
        return groups(table.sort("category", nulls_last=True), name)


def groups(table: pl.DataFrame, name: pl.Expr) -> list[Group]:
    """Empty if none has a name."""
    rows = table.select(name, _messages.alias("all"), *_ROUTES).rows()
    return [Group(row[0] or None, *row[1:]) for row in rows] if any(row[0] for row in rows) else []


def stretch_spans(
    connection: Connection, first: int, last: int, starts: Sequence[int]
) -> list[Span]:
    """Messages `first` to `last` in stretches, one of which begins at each of `starts`."""
    length = max(_SHORTEST_STRETCH, (last - first + 1) / _MOST_STRETCHES)
    fixed = sorted({first - 1, last, *(start - 1 for start in starts)})
    parts = [
        np.linspace(start, stop, max(round((stop - start) / length), 1) + 1).tolist()
        for start, stop in pairwise(fixed)
    ]
    edges = {totals.edge(connection, round(edge), up=False) for part in parts for edge in part}
    return [(before + 1, end) for before, end in pairwise(sorted(edges))]


def week_spans(connection: Connection, first: int, last: int) -> dict[Span, float]:
    """The messages and the Monday of the latest weeks that had traffic, oldest first."""
    found: dict[Span, float] = {}
    while last >= first and len(found) < _MOST_WEEKS:
        at = totals.arrival_time(connection, last)
        monday = at - (at - _FIRST_MONDAY) % WEEK
        start = min(max(totals.first_from(connection, monday), first), last)
        found[span := totals.widened(connection, start, last)] = monday
        last = span[0] - 1
    return dict(reversed(found.items()))


def _within(rows: list[_R], first: int, last: int) -> list[_R]:
    return rows[bisect_left(rows, (first,)) : bisect_left(rows, (last + 1,))]
