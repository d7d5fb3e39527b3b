"""Builds a scenario's seed set and stream. No filter takes part, so benchmarks can use it alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from random import Random
from typing import NamedTuple

import polars as pl

from spamloop.config import Config
from spamloop.datasets.corpus import Corpus, load_second_corpus
from spamloop.errors import InputError
from spamloop.records import Label
from spamloop.retrain.examples import FEWEST_PER_CLASS
from spamloop.simulate.attacks import apply_attacks
from spamloop.simulate.attacks.wording import phrases_in_use
from spamloop.simulate.firms import SOURCE, Drawn, Firms
from spamloop.simulate.scenario import Phase, Scenario, SeedSet
from spamloop.text.duplicates import near_duplicate_groups

_LABELS: tuple[Label, Label] = ("ham", "spam")
# Of each label, so that a small corpus leaves something to stream.
_MOST_FOR_THE_SEED_SET = 0.6
_ENOUGH_INNOCENT_TEXTS = 100
_WAVE = 0.3
_CHANCE_OF_CHANGE = 0.35
_groups = lru_cache(maxsize=2)(near_duplicate_groups)  # Each seed deals the same texts.


class Traffic(NamedTuple):
    """`originals` are the stream's texts before any attack; `sources` names the corpora."""

    seeds: list[Drawn]
    stream: list[Drawn]
    originals: list[str]
    innocent_texts: list[str]
    sources: list[str]


class _Pool:
    """Draws without replacement. A label that runs out starts again."""

    def __init__(self, examples: Sequence[Drawn], rng: Random) -> None:
        self._rng, self.size = rng, len(examples)
        self.all = {label: [one for one in examples if one.truth == label] for label in _LABELS}
        self.left = {label: rng.sample(own, len(own)) for label, own in self.all.items()}

    def next_label(self) -> Label:
        """As the next message of a shuffled corpus would have it."""
        source = self.left if any(self.left.values()) else self.all
        return self._rng.choices(_LABELS, [len(source[label]) for label in _LABELS])[0]

    def draw(self, label: Label) -> Drawn:
        for each in [label] if any(self.left.values()) else _LABELS:
            self.left[each] = self.left[each] or self._rng.sample(
                self.all[each], len(self.all[each])
            )
        return self.left[label].pop()


_Pools = Mapping[str | None, _Pool]
"""By a phase's `corpus`."""


def build_traffic(scenario: Scenario, corpus: Corpus, config: Config, seed: int = 0) -> Traffic:
    """The same arguments give the same traffic. `config` says where second corpora are.

    A probing spammer needs a filter, so here such a phase holds each spam's first attempt.
    """
    rng, phases = Random(f"traffic {seed}"), {phase.name: phase for phase in scenario.phases}
    names = dict.fromkeys(phase.corpus for phase in scenario.phases if phase.corpus)
    others = {name: load_second_corpus(config, name) for name in names}
    seeds, pools = _deal(corpus, others, scenario.seed_set, rng)
    firms = None
    if scenario.seed_set.notices or any(phase.needs_firms for phase in scenario.phases):
        firms = Firms(seed)
        seeds += (firms.notice() for _ in range(scenario.seed_set.notices))
    drawn: list[Drawn] = []
    for phase, length in zip(scenario.phases, _lengths(scenario.phases, pools), strict=True):
        filled = list(_fill(phase, length, pools, firms, rng))
        if phase.waves:  # Each group has its own stretch, so new ones come until the end.
            starts = {one.group: rng.random() for one in filled}
            filled.sort(key=lambda one: starts[one.group] + _WAVE * rng.random())
        drawn += filled
    unsent, rest = pools[None].left["ham"], pools[None].all["ham"]
    innocent = [one.text for one in (unsent if len(unsent) >= _ENOUGH_INNOCENT_TEXTS else rest)]

    stream, floods = [], dict[str, str]()
    for position, one in enumerate(drawn):
        text = one.text
        if one.attacked:
            attacks = [rng.choice(choice) for choice in phases[one.phase].attacks]
            text = apply_attacks(attacks, text, rng, innocent, phrases_in_use(seed, position))
        if one.floods:  # Bulk senders vary each copy a little, to get past exact matching.
            text = f"{floods.setdefault(one.phase, text)} ref {rng.randrange(10_000)}"
        stream.append((firms.with_sender(one) if firms else one)._replace(text=text))
    # Attacks can make two different spams alike, and two copies of one spam unlike.
    as_sent = pl.Series(near_duplicate_groups([one.text for one in seeds + stream]))
    at_source = pl.Series([one.group for one in drawn], dtype=pl.Int64)
    is_new = as_sent.is_first_distinct()[len(seeds) :]
    is_new &= at_source.is_first_distinct() | at_source.is_null()
    stream = [one._replace(first_seen=new) for one, new in zip(stream, is_new, strict=True)]
    sources = [each.name for each in (corpus, *others.values())] + [SOURCE] * bool(firms)
    return Traffic(seeds, stream, [one.text for one in drawn], innocent, sources)


