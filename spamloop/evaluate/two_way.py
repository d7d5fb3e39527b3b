"""The passport's figures for ham against spam."""

from dataclasses import dataclass

import numpy as np

from spamloop.config import Costs
from spamloop.evaluate import decisions
from spamloop.evaluate.decisions import Band, Mistake, OperatingPoint, Scored, outcome
from spamloop.model import metrics
from spamloop.model.calibration import Floats
from spamloop.model.costs import Thresholds

_HISTOGRAM_EDGES = np.linspace(-12, 12, 49)
_MOST_CURVE_POINTS = 400


@dataclass(frozen=True, slots=True)
class Line:
    x: list[float]
    y: list[float]
    area: float


@dataclass(frozen=True, slots=True)
class Histogram:
    """Counts between `edges` in log-odds. The outer bins take all that lies beyond them."""

    edges: list[float]
    ham: list[int]
    spam: list[int]


@dataclass(frozen=True, slots=True)
class TwoWay:
    """`operating_point` blocks from `thresholds.block` up. The curves need both ham and spam."""

    costs: dict[str, float]
    thresholds: Thresholds
    operating_point: OperatingPoint
    at_half: OperatingPoint
    all_ham: OperatingPoint
    all_spam: OperatingPoint
    band: Band
    calibration_error: float
    reliability: list[metrics.ReliabilityBin]
    histogram: Histogram
    precision_recall: Line | None
    roc: Line | None
    mistakes: list[Mistake]


def judge(scored: Scored, costs: Costs) -> TwoWay:
    is_spam, log_odds, p_spam = scored.is_spam, scored.log_odds, scored.p_spam
    both = is_spam.any() and not is_spam.all()
    return TwoWay(
        costs.model_dump(),
        scored.thresholds,
        operating_point=outcome(is_spam, scored.blocked, costs),
        at_half=outcome(is_spam, p_spam >= 0.5, costs),
        all_ham=outcome(is_spam, np.zeros_like(is_spam), costs),
        all_spam=outcome(is_spam, np.ones_like(is_spam), costs),
        band=decisions.band(scored, costs),
        calibration_error=metrics.calibration_error(p_spam, is_spam),
        reliability=metrics.reliability(p_spam, is_spam),
        histogram=Histogram(
            _HISTOGRAM_EDGES.tolist(), _counts(log_odds[~is_spam]), _counts(log_odds[is_spam])
        ),
        precision_recall=_thinned(metrics.precision_recall(log_odds, is_spam)) if both else None,
        roc=_thinned(metrics.roc(log_odds, is_spam)) if both else None,
        mistakes=decisions.worst_mistakes(scored),
    )


def _counts(log_odds: Floats) -> list[int]:
    inside = log_odds.clip(_HISTOGRAM_EDGES[0], _HISTOGRAM_EDGES[-1])
    return list(np.histogram(inside, _HISTOGRAM_EDGES)[0].tolist())


def _thinned(curve: metrics.Curve) -> Line:
    kept = np.unique(np.linspace(0, len(curve.x) - 1, _MOST_CURVE_POINTS).round().astype(int))
    return Line(curve.x[kept].round(6).tolist(), curve.y[kept].round(6).tolist(), curve.area)
