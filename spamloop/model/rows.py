"""Texts and their signals as one sparse matrix, to fit a logistic regression on."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from spamloop.model.calibration import Floats
from spamloop.model.matrix import build_matrix
from spamloop.model.weighing import WHOLE_TOKENS
from spamloop.text.reader.pipeline import TokenBatch
from spamloop.text.reader.tokens import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Rows(NamedTuple):
    """Column `c` of `text` is the feature `slots[c]`."""

    text: "csr_array"
    slots: Array

    @classmethod
    def of(cls, batch: TokenBatch, weights: Array | None = None) -> Self:
        """With `weights`, long texts are pooled as that model would pool them."""
        from scipy.sparse import csr_array

        picks = np.arange(len(batch.tokens))
        matrix = build_matrix(batch, picks, batch.bounds, batch.disguises, weights)
        shape = len(batch.disguises), len(matrix.slots)
        return cls(csr_array((matrix.values, matrix.columns, matrix.bounds), shape), matrix.slots)

    def frequencies(self) -> Floats:
        """How many rows have each column."""
        return np.bincount(self.text.indices, minlength=len(self.slots)).astype(np.float64)


def has_long_text(batch: TokenBatch) -> bool:
    """Whether the rows depend on the model, and so must be built again after a first fit."""
    return bool((np.diff(batch.bounds) > WHOLE_TOKENS).any())
