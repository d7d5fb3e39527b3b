"""The default model's features as sparse rows, for training."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from spamloop.compiled import kernel, signed
from spamloop.model import features as f
from spamloop.model.calibration import Floats
from spamloop.model.weighing import pooling
from spamloop.text.reader.pipeline import TokenBatch
from spamloop.text.reader.tokens import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Rows(NamedTuple):
    """Column `c` of `text` is the feature `slots[c]`.

    A row's margin is its weighted features plus its offset.
    """

    text: "csr_array"
    slots: Array
    offsets: Floats

    @classmethod
    def of(cls, batch: TokenBatch, weights: Array | None = None) -> Self:
        """A long text's most suspicious passage depends on the model. Given its `weights`, the
        rows are exactly what scoring weighs. Without them, each text is taken as a whole."""
        from scipy.sparse import csr_array

        counts = np.diff(batch.bounds)
        if weights is None:
            scales = np.repeat([f.length_scale(count) for count in counts.tolist()], counts)
            penalties = np.zeros(len(counts))
        else:
            scales, penalties = pooling(batch, weights)
        values, columns, ends, slots = _entries(batch, scales)
        return cls(csr_array((values, columns, ends), (len(counts), len(slots))), slots, -penalties)


def frequencies(text: "csr_array") -> Floats:
    """How many rows have each column."""
    return np.bincount(text.indices, minlength=text.shape[1]).astype(np.float64)


def presence(text: "csr_array") -> "csr_array":
    """1 for each entry. `text > 0` would first sort every row."""
    return type(text)((np.ones(text.nnz, np.float32), text.indices, text.indptr), text.shape)


def _entries(batch: TokenBatch, scales: Array) -> tuple[Array, Array, Array, Array]:
    sizes = np.minimum(batch.tokens["size"], f.LONGEST_WORD)
    room = 3 * int(sizes.sum()) + 6 * len(sizes) + len(batch.disguises) * (f.DISGUISE_KINDS + 1)
    ends = np.zeros(len(batch.bounds), np.int32)
    slots, values = np.empty(room, np.int32), np.empty(room, np.float32)
    scratch = np.empty(f.MOST_TOKEN_FEATURES, np.int64), np.empty(f.MOST_TOKEN_FEATURES)
    recent = np.zeros(2**f.REPEAT_BITS, np.int64)
    _fill(*batch, scales, recent, *scratch, ends, slots, values)
    used = np.empty(f.SLOTS, np.int32)
    number_of, end_of = np.zeros((2, f.SLOTS), np.int32)
    count = _compact(ends, slots, values, number_of, end_of, used)
    return values[: ends[-1]], slots[: ends[-1]], ends, used[:count].copy()


@kernel
def _fill(
    tokens: Array,
    letters: Array,
    bounds: Array,
    disguises: Array,
    scales: Array,
    recent: Array,
    token_slots: Array,
    token_values: Array,
    ends: Array,
    slots: Array,
    values: Array,
) -> None:
    size = 0
    for row in range(len(disguises)):
        before = signed(0)
        for position in range(bounds[row], bounds[row + 1]):
            token, scale = tokens[position], scales[position]
            if not f.is_repeat(recent, f.identity(token), row):
                for index in range(f.token_features(token, letters, token_slots, token_values)):
                    slots[size], values[size] = token_slots[index], token_values[index] * scale
                    size += 1
            slots[size], values[size] = f.pair_slot(before, f.pair_key(token)), scale
            size, before = size + 1, f.pair_key(token)
        for bit in range(f.DISGUISE_KINDS + 1):
            if disguises[row] and (bit == f.DISGUISE_KINDS or (disguises[row] >> bit) & 1):
                slots[size], values[size] = f.DISGUISE_SLOT + bit, 1.0
                size += 1
        ends[row + 1] = size


@kernel
def _compact(
    ends: Array, slots: Array, values: Array, number_of: Array, end_of: Array, used: Array
) -> int:
    """Turn slots into columns, summing those that a row repeats. Return the count of columns."""
    count = size = start = 0
    for row in range(len(ends) - 1):
        for index in range(start, ends[row + 1]):
            slot = slots[index]
            if number_of[slot] == 0:
                used[count] = slot
                count += 1
                number_of[slot] = count
            column = number_of[slot] - 1
            if end_of[column] > ends[row]:
                values[end_of[column] - 1] += values[index]
            else:
                slots[size], values[size] = column, values[index]
                size += 1
                end_of[column] = size
        start, ends[row + 1] = ends[row + 1], size
    return count
