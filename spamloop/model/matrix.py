"""The default model's features as sparse rows, for training."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from spamloop.arrays import Array, Floats
from spamloop.compiled import kernel, signed
from spamloop.model import features as f
from spamloop.model.weighing import new_memo, weigh
from spamloop.text.reader.batch import TokenBatch

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Rows(NamedTuple):
    """Column `c` of `text` is the feature `slots[c]`. They are numbered as they are first met.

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
            scales, penalties = weigh(batch, weights, new_memo(), itemise=True)[2:]
        sizes = np.minimum(batch.tokens["size"], f.LONGEST_WORD)
        room = 3 * int(sizes.sum()) + 6 * len(sizes) + len(counts) * (f.DISGUISE_KINDS + 1)
        ends, slots = np.zeros(len(batch.bounds), np.int32), np.empty(f.SLOTS, np.int32)
        columns, values = np.empty(room, np.int32), np.empty(room, np.float32)
        scratch = np.empty(f.MOST_TOKEN_FEATURES, np.int64), np.empty(f.MOST_TOKEN_FEATURES)
        recent = np.zeros(2**f.REPEAT_BITS, np.int64)
        tables = recent, np.zeros(f.SLOTS, np.int32), np.zeros(f.SLOTS, np.int32)
        width = _fill(*batch, scales, *scratch, *tables, ends, columns, values, slots)
        text = csr_array((values[: ends[-1]], columns[: ends[-1]], ends), (len(counts), width))
        return cls(text, slots[:width].copy(), -penalties)


def frequencies(text: "csr_array") -> Floats:
    """How many rows have each column."""
    return np.bincount(text.indices, minlength=text.shape[1]).astype(np.float64)


def presence(text: "csr_array") -> "csr_array":
    """1 for each entry. `text > 0` would first sort every row."""
    return type(text)((np.ones(text.nnz, np.float32), text.indices, text.indptr), text.shape)


@kernel
def _fill(
    tokens: Array,
    letters: Array,
    bounds: Array,
    disguises: Array,
    scales: Array,
    token_slots: Array,
    token_values: Array,
    recent: Array,
    number_of: Array,
    end_of: Array,
    ends: Array,
    columns: Array,
    values: Array,
    slots: Array,
) -> int:
    """Returns the count of columns."""
    size = width = 0
    for row in range(len(disguises)):
        before, end = signed(0), size
        for position in range(bounds[row], bounds[row + 1]):
            token, scale = tokens[position], scales[position]
            if not f.is_repeat(recent, f.identity(token), row):
                for index in range(f.token_features(token, letters, token_slots, token_values)):
                    columns[end], values[end] = token_slots[index], token_values[index] * scale
                    end += 1
            columns[end], values[end] = f.pair_slot(before, f.pair_key(token)), scale
            end, before = end + 1, f.pair_key(token)
        for bit in range(f.DISGUISE_KINDS + 1):
            if disguises[row] and (bit == f.DISGUISE_KINDS or (disguises[row] >> bit) & 1):
                columns[end], values[end] = f.DISGUISE_SLOT + bit, 1.0
                end += 1
        # Turn slots into columns, summing those that the row repeats.
        for index in range(size, end):
            slot = np.uint32(columns[np.uint64(index)])
            if number_of[slot] == 0:
                slots[width], number_of[slot] = slot, width + 1
                width += 1
            column, value = np.uint32(number_of[slot] - 1), values[np.uint64(index)]
            if end_of[column] > ends[row]:
                values[end_of[column] - 1] += value
            else:
                columns[np.uint64(size)], values[np.uint64(size)] = column, value
                size = end_of[column] = size + 1
        ends[row + 1] = size
    return width
