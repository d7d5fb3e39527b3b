"""Texts in the form that kernels read, which is made once and shared by all of them."""

from collections.abc import Iterable

import numpy as np

from spamloop.arrays import Array


class Texts(tuple[str, ...]):
    """`codes` are the code points of all, end to end. `Texts(texts)` reuses those of `texts`."""

    codes: Array
    lengths: Array

    def __new__(cls, texts: Iterable[str]) -> "Texts":
        if isinstance(texts, Texts):
            return texts
        self = super().__new__(cls, texts)
        self.codes = np.frombuffer("".join(self).encode("utf-32-le", "surrogatepass"), np.uint32)
        self.lengths = np.fromiter(map(len, self), np.int64, len(self))
        return self
