"""From a margin to a probability, by a straight line in log-odds (Platt, 1999)."""

import math
from dataclasses import dataclass

import numpy as np

from spamloop.arrays import Bools, Floats
from spamloop.model import parameters

_FLATTEST, _NOISIEST = 0.01, 0.25


def sigmoid(log_odds: Floats) -> Floats:
    # scipy has this too, but importing it would slow every start-up.
    return 1.0 / (1.0 + np.exp(-np.clip(log_odds, -700.0, 700.0)))


def logit(p: float) -> float:
    return math.log(p / (1.0 - p))


@dataclass(frozen=True, slots=True)
class Calibration:
    """Holds for traffic of which the share `spam_rate` is spam."""

    slope: float
    intercept: float
    spam_rate: float

    def log_odds(self, margins: Floats) -> Floats:
        return self.slope * margins + self.intercept

    def probabilities(self, margins: Floats) -> Floats:
        return sigmoid(self.log_odds(margins))

    def at_spam_rate(self, spam_rate: float) -> "Calibration":
        """The same evidence under another prior."""
        shift = logit(spam_rate) - logit(self.spam_rate)
        return Calibration(self.slope, self.intercept + shift, spam_rate)


def sampling_weights(chances: Floats) -> Floats:
    """1/chance, truncated (Ionides, 2008) and scaled to sum to Kish's effective sample size.

    >>> sampling_weights(np.array([0.1, 0.1, 0.1])).round(6)
    array([1., 1., 1.])
    """
    weights = np.minimum(1 / chances, parameters.HEAVIEST)
    return weights * float(weights.sum() / max(weights @ weights, 1.0))


def calibrate(
    start: Calibration,
    margins: Floats,
    is_spam: Bools,
    weights: Floats,
    spreads: tuple[float, float],
) -> Calibration:
    """The line that best fits held-out `margins`, shrunk towards `start`.

    `spreads` say how far labels typically move the slope, as a share of it, and the intercept. The
    share of wrong labels is fitted too, or a few slips would flatten every score.
    """
    from scipy.optimize import minimize

    before, signs = start.log_odds(margins), np.where(is_spam, 1.0, -1.0)
    columns = np.column_stack([before, np.ones(len(before))]) * spreads

    def loss(change: Floats) -> tuple[float, Floats]:
        right = sigmoid(signs * (before + columns @ change[:2]))
        noise = parameters.NOISE * math.exp(parameters.NOISE_SPREAD * change[2])
        likelihood = noise + (1 - 2 * noise) * right
        by_line = (weights * signs * (1 - 2 * noise) * right * (1 - right) / likelihood) @ columns
        by_noise = parameters.NOISE_SPREAD * noise * weights @ ((1 - 2 * right) / likelihood)
        value = change @ change / 2 - weights @ np.log(likelihood)
        return float(value), change - np.append(by_line, by_noise)

    noisiest = math.log(_NOISIEST / parameters.NOISE) / parameters.NOISE_SPREAD
    limits = [((_FLATTEST - 1) / spreads[0], None), (None, None), (None, noisiest)]
    change = minimize(loss, np.zeros(3), jac=True, method="L-BFGS-B", bounds=limits).x
    scale, shift = 1 + spreads[0] * float(change[0]), spreads[1] * float(change[1])
    return Calibration(scale * start.slope, scale * start.intercept + shift, start.spam_rate)