def _deal(
    corpus: Corpus, others: Mapping[str, Corpus], seed_set: SeedSet, rng: Random
) -> tuple[list[Drawn], _Pools]:
    """The seed set, and a pool for the rest of `corpus` and for each of `others`."""
    corpora = corpus, *others.values()
    groups = iter(_groups(tuple(text for each in corpora for text in each.texts)).tolist())
    main, *further = (
        [Drawn(*pair, group=next(groups)) for pair in zip(each.texts, each.labels, strict=True)]
        for each in corpora
    )
    seeds = _choose_seeds(main, seed_set, rng)
    seeded, known = {one.group for one in seeds}, {one.group for one in main}
    rest = _Pool([one for one in main if one.group not in seeded], rng)
    for label in _LABELS:
        distinct = {one.text for one in seeds if one.truth == label}
        if not rest.all[label] or len(distinct) < FEWEST_PER_CLASS:
            raise InputError(
                f"{corpus.name} has too little distinct {label} for both a seed set and a stream. "
                "Use a larger corpus or seed set."
            )
    pools: dict[str | None, _Pool] = {None: rest}
    for (name, other), examples in zip(others.items(), further, strict=True):
        pools[name] = _Pool([one for one in examples if one.group not in known], rng)
        if not pools[name].size:
            raise InputError(f"{other.name} only repeats {corpus.name}. Use a different corpus.")
    return seeds, pools


def _choose_seeds(examples: Sequence[Drawn], wanted: SeedSet, rng: Random) -> list[Drawn]:
    """Whole groups of near-duplicates, until each label has its share."""
    have = Counter(one.truth for one in examples)
    rate = wanted.spam_rate or have["spam"] / max(len(examples), 1)
    shares = dict(zip(_LABELS, (1 - rate, rate), strict=True))
    limits = [_MOST_FOR_THE_SEED_SET * have[label] / s for label, s in shares.items() if s]
    room = Counter({label: round(min(wanted.size, *limits) * s) for label, s in shares.items()})
    groups, seeds = defaultdict(list), []
    for one in examples:
        groups[one.group].append(one)
    for group in rng.sample(list(groups.values()), len(groups)):
        if (needed := Counter(one.truth for one in group)) <= room:
            room -= needed
            seeds += group
    return rng.sample(seeds, len(seeds))


def _lengths(phases: Sequence[Phase], pools: _Pools) -> Iterator[int]:
    """Phases without a length share what the others leave of their corpus, by weight."""
    for position, phase in enumerate(phases, 1):
        alike = [other for other in phases if other.corpus == phase.corpus]
        spare = pools[phase.corpus].size - sum(other.length or 0 for other in alike)
        sums = [0.0, *accumulate(0.0 if other.length else other.weight for other in alike)]
        ends = [round(spare * end / (sums[-1] or 1)) for end in sums[alike.index(phase) :]]
        if (length := phase.length or ends[1] - ends[0]) < 1:
            raise InputError(
                f"No messages are left for phase {position} ({phase.name}). "
                "Give it a length, or use a larger corpus."
            )
        yield length


def _fill(
    phase: Phase, length: int, pools: _Pools, firms: Firms | None, rng: Random
) -> Iterator[Drawn]:
    campaign = pools[None].draw("spam") if phase.flood else None
    for position, one in enumerate(firms.traffic(phase, length) if firms else [None] * length, 1):
        strength = min(1.0, position / (phase.ramp * length)) if phase.ramp else 1.0
        if campaign and rng.random() < phase.flood * strength:
            yield campaign._replace(phase=phase.name, attacked=bool(phase.attacks), floods=True)
            continue
        if not one:
            pool = pools[phase.corpus if rng.random() < phase.corpus_share * strength else None]
            label = pool.next_label()
            if phase.spam_rate is not None:
                label = "spam" if rng.random() < phase.spam_rate else "ham"
            one = (pool if pool.all[label] else pools[None]).draw(label)
        attackable = one.truth == "spam" and bool(phase.attacks)
        attacked = attackable and rng.random() < phase.attacked * strength
        yield one._replace(phase=phase.name, attacked=attacked)


class ProbingSpammer:
    """Sees only verdicts, and keeps the recipe that last got through."""

    def __init__(self, innocent_texts: Sequence[str], seed: int) -> None:
        self._innocent_texts = innocent_texts
        self._rng = Random(f"spammer {seed}")
        # For each phase, one attack from each of its choices, or "" for none of them.
        self._recipes: dict[str, list[str]] = {}

    def write(self, spam: str, phase: Phase, gets_through: Callable[[str], bool]) -> str:
        """The first of up to `phase.probes` forms of `spam` that gets through, else the last."""
        recipe = self._recipes.get(phase.name) or [self._rng.choice(c) for c in phase.attacks]
        for _ in range(phase.probes):
            text = apply_attacks(recipe, spam, self._rng, self._innocent_texts)
            if gets_through(text):
                self._recipes[phase.name] = recipe
                break
            recipe = [
                self._rng.choice(("", *choice)) if self._rng.random() < _CHANCE_OF_CHANGE else kept
                for kept, choice in zip(recipe, phase.attacks, strict=True)
            ]
        return text
