"""Fits the starter's weights.

It must hold on traffic unlike its own, so it is a regularised logistic regression. The
default model's SVM fits its own corpus better, and others far worse.
"""

from collections.abc import Sequence

import numpy as np

from spamloop.model import features
from spamloop.model.calibration import Bools, Floats
from spamloop.model.default import LOG_ODDS_PER_MARGIN, disguise_priors
from spamloop.model.matrix import Rows
from spamloop.model.signals import signal_values
from spamloop.model.version import Model
from spamloop.model.vocabulary import vocabulary_of
from spamloop.text.contacts import find_contacts
from spamloop.text.reader.pipeline import read_batch
from spamloop.text.reader.tokens import Array

_COST = 2.0
# Regularising this hard ranks unseen corpora best, but leaves the log-odds too timid. At this
# factor they block about half a percent of the business texts of corpora that were left out.
_SLOPE = 1.25
# Links' structure carries over to other languages, but alone it must not decide.
_SIGNAL_SCALE = 0.3
# A feature in this many texts is scaled by 1, and rarer ones by more.
_TYPICAL_TEXTS = 50
# Rarer features are dropped, so that no weight belongs to one message.
_FEWEST_TEXTS = 2
# Added to a feature's naive Bayes log-ratio, which sets how freely its weight moves
# (Wang and Manning, "Baselines and bigrams", 2012).
_LEAST_RATIO = 0.2


def fit(
    texts: Sequence[str], is_spam: Bools, weights: Floats, originals: int, pooling: Array | None
) -> Model:
    """The texts after the first `originals` are variants of those.

    Long texts are seen as an earlier fit with the weights `pooling` would pool them.
    """
    from scipy.sparse import csr_array, hstack
    from sklearn.linear_model import LogisticRegression

    batch = read_batch(texts)
    rows = Rows.of(batch, pooling)
    present = rows.text.sign()
    counts = present[:originals].sum(axis=0)
    used = np.flatnonzero(counts >= _FEWEST_TEXTS)
    rarity = np.log(originals / counts[used]) / np.log(originals / _TYPICAL_TEXTS)
    spam, ham = ((weights * own @ present)[used] + 1 for own in (is_spam, ~is_spam))
    ratios = np.abs(np.log(spam / spam.sum() / (ham / ham.sum())))
    scales = rarity * np.sqrt((ratios + _LEAST_RATIO) / (1 + _LEAST_RATIO))
    words = rows.text[:, used].astype(np.float64)
    words.data *= scales[words.indices]
    signals = csr_array(_SIGNAL_SCALE * signal_values(find_contacts(texts)))
    matrix = hstack([words, signals], format="csr")
    matrix.indices, matrix.indptr = (a.astype(np.int32) for a in (matrix.indices, matrix.indptr))
    solver = LogisticRegression(
        C=_COST, solver="liblinear", dual=True, tol=0.1, intercept_scaling=2, random_state=0
    ).fit(matrix, is_spam, weights)
    found, bias = _SLOPE * solver.coef_[0], _SLOPE * float(solver.intercept_[0])
    table = np.zeros(features.SLOTS, np.float32)
    table[rows.slots[used]] = scales * found[: len(used)]
    # The corpora have few disguises, and spammers will bring more.
    own = table[features.DISGUISE_SLOT :]
    own[:] = np.maximum(own, LOG_ODDS_PER_MARGIN / 2 * disguise_priors())
    vocabulary = vocabulary_of(batch, np.arange(len(texts)) < originals)
    return Model.of_log_odds(table, _SIGNAL_SCALE * found[len(used) :], bias, vocabulary)
