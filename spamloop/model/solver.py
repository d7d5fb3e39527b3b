"""Logistic regression with a normal prior on sparse rows, by dual coordinate ascent.

After Shalev-Shwartz and Zhang (2013). scikit-learn's has no offsets, soft targets or warm start.
"""

from typing import TYPE_CHECKING

import numpy as np

from spamloop.arrays import Array, Floats
from spamloop.compiled import kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_ROUNDS = 12
# A round that moves the rows' log-odds by less than this, as a root mean square, is the last.
_TOLERANCE = 0.1
_SETTLED = 0.01


def solve(
    rows: "csr_array",
    dense: Floats,
    variances: Floats,
    offsets: Floats,
    targets: Floats,
    weights: Floats,
    start: Floats | None = None,
    tolerance: float = _TOLERANCE,
) -> tuple[Floats, Floats, Floats]:
    """The likeliest `a` and `b` for the log-odds `offsets + rows @ a + dense @ b`, and the duals.

    Each coefficient has a prior of mean 0, and of its own variance or, in `b`, of 1. `targets` are
    probabilities. The duals of a like problem are a good `start`. A row's dual is its pull on the
    coefficients, and never exceeds its weight, however wrong its target.
    """
    generator, used = np.random.default_rng(0), np.flatnonzero(weights)
    duals = np.zeros(len(weights)) if start is None else start * (weights > 0)
    found = variances * (duals.astype(np.float32) @ rows), duals @ dense
    matrix = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data
    spreads = np.zeros(len(weights))
    problem = (*matrix, dense, variances, offsets, targets, weights, spreads, *found, duals)
    for _ in range(_MOST_ROUNDS):
        if _ascend(generator.permutation(used), *problem) <= tolerance**2 * len(used):
            break
        # Rows far on the right side rarely come back: most of the work goes to the others.
        close = np.flatnonzero(np.abs(duals) > _SETTLED * weights)
        for _ in range(2):
            _ascend(generator.permutation(close), *problem)
    return *found, duals


@kernel
def _ascend(
    order: Array,
    bounds: Array,
    columns: Array,
    values: Array,
    dense: Array,
    variances: Array,
    offsets: Array,
    targets: Array,
    weights: Array,
    spreads: Array,
    coefficients: Array,
    general: Array,
    duals: Array,
) -> float:
    """Give each row in turn its best dual. Returns the sum of the squared moves in log-odds."""
    moved = 0.0
    for position in range(len(order)):
        row = order[position]
        first, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        if not spreads[row]:  # The prior's variance of the row's log-odds, worked out once.
            total = 0.0
            for entry in range(first, end):
                total += variances[np.uint32(columns[entry])] * values[entry] ** 2
            for place in range(len(general)):
                total += dense[row, place] ** 2
            spreads[row] = total
        # In two sums, so that each addition does not wait for the last.
        now, rest, variance = offsets[row], 0.0, spreads[row]
        for entry in range(first, end):
            now, rest = rest, now + coefficients[np.uint32(columns[entry])] * values[entry]
        for place in range(len(general)):
            now, rest = rest, now + general[place] * dense[row, place]
        now += rest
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
            for entry in range(first, end):
                column = np.uint32(columns[entry])
                coefficients[column] += change * variances[column] * values[entry]
            for place in range(len(general)):
                general[place] += change * dense[row, place]
    return moved
