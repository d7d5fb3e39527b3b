"""Bayesian logistic regression at its posterior mode, with a normal prior around an offset."""

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Bools, Floats, sigmoid

# Keeps the working response of a label far out in a tail finite.
_LEAST_CURVATURE = 1e-3
# The prior of the share of wrong labels, and how many labels it counts for.
_USUAL_NOISE, _USUAL_LABELS = 0.003, 40
_EM_STEPS = 10


def fit_logistic(
    features: Floats, offsets: Floats, is_spam: Bools, weights: Floats, noise: float = 0.0
) -> Floats:
    """Coefficients (d,) for `offsets + features @ coefficients`, each with a standard normal prior.

    Scale a column of `features` (n, d) to widen its prior. A label is wrong with chance `noise`.

    >>> spam = np.arange(4000) < 3000
    >>> fit_logistic(np.ones((4000, 1)), np.zeros(4000), spam, np.ones(4000)).round(2)  # log(3)
    array([1.1])
    """
    from scipy.optimize import minimize

    signs = np.where(is_spam, 1.0, -1.0)

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        right = sigmoid(signs * (offsets + features @ coefficients))
        likelihood = noise + (1 - 2 * noise) * right
        slopes = (1 - 2 * noise) * right * (1 - right) / likelihood
        value = coefficients @ coefficients / 2 - weights @ np.log(likelihood)
        return float(value), coefficients - (weights * signs * slopes) @ features

    return np.asarray(minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x)


def label_noise(held_out: Floats, is_spam: Bools) -> tuple[float, Floats]:
    """The share of wrong labels, by EM, and each label's chance of being right.

    >>> share, right = label_noise(np.full(1000, 9.0), np.arange(1000) >= 100)
    >>> round(share, 1), right[[0, -1]].round(2).tolist()
    (0.1, [0.0, 1.0])
    """
    agrees, share = sigmoid(np.where(is_spam, held_out, -held_out)), _USUAL_NOISE
    for _ in range(_EM_STEPS):
        right = (1 - share) * agrees / ((1 - share) * agrees + share * (1 - agrees))
        share = ((1 - right).sum() + _USUAL_NOISE * _USUAL_LABELS) / (len(right) + _USUAL_LABELS)
    return float(share), right


def fit_kernel(
    covariance: Floats, offsets: Floats, is_spam: Bools, weights: Floats, groups: NDArray[np.int64]
) -> tuple[Floats, Floats]:
    """The same model, given the prior `covariance` (n, n) of the labels' log-odds.

    Returns the dual coefficients, so that the fitted log-odds are `offsets + covariance @ duals`,
    and each label's log-odds with its whole group left out. Those come from the Laplace
    approximation, without refitting (Rasmussen and Williams, 2006, sections 3.4 and 5.4.2).
    """
    from scipy.linalg import cholesky, inv, solve_triangular

    root = cholesky(covariance + 1e-4 * np.eye(len(offsets)), lower=True)
    coefficients = fit_logistic(root, offsets, is_spam, weights)
    duals = solve_triangular(root, coefficients, lower=True, trans="T")

    fitted = offsets + root @ coefficients
    p_spam = sigmoid(fitted)
    curvature = weights * np.maximum(p_spam * (1 - p_spam), _LEAST_CURVATURE)
    precision = inv(covariance + np.diag(1 / curvature))
    held_out = fitted + duals / curvature - duals / precision.diagonal()
    names, sizes = np.unique(groups, return_counts=True)
    for group in names[sizes > 1]:
        rows = np.flatnonzero(groups == group)
        change = np.linalg.solve(precision[np.ix_(rows, rows)], duals[rows])
        held_out[rows] = (fitted + duals / curvature)[rows] - change
    return duals, held_out
