"""Compiles every kernel into the disk cache, by giving each an empty batch.

Deployments run this beforehand. `compiled.py` runs it on a second core, while its own process
compiles the reader, which is why that comes last.
"""

import numpy as np

from spamloop import compiled
from spamloop.model import features
from spamloop.model.activity import Activity
from spamloop.model.categories import Categoriser
from spamloop.model.default import DefaultScorer
from spamloop.model.matrix import Rows
from spamloop.model.solver import solve
from spamloop.model.vocabulary import count_words, vocabulary_of
from spamloop.text.contacts.spots import Spots
from spamloop.text.duplicates import NearDuplicateIndex, leaders
from spamloop.text.reader.batch import TokenBatch, read_batch
from spamloop.text.reader.tokens import TOKEN
from spamloop.text.signatures import sign


def main() -> None:
    compiled.waiting.told = True
    zero, is_spam = np.zeros(1, np.int64), np.zeros(1, np.bool_)
    batch = TokenBatch(np.zeros(0, TOKEN), np.zeros(0, np.uint32), np.zeros(2, np.int64), zero)
    DefaultScorer(np.zeros(features.SLOTS, np.float32), 0.0).margins([""], batch)
    count_words(batch, vocabulary_of(batch, is_spam))
    signatures, index = sign(batch), NearDuplicateIndex()
    Spots([""])
    leaders(signatures)
    Categoriser().logits([""], batch)
    index.add(signatures, zero)
    rows, one = Rows.of(batch), np.ones(1)
    solve(rows.text, np.zeros((1, 1)), np.zeros(0), one, one, one)
    index.match(signatures)
    Activity().signals([""], [""], [""], zero, count=False)
    read_batch([""])


if __name__ == "__main__":
    main()
