"""Words and disguises that are commoner in recent traffic than before. A campaign counts once."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from spamloop.model.calibration import Bools
from spamloop.monitor.detectors import rise
from spamloop.monitor.sample import Integers
from spamloop.records import Disguise
from spamloop.storage.traffic import Arrival
from spamloop.text.words import disguises, words

_MOST_WORDS = 12
_SMALLEST_RATIO, _LIMIT = 2.0, 4.0
_EXAMPLES = 2


@dataclass(frozen=True, slots=True)
class Trend:
    """`before` and `after` are shares of campaigns; `count` is how many recent ones show it."""

    name: str
    before: float
    after: float
    count: int
    rising: bool
    examples: tuple[str, ...]


def has_risen(counts: Integers, size: int, usual: Integers, usual_size: int) -> Bools:
    """Which have doubled beyond chance. The more there are to try, the more evidence it takes."""
    tried = max(int(np.count_nonzero(counts > 1)), 1)
    return rise(counts, size, usual, usual_size, _SMALLEST_RATIO) > _LIMIT + math.log(tried)


def rising_words(earlier: Sequence[Arrival], recent: Sequence[Arrival]) -> list[Trend]:
    def found(texts: list[str]) -> list[set[str]]:
        return [{w for w in words(text) if len(w) > 1 and not w.isdigit()} for text in texts]

    trends = _compare(found, earlier, recent)
    return [trend for trend in trends if trend.rising][:_MOST_WORDS]


def disguise_trends(earlier: Sequence[Arrival], recent: Sequence[Arrival]) -> list[Trend]:
    """Every disguise in recent traffic, rising or not."""

    def found(texts: list[str]) -> list[set[str]]:
        return [set(Disguise(mask).in_words()) for mask in disguises(texts).tolist()]

    return _compare(found, earlier, recent)


def _compare(
    found: Callable[[list[str]], list[set[str]]], old: Sequence[Arrival], recent: Sequence[Arrival]
) -> list[Trend]:
    """The surest rise first."""
    old, recent = (
        list({one.campaign or one.text: one for one in rows if one.text}.values())
        for rows in (old, recent)
    )
    earlier, later = (found([one.text or "" for one in rows]) for rows in (old, recent))
    before = Counter(name for names in earlier for name in names)
    showing: dict[str, list[Arrival]] = defaultdict(list)
    for names, row in zip(later, recent, strict=True):
        for name in names:
            showing[name].append(row)

    every = sorted(showing)
    counts = np.array([len(showing[name]) for name in every])
    usual = np.array([before[name] for name in every])
    rising = has_risen(counts, len(later), usual, len(earlier))
    evidence = rise(counts, len(later), usual, len(earlier), 1.0)
    return [
        Trend(
            name := every[place],
            before[name] / max(len(earlier), 1),
            len(showing[name]) / len(later),
            len(showing[name]),
            bool(rising[place]),
            tuple(row.masked for row in showing[name][: -_EXAMPLES - 1 : -1]),
        )
        for place in np.argsort(-evidence, kind="stable")
    ]
