"""Finds repeats of a text, and the variants that make up a campaign."""

from collections.abc import Sequence

import numpy as np

from spamloop.arrays import Array, Integers
from spamloop.compiled import kernel, signed, step
from spamloop.text.reader.batch import read_chunks
from spamloop.text.reader.tokens import extend
from spamloop.text.signatures import BANDS, SKETCH, WORD_SET, Signatures, sign

# A text is filed under its fingerprint and under each band.
_FILINGS = BANDS + 1
_MOST_CHANGED_WORDS, _MOST_ADDED_WORDS = 4, 3
_TOO_FAR = 1000
_ROW_BITS = 2**32 - 1
_NO_LINKS = np.empty((0, _FILINGS), np.int32)
_ROWS_AHEAD = 32


def signatures(texts: Sequence[str]) -> Signatures:
    parts = [sign(batch) for _, batch in read_chunks(texts)]
    fingerprints = np.concatenate([part.fingerprints for part in parts])
    return Signatures(fingerprints, np.concatenate([part.sketches for part in parts]))


class NearDuplicateIndex:
    """Maps texts to the key of one added earlier that reads the same, or nearly."""

    def __init__(self, room: int = 0) -> None:
        """It grows beyond `room`, which costs filing everything again."""
        self._count = 0
        self._keys, self._fingerprints = np.empty(room, np.int64), np.empty(room, np.int64)
        self._sketches = np.empty((room, SKETCH), np.uint32)
        # Open addressing. An entry is half of a hash above a row's number, counted from 1.
        self._table = _table_for(room)

    def __len__(self) -> int:
        return self._count

    def add(self, signatures: Signatures, keys: Integers) -> None:
        first, end = self._count, self._count + len(signatures)
        unfiled = first
        if end > len(self._keys):
            room = 1 << (end - 1).bit_length()
            self._keys = np.resize(self._keys, room)
            self._fingerprints = np.resize(self._fingerprints, room)
            self._sketches = np.resize(self._sketches, (room, SKETCH))
            self._table, unfiled = _table_for(room), 0
        self._keys[first:end] = keys
        self._fingerprints[first:end], self._sketches[first:end] = _arrays(signatures)
        _file(self._table, self._fingerprints[:end], self._sketches, unfiled, _NO_LINKS)
        self._count = end

    def match(self, signatures: Signatures) -> Integers:
        """The row of each text's match or -1: an exact one, else the nearest and latest added."""
        rows = np.full(len(signatures), -1, np.int64)
        if self._count:
            _match(self._table, self._fingerprints, self._sketches, *_arrays(signatures), rows)
        return rows

    @property
    def signatures(self) -> Signatures:
        return Signatures(self._fingerprints[: self._count], self._sketches[: self._count])

    @property
    def keys(self) -> Integers:
        return self._keys[: self._count]


def leaders(signatures: Signatures) -> Integers:
    """For each text, the position of the earlier one that it is a copy of, or else its own.

    A variant has no variants of its own, so a wording cannot drift step by step into another.
    """
    found = np.empty(len(signatures), np.int64)
    _lead(_table_for(len(signatures)), *_arrays(signatures), found)
    return found


