"""Finds a wave of different texts on one subject, however plainly they are worded."""

import numpy as np

from spamloop.model.calibration import Bools
from spamloop.monitor.detectors.base import Marker, rise
from spamloop.monitor.sample import Integers, Sample


class WordWaveDetector:
    """Picks the words that have risen, then tests the share of campaigns that use several.

    A few words always rise by chance, but seldom in the same messages.
    """

    signal = "rising words"

    def __init__(
        self,
        *,
        windows: tuple[int, ...] = (100, 200, 300),
        word_limit: float = 4.0,
        smallest_ratio: float = 2.0,
        fewest_uses: int = 3,
        words_together: int = 2,
        limit: float = 21.0,
        fewest: int = 20,
    ) -> None:
        """
        windows: Lengths in messages.
        word_limit: The log-likelihood ratio from which one word counts as risen.
        smallest_ratio: How many times commoner a word must have become.
        fewest_uses: Campaigns that must use a word, so that no single one can make it rise.
        words_together: Risen words that make a message part of the wave.
        limit: The log-likelihood ratio for the wave. The words were picked for having risen, so
            it is far above the usual one. It is set by `benchmarks/drift.py`.
        fewest: Campaigns that a wave needs.
        """
        self.windows, self.word_limit, self.smallest_ratio = windows, word_limit, smallest_ratio
        self.fewest_uses, self.words_together = fewest_uses, words_together
        self.limit, self.fewest = limit, fewest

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
        words = words[
            rise(uses[words], len(now), usual, worth, self.smallest_ratio) > self.word_limit
        ]
        if uses[words].sum() < self.fewest * self.words_together:
            return None
        hashes, matrix = sample.words
        risen = np.bincount(words, minlength=len(hashes))
        hits = np.sum(matrix[now] @ risen >= self.words_together)
        if hits < self.fewest:
            return None
        usual_hits = min(np.sum(matrix[before] @ risen >= self.words_together), worth)
        if rise(hits, len(now), usual_hits, worth, self.smallest_ratio) <= self.limit:
            return None
        marker: Marker = hashes[words].tolist()
        return marker

    def members(self, sample: Sample, marker: Marker) -> Bools:
        hashes, matrix = sample.words
        found: Bools = matrix @ np.isin(hashes, marker) >= self.words_together
        return found
