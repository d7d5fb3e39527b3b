"""A batch's senders, accounts or contacts. They repeat, so each distinct one is looked at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from hashlib import blake2b
from itertools import count
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from spamloop.arrays import Array, Bools, Integers

_T = TypeVar("_T", bound=np.generic)


def keys_of(kind: str, names: Iterable[str]) -> Integers:
    """A hash of each name, and 0 for an empty one. They are stored, so they may not change."""
    # Copying a hash costs half of what starting one does.
    start, hashes = blake2b(f"{kind} ".encode(), digest_size=8).copy, []
    for name in names:
        (own := start()).update(name.encode())
        hashes.append(own.digest() if name else bytes(8))
    return np.frombuffer(b"".join(hashes), ">i8").astype(np.int64)


sender_keys, account_keys = partial(keys_of, "sender"), partial(keys_of, "account")


class Column(tuple[str, ...]):
    """A message that has none has "". `Column(values)` reuses what `values` has worked out."""

    distinct: list[str]
    _positions: Integers
    _rows: dict[object, Array]

    def __new__(cls, values: Iterable[str]) -> "Column":
        if isinstance(values, Column):
            return values
        self = super().__new__(cls, values)
        if any(self):
            numbers = defaultdict[str, int](count().__next__)
            self._positions = np.fromiter(map(numbers.__getitem__, self), np.intp, len(self))
            self.distinct = list(numbers)
        else:
            self.distinct, self._positions = [""], np.zeros(len(self), np.intp)
        self._rows = {}
        return self

    def rows(self, rows_of: Callable[[list[str]], NDArray[_T]]) -> NDArray[_T]:
        """A row for each message, from a function that gives one for each distinct value.

        >>> Column(["ab", "", "ab"]).rows(np.strings.str_len)
        array([2, 0, 2])
        """
        if rows_of not in self._rows:
            self._rows[rows_of] = rows_of(self.distinct)[self._positions]
        return self._rows[rows_of]

    def filled(self) -> Bools:
        empty = self.distinct.index("") if "" in self.distinct else -1
        return np.asarray(self._positions != empty)