def near_duplicate_groups(texts: Sequence[str]) -> Integers:
    """For each text, the position of the first of all that a chain of matches links it to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count, links = len(texts), np.full((len(texts), _FILINGS), -1, np.int32)
    _file(_table_for(count), *_arrays(signatures(texts)), 0, links)
    rows, filings = np.nonzero(links >= 0)
    graph = coo_array((np.ones(len(rows)), (rows, links[rows, filings])), shape=(count, count))
    _, components = connected_components(graph, directed=False)
    return np.asarray(np.unique(components, return_index=True)[1][components], np.int64)


def _arrays(signatures: Signatures) -> tuple[Array, Array]:
    return np.ascontiguousarray(signatures.fingerprints), np.ascontiguousarray(signatures.sketches)


def _table_for(count: int) -> Array:
    return np.zeros(1 << (count * _FILINGS * 3 // 2).bit_length(), np.int64)


@step
def _home(table: Array, fingerprint: int, sketch: Array, filing: int) -> tuple[int, int]:
    """Where the search for a filing starts, and its tag."""
    key = fingerprint if filing == 0 else signed(sketch[filing - 1]) + (filing << 32)
    key = extend(key, key >> 32)
    return (key ^ (key >> 29)) & (len(table) - 1), key & ~_ROW_BITS


@step
def _fetch_ahead(table: Array, fingerprints: Array, sketches: Array, first: int) -> int:
    """Bring the next rows' places into the cache: in a loop of their own, many loads can wait for
    memory at once. A kernel returns the result, or the compiler would drop them."""
    seen = 0
    if first % _ROWS_AHEAD == 0:
        for row in range(first, min(first + _ROWS_AHEAD, len(fingerprints))):
            for filing in range(_FILINGS):
                seen ^= table[_home(table, fingerprints[row], sketches[row], filing)[0]]
    return seen


@step
def _place(table: Array, fingerprint: int, sketch: Array, filing: int) -> tuple[int, int]:
    """Where a filing is or would go, and its tag."""
    place, tag = _home(table, fingerprint, sketch, filing)
    while table[place] != 0 and table[place] & ~_ROW_BITS != tag:
        place = (place + 1) & (len(table) - 1)
    return place, tag


@step
def _ones(bits: int) -> int:
    count = 0
    while bits:
        bits, count = bits & (bits - 1), count + 1
    return count


@step
def _distance(one: Array, other: Array) -> int:
    """How many words two sketches do not share, or _TOO_FAR for texts that are not variants."""
    shared = lost = gained = 0
    for index in range(WORD_SET, SKETCH):
        mine, theirs = signed(one[index]), signed(other[index])
        shared += _ones(mine & theirs)
        lost, gained = lost + _ones(mine & ~theirs), gained + _ones(theirs & ~mine)
    # A known ham with a pitch added to it is another message.
    padded = abs(lost - gained) > _MOST_ADDED_WORDS
    if padded or max(lost, gained) > min(shared // 4, _MOST_CHANGED_WORDS):
        return _TOO_FAR
    return lost + gained


@kernel
def _file(table: Array, fingerprints: Array, sketches: Array, first: int, links: Array) -> int:
    """File rows from `first` on. Any `links` get each matching row that one displaces."""
    seen = 0
    for row in range(first, len(fingerprints)):
        seen ^= _fetch_ahead(table, fingerprints, sketches, row)
        for filing in range(_FILINGS if sketches[row, 0] else 1):
            place, tag = _place(table, fingerprints[row], sketches[row], filing)
            other = (table[place] & _ROW_BITS) - 1 if len(links) else -1
            table[place] = tag | (row + 1)
            if other >= 0 and (
                fingerprints[other] == fingerprints[row]
                or (filing > 0 and _distance(sketches[row], sketches[other]) < _TOO_FAR)
            ):
                links[row, filing] = other
    return seen


@step
def _nearest(
    table: Array, fingerprints: Array, sketches: Array, fingerprint: int, sketch: Array
) -> int:
    nearest, best = _TOO_FAR, signed(-1)
    for filing in range(_FILINGS if sketch[0] else 1):
        place, _ = _place(table, fingerprint, sketch, filing)
        row = signed(table[place] & _ROW_BITS) - 1
        if row >= 0 and fingerprints[row] == fingerprint:
            return row
        if row >= 0 and row != best and filing > 0:
            distance = _distance(sketch, sketches[row])
            if distance < nearest or (distance == nearest < _TOO_FAR and row > best):
                nearest, best = distance, row
    return best


@kernel
def _match(
    table: Array, known: Array, known_sketches: Array, prints: Array, sketches: Array, rows: Array
) -> int:
    seen = 0
    for text in range(len(rows)):
        seen ^= _fetch_ahead(table, prints, sketches, text)
        rows[text] = _nearest(table, known, known_sketches, prints[text], sketches[text])
    return seen


@kernel
def _lead(table: Array, fingerprints: Array, sketches: Array, found: Array) -> None:
    for text in range(len(found)):
        row = _nearest(table, fingerprints, sketches, fingerprints[text], sketches[text])
        found[text] = text if row < 0 else found[row]
        for filing in range(_FILINGS if row < 0 and sketches[text, 0] else 1):
            place, tag = _place(table, fingerprints[text], sketches[text], filing)
            table[place] = tag | (text + 1)
