"""Tests of whether a window of traffic shows a rise over a baseline. They need no labels.

Each is made for one sample, and run thousands of times on it. So a test starts with the cheapest
count that can rule a rise out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, get_args

import numpy as np
from numpy import count_nonzero as count
from numpy.typing import ArrayLike

from spamloop.model.calibration import Bools, Floats
from spamloop.monitor.sample import CAMPAIGN_MEMORY, WORD_COLUMNS, Integers, Origin, Sample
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

    def test(self, baseline: Bools, window: slice) -> Marker | None:
        """A marker if the rows of `window` show a rise over those of `baseline`, else None."""

    def members(self, marker: Marker) -> Bools:
        """The messages that show what rose."""


def detectors(sample: Sample, training_rates: Mapping[str, float]) -> dict[str, Detector]:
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
        **{f"{origin} bursts": Bursts(sample, origin) for origin in get_args(Origin)},
    }


def rise(hits: ArrayLike, size: float, usual: ArrayLike, usual_size: float, ratio: float) -> Floats:
    """The log-likelihood ratio of two rates against one, which is half the G statistic.

    It is 0 unless the rate of `hits` is `ratio` times the usual one.

    >>> rise([30, 12, 2], 100, 100, 1000, 1.5).round(1).tolist()
    [13.4, 0.0, 0.0]
    """

    def fit(hits: Floats, size: float) -> Any:
        parts = np.array([hits, size - hits])
        return (parts * np.log(np.maximum(parts, 1e-9) / max(size, 1e-9))).sum(axis=0)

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

    sample: Sample
    trait: Bools
    training_rate: float | None = None
    windows: tuple[int, ...] = (50, 100, 200, 400, LONGEST_WINDOW)
    limit: float = 10.0
    smallest_ratio: float = 1.5
    fewest: int = 8

    def test(self, baseline: Bools, window: slice) -> Marker | None:
        fresh, start = self.sample.fresh, self.sample.traffic
        if (hits := count(self.trait[window] & fresh[window])) < self.fewest:
            return None
        counted = baseline & fresh
        trained = 0 if self.training_rate is None else count(counted[:start])
        usual = count((counted & self.trait)[start:]) + trained * (self.training_rate or 0)
        # As a share of messages alone, the end of a large campaign is a rise in everything else.
        for now, before in (
            (window.stop - window.start, int(count(baseline[start:]) + trained)),
            (int(count(fresh[window])), int(count(counted[start:]) + trained)),
        ):
            if hits * before <= self.smallest_ratio * usual * now:
                return None  # As most looks end, and much sooner than `rise` would say so.
            if rise(hits, now, usual, before, self.smallest_ratio) <= self.limit:
                return None
        return []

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

    sample: Sample
    windows: tuple[int, ...] = (100, 200)
    smallest_ratio: float = 2.0
    limit: float = 10.0

    def test(self, baseline: Bools, window: slice) -> Marker | None:
        # At the start of a sample every campaign is new.
        fresh, start = self.sample.fresh, self.sample.traffic + CAMPAIGN_MEMORY
        earlier, length = fresh[start:][baseline[start:]], window.stop - window.start
        hits, size = count(fresh[window]), len(earlier)
        # The highest share is at least the mean, which is quicker to find.
        if size < 2 * length or hits * size < self.smallest_ratio * count(earlier) * length:
            return None
        highest = max(count(one) / len(one) for one in np.array_split(earlier, size // length))
        evidence = rise(hits, length, highest * size, size, self.smallest_ratio)
        return [] if evidence > self.limit else None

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

    sample: Sample
    windows: tuple[int, ...] = (100, 200, 300)
    word_limit: float = 4.0
    smallest_ratio: float = 2.0
    fewest_uses: int = 3
    words_together: int = 2
    limit: float = 21.0
    fewest: int = 20

    def test(self, baseline: Bools, window: slice) -> Marker | None:
        sample, fresh, length = self.sample, self.sample.fresh, window.stop - window.start
        if (now := int(count(fresh[window]))) < self.fewest:
            return None
        # What the baseline is worth, by messages or by campaigns, whichever expects more uses.
        worth = min(float(count(baseline & fresh)), float(count(baseline) * now / length))
        words, uses = sample.common_words(window, self.fewest_uses)
        usual = np.minimum(sample.word_uses(words, baseline), worth)
        risen = rise(uses, now, usual, worth, self.smallest_ratio) > self.word_limit
        if uses[risen].sum() < self.fewest * self.words_together:
            return None
        marker: Marker = words[risen].tolist()
        shown = self.members(marker) & fresh
        hits, usual = count(shown[window]), np.minimum(count(shown & baseline), worth)
        evidence = rise(hits, now, usual, worth, self.smallest_ratio)
        return marker if hits >= self.fewest and evidence > self.limit else None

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

    sample: Sample
    origin: Origin
    windows: tuple[int, ...] = (100, 200, 300)
    fewest_copies: int = 3
    novelty: float = 10.0
    fewest: int = 25
    smallest_ratio: float = 2.5
    limit: float = 8.0

    def test(self, baseline: Bools, window: slice) -> Marker | None:
        keys, start = self.sample.keys[self.origin], self.sample.traffic
        length = window.stop - window.start
        # All but the first message of a burst repeat an origin, and most windows have few that do.
        repeats = count(self._repeats[window])
        if repeats * self.fewest_copies < self.fewest * (self.fewest_copies - 1):
            return None
        # Training files say nothing of how traffic is sent.
        earlier = keys[start:][baseline[start:]]
        if (size := len(earlier)) < length:
            return None
        counts = np.bincount(keys[window])
        known = np.bincount(earlier, minlength=len(counts))[: len(counts)]
        origins = self._bursting(counts, length, known, size)
        if (hits := counts[origins].sum()) < self.fewest:
            return None
        usual = self._usual(earlier, length)
        bulks = self._usual(self.sample.keys["campaign"][start:][baseline[start:]], length)
        # Where texts come in bulks, so will hosts and senders. A short baseline may hide that.
        usual_size = max(one @ one / one.sum() if len(one) else 1.0 for one in (usual, bulks))
        evidence = rise(hits, length, usual.sum(), size, self.smallest_ratio)
        if evidence <= self.limit * usual_size * (1 + (length / size) ** 2):
            return None
        first = (keys[window] == np.flatnonzero(origins)[:, None]).argmax(axis=1)
        return sorted(self.sample.seq[window][first].tolist())

    def members(self, marker: Marker) -> Bools:
        """The marker names one message of each origin, so that no sender or host is kept."""
        keys = self.sample.keys[self.origin]
        return np.isin(keys, keys[np.isin(self.sample.seq, marker)]) & (keys > 0)

    @cached_property
    def _repeats(self) -> Bools:
        has_one = self.sample.keys[self.origin] > 0
        return has_one & ~self.sample.new(self.origin, max(self.windows))

    def _usual(self, keys: Integers, length: int) -> Integers:
        """The sizes of the bursts in each piece of the baseline, against the rest of it."""
        known, sizes = np.bincount(keys), []
        for piece in np.array_split(keys, max(len(keys) // length, 2)):
            counts, rest = np.bincount(piece, minlength=len(known)), len(keys) - len(piece)
            sizes.append(counts[self._bursting(counts, len(piece), known - counts, rest)])
        return np.concatenate(sizes)

    def _bursting(self, counts: Integers, size: int, usual: Integers, usual_size: int) -> Bools:
        found = counts >= np.maximum(usual * (self.novelty * size) / usual_size, self.fewest_copies)
        found[0] = False  # Those with no origin.
        return np.asarray(found)
