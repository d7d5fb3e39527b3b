"""How good decisions and probabilities are. Arrays have shape (n,), one entry per message.

A rate with nothing to count, such as precision when nothing was blocked, is None.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from spamloop.arrays import Bools, Floats, Integers

Z_95 = NormalDist().inv_cdf(0.975)
_BINS = 10


def wilson(hits: float, trials: float) -> tuple[float, float]:
    """The 95% score interval of a proportion (Wilson, 1927). Counts may be fractional.

    >>> [round(100 * end, 1) for end in wilson(1, 189)]
    [0.1, 2.9]
    """
    # scipy's version takes whole counts only, and effective sample sizes are not whole.
    if trials <= 0:
        return 0.0, 1.0
    centre = (hits + Z_95**2 / 2) / (trials + Z_95**2)
    spread = max(hits * (trials - hits) / trials, 0.0) + Z_95**2 / 4
    half = Z_95 * math.sqrt(spread) / (trials + Z_95**2)
    return (0.0 if hits <= 0 else centre - half), (1.0 if hits >= trials else centre + half)


@dataclass(frozen=True, slots=True)
class Rate:
    """`hits` out of `trials`, with its Wilson interval."""

    hits: int
    trials: int
    value: float | None
    low: float
    high: float

    @classmethod
    def of(cls, hits: int, trials: int) -> "Rate":
        return cls(hits, trials, hits / trials if trials else None, *wilson(hits, trials))


@dataclass(frozen=True, slots=True)
class Confusion:
    """Spam is the positive class: `fp` is blocked ham and `fn` is missed spam."""

    tp: int
    fn: int
    fp: int
    tn: int

    @classmethod
    def of(cls, is_spam: Bools, blocked: Bools) -> "Confusion":
        tn, fp, fn, tp = np.bincount(2 * is_spam + blocked, minlength=4).tolist()
        return cls(tp, fn, fp, tn)

    @property
    def total(self) -> int:
        return self.tp + self.fn + self.fp + self.tn

    @property
    def f1(self) -> float:
        return 2 * self.tp / max(2 * self.tp + self.fp + self.fn, 1)

    @property
    def mcc(self) -> float:
        """Matthews' correlation: 0 for any constant answer."""
        tp, fn, fp, tn = self.tp, self.fn, self.fp, self.tn
        return (tp * tn - fp * fn) / math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn) or 1)


@dataclass(frozen=True, slots=True)
class ReliabilityBin:
    """Messages scored in [start, end): their mean score, and the share that was spam."""

    start: float
    end: float
    count: int
    weight: float
    predicted: float
    observed: float
    low: float
    high: float


def reliability(
    p_spam: Floats, is_spam: Bools, weights: Floats | None = None
) -> list[ReliabilityBin]:
    """The equal-width bins that hold anything. Intervals use Kish's effective sample size."""
    weights = np.ones(len(p_spam)) if weights is None else weights
    places, found = _bin_of(p_spam), []
    for place in np.unique(places[weights > 0]).tolist():
        w = weights[inside := (places == place) & (weights > 0)]
        predicted, observed = (float(np.average(x[inside], weights=w)) for x in (p_spam, is_spam))
        effective = float(w.sum() ** 2 / (w @ w))
        counts = place / _BINS, (place + 1) / _BINS, len(w), float(w.sum())
        interval = wilson(observed * effective, effective)
        found.append(ReliabilityBin(*counts, predicted, observed, *interval))
    return found


def calibration_error(p_spam: Floats, is_spam: Bools, weights: Floats | None = None) -> float:
    """The mean gap between promised and observed spam over equal-width bins; 0 for no messages.

    >>> calibration_error(np.array([0.25, 0.25, 1.0, 1.0]), np.array([True, False, True, True]))
    0.125
    """
    weights = np.ones(len(p_spam)) if weights is None else weights
    gaps = np.bincount(_bin_of(p_spam), weights * (p_spam - is_spam))
    return float(np.abs(gaps).sum() / (weights.sum() or 1))


def _bin_of(p_spam: Floats) -> Integers:
    return np.minimum((p_spam * _BINS).astype(np.int64), _BINS - 1)


def curves(scores: Floats, is_spam: Bools) -> list[tuple[Floats, Floats, float]]:
    """Precision by falling recall with the average precision, then recall by the share of ham
    blocked with its area. Needs both classes."""
    from sklearn import metrics

    precision, recall, _ = metrics.precision_recall_curve(is_spam, scores, drop_intermediate=True)
    average = float(metrics.average_precision_score(is_spam, scores))
    ham_blocked, caught, _ = metrics.roc_curve(is_spam, scores)
    area = float(metrics.auc(ham_blocked, caught))
    return [(recall, precision, average), (ham_blocked, caught, area)]


def mcnemar(only_first_right: int, only_second_right: int) -> float:
    """The exact two-sided p-value that two classifiers err equally often on the same messages.

    >>> round(mcnemar(0, 5), 4)
    0.0625
    """
    from scipy.stats import binomtest

    disagreements = only_first_right + only_second_right
    return float(binomtest(only_first_right, disagreements).pvalue) if disagreements else 1.0
