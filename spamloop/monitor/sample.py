"""A run of stored messages as the columns that the detectors read."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Bools
from spamloop.records import FLAG_SIGNALS
from spamloop.storage.traffic import Arrival
from spamloop.text.duplicates import near_duplicate_groups
from spamloop.text.reader import tokens as t
from spamloop.text.reader.pipeline import read_chunks

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Integers = NDArray[np.int64]
Source = Literal["campaign", "host", "sender", "account"]

# A campaign counts once, and again only after this many messages without a copy.
CAMPAIGN_MEMORY = 400


class Sample:
    """Messages in the order of their numbers, so any training examples come first.

    Training examples have no flags. `training_rates` gives the share of them with each signal.
    Messages up to `erased_to` have only their flags.
    """

    def __init__(
        self,
        rows: Sequence[Arrival],
        training_rates: Mapping[str, float] | None = None,
        erased_to: int = 0,
    ) -> None:
        self.rows, self.training_rates = rows, training_rates or {}
        self.erased_to = erased_to
        self.seq = np.array([row.seq for row in rows], np.int64)
        self.times = np.array([row.at for row in rows], np.float64)
        flags = np.array([row.flags for row in rows], np.int64)
        self.flagged: dict[str, Bools] = {
            signal: flags & bits != 0 for signal, bits in FLAG_SIGNALS.items()
        }
        self.versions = np.array([row.model_version or 0 for row in rows], np.int64)
        self._texts = [row.text or "" for row in rows]
        self._new: dict[tuple[Source, int], Bools] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def row_of(self, seq: int) -> int:
        """The first row at or after this message."""
        return int(np.searchsorted(self.seq, seq))

    @cached_property
    def keys(self) -> dict[Source, Integers]:
        """For each kind of source a number that its messages share, or -1 for none."""
        campaigns = [row.campaign for row in self.rows]
        # Training examples belong to no campaign, but many of them are copies.
        examples = self.row_of(0)
        campaigns[:examples] = (near_duplicate_groups(self._texts[:examples]) + 1).tolist()
        return {
            "campaign": numbered(own or ("erased", row) for row, own in enumerate(campaigns)),
            "host": numbered(map(first_host, self.rows)),
            "sender": numbered(row.sender for row in self.rows),
            "account": numbered(row.account for row in self.rows),
        }

    @property
    def fresh(self) -> Bools:
        """The first copy of each campaign. Only these are independent of each other."""
        return self.new("campaign", CAMPAIGN_MEMORY)

    def new(self, source: Source, memory: int) -> Bools:
        """Whether each message has a source that none of the `memory` before it had."""
        if (source, memory) not in self._new:
            keys = self.keys[source]
            order = np.argsort(keys, kind="stable")
            seen = np.zeros(len(keys), np.bool_)
            seen[order[1:]] = (np.diff(keys[order]) == 0) & (np.diff(order) <= memory)
            self._new[source, memory] = ~seen & (keys >= 0)
        return self._new[source, memory]

    @cached_property
    def words(self) -> tuple[Integers, "csr_array"]:
        """The hash of each distinct word, and a 0-1 matrix of messages by those words."""
        from scipy.sparse import csr_array

        owners, hashes, done = [], [], 0
        for chunk, batch in read_chunks(self._texts):
            is_word = np.isin(batch.tokens["kind"], (t.WORD, t.IDEOGRAPH, t.LINK))
            owners.append(batch.owners()[is_word] + done)
            hashes.append(batch.tokens["key"][is_word])
            done += len(chunk)
        distinct, columns = np.unique(np.concatenate(hashes), return_inverse=True)
        entries = np.ones(len(columns)), (np.concatenate(owners), columns)
        return distinct, csr_array(entries, shape=(done, len(distinct))).sign()

    def word_uses(self, rows: Integers) -> Integers:
        """How many of the `fresh` among these rows use each of `words`."""
        starts, columns = self._fresh_words
        # Slices for the few unbroken runs of rows are much quicker than indexing the matrix.
        runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
        used = np.concatenate([columns[starts[run[0]] : starts[run[-1] + 1]] for run in runs])
        return np.bincount(used, minlength=len(self.words[0]))

    @cached_property
    def _fresh_words(self) -> tuple[Integers, Integers]:
        """The compressed rows of `words`, with only the `fresh` ones filled."""
        matrix = self.words[1]
        sizes = np.diff(matrix.indptr)
        columns = matrix.indices[np.repeat(self.fresh, sizes)]
        return np.append(0, np.cumsum(sizes * self.fresh)), columns.astype(np.int64)


def first_host(row: Arrival) -> str | None:
    return row.contacts and row.contacts.partition("host:")[2].partition(" ")[0]


def numbered(values: Iterable[Hashable]) -> Integers:
    """A number for each distinct value, in the order of first appearance. Empty ones get -1."""
    numbers: dict[Hashable, int] = {}
    found = [numbers.setdefault(value, len(numbers)) if value else -1 for value in values]
    return np.array(found, np.int64)
