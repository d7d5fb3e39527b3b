"""Multinomial naive Bayes over the de-disguised words. Unseen words count for nothing."""

from collections.abc import Sequence

import numpy as np

from spamloop.config import ModelSettings
from spamloop.model import features
from spamloop.model.calibration import Bools, Floats, logit
from spamloop.records import Reason
from spamloop.text.reader import tokens as t
from spamloop.text.reader.pipeline import TokenBatch, read_batch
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


def fit(texts: Sequence[str], is_spam: Bools, settings: ModelSettings) -> BayesScorer:
    batch = read_batch(texts)
    is_word = batch.tokens["kind"] != t.SYMBOL
    slots, words = np.unique(_slots(batch)[is_word], return_inverse=True)
    in_spam = is_spam[batch.owners()[is_word]]
    if_ham, if_spam = (
        smoothed(np.bincount(words, side), settings.smoothing) for side in (~in_spam, in_spam)
    )
    table = np.zeros(2**features.HASH_BITS + 1, np.float32)
    table[slots] = np.log(if_spam / if_ham)
    return BayesScorer(table, logit(settings.prior or float(is_spam.mean().clip(1e-6, 1 - 1e-6))))
