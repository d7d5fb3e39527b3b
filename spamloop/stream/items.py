"""Groups the messages of a batch under queue items, so that one label settles each group."""

import numpy as np
from numpy.typing import NDArray

from spamloop.stream.policy import Integers
from spamloop.text.duplicates import NearDuplicateIndex, Signatures, repeats_earlier

RowNumbers = NDArray[np.intp]


class Items:
    """`item` is the queue item that answers for each message, or 0. It starts as `waiting`."""

    def __init__(self, signatures: Signatures, first_seq: int, waiting: Integers) -> None:
        self._signatures = signatures
        self.seq = np.arange(first_seq, first_seq + len(waiting), dtype=np.int64)
        self.item = waiting

    def leaders_among(self, rows: RowNumbers) -> RowNumbers:
        """The first of each group in `rows`, in their order."""
        return rows if len(rows) < 2 else rows[~repeats_earlier(self._signatures[rows])]

    def open(self, rows: RowNumbers) -> int:
        """Give each of `rows` an item, and gather its copies under it. Returns how many are new."""
        leaders = self.leaders_among(rows[self.item[rows] == 0])
        if not len(leaders):
            return 0
        self.item[leaders] = self.seq[leaders]
        free = np.flatnonzero(self.item == 0)
        if len(free):
            index = NearDuplicateIndex()
            index.add(self._signatures[leaders], self.seq[leaders])
            self.item[free] = np.maximum(index.match(self._signatures[free])[0], 0)
        # A variant of a variant need not match the leader, and then stands alone.
        alone = rows[self.item[rows] == 0]
        self.item[alone] = self.seq[alone]
        return len(leaders) + len(alone)
