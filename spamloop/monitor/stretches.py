"""Cuts traffic into the short stretches that the report's charts are drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from spamloop.monitor.census import Census, Span
from spamloop.monitor.estimates import Period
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


def cut(connection: Connection, first: int, last: int, starts: Sequence[int]) -> list[Span]:
    """Messages `first` to `last` in stretches, one of which begins at each of `starts`."""
    length = max(_SHORTEST_STRETCH, (last - first + 1) / _MOST_STRETCHES)
    fixed = sorted({first - 1, last, *(start - 1 for start in starts)})
    parts = [
        np.linspace(start, stop, max(round((stop - start) / length), 1) + 1).tolist()
        for start, stop in pairwise(fixed)
    ]
    edges = {totals.edge(connection, round(edge), up=False) for part in parts for edge in part}
    return [(before + 1, end) for before, end in pairwise(sorted(edges))]


def described(
    connection: Connection, census: Census, spans: Sequence[Span], waits: Sequence[traffic.Wait]
) -> list[Stretch]:
    queued = np.array([wait.seq for wait in waits])
    closed = np.array([np.inf if wait.closed_at is None else wait.closed_at for wait in waits])
    found = []
    for first, last in spans:
        cells, size = census.cells(first, last), last - first + 1
        ended_at = totals.arrival_time(connection, last)
        shares = np.sum([cell.flags for cell in cells], axis=0) / size
        found.append(
            Stretch(
                first,
                last,
                ended_at,
                *totals.by_route(cells),
                mean_p_spam=sum(cell.p_spam_sum for cell in cells) / size,
                signals=dict(zip(FLAG_SIGNALS, shares.tolist(), strict=True)),
                waiting=int(np.sum((queued <= last) & (closed >= ended_at))),
            )
        )
    return found


def period(census: Census, spans: Sequence[Span], first: int, last: int) -> Period | None:
    """Of the stretches that end within these messages, if any does."""
    within = [span for span in spans if first <= span[1] <= last]
    return census.period(within[0][0], within[-1][1]) if within else None


def periods(census: Census, spans: Sequence[Span], labels: int) -> list[Period]:
    """As many in a row as so many labels can support."""
    count = min(max(labels // _LABELS_PER_PERIOD, 1), len(spans), _MOST_STRETCHES // 2)
    # Labels fall unevenly on the routes, so lengthen the periods until most have an estimate.
    while True:
        cuts = np.linspace(0, len(spans), count + 1).round().astype(int)
        found = [census.period(spans[at][0], spans[stop - 1][1]) for at, stop in pairwise(cuts)]
        if count <= 2 or sum(one.spam_rate.value is None for one in found) <= count / 3:
            return found
        count = count * 2 // 3
