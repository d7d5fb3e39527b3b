"""The default model's scoring kernel.

The longer a text, the more its margin rests on its most suspicious passage, which no innocent
text before or after it can water down.
"""

import numpy as np

from spamloop.arrays import Array
from spamloop.compiled import kernel, signed, step
from spamloop.model import features as f
from spamloop.text.reader.batch import TokenBatch
from spamloop.text.reader.tokens import Token, slot_of

# About a full SMS. A text of up to this many tokens is weighed as a whole.
WHOLE_TOKENS = 40
MOST_PASSAGE_SHARE = 0.8
# Each token of a passage pays this, so that faint evidence does not pile up over a long text.
TOKEN_PENALTY = 0.06
# A shorter passage is scaled as if it were this long, so that one bad word is not a verdict.
SHORTEST_PASSAGE = 20

_MEMO_BITS = 16
# A memo entry is a token's identity with its summed weight, in fixed point, as the low bits.
_SUM_BITS, _UNIT = 26, 2.0**-18
_SUM_MASK, _ZERO = 2**_SUM_BITS - 1, 2 ** (_SUM_BITS - 1)
_SCALES = np.array([f.length_scale(count) for count in range(256)])


def new_memo() -> Array:
    """Remembers the summed weight of recent tokens. Threads may share it: an entry is one word."""
    return np.zeros(2**_MEMO_BITS, np.int64)


def weigh(
    batch: TokenBatch, weights: Array, memo: Array, itemise: bool = False
) -> tuple[Array, Array, Array, Array]:
    """Each text's margin less the bias. With `itemise` also each token's part in it, the factor on
    each token's features, and each text's passage penalty."""
    margins, penalties = np.empty((2, len(batch.disguises)))
    parts, scales = np.empty((2, len(batch.tokens)))
    recent, pairs = np.zeros(2**f.REPEAT_BITS, np.int64), np.empty(len(parts), np.uint32)
    scratch = np.empty(f.MOST_TOKEN_FEATURES, np.int64), np.empty(f.MOST_TOKEN_FEATURES)
    found = margins, parts, scales, penalties
    _weigh(*batch, weights, memo, recent, pairs, *scratch, itemise, *found)
    return found


@step
def _summed(token: Token, letters: Array, weights: Array, slots: Array, values: Array) -> int:
    total = 0.0
    for index in range(f.token_features(token, letters, slots, values)):
        total += weights[slots[index]] * values[index]
    return min(max(int(np.rint(total / _UNIT)) + _ZERO, 0), _SUM_MASK)


@step
def _scale(count: int) -> float:
    return float(_SCALES[count]) if count < len(_SCALES) else f.length_scale(count)


@kernel
def _weigh(
    tokens: Array,
    letters: Array,
    bounds: Array,
    disguises: Array,
    weights: Array,
    memo: Array,
    recent: Array,
    pairs: Array,
    slots: Array,
    values: Array,
    itemise: bool,
    margins: Array,
    parts: Array,
    scales: Array,
    penalties: Array,
) -> None:
    for text in range(len(margins)):
        first, end = bounds[text], bounds[text + 1]
        before = signed(0)
        for index in range(first, end):
            token = tokens[np.uint64(index)]
            identity, key = f.identity(token), f.pair_key(token)
            place = slot_of(identity, _MEMO_BITS)
            entry = memo[place]
            if (entry ^ identity) & ~_SUM_MASK:
                entry = identity & ~_SUM_MASK | _summed(token, letters, weights, slots, values)
                memo[place] = entry
            own = ((entry & _SUM_MASK) - _ZERO) * (1 - f.is_repeat(recent, identity, text))
            parts[np.uint64(index)], pairs[np.uint64(index)] = own * _UNIT, f.pair_slot(before, key)
            before = key
    # In a loop of their own, many of these loads can wait for memory at once.
    for index in range(len(parts)):
        parts[index] += weights[pairs[index]]
    for text in range(len(margins)):
        first, end = bounds[text], bounds[text + 1]
        margins[text], penalties[text] = _pool(parts[first:end], scales[first:end], itemise)
        if disguises[text]:
            margins[text] += weights[f.ANY_DISGUISE_SLOT]
            for bit in range(f.DISGUISE_KINDS):
                margins[text] += weights[f.DISGUISE_SLOT + bit] * ((disguises[text] >> bit) & 1)


@step
def _pool(parts: Array, scales: Array, itemise: bool) -> tuple[float, float]:
    """Blend the whole with the passage of the greatest sum, found by Kadane's algorithm.

    Return the blend, and the penalty that has been taken off it.
    """
    total = run = best = 0.0
    run_start = start = end = 0
    for index in range(len(parts)):
        total += parts[index]
    for index in range(len(parts) if len(parts) > WHOLE_TOKENS else 0):
        run = max(run + parts[index] - TOKEN_PENALTY, 0.0)
        run_start = run_start if run > 0.0 else index + 1
        if run > best:
            best, start, end = run, run_start, index + 1
    share = MOST_PASSAGE_SHARE * (1 - WHOLE_TOKENS / max(len(parts), WHOLE_TOKENS))
    whole = (1 - share) * _scale(len(parts))
    passage = share * _scale(max(end - start, SHORTEST_PASSAGE))
    if itemise:
        for index in range(len(parts)):
            inside = passage * (start <= index < end)
            scales[index] = whole + inside
            parts[index] = parts[index] * scales[index] - TOKEN_PENALTY * inside
    return whole * total + passage * best, passage * TOKEN_PENALTY * (end - start)
