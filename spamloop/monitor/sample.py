"""A run of stored messages as the columns that the detectors read, and windows on it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, get_args

import numpy as np

from spamloop.arrays import Bools, Floats, Integers
from spamloop.storage.traffic import Arrival
from spamloop.text.reader import tokens as t
from spamloop.text.reader.batch import read_chunks

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Grouping = Literal["campaign", "host", "sender", "account"]

# A campaign counts once, and again only after this many messages without a copy.
CAMPAIGN_MEMORY = 400
# Words are hashed into so many columns, a prime.
WORD_COLUMNS = 131_071


class Watched:
    """Only numbers, in the order of the messages: training examples come before row `traffic`.

    `words` is a 0-1 matrix of messages by words. `keys` has, for each kind of origin, a small
    number that its messages share, or 0 for none. `fresh` marks the first copy of each campaign:
    only these are independent of each other.
    """

    def __init__(self, table: Floats, words: "csr_array") -> None:
        self._table, self.words, self.times = table, words, table[:, 0].copy()
        self.seq, self.flags, self.versions = table.T[1:4].astype(np.int64, "C")
        self.traffic = self.row_of(1)
        self.keys = {
            origin: np.where(hashes, np.unique(hashes, return_inverse=True)[1] + 1, 0)
            for origin, hashes in zip(get_args(Grouping), table.T[4:], strict=True)
        }
        self.fresh = self.new("campaign", CAMPAIGN_MEMORY)

    @classmethod
    def of(cls, rows: Sequence[Arrival]) -> Self:
        table = np.array([(r.at, r.seq, r.flags, r.model_version or 0) for r in rows], np.float64)
        # A training example has no campaign, and an erased message has no text either.
        names = [(r.campaign or r.text or r.id, r.host, r.sender, r.account) for r in rows]
        hashes = np.array([hash(name or 0) for four in names for name in four], np.float64)
        table = np.hstack([table.reshape(-1, 4), hashes.reshape(-1, 4)])
        return cls(table, _words([row.text or "" for row in rows]))

    def joined(self, other: Self, wanted: Sequence[int]) -> Self:
        """Those messages of both whose numbers are `wanted`."""
        from scipy.sparse import vstack

        rows = np.intersect1d(np.append(self.seq, other.seq), wanted, return_indices=True)[1]
        words = vstack([self.words, other.words], format="csr")[rows]
        return type(self)(np.vstack([self._table, other._table])[rows], words)

    def __len__(self) -> int:
        return len(self.seq)

    def row_of(self, seq: int) -> int:
        """The first row at or after this message."""
        return int(self.seq.searchsorted(seq))

    def new(self, origin: Grouping, memory: int) -> Bools:
        """Whether each message has an origin that none of the `memory` before it had."""
        keys = self.keys[origin]
        order, found = np.argsort(keys, kind="stable"), keys > 0
        found[order[1:]] &= (np.diff(keys[order]) != 0) | (np.diff(order) > memory)
        return found


class Looks(NamedTuple):
    """Many windows of a sample, each of rows `start` up to `end`, to be tested at once.

    The baseline of each is the `usable` rows from `oldest` up to its start.
    """

    usable: Bools
    oldest: Integers
    start: Integers
    end: Integers

    def one(self, look: int) -> tuple[Bools, slice]:
        """Its baseline and its window."""
        baseline = self.usable.copy()
        baseline[: self.oldest[look]] = baseline[self.start[look] :] = False
        return baseline, slice(int(self.start[look]), int(self.end[look]))

    def sums(self, values: Bools | Floats) -> tuple[Floats, Floats]:
        """In each window, and in its baseline."""
        running = np.concatenate([[0.0], np.cumsum(values * self.usable)])
        return running[self.end] - running[self.start], running[self.start] - running[self.oldest]

    def uses(self, rows: Integers, keys: Integers, fewest: int) -> tuple[Integers, ...]:
        """Each of `rows` uses its key. For each key that a window uses at least `fewest` times,
        gives the look, the key, and its uses in the window and in the baseline."""
        lately = np.bincount(keys[rows >= self.start.min()], minlength=keys.max(initial=0) + 1)
        common, places = np.flatnonzero(lately >= fewest), np.cumsum(lately >= fewest) - 1
        kept = self.usable[rows] & (lately[keys] >= fewest)
        # One running count of each key, at each row where a window or a baseline begins or ends.
        cuts, (oldest, start, end) = np.unique(self[1:], return_inverse=True)
        cells = cuts.searchsorted(rows[kept], "right") * len(common) + places[keys[kept]]
        counts = np.bincount(cells, minlength=(len(cuts) + 1) * len(common))
        running = counts.reshape(len(cuts) + 1, -1).cumsum(axis=0, dtype=np.int32)
        look, key = np.nonzero((now := running[end] - running[start]) >= fewest)
        usual = running[start[look], key] - running[oldest[look], key]
        return look, common[key], now[look, key], usual


def _words(texts: list[str]) -> "csr_array":
    from scipy.sparse import csr_array, vstack

    parts = []
    for chunk, batch in read_chunks(texts):
        is_word = np.isin(batch.tokens["kind"], (t.WORD, t.IDEOGRAPH, t.LINK))
        places = batch.owners()[is_word], batch.tokens["key"][is_word] % WORD_COLUMNS
        parts.append(csr_array((is_word[is_word], places), shape=(len(chunk), WORD_COLUMNS)))
    return vstack(parts, format="csr")
