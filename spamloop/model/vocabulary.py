"""Which words a model has seen, as one bit for each hashed word."""

import numpy as np

from spamloop.arrays import Array
from spamloop.compiled import kernel
from spamloop.text.reader import tokens as t
from spamloop.text.reader.batch import TokenBatch

_BITS = 22


def vocabulary_of(batch: TokenBatch, included: Array) -> Array:
    """The words of the texts for which `included` is true."""
    chosen = np.repeat(included, np.diff(batch.bounds))
    seen = np.zeros(2**_BITS, np.bool_)
    seen[t.slot_of(batch.tokens["key"][chosen], _BITS)] = True
    return np.packbits(seen, bitorder="little")


def count_words(batch: TokenBatch, vocabulary: Array) -> tuple[Array, Array]:
    """Each text's words, and those of them that are unseen. Numbers and symbols are not words."""
    words, unseen = np.zeros((2, len(batch.disguises)), np.int64)
    _count(batch.tokens, batch.bounds, vocabulary, words, unseen)
    return words, unseen


@kernel
def _count(tokens: Array, bounds: Array, vocabulary: Array, words: Array, unseen: Array) -> None:
    for text in range(len(words)):
        for index in range(bounds[text], bounds[text + 1]):
            token = tokens[index]
            slot = t.slot_of(token["key"], _BITS)
            is_word = (token["kind"] != t.NUMBER) & (token["kind"] != t.SYMBOL)
            words[text] += is_word
            unseen[text] += is_word & ~(vocabulary[slot >> 3] >> (slot & 7)) & 1
