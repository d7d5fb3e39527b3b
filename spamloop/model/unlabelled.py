"""What unlabelled traffic suggests: directions in which labels may move the weights cheaply.

Each function gives a column of feature weights for each direction, scaled so that the texts vary
by 1 along them all. Labels decide how far the model goes along one, and which way.
"""

from typing import TYPE_CHECKING

import numpy as np

from spamloop.arrays import Floats
from spamloop.model import parameters
from spamloop.model.calibration import sigmoid
from spamloop.model.matrix import frequencies, presence

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FEWEST_TEXTS_PER_TOPIC = 5
# A feature's class is judged as if it had been seen this often more, in texts of no tendency.
_SMOOTHING = 4.0
# Scores are sharpened by this factor, since a young model's are timid.
_SHARPNESS = 1.5


def topics(text: "csr_array", scales: Floats) -> Floats:
    """The directions in which the texts vary most: latent semantic analysis."""
    # A feature of one text alone links it to nothing, and must leave no trace of it in the model.
    shared = np.flatnonzero(frequencies(text) > 1)
    count = min(parameters.TOPIC_COUNT, min(text.shape[0], len(shared)) // _FEWEST_TEXTS_PER_TOPIC)
    weights = np.zeros((text.shape[1], count + 1))
    if count:
        rows = text[:, shared]
        rows.data *= scales[shared].astype(np.float32)[rows.indices]
        lengths = np.sqrt(np.add.reduceat(np.append(rows.data**2, np.float32(0)), rows.indptr[:-1]))
        rows.data /= np.repeat(lengths, np.diff(rows.indptr))
        # One more, since the first direction is mostly the mean.
        found = _main_directions(rows, count + 1)
        spread = max(np.sqrt((rows @ found).var(axis=0).sum()), 0.1)
        weights[shared] = scales[shared, None] * found / spread
    return weights


def _main_directions(rows: "csr_array", count: int) -> Floats:
    """Right singular vectors, by scikit-learn's `randomized_svd` (Halko et al., 2011). Importing
    that takes as long as ten retrainings."""
    from scipy.linalg import qr

    tall = rows.T if (is_wide := rows.shape[0] < rows.shape[1]) else rows
    sketch = np.random.RandomState(0).normal(size=(tall.shape[1], count + 5)).astype(np.float32)
    for _ in range(2):
        sketch = tall.T @ (tall @ sketch)
    basis = qr(tall @ sketch, mode="economic", check_finite=False)[0]
    left, _, right = np.linalg.svd((tall.T @ basis).T, full_matrices=False)
    return np.asarray(basis @ left[:, :count] if is_wide else right[:count].T)


def associations(text: "csr_array", log_odds: Floats) -> Floats:
    """How much likelier each feature is in the texts that score as spam than in the others.

    It is one step of EM for naive Bayes (Nigam et al., 2000). The words that spam has just begun
    to use are found in the spam that is still caught.
    """
    p_spam, present = sigmoid(_SHARPNESS * log_odds).clip(1e-4, 1 - 1e-4), presence(text)
    rate, spam, ham = p_spam.mean(), p_spam @ present, (1 - p_spam) @ present
    ratios = np.log((spam / rate + _SMOOTHING) / (ham / (1 - rate) + _SMOOTHING))
    weights = np.where(spam + ham > 1.5, ratios, 0.0)[:, None]
    return np.asarray(weights / max((text @ weights).std(), 1.0))
