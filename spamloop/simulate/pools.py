"""Deals a corpus into the seed set and the pools that the stream draws from."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice
from random import Random
from typing import NamedTuple

from spamloop.datasets.corpus import Corpus
from spamloop.errors import InputError
from spamloop.records import Label
from spamloop.retrain.examples import FEWEST_PER_CLASS
from spamloop.simulate.scenario import SeedSet
from spamloop.text.duplicates import near_duplicate_groups

LABELS: tuple[Label, Label] = ("ham", "spam")
# Of each label, so that a small corpus leaves something to stream.
_MOST_FOR_THE_SEED_SET = 0.6


class PoolText(NamedTuple):
    text: str
    label: Label
    group: int


class Pool:
    """Draws without replacement. A label that runs out starts again."""

    def __init__(self, examples: Sequence[PoolText], rng: Random) -> None:
        self._rng = rng
        self.all = {label: [one for one in examples if one.label == label] for label in LABELS}
        self.left = {label: self._shuffled(label) for label in LABELS}

    def __len__(self) -> int:
        return sum(map(len, self.all.values()))

    def next_label(self) -> Label:
        """As the next message of a shuffled corpus would have it."""
        source = self.left if any(self.left.values()) else self.all
        return self._rng.choices(LABELS, [len(source[label]) for label in LABELS])[0]

    def draw(self, label: Label) -> PoolText:
        if not any(self.left.values()):
            self.left = {each: self._shuffled(each) for each in LABELS}
        if not self.left[label]:
            self.left[label] = self._shuffled(label)
        return self.left[label].pop()

    def _shuffled(self, label: Label) -> list[PoolText]:
        return self._rng.sample(self.all[label], len(self.all[label]))


def deal(
    corpus: Corpus, others: Mapping[str, Corpus], seed_set: SeedSet, rng: Random
) -> tuple[list[PoolText], dict[str | None, Pool]]:
    """The seed set, and a pool for the rest of `corpus` (key None) and for each of `others`."""
    groups = iter(
        _groups(tuple(text for each in (corpus, *others.values()) for text in each.texts))
    )

    def examples(of: Corpus) -> list[PoolText]:
        return list(map(PoolText, of.texts, of.labels, islice(groups, len(of.texts))))

    main = examples(corpus)
    seeds = _choose_seeds(main, seed_set, rng)
    seeded, known = {one.group for one in seeds}, {one.group for one in main}
    rest = Pool([one for one in main if one.group not in seeded], rng)
    for label in LABELS:
        distinct = {one.text for one in seeds if one.label == label}
        if not rest.all[label] or len(distinct) < FEWEST_PER_CLASS:
            raise InputError(
                f"{corpus.name} has too little distinct {label} for both a seed set and a stream. "
                "Use a larger corpus or seed set."
            )
    pools: dict[str | None, Pool] = {None: rest}
    for name, other in others.items():
        pools[name] = Pool([one for one in examples(other) if one.group not in known], rng)
        if not pools[name]:
            raise InputError(f"{other.name} only repeats {corpus.name}. Use a different corpus.")
    return seeds, pools


@lru_cache(maxsize=2)
def _groups(texts: tuple[str, ...]) -> list[int]:
    return [int(group) for group in near_duplicate_groups(texts)]


def _choose_seeds(examples: Sequence[PoolText], wanted: SeedSet, rng: Random) -> list[PoolText]:
    """Whole groups of near-duplicates, until each label has its share."""
    have = Counter(one.label for one in examples)
    rate = wanted.spam_rate or have["spam"] / max(len(examples), 1)
    shares = dict(zip(LABELS, (1 - rate, rate), strict=True))
    limits = [_MOST_FOR_THE_SEED_SET * have[label] / s for label, s in shares.items() if s]
    size = min(wanted.size, *limits)
    room = Counter({label: round(size * share) for label, share in shares.items()})

    groups = defaultdict(list)
    for one in examples:
        groups[one.group].append(one)
    seeds = []
    for group in rng.sample(list(groups.values()), len(groups)):
        needed = Counter(one.label for one in group)
        if needed <= room:
            room -= needed
            seeds += group
    return rng.sample(seeds, len(seeds))
