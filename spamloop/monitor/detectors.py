"""Tests of whether a window of traffic shows a rise over a baseline. They need no labels.

Each first counts for all its looks at once, and goes on with the few that may show a rise.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, get_args

import numpy as np

from spamloop.arrays import Bools, Floats, Integers
from spamloop.monitor.sample import CAMPAIGN_MEMORY, WORD_COLUMNS, Grouping, Looks, Watched
from spamloop.records import FLAG_SIGNALS

LONGEST_WINDOW = 800
# These change with the model, so a window is compared with the same version's messages only.
FROM_MODEL = frozenset({"novel words", "ambiguous scores", "spam-like scores"})
# A host or sender is new if none of this many earlier messages had it.
_MEMORY = 2_000

# Numbers from which a detector can tell again which messages its alarm is about.
Marker = list[int]


class Detector(Protocol):
    """`windows` are lengths in messages. Short ones find large changes soon, long ones small."""

    windows: tuple[int, ...]

    def test(self, looks: Looks) -> Iterator[tuple[int, Marker]]:
        """The looks whose window shows a rise over their baseline, in order, with a marker."""

    def members(self, marker: Marker) -> Bools:
        """The messages that show what rose."""


def detectors(sample: Watched, training_rates: Mapping[str, float]) -> dict[str, Detector]:
    """By signal. Training examples have no flags, so `training_rates` gives their shares."""
    return {
        **{
            signal: RateChange(sample, sample.flags & bits != 0, training_rates.get(signal))
            for signal, bits in FLAG_SIGNALS.items()
        },
        "rising words": WordWave(sample),
        "new campaigns": Variety(sample),
        "new hosts": RateChange(sample, sample.new("host", _MEMORY)),
        "new senders": RateChange(sample, sample.new("sender", _MEMORY)),
        **{f"{origin} bursts": Bursts(sample, origin) for origin in get_args(Grouping)},
    }


def rise(hits: Any, size: Any, usual: Any, usual_size: Any, ratio: float) -> Floats:
    """The log-likelihood ratio of two rates against one, which is half the G statistic.

    It is 0 unless the rate of `hits` is `ratio` times the usual one.

    >>> rise([30, 12, 2], 100, 100, 1000, 1.5).round(1).tolist()
    [13.4, 0.0, 0.0]
    """

    def fit(hits: Floats, size: Any) -> Any:
        parts = np.array([hits, size - hits])
        return (parts * np.log(np.maximum(parts, 1e-9) / np.maximum(size, 1e-9))).sum(axis=0)

    hits, usual = np.asarray(hits, np.float64), np.asarray(usual, np.float64)
    if not (risen := hits * usual_size > ratio * usual * size).any():
        return np.zeros(risen.shape)
    apart = fit(hits, size) + fit(usual, usual_size)
    return np.where(risen, apart - fit(hits + usual, size + usual_size), 0.0)


@dataclass
class RateChange:
    """Finds a rise in the share of campaigns that have some trait, by a window-limited likelihood
    ratio test (Lai, 1995).

    trait: Which messages have it.
    training_rate: The share of training examples that have it. Without one they do not count.
    limit: The log-likelihood ratio that one look passes by chance about once in 250,000.
    smallest_ratio: Real traffic wanders, so a smaller rise is no news even if it is certain.
    fewest: Campaigns with the trait that a window needs.
    """

    sample: Watched
    trait: Bools
    training_rate: float | None = None
    windows: tuple[int, ...] = (50, 100, 200, 400, LONGEST_WINDOW)
    limit: float = 10.0
    smallest_ratio: float = 1.5
    fewest: int = 8

    def test(self, looks: Looks) -> Iterator[tuple[int, Marker]]:
        fresh, is_traffic, rate = self.sample.fresh, self.sample.seq > 0, self.training_rate
        hits, usual = looks.sums(fresh * np.where(is_traffic, self.trait, rate or 0))
        risen, trained = hits.round() >= self.fewest, fresh & ~is_traffic & (rate is not None)
        # As a share of messages alone, the end of a large campaign is a rise in everything else.
        for counted in (is_traffic, is_traffic & fresh) if risen.any() else ():
            now, before = looks.sums(counted | trained)
            risen &= rise(hits, now, usual, before, self.smallest_ratio) > self.limit
        return ((look, []) for look in _true(risen))

    def members(self, marker: Marker) -> Bools:
        return self.trait


@dataclass
class Variety:
    """Finds a wave of different texts in traffic that is mostly made of a few templates.

    It compares the share of first copies with that in the baseline's most varied piece of the
    window's length. Against the mean, every pause between two large bulks would be a rise.

    smallest_ratio: How many times the highest earlier share it must be.
    limit: The log-likelihood ratio.
    """

    sample: Watched
    windows: tuple[int, ...] = (100, 200)
    smallest_ratio: float = 2.0
    limit: float = 10.0

    def test(self, looks: Looks) -> Iterator[tuple[int, Marker]]:
        # At the start of a sample every campaign is new.
        fresh, lengths, ratio = self.sample.fresh, looks.end - looks.start, self.smallest_ratio
        settled = np.arange(len(fresh)) >= self.sample.traffic + CAMPAIGN_MEMORY
        (hits, usual), (_, sizes) = looks.sums(fresh & settled), looks.sums(settled)
        # The highest share is at least the mean, which is quicker to find.
        for at in _true((sizes >= 2 * lengths) & (hits * sizes >= ratio * usual * lengths)):
            pieces = np.array_split(fresh[looks.one(at)[0] & settled], sizes[at] // lengths[at])
            highest = max(piece.mean() for piece in pieces) * sizes[at]
            if rise(hits[at], lengths[at], highest, sizes[at], ratio) > self.limit:
                yield at, []

    def members(self, marker: Marker) -> Bools:
        return self.sample.fresh


@dataclass
class WordWave:
    """Finds a wave of different texts on one subject, however plainly they are worded.

    It picks the words that have risen, then tests the share of campaigns that use several. A few
    words always rise by chance, but seldom in the same messages.

    word_limit: The log-likelihood ratio from which one word counts as risen.
    smallest_ratio: How many times commoner a word must have become.
    fewest_uses: Campaigns that must use a word, so that no single one can make it rise.
    words_together: Risen words that make a message part of the wave.
    limit: The log-likelihood ratio for the wave. The words were picked for having risen, so it is
        far above the usual one. It is set by `benchmarks/drift.py`.
    fewest: Campaigns that a wave needs.
    """

    sample: Watched
    windows: tuple[int, ...] = (100, 200, 300)
    word_limit: float = 4.0
    smallest_ratio: float = 2.0
    fewest_uses: int = 3
    words_together: int = 2
    limit: float = 21.0
    fewest: int = 20

    def test(self, looks: Looks) -> Iterator[tuple[int, Marker]]:
        fresh, lengths, ratio = self.sample.fresh, looks.end - looks.start, self.smallest_ratio
        now, before = looks.sums(fresh)
        # What the baseline is worth, by messages or by campaigns, whichever expects more uses.
        worth = np.minimum(before, looks.sums(looks.usable)[1] * now / lengths)
        rows, words = self.sample.words[fresh].nonzero()
        look, words, uses, usual = looks.uses(np.flatnonzero(fresh)[rows], words, self.fewest_uses)
        usual = np.minimum(usual, worth[look])
        risen = rise(uses, now[look], usual, worth[look], ratio) > self.word_limit
        enough = np.bincount(look, uses * risen, len(now)) >= self.fewest * self.words_together
        for at in _true(enough & (now >= self.fewest)):
            marker, (baseline, window) = words[risen & (look == at)].tolist(), looks.one(at)
            shown = self.members(marker) & fresh
            hits, earlier = shown[window].sum(), min(shown[baseline].sum(), worth[at])
            if hits >= self.fewest and rise(hits, now[at], earlier, worth[at], ratio) > self.limit:
                yield at, marker

    def members(self, marker: Marker) -> Bools:
        risen = np.zeros(WORD_COLUMNS, np.int16)
        risen[[word % WORD_COLUMNS for word in marker]] = 1
        return np.asarray(self.sample.words @ risen >= self.words_together)


@dataclass
class Bursts:
    """Finds new campaigns, hosts, senders or accounts that suddenly take much of the traffic.

    Bursts come whole, so the evidence is divided by their usual size in the baseline (a
    quasi-likelihood). Traffic that is always sent in bulks therefore raises no alarm.

    origin: What the messages of one burst share.
    fewest_copies: Messages of one origin within a window that make a burst.
    novelty: How many times commoner the origin must be than in the baseline.
    fewest: Messages in bursts that a window needs.
    smallest_ratio: How many times the usual share of messages must be in bursts.
    limit: The log-likelihood ratio, after division by the usual size.
    """

    sample: Watched
    origin: Grouping
    windows: tuple[int, ...] = (100, 200, 300)
    fewest_copies: int = 3
    novelty: float = 10.0
    fewest: int = 25
    smallest_ratio: float = 2.5
    limit: float = 8.0

    def test(self, looks: Looks) -> Iterator[tuple[int, Marker]]:
        # Training files say nothing of how traffic is sent.
        keys, is_traffic = self.sample.keys[self.origin], self.sample.seq > 0
        (lengths, sizes), rows = looks.sums(is_traffic), np.flatnonzero(is_traffic & (keys > 0))
        look, origins, counts, known = looks.uses(rows, keys[rows], self.fewest_copies)
        new = counts * sizes[look] >= self.novelty * known * lengths[look]
        hits = np.bincount(look, counts * new, len(sizes))
        for at in _true((hits >= self.fewest) & (sizes >= lengths)):
            (baseline, window), length, size = looks.one(at), lengths[at], sizes[at]
            usual, bulks = (
                self._usual(self.sample.keys[origin][baseline & is_traffic], length)
                for origin in (self.origin, "campaign")
            )
            # Where texts come in bulks, so will hosts and senders. A short baseline may hide that.
            usual_size = max(one @ one / one.sum() if len(one) else 1.0 for one in (usual, bulks))
            evidence = rise(hits[at], length, usual.sum(), size, self.smallest_ratio)
            if evidence > self.limit * usual_size * (1 + (length / size) ** 2):
                first = (keys[window] == origins[new & (look == at), None]).argmax(axis=1)
                yield at, sorted(self.sample.seq[window][first].tolist())

    def members(self, marker: Marker) -> Bools:
        """The marker names one message of each origin, so that no sender or host is kept."""
        keys = self.sample.keys[self.origin]
        return np.isin(keys, keys[np.isin(self.sample.seq, marker)]) & (keys > 0)

    def _usual(self, keys: Integers, length: float) -> Integers:
        """The sizes of the bursts in each piece of the baseline, against the rest of it."""
        known, sizes = np.bincount(keys), []
        for piece in np.array_split(keys, max(len(keys) // int(length), 2)):
            counts, rest = (
                np.bincount(piece[piece > 0], minlength=len(known)),
                len(keys) - len(piece),
            )
            new = counts * rest >= self.novelty * (known - counts) * len(piece)
            sizes.append(counts[new & (counts >= self.fewest_copies)])
        return np.concatenate(sizes)


def _true(chosen: Bools) -> list[int]:
    return list(np.flatnonzero(chosen).tolist())
