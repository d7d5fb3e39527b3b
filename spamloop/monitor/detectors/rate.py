"""Finds a rise in the share of campaigns that have some trait."""

from collections.abc import Callable

import numpy as np

from spamloop.model.calibration import Bools
from spamloop.monitor.detectors.base import Marker, rise
from spamloop.monitor.sample import Integers, Sample


class RateChangeDetector:
    """A window-limited likelihood ratio test (Lai, 1995) in which each campaign counts once."""

    def __init__(
        self,
        signal: str,
        trait: Callable[[Sample], Bools],
        *,
        windows: tuple[int, ...] = (50, 100, 200, 400, 800),
        limit: float = 10.0,
        smallest_ratio: float = 1.5,
        fewest: int = 8,
    ) -> None:
        """
        trait: Which messages have it.
        windows: Lengths in messages. Short ones find large changes soon, long ones small changes.
        limit: The log-likelihood ratio that one look passes by chance about once in 250,000.
        smallest_ratio: Real traffic wanders, so a smaller rise is no news even if it is certain.
        fewest: Campaigns with the trait that a window needs.
        """
        self.signal, self.trait, self.windows = signal, trait, windows
        self.limit, self.smallest_ratio, self.fewest = limit, smallest_ratio, fewest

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
        rises = (rise(hits, now, usual, before, self.smallest_ratio) for now, before in sizes)
        return [] if all(one > self.limit for one in rises) else None

    def members(self, sample: Sample, marker: Marker) -> Bools:
        return self.trait(sample)
