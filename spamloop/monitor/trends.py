"""What is commoner in some traffic than before: words, disguises, campaigns and who sent them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from spamloop.monitor.detectors import rise
from spamloop.monitor.sample import Grouping
from spamloop.records import Disguise
from spamloop.storage import totals, traffic
from spamloop.storage.database import Connection
from spamloop.storage.traffic import Arrival
from spamloop.text.reader.batch import read_batch, read_chunks
from spamloop.text.reader.tokens import NUMBER, SYMBOL
from spamloop.text.words import disguises, words

_MOST_WORDS, _MOST_GROWN, _EXAMPLES = 12, 5, 2
_SMALLEST_RATIO, _LIMIT, _FEWEST_MESSAGES = 2.0, 4.0, 3


@dataclass(frozen=True, slots=True)
class Trend:
    """`before` and `after` are shares of campaigns; `count` is how many recent ones show it."""

    name: str
    before: float
    after: float
    count: int
    rising: bool
    examples: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Contributor:
    """A campaign, host, sender or account. A campaign's `name` is one of its texts.

    `query` lists its `messages` on the review site. `delivered` of them reached the inbox.
    """

    name: str
    message_id: str
    messages: int
    delivered: int
    query: dict[str, str | int]


class _Change(NamedTuple):
    evidence: float
    key: Any
    rows: list[Arrival]
    before: float
    after: float
    rising: bool

    def trend(self) -> Trend:
        examples = tuple(row.masked for row in self.rows[: -_EXAMPLES - 1 : -1])
        return Trend(self.key, self.before, self.after, len(self.rows), self.rising, examples)


def contributor(
    connection: Connection, span: totals.Span, row: Arrival, *origins: Grouping
) -> Contributor:
    """The messages of `span` that share these origins with `row`, named by the first."""
    shared: dict[str, Any] = {name: value for name in origins if (value := getattr(row, name))}
    query = {**shared, "first": span[0], "last": span[1]}
    if "campaign" in shared:
        query["campaign"] = row.id
    name = row.masked if origins[0] == "campaign" else shared[origins[0]]
    return Contributor(name, row.id, *traffic.tally(connection, span, **shared), query)


def grown(earlier: Sequence[Arrival], recent: Sequence[Arrival], origin: Grouping) -> list[Arrival]:
    """The latest message of each of the largest that are commoner than before."""

    def keys(rows: Sequence[Arrival]) -> list[list[object]]:
        return [[key] if row.text and (key := getattr(row, origin)) else [] for row in rows]

    risen = (one.rows for one in _compare(keys, earlier, recent, every=not earlier))
    largest = sorted(risen, key=len, reverse=True)[:_MOST_GROWN]
    return [rows[-1] for rows in largest if len(rows) >= _FEWEST_MESSAGES]


def rising_words(earlier: Sequence[Arrival], recent: Sequence[Arrival]) -> list[Trend]:
    """A campaign counts once. Spelling is slow, so words are counted by their hashes."""

    def keys(rows: Sequence[Arrival]) -> Iterable[set[int]]:
        for _, batch in read_chunks([row.text or "" for row in rows]):
            is_word = ~np.isin(batch.tokens["kind"], (SYMBOL, NUMBER)) & (batch.tokens["size"] > 1)
            found = (batch.tokens["key"] * is_word).tolist()
            yield from (set(found[start:stop]) - {0} for start, stop in pairwise(batch.bounds))

    def spelt(one: _Change) -> _Change:
        tokens = read_batch([text := one.rows[-1].text or ""]).tokens
        place = tokens["key"][tokens["kind"] != SYMBOL].tolist().index(one.key)
        return one._replace(key=words(text)[place])

    return _surest_first(map(spelt, _compare(keys, _distinct(earlier), _distinct(recent))))


def disguise_trends(earlier: Sequence[Arrival], recent: Sequence[Arrival]) -> list[Trend]:
    """Every disguise in recent traffic, rising or not. A campaign counts once."""

    def keys(rows: Sequence[Arrival]) -> list[Iterable[str]]:
        masks = disguises([row.text or "" for row in rows]).tolist()
        return [Disguise(mask).in_words() if mask else () for mask in masks]

    return _surest_first(_compare(keys, _distinct(earlier), _distinct(recent), every=True), None)


def _distinct(rows: Sequence[Arrival]) -> list[Arrival]:
    return list({one.campaign or one.text: one for one in rows if one.text}.values())


def _surest_first(changes: Iterable[_Change], most: int | None = _MOST_WORDS) -> list[Trend]:
    return [one.trend() for one in sorted(changes, key=lambda one: (-one.evidence, one.key))[:most]]


def _compare(
    keys: Callable[[Sequence[Arrival]], Iterable[Iterable[Any]]],
    earlier: Sequence[Arrival],
    recent: Sequence[Arrival],
    every: bool = False,
) -> list[_Change]:
    """Of the keys that are rising, or `every` key of recent messages. One is rising if it has
    doubled beyond chance, and the more keys there are to try, the more evidence that takes."""
    before, showing = Counter(chain.from_iterable(keys(earlier))), defaultdict(list)
    for row, its_keys in zip(recent, keys(recent), strict=True):
        for key in its_keys:
            showing[key].append(row)
    counts, usual = np.array([*map(len, showing.values())]), np.array([before[k] for k in showing])
    evidence = rise(counts, len(recent), usual, len(earlier), 1.0)
    doubled = counts * len(earlier) > _SMALLEST_RATIO * usual * len(recent)
    rising = doubled & (evidence > _LIMIT + math.log(np.sum(counts > 1) or 1))
    figures = (usual / max(len(earlier), 1)).tolist(), (counts / max(len(recent), 1)).tolist()
    found = zip(evidence, showing, showing.values(), *figures, rising.tolist(), strict=True)
    return [_Change(*one) for one in found if every or one[-1]]
