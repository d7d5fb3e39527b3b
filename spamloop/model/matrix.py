"""The default model's features as sparse rows, for training."""

from typing import NamedTuple

import numpy as np

from spamloop.compiled import kernel, signed
from spamloop.model import features as f
from spamloop.model.weighing import pooling
from spamloop.text.reader.pipeline import TokenBatch
from spamloop.text.reader.tokens import Array


class Matrix(NamedTuple):
    """Compressed sparse rows over the slots in use: column `c` is the feature `slots[c]`.

    A row's margin is its weighted features plus its offset.
    """

    bounds: Array
    columns: Array
    values: Array
    slots: Array
    offsets: Array


def build_matrix(
    batch: TokenBatch, picks: Array, bounds: Array, disguises: Array, weights: Array | None = None
) -> Matrix:
    """Row `i` is the text made of the batch's tokens `picks[bounds[i] : bounds[i + 1]]`.

    A long text's most suspicious passage depends on the model. Given its `weights`, the rows are
    exactly what scoring weighs. Without them, for a first fit, each text is taken as a whole.
    """
    if weights is None:
        counts = np.diff(bounds)
        scales = np.repeat([f.length_scale(count) for count in counts.tolist()], counts)
        penalties = np.zeros(len(counts))
    else:
        rows = TokenBatch(batch.tokens[picks], batch.letters, bounds, disguises)
        scales, penalties = pooling(rows, weights)
    sizes = np.minimum(batch.tokens["size"][picks], f.LONGEST_WORD)
    room = 3 * int(sizes.sum()) + 6 * len(picks) + len(disguises) * (f.DISGUISE_KINDS + 1)
    ends = np.zeros(len(bounds), np.int64)
    slots, values = np.empty(room, np.int32), np.empty(room, np.float32)
    scratch = np.empty(f.MOST_TOKEN_FEATURES, np.int64), np.empty(f.MOST_TOKEN_FEATURES)
    recent = np.zeros(2**f.REPEAT_BITS, np.int64)
    _fill(
        batch.tokens,
        batch.letters,
        picks,
        scales,
        bounds,
        disguises,
        recent,
        *scratch,
        ends,
        slots,
        values,
    )
    used = np.empty(f.SLOTS, np.int32)
    count = _compact(
        ends, slots, values, np.zeros(f.SLOTS, np.int32), np.zeros(f.SLOTS, np.int64), used
    )
    return Matrix(ends, slots[: ends[-1]], values[: ends[-1]], used[:count].copy(), -penalties)


@kernel
def _fill(
    tokens: Array,
    letters: Array,
    picks: Array,
    scales: Array,
    bounds: Array,
    disguises: Array,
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
        for pick in range(bounds[row], bounds[row + 1]):
            token, scale = tokens[picks[pick]], scales[pick]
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
