"""Words and disguises that are commoner in recent traffic than before."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from spamloop.model.metrics import wilson
from spamloop.model.words import disguises, words
from spamloop.records import Disguise
from spamloop.storage.traffic import Text

_MOST_WORDS = 12
_FEWEST_MESSAGES = 5
_EXAMPLES = 2


@dataclass(frozen=True, slots=True)
class Trend:
    """`before` and `after` are shares of messages; `count` is how many recent ones show it."""

    name: str
    before: float
    after: float
    count: int
    rising: bool
    examples: tuple[str, ...]


def rising_words(earlier: Sequence[Text], recent: Sequence[Text]) -> list[Trend]:
    def found(messages: Sequence[Text]) -> list[set[str]]:
        return [{w for w in words(m.text) if len(w) > 1 and not w.isdigit()} for m in messages]

    trends = _compare(found(earlier), found(recent), recent)
    return [trend for trend in trends if trend.rising][:_MOST_WORDS]


def disguise_trends(earlier: Sequence[Text], recent: Sequence[Text]) -> list[Trend]:
    """Every disguise in recent traffic, rising or not."""

    def found(messages: Sequence[Text]) -> list[set[str]]:
        masks = disguises([message.text for message in messages]).tolist()
        return [set(Disguise(mask).in_words()) for mask in masks]

    return _compare(found(earlier), found(recent), recent)


def _compare(earlier: list[set[str]], later: list[set[str]], recent: Sequence[Text]) -> list[Trend]:
    """Steepest first. A rise counts only if it is twofold beyond the doubt of both samples."""
    before: dict[str, int] = defaultdict(int)
    showing: dict[str, list[str]] = defaultdict(list)
    for names in earlier:
        for name in names:
            before[name] += 1
    for names, message in zip(later, recent, strict=True):
        for name in names:
            showing[name].append(message.text)

    def steepness(name: str) -> float:
        if not earlier or len(showing[name]) < _FEWEST_MESSAGES:
            return 0.0
        return wilson(len(showing[name]), len(later))[0] / wilson(before[name], len(earlier))[1]

    scores = {name: steepness(name) for name in showing}
    return [
        Trend(
            name,
            before[name] / max(len(earlier), 1),
            len(showing[name]) / len(later),
            len(showing[name]),
            scores[name] > 2,
            tuple(dict.fromkeys(reversed(showing[name])))[:_EXAMPLES],
        )
        for name in sorted(showing, key=lambda name: (-scores[name], name))
    ]
