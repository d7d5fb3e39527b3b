"""The difference estimator: what the scores predict, corrected by the audit's residuals.

See Särndal, Swensson and Wretman (1992), chapter 6. The scores only narrow the interval. Where
they are wrong the residuals say so, and the estimate stays nearly unbiased.
"""

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Bools, Floats, sigmoid

DRAWS = 2_000

# Standard deviations of the prior on a route's shift in log-odds, and on the change of slope.
_SHIFT_SD, _SLOPE_SD = 1.5, 0.4
_NEWTON_STEPS = 25
# Beyond this many campaigns the draws are normal for all purposes.
_MOST_DRAWN_CLUSTERS = 300


def recalibrated(
    log_odds: Floats, routes: NDArray[np.int64], spam: Floats, labels: Floats
) -> Floats:
    """P(spam) in each cell, after a shift for each route and one slope are fitted to its labels."""
    features = np.column_stack([np.eye(3)[routes] * _SHIFT_SD, log_odds * _SLOPE_SD])
    weights = np.zeros(features.shape[1])
    for _ in range(_NEWTON_STEPS):
        p_spam = sigmoid(log_odds + features @ weights)
        gradient = features.T @ (spam - labels * p_spam) - weights
        curvature = (features.T * labels * p_spam * (1 - p_spam)) @ features + np.eye(len(weights))
        step = np.linalg.solve(curvature, gradient)
        weights += step / max(np.abs(step).max(), 1.0)
    return sigmoid(log_odds + features @ weights)


def share_of_spam(
    predicted_share: float,
    predicted: Floats,
    is_spam: Bools,
    weights: Floats,
    clusters: NDArray[np.int64],
    rng: np.random.Generator,
) -> tuple[float, Floats]:
    """The share of spam among unlabelled messages, and `DRAWS` likely values of it.

    `predicted_share` is the mean prediction for them. The arrays have an entry for each label.

    The draws are a Bayesian bootstrap (Rubin, 1981) of whole clusters. Half a spam and half a ham
    are added for what the sample has not met, so equal weights and scores give Jeffreys' interval.
    """
    total = float(weights.sum())
    residuals = is_spam - predicted
    correction = float(weights @ residuals) / total
    share = min(max(predicted_share + correction, 0.0), 1.0)

    by_cluster = np.bincount(clusters, weights * (residuals - correction))
    by_cluster = by_cluster[np.argsort(-np.abs(by_cluster), kind="stable")]
    large, small = np.split(by_cluster, [_MOST_DRAWN_CLUSTERS])
    noise = (rng.standard_exponential((DRAWS, len(large))) - 1) @ large
    noise += rng.normal(0, np.sqrt(small @ small), DRAWS)
    unmet_spam, unmet_ham = rng.gamma(0.5, float(weights @ weights) / total, (2, DRAWS))
    spam = np.clip(share * total + noise, 0, total)
    return share, (spam + unmet_spam) / (total + unmet_spam + unmet_ham)
