"""Corrects a calibration on the labels that the filter asked for, weighted to the true traffic."""

from dataclasses import dataclass

import numpy as np

from spamloop.model.calibration import Bools, Calibration, Floats
from spamloop.model.logistic import fit_logistic, label_noise


@dataclass(frozen=True, slots=True)
class Shrinkage:
    """How far labels may typically move the slope, as a share of it, and the intercept."""

    slope: float
    intercept: float


# A starter that has adapted to the labels is nearly calibrated on them. A base keeps the spam rate
# of what it was fitted on.
ADAPTED, UNADAPTED = Shrinkage(0.3, 0.4), Shrinkage(0.3, 1.5)
# Only so many of the newest labels count, so that the calibration follows the traffic.
MEMORY = 400
# A few heavy weights would decide the fit alone, so they are truncated (Ionides, 2008).
_HEAVIEST = 20.0
_FLATTEST = 0.1
_NOISE_ROUNDS = 4


def sampling_weights(chances: Floats) -> Floats:
    """1/chance, scaled to sum to Kish's effective sample size.

    >>> sampling_weights(np.array([0.1, 0.1, 0.1])).round(6)
    array([1., 1., 1.])
    """
    weights = np.minimum(1 / chances, _HEAVIEST)
    return weights * float(weights.sum() / max(weights @ weights, 1.0))


def recalibrate(
    start: Calibration, held_out: Floats, is_spam: Bools, weights: Floats, prior: Shrinkage
) -> Calibration:
    """Platt scaling of the `held_out` margins, shrunk towards `start`."""
    log_odds = start.log_odds(held_out)
    columns = np.column_stack([prior.slope * log_odds, np.full(len(log_odds), prior.intercept)])
    # Under a line that is off, right labels look wrong. So the noise is judged again as it moves.
    change = np.zeros(2)
    for _ in range(_NOISE_ROUNDS):
        noise = label_noise(log_odds + columns @ change, is_spam)[0]
        change = fit_logistic(columns, log_odds, is_spam, weights, noise)
    scale, shift = max(1 + prior.slope * change[0], _FLATTEST), prior.intercept * change[1]
    return Calibration(
        float(scale * start.slope), float(scale * start.intercept + shift), start.spam_rate
    )
