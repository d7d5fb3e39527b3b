"""Fits the starter's weights.

It must hold on traffic unlike its own, so it is a regularised logistic regression. The
default model's SVM fits its own corpus better, and others far worse.
"""

from collections.abc import Sequence

import numpy as np

from spamloop.model import features
from spamloop.model.calibration import Bools, Floats
from spamloop.model.default import disguise_priors
from spamloop.model.linear import LOG_ODDS_PER_MARGIN, Linear
from spamloop.model.rows import Rows
from spamloop.model.signals import signal_values
from spamloop.text.contacts import find_contacts
from spamloop.text.reader.pipeline import read_batch

_COST = 3.5
# Links' structure carries over to other languages, but alone it must not decide.
_SIGNAL_SCALE = 0.18
# A feature in this many texts is scaled by 1, and rarer ones by more.
_TYPICAL_TEXTS = 50
# Rarer features are dropped, so that no weight belongs to one message.
_FEWEST_TEXTS = 2


def fit(texts: Sequence[str], is_spam: Bools, weights: Floats) -> Linear:
    from scipy.sparse import hstack
    from sklearn.linear_model import LogisticRegression

    batch, signals = read_batch(texts), _SIGNAL_SCALE * signal_values(find_contacts(texts))
    solver = LogisticRegression(
        C=_COST, solver="liblinear", dual=True, tol=0.01, intercept_scaling=2, random_state=0
    )
    pooling = None
    # The second fit sees long texts as the first would pool them.
    for _ in range(2):
        rows = Rows.of(batch, pooling)
        counts = rows.frequencies()
        used = np.flatnonzero(counts >= _FEWEST_TEXTS)
        scales = np.log(len(texts) / counts[used]) / np.log(len(texts) / _TYPICAL_TEXTS)
        matrix = hstack([rows.text[:, used] * scales, signals], format="csr")
        matrix.indices, matrix.indptr = (
            a.astype(np.int32) for a in (matrix.indices, matrix.indptr)
        )
        solver.fit(matrix, is_spam, weights)
        found, bias = solver.coef_[0], float(solver.intercept_[0])
        table = np.zeros(features.SLOTS, np.float32)
        table[rows.slots[used]] = scales * found[: len(used)]
        model = Linear(table, _SIGNAL_SCALE * found[len(used) :], bias)
        pooling = model.margin_weights()
    # The corpora have few disguises, and spammers will bring more.
    own = model.text[features.DISGUISE_SLOT :]
    own[:] = np.maximum(own, LOG_ODDS_PER_MARGIN / 2 * disguise_priors())
    return model
