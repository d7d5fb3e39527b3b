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
        windows: tuple[int, ...] = (100, 200, 300),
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
        # All but the first message of a burst repeat a source, and most windows have few that do.
        repeats = np.count_nonzero((keys[window] >= 0) & ~sample.new(self.source, length)[window])
        if repeats * self.fewest_copies < self.fewest * (self.fewest_copies - 1):
            return None
        # Training files say nothing of how traffic is sent.
        rows = baseline[sample.seq[baseline] > 0]
        if len(rows) < length:
            return None
        known = _counts(keys[rows], len(keys))
        sources, sizes = self._bursts(keys[window], known, len(rows), among_known=False)
        if sizes.sum() < self.fewest:
            return None
        usual, bulks = (
            self._usual(sample.keys[source], rows, length) for source in (self.source, "campaign")
        )
        evidence = rise(sizes.sum(), length, usual.sum(), len(rows), self.smallest_ratio)
        # Where texts come in bulks, so will hosts and senders. A short baseline may hide that.
        usual_size = max(
            float(one @ one / one.sum()) if len(one) else 1.0 for one in (usual, bulks)
        )
        if evidence <= self.limit * usual_size * (1 + (length / len(rows)) ** 2):
            return None
        found, first = np.unique(keys[window], return_index=True)
        marker: Marker = sample.seq[window][first[np.isin(found, sources)]].tolist()
        return marker

    def members(self, sample: Sample, marker: Marker) -> Bools:
        """The marker names one message of each source, so that no sender or host is kept."""
        keys = sample.keys[self.source]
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
        """The sources that burst among `keys`, and their counts."""
        sources, counts = np.unique(keys[keys >= 0], return_counts=True)
        elsewhere = known[sources] - among_known * counts
        others = known_size - among_known * len(keys)
        new = counts * others >= self.novelty * elsewhere * len(keys)
        chosen = new & (counts >= self.fewest_copies)
        return sources[chosen], counts[chosen]


def _counts(keys: Integers, size: int) -> Integers:
    return np.bincount(keys[keys >= 0], minlength=size)
