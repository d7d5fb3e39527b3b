"""A run of stored messages as the columns that the detectors read. It holds only numbers."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Bools, Floats
from spamloop.storage.traffic import Arrival
from spamloop.text.reader import tokens as t
from spamloop.text.reader.pipeline import read_chunks

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Integers = NDArray[np.int64]
Origin = Literal["campaign", "host", "sender", "account"]

# A campaign counts once, and again only after this many messages without a copy.
CAMPAIGN_MEMORY = 400
# Words are hashed into so many columns, a prime.
WORD_COLUMNS = 131_071

_COLUMNS = "seq", "times", "flags", "versions", "origins"


@dataclass(frozen=True)
class Sample:
    """Messages in the order of their numbers, so any training examples come first.

    `origins` has a hash for each `Origin`, and `words` is a 0-1 matrix of messages by words.
    Training examples have no flags: `training_rates` gives the share of them with each signal.
    Messages up to `erased_to` have only their flags.
    """

    seq: Integers
    times: Floats
    flags: Integers
    versions: Integers
    origins: Integers
    words: "csr_array"
    training_rates: Mapping[str, float] = field(default_factory=dict)
    erased_to: int = 0
    _new: dict[tuple[Origin, int], Bools] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, rows: Sequence[Arrival]) -> Self:
        # A training example has no campaign, and an erased message has no text either.
        origins = [
            (
                row.campaign or _hash(row.text or row.id),
                *map(_hash, (row.host, row.sender, row.account)),
            )
            for row in rows
        ]
        return cls(
            np.array([row.seq for row in rows], np.int64),
            np.array([row.at for row in rows], np.float64),
            np.array([row.flags for row in rows], np.int64),
            np.array([row.model_version or 0 for row in rows], np.int64),
            np.array(origins, np.int64).reshape(-1, len(get_args(Origin))),
            _words([row.text or "" for row in rows]),
        )

    def joined(self, other: Self, wanted: Sequence[int]) -> Self:
        """Those messages of both whose numbers are `wanted`."""
        from scipy.sparse import vstack

        rows = np.intersect1d(np.append(self.seq, other.seq), wanted, return_indices=True)[1]
        seq, times, flags, versions, origins = (
            np.concatenate([vars(self)[name], vars(other)[name]])[rows] for name in _COLUMNS
        )
        words = vstack([self.words, other.words], format="csr")[rows]
        return type(self)(seq, times, flags, versions, origins, words)

    def __len__(self) -> int:
        return len(self.seq)

    def row_of(self, seq: int) -> int:
        """The first row at or after this message."""
        return int(self.seq.searchsorted(seq))

    @cached_property
    def keys(self) -> dict[Origin, Integers]:
        """For each kind of origin a small number that its messages share, or -1 for none."""
        return {
            origin: np.where(hashes, np.unique(hashes, return_inverse=True)[1], -1)
            for origin, hashes in zip(get_args(Origin), self.origins.T, strict=True)
        }

    @property
    def fresh(self) -> Bools:
        """The first copy of each campaign. Only these are independent of each other."""
        return self.new("campaign", CAMPAIGN_MEMORY)

    def new(self, origin: Origin, memory: int) -> Bools:
        """Whether each message has an origin that none of the `memory` before it had."""
        if (origin, memory) not in self._new:
            keys = self.keys[origin]
            order = np.argsort(keys, kind="stable")
            seen = np.zeros(len(keys), np.bool_)
            seen[order[1:]] = (np.diff(keys[order]) == 0) & (np.diff(order) <= memory)
            self._new[origin, memory] = ~seen & (keys >= 0)
        return self._new[origin, memory]

    def word_uses(self, rows: Integers) -> Integers:
        """How many of the `fresh` among these rows use each word of `vocabulary`."""
        starts, words = self._fresh_words
        # Slices for the few unbroken runs of rows are much quicker than indexing the matrix.
        breaks = np.flatnonzero(rows[1:] - rows[:-1] != 1)
        runs = zip((rows[0], *rows[breaks + 1]), (*rows[breaks], rows[-1]), strict=True)
        used = np.concatenate([words[starts[first] : starts[last + 1]] for first, last in runs])
        return np.bincount(used, minlength=len(self.vocabulary))

    @cached_property
    def vocabulary(self) -> Integers:
        return np.flatnonzero(np.bincount(self.words.indices))

    @cached_property
    def _fresh_words(self) -> tuple[Integers, Integers]:
        """Where each row's words start, and their places in `vocabulary`."""
        sizes, places = np.diff(self.words.indptr), np.zeros(WORD_COLUMNS, np.int64)
        places[self.vocabulary] = np.arange(len(self.vocabulary))
        words = places[self.words.indices[np.repeat(self.fresh, sizes)]]
        return np.append(0, np.cumsum(sizes * self.fresh)), words


def _hash(name: str | None) -> int:
    return zlib.crc32(name.encode()) if name else 0


def _words(texts: list[str]) -> "csr_array":
    from scipy.sparse import csr_array

    owners, columns, done = [np.empty(0, np.int64)], [np.empty(0, np.int64)], 0
    for chunk, batch in read_chunks(texts):
        is_word = np.isin(batch.tokens["kind"], (t.WORD, t.IDEOGRAPH, t.LINK))
        owners.append(batch.owners()[is_word] + done)
        columns.append((batch.tokens["key"][is_word] % WORD_COLUMNS).astype(np.int64))
        done += len(chunk)
    places = np.concatenate(owners), np.concatenate(columns)
    return csr_array((np.ones(len(places[0]), np.bool_), places), shape=(done, WORD_COLUMNS))
