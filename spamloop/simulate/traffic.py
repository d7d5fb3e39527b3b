"""Builds a scenario's seed set and stream. No filter takes part, so benchmarks can use it alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from random import Random
from typing import NamedTuple

from spamloop.config import Config
from spamloop.datasets.corpus import Corpus, load_second_corpus
from spamloop.errors import InputError
from spamloop.records import Label
from spamloop.simulate.attacks import apply_attacks
from spamloop.simulate.attacks.wording import phrases_in_use
from spamloop.simulate.gateway import SOURCE, Gateway, Sent
from spamloop.simulate.pools import Pool, PoolText, deal
from spamloop.simulate.scenario import Phase, Scenario
from spamloop.text.duplicates import near_duplicate_groups

_ENOUGH_INNOCENT_TEXTS = 100
_WAVE = 0.3
_NO_GROUP = -1
_CHANCE_OF_CHANGE = 0.35


class SentText(NamedTuple):
    """`first_seen` is False for a repeat or near-duplicate of anything earlier."""

    text: str
    truth: Label
    phase: str
    first_seen: bool
    attacked: bool
    sender: str | None = None
    account: str | None = None


@dataclass(frozen=True, slots=True)
class Traffic:
    """`originals` are the stream's texts before any attack; `sources` names the corpora."""

    seed_texts: list[str]
    seed_labels: list[Label]
    stream: list[SentText]
    originals: list[str]
    innocent_texts: list[str]
    sources: list[str]


class _Slot(NamedTuple):
    example: PoolText
    phase: Phase
    attacked: bool
    flooding: bool = False
    sent: Sent | None = None


def build_traffic(scenario: Scenario, corpus: Corpus, config: Config, seed: int = 0) -> Traffic:
    """The same arguments give the same traffic. `config` says where second corpora are.

    A probing spammer needs a filter, so here such a phase holds each spam's first attempt.
    """
    rng = Random(f"traffic {seed}")
    names = dict.fromkeys(phase.corpus for phase in scenario.phases if phase.corpus)
    others = {name: load_second_corpus(config, name) for name in names}
    seeds, pools = deal(corpus, others, scenario.seed_set, rng)
    gateway = None
    if scenario.seed_set.notices or any(phase.needs_gateway for phase in scenario.phases):
        gateway = Gateway(seed)
        notices = (gateway.notice().text for _ in range(scenario.seed_set.notices))
        seeds += (PoolText(text, "ham", _NO_GROUP) for text in notices)
    slots: list[_Slot] = []
    for phase, length in zip(scenario.phases, _lengths(scenario.phases, pools), strict=True):
        filled = list(_fill(phase, length, pools, gateway, rng))
        slots += _in_waves(filled, rng) if phase.waves else filled
    unsent, rest = pools[None].left["ham"], pools[None].all["ham"]
    innocent = [one.text for one in (unsent if len(unsent) >= _ENOUGH_INNOCENT_TEXTS else rest)]
    texts = list(_write(slots, rng, innocent, seed))
    seed_texts = [one.text for one in seeds]
    # Attacks can make two different spams alike, and two copies of one spam unlike.
    groups = near_duplicate_groups([*seed_texts, *texts]).tolist()
    new_as_sent = _firsts(groups)[len(seeds) :]
    new_at_source = _firsts([slot.example.group for slot in slots])
    stream = []
    for text, slot, as_sent, at_source in zip(
        texts, slots, new_as_sent, new_at_source, strict=True
    ):
        label, first_seen = slot.example.label, as_sent and (at_source or slot.sent is not None)
        sent = slot.sent or (gateway.from_a_phone(text, label) if gateway else None)
        parties = (sent.sender, sent.account) if sent else (None, None)
        stream.append(SentText(text, label, slot.phase.name, first_seen, slot.attacked, *parties))
    originals = [slot.example.text for slot in slots]
    sources = [each.name for each in (corpus, *others.values())] + [SOURCE] * bool(gateway)
    return Traffic(seed_texts, [one.label for one in seeds], stream, originals, innocent, sources)


def _lengths(phases: Sequence[Phase], pools: Mapping[str | None, Pool]) -> Iterator[int]:
    """Phases without a length share what the others leave of their corpus, by weight."""
    for position, phase in enumerate(phases):
        alike = [other for other in phases if other.corpus == phase.corpus]
        spare = len(pools[phase.corpus]) - sum(other.length or 0 for other in alike)
        weights = [0.0 if other.length else other.weight for other in alike]
        ends = [
            round(spare * end / (sum(weights) or 1)) for end in accumulate(weights, initial=0.0)
        ]
        length = phase.length or ends[alike.index(phase) + 1] - ends[alike.index(phase)]
        if length < 1:
            raise InputError(
                f"No messages are left for phase {position + 1} ({phase.name}). "
                "Give it a length, or use a larger corpus."
            )
        yield length


def _fill(
    phase: Phase,
    length: int,
    pools: Mapping[str | None, Pool],
    gateway: Gateway | None,
    rng: Random,
) -> Iterator[_Slot]:
    campaign = pools[None].draw("spam") if phase.flood else None
    for position, sent in enumerate(gateway.traffic(phase, length) if gateway else [None] * length):
        strength = min(1.0, (position + 1) / (phase.ramp * length)) if phase.ramp else 1.0
        if campaign and rng.random() < phase.flood * strength:
            yield _Slot(campaign, phase, bool(phase.attacks), flooding=True)
            continue
        if sent:
            example = PoolText(sent.text, sent.label, _NO_GROUP)
        else:
            pool = pools[phase.corpus if rng.random() < phase.corpus_share * strength else None]
            label = pool.next_label()
            if phase.spam_rate is not None:
                label = "spam" if rng.random() < phase.spam_rate else "ham"
            example = (pool if pool.all[label] else pools[None]).draw(label)
        attackable = example.label == "spam" and bool(phase.attacks)
        attacked = attackable and rng.random() < phase.attacked * strength
        yield _Slot(example, phase, attacked, sent=sent)


def _in_waves(slots: Sequence[_Slot], rng: Random) -> list[_Slot]:
    """Each group of near-duplicates has its own stretch, so new ones come until the end."""
    starts = {slot.example.group: rng.random() for slot in slots}
    return sorted(slots, key=lambda slot: starts[slot.example.group] + _WAVE * rng.random())


def _write(
    slots: Sequence[_Slot], rng: Random, innocent_texts: Sequence[str], seed: int
) -> Iterator[str]:
    campaigns: dict[str, str] = {}
    for position, slot in enumerate(slots):
        text = slot.example.text
        if slot.attacked:
            names = [rng.choice(choice) for choice in slot.phase.attacks]
            text = apply_attacks(names, text, rng, innocent_texts, phrases_in_use(seed, position))
        if slot.flooding:
            # Bulk senders vary each copy a little, to get past exact matching.
            text = f"{campaigns.setdefault(slot.phase.name, text)} ref {rng.randrange(10_000)}"
        yield text


def _firsts(groups: Sequence[int]) -> list[bool]:
    first: dict[int, int] = {}
    return [first.setdefault(group, position) == position for position, group in enumerate(groups)]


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
