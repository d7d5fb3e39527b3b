"""A linear SVM with squared hinge loss, by dual coordinate descent (Hsieh et al., 2008).

scikit-learn's would copy the matrix for each fold at 16 bytes an entry, and has neither a prior
mean nor a prior variance for each weight.
"""

import numpy as np

from spamloop.compiled import kernel
from spamloop.model.matrix import Matrix
from spamloop.text.reader.tokens import Array

_FEWEST_PASSES, _MOST_PASSES = 3, 20
# Large sets repeat themselves and need fewer passes. This keeps the time about linear.
_ROW_VISITS = 150_000
_TOLERANCE = 0.05
_BIAS_VARIANCE = 4.0


def solve(
    matrix: Matrix,
    is_spam: Array,
    costs: Array,
    means: Array,
    variances: Array,
    seed: int,
    most_passes: int = _MOST_PASSES,
) -> tuple[Array, float]:
    """Weights and bias that minimise sum(cost * hinge²) + sum((weight - mean)² / variance) / 2."""
    generator = np.random.default_rng(seed)
    rows = np.flatnonzero(costs > 0)
    signs, weights = np.where(is_spam, 1.0, -1.0), np.append(means, 0.0)
    duals, margins = np.zeros(len(costs)), np.zeros(len(costs))
    problem = (*matrix[:3], matrix.offsets, signs, costs, variances, weights, duals, margins)
    for _ in range(min(max(_ROW_VISITS // max(len(rows), 1), _FEWEST_PASSES), most_passes)):
        if _descend(generator.permutation(rows), *problem) < _TOLERANCE:
            break
        # Rows far on the right side rarely come back: most of the work goes to the others.
        close = rows[(duals[rows] > 0) | (margins[rows] < 1.2)]
        for _ in range(2):
            _descend(generator.permutation(close), *problem)
    return weights[:-1], float(weights[-1])


@kernel
def _descend(
    rows: Array,
    bounds: Array,
    columns: Array,
    values: Array,
    offsets: Array,
    signs: Array,
    costs: Array,
    variances: Array,
    weights: Array,
    duals: Array,
    margins: Array,
) -> float:
    """One step for each row. Returns the largest gradient met. The last weight is the bias."""
    largest = 0.0
    for position in range(len(rows)):
        row = rows[position]
        entries = range(np.uint64(bounds[row]), np.uint64(bounds[row + 1]))
        margin = weights[-1] + offsets[row]
        for entry in entries:
            margin += weights[np.uint32(columns[entry])] * values[entry]
        margins[row] = signs[row] * margin
        gradient = margins[row] - 1.0 + duals[row] / (2.0 * costs[row])
        if gradient >= 0.0 and duals[row] == 0.0:
            continue
        largest = max(largest, abs(gradient))
        curvature = _BIAS_VARIANCE + 1.0 / (2.0 * costs[row])
        for entry in entries:
            curvature += variances[np.uint32(columns[entry])] * values[entry] * values[entry]
        change = max(-gradient / curvature, -duals[row])
        duals[row] += change
        weights[-1] += change * signs[row] * _BIAS_VARIANCE
        for entry in entries:
            column = np.uint32(columns[entry])
            weights[column] += change * signs[row] * variances[column] * values[entry]
    return largest
