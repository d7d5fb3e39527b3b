"""The default model: a linear SVM whose weights are free to grow where naive Bayes sees evidence.

After NBSVM (Wang and Manning, 2012), with less freedom for evidence of ham, which is easy to fake.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from spamloop.compiled import kernel
from spamloop.model import features as f
from spamloop.model.augment import augment
from spamloop.model.calibration import Floats
from spamloop.model.matrix import Matrix, build_matrix
from spamloop.model.scorer import TrainingTexts
from spamloop.model.svm import solve
from spamloop.model.weighing import new_memo, weigh
from spamloop.records import Disguise, Reason
from spamloop.text.reader.pipeline import TokenBatch
from spamloop.text.reader.tokens import Array
from spamloop.text.words import token_reasons

_COST = 0.6
# Past this many texts the cost is shared out, so that wrong labels are not learnt by heart.
_FULL_COST_TEXTS = 10_000
# A larger matrix is built again for each fold, so that two never fill the memory at once.
_MOST_KEPT_ENTRIES = 10_000_000
_SMOOTHING = 0.2
_LEAST_VARIANCE = 0.1
_HAM_VARIANCE_SHARE = 0.18

# A seed set has next to no disguises, so each starts out as evidence. Labels can overrule that.
_ANY_DISGUISE_PRIOR = 0.25
_DISGUISES = {
    Disguise.LEET: ("digits or signs for letters", 0.1),
    Disguise.LOOK_ALIKE: ("look-alike letters", 0.1),
    Disguise.INVISIBLE: ("invisible characters", 0.1),
    Disguise.STYLED: ("styled letters", 0.0),
    Disguise.SPLIT_WORD: ("split words", 0.1),
    Disguise.HIDDEN_NUMBER: ("a disguised number", 0.15),
    Disguise.HIDDEN_LINK: ("a disguised link", 0.15),
    Disguise.PICTURE: ("a pointer to a picture", 0.15),
}


def disguise_priors() -> Floats:
    """The starting weights of the slots from `DISGUISE_SLOT` on."""
    return np.array([*(_DISGUISES[disguise][1] for disguise in Disguise), _ANY_DISGUISE_PRIOR])


class DefaultScorer:
    def __init__(self, weights: Array, bias: float) -> None:
        self.weights, self.bias = weights, bias
        self._memo = new_memo()

    def margins(self, texts: Sequence[str], batch: TokenBatch) -> Floats:
        return self.bias + weigh(batch, self.weights, self._memo)[0]

    def reasons(self, text: str, batch: TokenBatch) -> list[Reason]:
        _, parts = weigh(batch, self.weights, self._memo, itemise=True)
        found = list(Disguise(int(batch.disguises[0])))
        reasons = token_reasons(text, batch, parts)
        for disguise in found:
            own = float(self.weights[f.DISGUISE_SLOT + disguise.bit_length() - 1])
            shared = float(self.weights[f.ANY_DISGUISE_SLOT]) / len(found)
            reasons.append(Reason(0, 0, "", _DISGUISES[disguise][0], own + shared))
        return reasons

    def named_weights(self) -> None:
        return None


class DefaultLearner:
    def __init__(self, examples: TrainingTexts) -> None:
        self._examples = examples
        rows = augment(examples.batch, examples.is_spam, examples.folds, examples.seed)
        self._sources, self._shares = rows.sources, rows.shares
        disguises = examples.batch.disguises[rows.sources]
        self._build = partial(build_matrix, rows.batch, rows.picks, rows.bounds, disguises)
        self._kept: Matrix | None = None

    def fit(self, weights: Floats) -> DefaultScorer:
        matrix, is_spam = self._kept or self._build(), self._examples.is_spam
        self._kept = matrix if len(matrix.values) < _MOST_KEPT_ENTRIES else None
        table = np.zeros(f.SLOTS, np.float32)
        table[f.DISGUISE_SLOT :] = disguise_priors()
        cost = _COST * min(1.0, _FULL_COST_TEXTS / max(len(weights), 1))
        costs = cost * self._shares * weights[self._sources]
        means = table[matrix.slots].astype(np.float64)
        variances = prior_variances(matrix, is_spam, weights)
        problem = is_spam[self._sources], costs, means, variances, self._examples.seed
        # A rough fit finds each long text's suspicious passage, which scoring weighs apart.
        table[matrix.slots] = solve(matrix, *problem, most_passes=1)[0]
        del matrix
        matrix = self._build(table)
        solved, bias = solve(matrix, *problem)
        # Half precision halves a stored model, and moves no margin by a thousandth of its range.
        table[matrix.slots] = solved.astype(np.float16)
        return DefaultScorer(table, bias)


def prior_variances(matrix: Matrix, is_spam: Array, weights: Floats) -> Floats:
    counts = np.zeros((2, len(matrix.slots)))
    _count(matrix.bounds, matrix.columns, is_spam, weights, counts)
    used = counts.any(axis=0)
    counts += _SMOOTHING
    totals = counts @ used + _SMOOTHING
    log_ratios = np.log(counts[1] / counts[0] * (totals[0] / totals[1]))
    variances = np.abs(log_ratios) + _LEAST_VARIANCE
    variances[log_ratios < 0] *= _HAM_VARIANCE_SHARE
    # One feature of the whole text would otherwise settle every label that has it.
    variances[matrix.slots >= f.DISGUISE_SLOT] = _LEAST_VARIANCE
    return np.asarray(variances)


@kernel
def _count(bounds: Array, columns: Array, is_spam: Array, weights: Array, counts: Array) -> None:
    """The weight of the ham and of the spam that has each feature."""
    for row in range(len(weights)):
        for entry in range(bounds[row], bounds[row + 1]):
            counts[int(is_spam[row]), columns[entry]] += weights[row]
