"""What the detectors that need no labels have in common."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamloop.model.calibration import Bools
from spamloop.monitor.sample import Integers, Sample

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
