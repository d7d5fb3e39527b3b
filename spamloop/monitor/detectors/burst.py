"""Finds new campaigns, hosts, senders or accounts that suddenly take much of the traffic."""

import numpy as np

from spamloop.model.calibration import Bools
from spamloop.monitor.detectors.base import Marker, rise
from spamloop.monitor.sample import Integers, Sample, Source


class BurstDetector:
    """Compares the messages in bursts with those in the baseline's own bursts.

    Bursts come whole, so the evidence is divided by their usual size (a quasi-likelihood). Traffic
    that is always sent in bulks therefore raises no alarm.
    """

    def __init__(
        self,
        source: Source,
        *,
        windows: tuple[int, ...] = (100, 250),
        fewest_copies: int = 3,
        novelty: float = 10.0,
        fewest: int = 25,
        smallest_ratio: float = 2.5,
        limit: float = 8.0,
    ) -> None:
        """
        source: What the messages of one burst share.
        windows: Lengths in messages. The baseline is cut into pieces of the same length.
        fewest_copies: Messages from one source within a window that make a burst.
        novelty: How many times commoner the source must be than in the baseline.
        fewest: Messages in bursts that a window needs.
        smallest_ratio: How many times the usual share of messages must be in bursts.
        limit: The log-likelihood ratio, after division by the usual size.
        """
        self.signal, self.source, self.windows = f"{source} bursts", source, windows
        self.fewest_copies, self.novelty, self.fewest = fewest_copies, novelty, fewest
        self.smallest_ratio, self.limit = smallest_ratio, limit

    def test(self, sample: Sample, baseline: Integers, window: slice) -> Marker | None:
        keys, length = sample.keys[self.source], window.stop - window.start
        # Training files say nothing of how traffic is sent.
        earlier = keys[baseline[sample.seq[baseline] > 0]]
        if len(earlier) < length:
            return None
        # Shifted by one, so that "no source" has a place.
        known = np.bincount(earlier + 1, minlength=len(keys) + 1)
        sources, sizes = self._bursts(keys[window], known, len(earlier), among_known=False)
        if sizes.sum() < self.fewest:
            return None
        pieces = np.array_split(earlier, max(len(earlier) // length, 2))
        usual = np.concatenate(
            [self._bursts(piece, known, len(earlier), among_known=True)[1] for piece in pieces]
        )
        evidence = rise(sizes.sum(), length, usual.sum(), len(earlier), self.smallest_ratio)
        if evidence <= self.limit * max(usual @ usual / max(usual.sum(), 1), 1):
            return None
        found, first = np.unique(keys[window], return_index=True)
        marker: Marker = sample.seq[window][first[np.isin(found, sources)]].tolist()
        return marker

    def members(self, sample: Sample, marker: Marker) -> Bools:
        """The marker names one message of each source, so that no sender or host is kept."""
        keys = sample.keys[self.source]
        return np.isin(keys, keys[np.isin(sample.seq, marker)]) & (keys >= 0)

    def _bursts(
        self, keys: Integers, known: Integers, known_size: int, among_known: bool
    ) -> tuple[Integers, Integers]:
        """The sources that burst among `keys`, and their counts."""
        sources, counts = np.unique(keys[keys >= 0], return_counts=True)
        elsewhere = known[sources + 1] - among_known * counts
        others = known_size - among_known * len(keys)
        new = counts * others >= self.novelty * elsewhere * len(keys)
        chosen = new & (counts >= self.fewest_copies)
        return sources[chosen], counts[chosen]
