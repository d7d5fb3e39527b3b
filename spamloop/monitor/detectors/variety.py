"""Finds a wave of different texts in traffic that is mostly made of a few templates."""

import numpy as np

from spamloop.model.calibration import Bools
from spamloop.monitor.detectors.base import Marker, rise
from spamloop.monitor.sample import CAMPAIGN_MEMORY, Integers, Sample


class VarietyDetector:
    """Compares the share of first copies with that in the baseline's most varied piece.

    Against the mean, every pause between two large bulks would be a rise.
    """

    signal = "new campaigns"

    def __init__(
        self,
        *,
        windows: tuple[int, ...] = (100, 200),
        smallest_ratio: float = 2.0,
        limit: float = 10.0,
    ) -> None:
        """
        windows: Lengths in messages. The baseline is cut into pieces of the same length.
        smallest_ratio: How many times the highest earlier share it must be.
        limit: The log-likelihood ratio.
        """
        self.windows, self.smallest_ratio, self.limit = windows, smallest_ratio, limit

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
