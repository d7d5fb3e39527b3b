"""Tests of whether a window of traffic shows a rise over a baseline. They need no labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamloop.model.calibration import Bools
from spamloop.monitor.sample import CAMPAIGN_MEMORY, WORD_COLUMNS, Integers, Origin, Sample
from spamloop.records import FLAG_SIGNALS

# A host or sender is new if none of this many earlier messages had it.
_MEMORY = 2_000

# Numbers from which a detector can tell again which messages its alarm is about.
Marker = list[int]


class Detector(Protocol):
    signal: str
    windows: tuple[int, ...]

    def test(self, sample: Sample, baseline: Integers, window: slice) -> Marker | None:
        """A marker if the rows of `window` show a rise over those of `baseline`, else None."""

    def members(self, sample: Sample, marker: Marker) -> Bools:
        """The messages that show what rose."""


def rise(
    hits: ArrayLike, size: float, usual_hits: ArrayLike, usual_size: float, smallest_ratio: float
) -> NDArray[np.float64]:
    """The log-likelihood ratio of two rates against one, which is half the G statistic.

    It is 0 unless the rate of `hits` is `smallest_ratio` times the usual one.

    >>> rise([30, 12, 2], 100, 100, 1000, 1.5).round(1).tolist()
    [13.4, 0.0, 0.0]
    """
    hits, usual_hits = np.asarray(hits, np.float64), np.asarray(usual_hits, np.float64)
    risen = hits * usual_size > smallest_ratio * usual_hits * size
    if not risen.any():
        return np.zeros(risen.shape)
    ratio = (
        _log_likelihood(hits, size)
        + _log_likelihood(usual_hits, usual_size)
        - _log_likelihood(hits + usual_hits, size + usual_size)
    )
    return np.where(risen, ratio, 0.0)


def _log_likelihood(hits: NDArray[np.float64], size: float) -> Any:
    parts = hits, size - hits
    return sum(part * np.log(np.maximum(part, 1e-9) / max(size, 1e-9)) for part in parts)


@dataclass
class RateChangeDetector:
    """Finds a rise in the share of campaigns that have some trait, by a window-limited likelihood
    ratio test (Lai, 1995).

    trait: Which messages have it.
    windows: Lengths in messages. Short ones find large changes soon, long ones small changes.
    limit: The log-likelihood ratio that one look passes by chance about once in 250,000.
    smallest_ratio: Real traffic wanders, so a smaller rise is no news even if it is certain.
    fewest: Campaigns with the trait that a window needs.
    """

    signal: str
    trait: Callable[[Sample], Bools]
    windows: tuple[int, ...] = (50, 100, 200, 400, 800)
    limit: float = 10.0
    smallest_ratio: float = 1.5
    fewest: int = 8

    def test(self, sample: Sample, baseline: Integers, window: slice) -> Marker | None:
        fresh, shown = sample.fresh, self.trait(sample)
        hits = np.count_nonzero(shown[window] & fresh[window])
        if hits < self.fewest:
            return None
        is_traffic = sample.seq[baseline] > 0
        training, baseline = baseline[~is_traffic], baseline[is_traffic]
        if self.signal not in sample.training_rates:
            training = training[:0]
        trained, counted = int(np.count_nonzero(fresh[training])), baseline[fresh[baseline]]
        usual = np.count_nonzero(shown[counted]) + trained * sample.training_rates.get(
            self.signal, 0
        )
        # As a share of messages alone, the end of a large campaign is a rise in everything else.
        sizes = [
            (window.stop - window.start, len(baseline) + trained),
            (int(np.count_nonzero(fresh[window])), len(counted) + trained),
        ]
        if any(hits * before <= self.smallest_ratio * usual * now for now, before in sizes):
            return None  # As most looks end, and much sooner than `rise` would say so.
        rises = (rise(hits, now, usual, before, self.smallest_ratio) for now, before in sizes)
        return [] if all(one > self.limit for one in rises) else None

    def members(self, sample: Sample, marker: Marker) -> Bools:
        return self.trait(sample)


@dataclass
class VarietyDetector:
    """Finds a wave of different texts in traffic that is mostly made of a few templates.

    It compares the share of first copies with that in the baseline's most varied piece. Against
    the mean, every pause between two large bulks would be a rise.

    windows: Lengths in messages. The baseline is cut into pieces of the same length.
    smallest_ratio: How many times the highest earlier share it must be.
    limit: The log-likelihood ratio.
    """

    signal: str = "new campaigns"
    windows: tuple[int, ...] = (100, 200)
    smallest_ratio: float = 2.0
    limit: float = 10.0

    def test(self, sample: Sample, baseline: Integers, window: slice) -> Marker | None:
        length = window.stop - window.start
        # At the start of a sample every campaign is new.
        earlier = sample.fresh[baseline[baseline >= sample.row_of(1) + CAMPAIGN_MEMORY]]
        hits = np.count_nonzero(sample.fresh[window])
        # The highest share is at least the mean, which is quicker to find.
        below_mean = hits * len(earlier) < self.smallest_ratio * np.count_nonzero(earlier) * length
        if len(earlier) < 2 * length or below_mean:
            return None
        highest = max(piece.mean() for piece in np.array_split(earlier, len(earlier) // length))
        evidence = rise(hits, length, highest * len(earlier), len(earlier), self.smallest_ratio)
        return [] if evidence > self.limit else None

    def members(self, sample: Sample, marker: Marker) -> Bools:
        return sample.fresh


@dataclass
class WordWaveDetector:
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

    signal: str = "rising words"
    windows: tuple[int, ...] = (100, 200, 300)
    word_limit: float = 4.0
    smallest_ratio: float = 2.0
    fewest_uses: int = 3
    words_together: int = 2
    limit: float = 21.0
    fewest: int = 20

    def test(self, sample: Sample, baseline: Integers, window: slice) -> Marker | None:
        rows = np.arange(window.start, window.stop)
        now, before = rows[sample.fresh[window]], baseline[sample.fresh[baseline]]
        if len(now) < self.fewest:
            return None
        # What the baseline is worth, by messages or by campaigns, whichever expects more uses.
        worth = min(len(before), len(baseline) * len(now) / len(rows))
        uses = sample.word_uses(rows)
        words = np.flatnonzero(uses >= self.fewest_uses)
        usual = np.minimum(sample.word_uses(baseline)[words], worth)
        evidence = rise(uses[words], len(now), usual, worth, self.smallest_ratio)
        words = words[evidence > self.word_limit]
        if uses[words].sum() < self.fewest * self.words_together:
            return None
        marker: Marker = sample.vocabulary[words].tolist()
        shown = self.members(sample, marker)
        hits, usual_hits = shown[now].sum(), min(shown[before].sum(), worth)
        evidence = rise(hits, len(now), usual_hits, worth, self.smallest_ratio)
        return marker if hits >= self.fewest and evidence > self.limit else None

    def members(self, sample: Sample, marker: Marker) -> Bools:
        risen = np.zeros(WORD_COLUMNS, np.int32)
        risen[[word % WORD_COLUMNS for word in marker]] = 1
        found: Bools = sample.words @ risen >= self.words_together
        return found


@dataclass
class BurstDetector:
    """Finds new campaigns, hosts, senders or accounts that suddenly take much of the traffic.

    Bursts come whole, so the evidence is divided by their usual size in the baseline (a
    quasi-likelihood). Traffic that is always sent in bulks therefore raises no alarm.

    origin: What the messages of one burst share.
    windows: Lengths in messages. The baseline is cut into pieces of the same length.
    fewest_copies: Messages of one origin within a window that make a burst.
    novelty: How many times commoner the origin must be than in the baseline.
    fewest: Messages in bursts that a window needs.
    smallest_ratio: How many times the usual share of messages must be in bursts.
    limit: The log-likelihood ratio, after division by the usual size.
    """

    signal: str
    origin: Origin
    windows: tuple[int, ...] = (100, 200, 300)
    fewest_copies: int = 3
    novelty: float = 10.0
    fewest: int = 25
    smallest_ratio: float = 2.5
    limit: float = 8.0

    def test(self, sample: Sample, baseline: Integers, window: slice) -> Marker | None:
        keys, length = sample.keys[self.origin], window.stop - window.start
        # All but the first message of a burst repeat an origin, and most windows have few that do.
        repeats = np.count_nonzero((keys[window] >= 0) & ~sample.new(self.origin, length)[window])
        if repeats * self.fewest_copies < self.fewest * (self.fewest_copies - 1):
            return None
        # Training files say nothing of how traffic is sent.
        rows = baseline[sample.seq[baseline] > 0]
        if len(rows) < length:
            return None
        known = _counts(keys[rows], len(keys))
        origins, sizes = self._bursts(keys[window], known, len(rows), among_known=False)
        if sizes.sum() < self.fewest:
            return None
        usual, bulks = (
            self._usual(sample.keys[origin], rows, length) for origin in (self.origin, "campaign")
        )
        evidence = rise(sizes.sum(), length, usual.sum(), len(rows), self.smallest_ratio)
        # Where texts come in bulks, so will hosts and senders. A short baseline may hide that.
        usual_size = max(
            float(one @ one / one.sum()) if len(one) else 1.0 for one in (usual, bulks)
        )
        if evidence <= self.limit * usual_size * (1 + (length / len(rows)) ** 2):
            return None
        found, first = np.unique(keys[window], return_index=True)
        marker: Marker = sample.seq[window][first[np.isin(found, origins)]].tolist()
        return marker

    def members(self, sample: Sample, marker: Marker) -> Bools:
        """The marker names one message of each origin, so that no sender or host is kept."""
        keys = sample.keys[self.origin]
        return np.isin(keys, keys[np.isin(sample.seq, marker)]) & (keys >= 0)

    def _usual(self, keys: Integers, rows: Integers, length: int) -> Integers:
        """The sizes of the bursts in each piece of the baseline."""
        known = _counts(keys[rows], len(keys))
        pieces = np.array_split(keys[rows], max(len(rows) // length, 2))
        found = (self._bursts(piece, known, len(rows), among_known=True) for piece in pieces)
        return np.concatenate([sizes for _, sizes in found])

    def _bursts(
        self, keys: Integers, known: Integers, known_size: int, among_known: bool
    ) -> tuple[Integers, Integers]:
        """The origins that burst among `keys`, and their counts."""
        origins, counts = np.unique(keys[keys >= 0], return_counts=True)
        elsewhere = known[origins] - among_known * counts
        others = known_size - among_known * len(keys)
        new = counts * others >= self.novelty * elsewhere * len(keys)
        chosen = new & (counts >= self.fewest_copies)
        return origins[chosen], counts[chosen]


def _counts(keys: Integers, size: int) -> Integers:
    return np.bincount(keys[keys >= 0], minlength=size)


def _flagged(signal: str) -> Detector:
    return RateChangeDetector(signal, lambda sample: sample.flags & FLAG_SIGNALS[signal] != 0)


_ALL: tuple[Detector, ...] = (
    *map(_flagged, FLAG_SIGNALS),
    WordWaveDetector(),
    VarietyDetector(),
    RateChangeDetector("new hosts", lambda sample: sample.new("host", _MEMORY)),
    RateChangeDetector("new senders", lambda sample: sample.new("sender", _MEMORY)),
    BurstDetector("campaign bursts", "campaign"),
    BurstDetector("host bursts", "host"),
    BurstDetector("sender bursts", "sender"),
    BurstDetector("account bursts", "account"),
)
DETECTORS = {detector.signal: detector for detector in _ALL}
# These change with the model, so a window is compared with the same version's messages only.
FROM_MODEL = frozenset({"novel words", "ambiguous scores", "spam-like scores"})
