"""The textbook filter: logistic regression on eight features of the text as it is written."""

import re
from collections.abc import Sequence

import numpy as np

from spamloop.arrays import Array, Bools, Floats
from spamloop.model.calibration import sigmoid
from spamloop.records import Reason
from spamloop.text.reader.batch import TokenBatch

VERSION = 1

_DIGIT = re.compile("[0-9]")
_KEYWORDS = {
    name: re.compile(name.replace(" or ", "|"), re.IGNORECASE | re.ASCII)
    for name in ("free", "call", "txt", "www", "win or prize")
}
# Only enough to keep the weights finite where the classes separate.
_RIDGE = 1e-3


def eight_features(text: str) -> list[float]:
    """All but the constant.

    >>> eight_features("WIN! Call 12345")
    [0.15, 0.5, 0.0, 1.0, 0.0, 0.0, 1.0]
    """
    has_words = (float(bool(pattern.search(text))) for pattern in _KEYWORDS.values())
    return [len(text) / 100, len(_DIGIT.findall(text)) / 10, *has_words]


def _matrix(texts: Sequence[str]) -> Floats:
    return np.array([eight_features(text) for text in texts]).reshape(-1, 2 + len(_KEYWORDS))


class EightScorer:
    def __init__(self, weights: Array, bias: float) -> None:
        self.weights, self.bias = weights, bias

    def margins(self, texts: Sequence[str], batch: TokenBatch) -> Floats:
        return np.asarray(self.bias + (_matrix(texts) * self.weights).sum(axis=1))

    def reasons(self, text: str, batch: TokenBatch) -> list[Reason]:
        length, digits, *keywords = (_matrix([text])[0] * self.weights).tolist()
        reasons = [
            Reason(0, 0, "", f"length: {len(text)}", length),
            Reason(0, 0, "", f"digits: {len(_DIGIT.findall(text))}", digits),
        ]
        for pattern, weight in zip(_KEYWORDS.values(), keywords, strict=True):
            if found := pattern.search(text):
                reasons.append(Reason(*found.span(), found[0], found[0].lower(), weight))
        return reasons

    def named_weights(self) -> dict[str, float]:
        names = ("constant", "length / 100", "digits / 10", *_KEYWORDS)
        return dict(zip(names, [self.bias, *self.weights.tolist()], strict=True))


def fit(texts: Sequence[str], is_spam: Bools) -> EightScorer:
    from scipy.optimize import minimize

    matrix = np.column_stack([np.ones(len(texts)), _matrix(texts)])

    def loss(line: Floats) -> tuple[float, Floats]:
        margins = matrix @ line
        value = np.sum(np.logaddexp(0.0, margins) - is_spam * margins)
        gradient = (sigmoid(margins) - is_spam) @ matrix
        return float(value + _RIDGE / 2 * line @ line), gradient + _RIDGE * line

    start = np.zeros(matrix.shape[1])
    line = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-13}).x
    return EightScorer(line[1:].astype(np.float32), float(line[0]))
