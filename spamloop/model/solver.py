"""Logistic regression with a normal prior on sparse rows, by dual coordinate ascent.

After Shalev-Shwartz and Zhang (2013). scikit-learn's has no offsets, soft targets or warm start.
"""

from typing import TYPE_CHECKING

import numpy as np

from spamloop.compiled import kernel
from spamloop.model.calibration import Floats
from spamloop.text.reader.tokens import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_ROUNDS = 12
# A round that moves the rows' log-odds by less than this, as a root mean square, is the last.
_TOLERANCE = 0.1
_SETTLED = 0.01


def solve(
    rows: "csr_array",
    variances: Floats,
    offsets: Floats,
    targets: Floats,
    weights: Floats,
    start: Floats | None = None,
    tolerance: float = _TOLERANCE,
) -> tuple[Floats, Floats]:
    """The likeliest coefficients for the log-odds `offsets + rows @ coefficients`, and the duals.

    Each coefficient has a prior of mean 0 and its own variance. `targets` are probabilities. The
    duals of a like problem are a good `start`. A row's dual is its pull on the coefficients, and
    never exceeds its weight, however wrong its target.
    """
    generator, used = np.random.default_rng(0), np.flatnonzero(weights)
    duals = np.zeros(len(weights)) if start is None else start * (weights > 0)
    coefficients = variances * (duals @ rows)
    matrix = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data
    problem = (*matrix, variances, offsets, targets, weights, coefficients, duals)
    for _ in range(_MOST_ROUNDS):
        if _ascend(generator.permutation(used), *problem) <= tolerance**2 * len(used):
            break
        # Rows far on the right side rarely come back: most of the work goes to the others.
        close = np.flatnonzero(np.abs(duals) > _SETTLED * weights)
        for _ in range(2):
            _ascend(generator.permutation(close), *problem)
    return coefficients, duals


@kernel
def _ascend(
    order: Array,
    bounds: Array,
    columns: Array,
    values: Array,
    variances: Array,
    offsets: Array,
    targets: Array,
    weights: Array,
    coefficients: Array,
    duals: Array,
) -> float:
    """Give each row in turn its best dual. Returns the sum of the squared moves in log-odds."""
    moved = 0.0
    for position in range(len(order)):
        row = order[position]
        entries = range(np.uint64(bounds[row]), np.uint64(bounds[row + 1]))
        now, variance = offsets[row], 0.0
        for entry in entries:
            column, value = np.uint32(columns[entry]), values[entry]
            now += coefficients[column] * value
            variance += variances[column] * value * value
        # Newton's method for the row's new log-odds. From 0, the inflection, it cannot overshoot.
        without, reach = now - variance * duals[row], variance * weights[row]
        log_odds, p = 0.0, 0.5
        for _ in range(20):
            step = (without + reach * (targets[row] - p) - log_odds) / (1 + reach * p * (1 - p))
            log_odds += step
            p = 1 / (1 + np.exp(-log_odds))
            if abs(step) < 1e-3:
                break
        change = weights[row] * (targets[row] - p) - duals[row]
        moved += (change * variance) ** 2
        if abs(change * variance) > 1e-3:
            duals[row] += change
            for entry in entries:
                column = np.uint32(columns[entry])
                coefficients[column] += change * variances[column] * values[entry]
    return moved
