"""Multinomial naive Bayes over the de-disguised words. Unseen words count for nothing."""

from collections.abc import Sequence

import numpy as np

from spamloop.arrays import Array, Bools, Floats
from spamloop.config import ModelSettings
from spamloop.model import features
from spamloop.model.calibration import logit
from spamloop.records import Reason
from spamloop.text.reader import tokens as t
from spamloop.text.reader.batch import TokenBatch, read_batch
from spamloop.text.words import token_reasons

VERSION = features.VERSION


def _slots(batch: TokenBatch) -> Array:
    """The last slot takes all punctuation, and has no weight."""
    slots = t.slot_of(batch.tokens["key"], features.HASH_BITS)
    return np.where(batch.tokens["kind"] == t.SYMBOL, 2**features.HASH_BITS, slots)


class BayesScorer:
    def __init__(self, weights: Array, bias: float) -> None:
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
    counts = (np.bincount(words, side) + settings.smoothing for side in (~in_spam, in_spam))
    if_ham, if_spam = (own / own.sum() for own in counts)
    table = np.zeros(2**features.HASH_BITS + 1, np.float32)
    table[slots] = np.log(if_spam / if_ham)
    return BayesScorer(table, logit(settings.prior or float(is_spam.mean().clip(1e-6, 1 - 1e-6))))
