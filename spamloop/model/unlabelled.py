"""What unlabelled traffic suggests: directions in which labels may move the weights cheaply.

Each is only a suggestion. Labels decide how far the model goes along it, and which way.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from spamloop.model.calibration import Floats, sigmoid
from spamloop.model.rows import Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FEWEST_TEXTS_PER_TOPIC = 5
_FEWEST_TEXTS = 30
# A feature's class is judged as if it had been seen this often more, in texts of no tendency.
_SMOOTHING = 4.0
# Scores are sharpened by this factor, since a young model's are timid.
_SHARPNESS = 1.5


class Directions(NamedTuple):
    """`text @ weights - centre` has a mean of 0 and a total variance of 1 in the traffic."""

    weights: Floats
    centre: Floats

    def places(self, text: "csr_array") -> Floats:
        return np.asarray(text @ self.weights - self.centre)


def feature_scales(rows: Rows, idf_power: float) -> Floats:
    """A factor for each column, larger for rare ones, that gives rows a mean square length of 1."""
    count = rows.text.shape[0]
    scales: Floats = (np.log((count + 1) / (rows.frequencies() + 1)) + 0.5) ** idf_power
    return scales / (np.sqrt(_squared_lengths(rows.text * scales).mean()) or 1.0)


def topics(rows: Rows, scales: Floats, most: int, seed: int) -> Directions:
    """The directions in which the texts vary most: latent semantic analysis."""
    from sklearn.utils.extmath import randomized_svd

    # A feature of one text alone links it to nothing, and must leave no trace of it in the model.
    shared = np.flatnonzero(rows.frequencies() > 1)
    count = min(most, min(rows.text.shape[0], len(shared)) // _FEWEST_TEXTS_PER_TOPIC)
    weights = np.zeros((len(rows.slots), count + 1))
    if not count:
        return Directions(weights, np.zeros(1))
    texts = (rows.text[:, shared] * scales[shared]).tocsr()
    texts = (texts / np.maximum(np.sqrt(_squared_lengths(texts)), 1e-9)[:, None]).tocsr()
    # The first direction is mostly the mean, which the centring takes out.
    found = randomized_svd(texts, count + 1, n_oversamples=5, n_iter=2, random_state=seed)[2].T
    spread = max(np.sqrt((texts @ found).var(axis=0).sum()), 0.1)
    weights[shared] = scales[shared, None] * found / spread
    return Directions(weights, (rows.text @ weights).mean(axis=0))


def associations(text: "csr_array", log_odds: Floats) -> Directions:
    """How much likelier each feature is in the texts that score as spam than in the others.

    It is one step of EM for naive Bayes (Nigam et al., 2000). The words that spam has just begun
    to use are found in the spam that is still caught.
    """
    if len(log_odds) < _FEWEST_TEXTS:
        return Directions(np.zeros((text.shape[1], 1)), np.zeros(1))
    p_spam, present = sigmoid(_SHARPNESS * log_odds).clip(1e-4, 1 - 1e-4), text > 0
    rate, spam, ham = p_spam.mean(), p_spam @ present, (1 - p_spam) @ present
    ratios = np.log((spam / rate + _SMOOTHING) / (ham / (1 - rate) + _SMOOTHING))
    weights = np.where(spam + ham > 1.5, ratios, 0.0)[:, None]
    places = text @ weights
    spread = max(places.std(), 1.0)
    return Directions(weights / spread, places.mean(axis=0) / spread)


def _squared_lengths(matrix: "csr_array") -> Floats:
    return np.asarray((matrix * matrix).sum(axis=1), np.float64)
