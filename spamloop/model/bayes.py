"""Multinomial naive Bayes over the de-disguised words. Unseen words count for nothing."""

from collections.abc import Sequence

import numpy as np

from spamloop.model import features
from spamloop.model.calibration import Floats, logit
from spamloop.model.scorer import TrainingTexts
from spamloop.records import Reason
from spamloop.text.reader import tokens as t
from spamloop.text.reader.pipeline import TokenBatch
from spamloop.text.words import token_reasons

VERSION = features.VERSION


def joint(prior: float, likelihoods: Sequence[float]) -> float:
    """P(class and evidence), for pieces of evidence that are independent given the class.

    >>> round(joint(0.667, [0.25, 0.625]), 4)
    0.1042
    """
    return float(prior * np.prod(likelihoods))


def posterior(prior: float, if_spam: Sequence[float], if_ham: Sequence[float]) -> float:
    """P(spam given the evidence), by Bayes' rule.

    >>> round(posterior(0.134, [0.266], [0.014]), 3)
    0.746
    """
    spam = joint(prior, if_spam)
    return spam / (spam + joint(1 - prior, if_ham))


def smoothed(counts: t.Array, smoothing: float) -> Floats:
    """Each word's likelihood in a class, from its count there.

    >>> smoothed(np.array([4.0, 1.0, 0.0]), 1.0).tolist()
    [0.625, 0.25, 0.125]
    """
    return np.asarray((counts + smoothing) / (counts.sum() + smoothing * len(counts)))


def _slots(batch: TokenBatch) -> t.Array:
    """The last slot takes all punctuation, and has no weight."""
    slots = t.slot_of(batch.tokens["key"], features.HASH_BITS)
    return np.where(batch.tokens["kind"] == t.SYMBOL, 2**features.HASH_BITS, slots)


class BayesScorer:
    def __init__(self, weights: t.Array, bias: float) -> None:
        self.weights, self.bias = weights, bias

    def margins(self, texts: Sequence[str], batch: TokenBatch) -> Floats:
        evidence = np.bincount(batch.owners(), self.weights[_slots(batch)], len(texts))
        return np.asarray(self.bias + evidence)

    def reasons(self, text: str, batch: TokenBatch) -> list[Reason]:
        return token_reasons(text, batch, self.weights[_slots(batch)])

    def named_weights(self) -> None:
        return None


class BayesLearner:
    def __init__(self, examples: TrainingTexts) -> None:
        self._settings, self._is_spam = examples.settings, examples.is_spam
        is_word = examples.batch.tokens["kind"] != t.SYMBOL
        self._owners = examples.batch.owners()[is_word]
        self._slots, self._words = np.unique(_slots(examples.batch)[is_word], return_inverse=True)

    def fit(self, weights: Floats) -> BayesScorer:
        sides = weights * ~self._is_spam, weights * self._is_spam
        ham, spam = (np.bincount(self._words, side[self._owners]) for side in sides)
        seen = ham + spam > 0
        if_ham, if_spam = (smoothed(c[seen], self._settings.smoothing) for c in (ham, spam))
        table = np.zeros(2**features.HASH_BITS + 1, np.float32)
        table[self._slots[seen]] = np.log(if_spam / if_ham)
        share = np.clip(sides[1].sum() / (weights.sum() or 1.0), 1e-6, 1 - 1e-6)
        return BayesScorer(table, logit(self._settings.prior or float(share)))
