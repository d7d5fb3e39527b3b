"""Counts the report's traffic in one pass, so that no figure has to read it again."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from operator import attrgetter

from spamloop.config import Costs
from spamloop.monitor.estimates import CELL, Period, estimate_period
from spamloop.storage import totals, traffic
from spamloop.storage.database import Connection

# A first and a last message.
Span = tuple[int, int]

KEYS: tuple[totals.Key, ...] = (*CELL, "category", "has_account")


class Census:
    """Answers for any run of messages that begins and ends where some of `spans` do."""

    def __init__(self, connection: Connection, spans: Iterable[Span], costs: Costs) -> None:
        self._edges = sorted({edge for first, last in spans for edge in (first - 1, last)})
        self._pieces = [
            totals.counts(connection, before + 1, last, KEYS)
            for before, last in pairwise(self._edges)
        ]
        self._answers = traffic.answers(connection, self._edges[0] + 1, self._edges[-1])
        self._costs = costs
        self.period = cache(self._period)

    def counts(self, first: int, last: int) -> list[totals.Count]:
        """By `KEYS`. A key can come more than once."""
        pieces = self._pieces[self._edges.index(first - 1) : self._edges.index(last)]
        return [count for piece in pieces for count in piece]

    def cells(self, first: int, last: int) -> list[totals.Count]:
        return totals.merged(self.counts(first, last), len(CELL))

    def answers(self, first: int, last: int) -> list[traffic.Answer]:
        found, seq = self._answers, attrgetter("seq")
        return found[bisect_left(found, first, key=seq) : bisect_right(found, last, key=seq)]

    def _period(self, first: int, last: int) -> Period:
        span = first, last
        return estimate_period(*span, self.cells(*span), self.answers(*span), self._costs)
