"""Cuts traffic into the short stretches that the report's charts are drawn from."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from spamloop.config import Costs
from spamloop.monitor.estimates import CELL, Period, estimate_period
from spamloop.records import FLAG_SIGNALS
from spamloop.storage import totals, traffic
from spamloop.storage.database import Connection

_MOST_STRETCHES = 48
_SHORTEST_STRETCH = 100
_LABELS_PER_PERIOD = 25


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


class Stretches:
    """Messages `first` to `last`, counted once. A stretch begins at each of `starts`."""

    def __init__(
        self, connection: Connection, first: int, last: int, starts: Sequence[int], costs: Costs
    ) -> None:
        self.answers = traffic.answers(connection, first, last)
        self.waits = traffic.waits(connection, first, last)
        self._costs = costs
        edges = {totals.edge(connection, edge, up=False) for edge in _edges(first, last, starts)}
        spans = [(before + 1, end) for before, end in pairwise(sorted(edges))]
        self._cells = [totals.counts(connection, *span, CELL) for span in spans]
        queued = np.array([wait.seq for wait in self.waits])
        closed = np.array([np.inf if w.closed_at is None else w.closed_at for w in self.waits])
        self.all = []
        for (start, end), cells in zip(spans, self._cells, strict=True):
            size, ended_at = end - start + 1, totals.arrival_time(connection, end)
            shares = np.sum([cell.flags for cell in cells], axis=0) / size
            self.all.append(
                Stretch(
                    start,
                    end,
                    ended_at,
                    *totals.by_route(cells),
                    mean_p_spam=sum(cell.p_spam_sum for cell in cells) / size,
                    signals=dict(zip(FLAG_SIGNALS, shares.tolist(), strict=True)),
                    waiting=int(np.sum((queued <= end) & (closed >= ended_at))),
                )
            )

    def period(self, first: int, last: int) -> Period | None:
        """Of the stretches that end within these messages, if any does."""
        places = [at for at, stretch in enumerate(self.all) if first <= stretch.last <= last]
        return self._period(places[0], places[-1] + 1) if places else None

    def periods(self) -> list[Period]:
        """As many in a row as the labels can support."""
        reviews = len({answer.item for answer in self.answers})
        count = min(max(reviews // _LABELS_PER_PERIOD, 1), len(self.all), _MOST_STRETCHES // 2)
        # Labels fall unevenly on the routes, so lengthen the periods until most have an estimate.
        while True:
            cuts = np.linspace(0, len(self.all), count + 1).round().astype(int)
            periods = [self._period(start, stop) for start, stop in pairwise(cuts)]
            if count <= 2 or sum(one.spam_rate.value is None for one in periods) <= count / 3:
                return periods
            count = count * 2 // 3

    def _period(self, start: int, stop: int) -> Period:
        first, last = self.all[start].first, self.all[stop - 1].last
        low = bisect_left(self.answers, first, key=lambda answer: answer.seq)
        high = bisect_right(self.answers, last, key=lambda answer: answer.seq)
        cells = totals.merged(cell for cells in self._cells[start:stop] for cell in cells)
        return estimate_period(first, last, cells, self.answers[low:high], self._costs)


def _edges(first: int, last: int, starts: Sequence[int]) -> set[int]:
    """The last message of each stretch, and the one before `first`."""
    length = max(_SHORTEST_STRETCH, (last - first + 1) / _MOST_STRETCHES)
    fixed = sorted({first - 1, last, *(start - 1 for start in starts)})
    parts = [
        np.linspace(start, stop, max(round((stop - start) / length), 1) + 1)
        for start, stop in pairwise(fixed)
    ]
    return {round(edge) for part in parts for edge in part.tolist()}
