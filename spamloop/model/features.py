"""The default model's features: hashed words, their character n-grams, pairs and number shapes.

Training and scoring share these steps. Any change here or in `reader/` needs a new VERSION.
"""

import numpy as np

from spamloop.arrays import Array
from spamloop.compiled import signed, step
from spamloop.records import Disguise
from spamloop.text.reader import tokens as t
from spamloop.text.reader.digits import PHONE_DIGITS
from spamloop.text.reader.tokens import Token, extend, slot_of

VERSION = 4

# Hashed features come first, then those of the whole text: each disguise, and any at all.
HASH_BITS = 20
DISGUISE_SLOT = 2**HASH_BITS
DISGUISE_KINDS = len(Disguise)
ANY_DISGUISE_SLOT = DISGUISE_SLOT + DISGUISE_KINDS
SLOTS = ANY_DISGUISE_SLOT + 1

# The rest of a longer word has no n-grams.
LONGEST_WORD = 24
MOST_TOKEN_FEATURES = 3 * LONGEST_WORD + 5
REPEAT_BITS = 12

# Each family hashes from its own seed.
_GRAM, _PAIR, _SHAPE, _DIGITS, _LONG, _CAPITALS, _CONTACT, _KIND, _BAG = (
    family << 40 for family in range(1, 10)
)
_EDGE, _ZERO = ord(" "), ord("0")
_LONGEST_NUMBER, _INTERNATIONAL_DIGITS = 11, 11
# The length of a country code, by a number's first two digits (ITU-T E.164).
_COUNTRY_CODE_SIZES = np.full(100, 3)
_COUNTRY_CODE_SIZES[np.r_[10:20, 70:80]] = 1
_COUNTRY_CODE_SIZES[np.r_[20, 27, 30:35, 36, 39:42, 43:50, 51:59, 60:67, 81, 82, 84, 86]] = 2
_COUNTRY_CODE_SIZES[np.r_[90:96, 98]] = 2


@step
def _put(slots: Array, values: Array, count: int, key: int, value: float) -> int:
    slots[count], values[count] = slot_of(extend(key, key >> 32), HASH_BITS), value
    return count + 1


@step
def in_capitals(token: Token) -> bool:
    shouts = token["traits"] & (t.LOWER | t.LATIN) == t.LATIN
    return bool(shouts & (token["size"] > 1))


@step
def identity(token: Token) -> int:
    """Equal for tokens that have the same features."""
    return extend(token["key"], token["kind"] + 8 * in_capitals(token))


@step
def token_features(token: Token, letters: Array, slots: Array, values: Array) -> int:
    """Write a token's own features, and return their count."""
    kind, count = token["kind"], signed(0)
    if kind == t.NUMBER:
        return _number_features(token, letters, slots, values)
    if kind in (t.SYMBOL, t.IDEOGRAPH):
        return _put(slots, values, count, token["key"], 1.0)
    count = _put(slots, values, count, token["key"], 0.7)
    if in_capitals(token):
        count = _put(slots, values, count, _CAPITALS, 0.5)
    if kind != t.WORD:
        count = _put(slots, values, count, _CONTACT, 0.5)
        count = _put(slots, values, count, extend(_KIND, kind), 0.6)
    # The 2-, 3- and 4-grams that end at each letter grow from those that ended at the last.
    size = min(signed(token["size"]), LONGEST_WORD)
    bag = 0
    for offset in range(size):
        bag |= 1 << (signed(letters[token["start"] + offset]) % 61)
    if size >= 3:
        # The set of letters survives the commonest typos: a swap and a doubled letter.
        count = _put(slots, values, count, extend(_BAG, bag), 2.0)
    one, two, three = extend(_GRAM, _EDGE), 0, 0
    for offset in range(size + 1):
        letter = signed(letters[token["start"] + offset]) if offset < size else _EDGE
        one, two, three, four = (
            extend(_GRAM, letter),
            extend(one, letter),
            extend(two, letter),
            extend(three, letter),
        )
        count = _put(slots, values, count, two, 0.6)
        if offset >= 1:
            count = _put(slots, values, count, three, 0.6)
        if offset >= 2:
            count = _put(slots, values, count, four, 0.6)
    return count


@step
def _number_features(token: Token, letters: Array, slots: Array, values: Array) -> int:
    """Length and first digits tell a premium line or a short code from a time or a price."""
    end = signed(token["start"]) + signed(token["size"])
    start, key = _past_prefix(signed(token["start"]), end, letters), t.EMPTY_KEY
    for position in range(start, end):
        key = extend(key, letters[position])
    size = min(end - start, _LONGEST_NUMBER)
    shape = extend(_SHAPE, size)
    first = extend(shape, letters[start])
    second = extend(first, letters[start + min(1, size - 1)])
    count = _put(slots, values, signed(0), key, 0.4)
    count = _put(slots, values, count, _DIGITS, 0.3)
    count = _put(slots, values, count, shape, 0.6)
    count = _put(slots, values, count, first, 0.4)
    count = _put(slots, values, count, second, 0.3)
    if token["size"] >= t.SHORT_CODE_DIGITS:
        is_phone = signed(token["size"] >= PHONE_DIGITS)
        count = _put(slots, values, count, _CONTACT, 0.5)
        count = _put(slots, values, count, extend(_LONG, is_phone), 0.6)
    return count


@step
def _past_prefix(start: int, end: int, letters: Array) -> int:
    """Where a phone number begins without its "0", "44" or "0044", which only say how to dial."""
    if end - start < PHONE_DIGITS:
        return start
    abroad = letters[start] == letters[start + 1] == _ZERO
    start += 2 * abroad
    if letters[start] != _ZERO and (abroad or end - start >= _INTERNATIONAL_DIGITS):
        start += _COUNTRY_CODE_SIZES[10 * (letters[start] - _ZERO) + letters[start + 1] - _ZERO]
    return signed(start + (letters[start] == _ZERO))


@step
def pair_key(token: Token) -> int:
    """How a token looks to its neighbours: a number only by its rough length."""
    size = signed(token["size"])
    length = PHONE_DIGITS if size >= PHONE_DIGITS else min(size, t.SHORT_CODE_DIGITS)
    return length if token["kind"] == t.NUMBER else token["key"]


@step
def pair_slot(before: int, key: int) -> int:
    """`before` is 0 for a text's first token."""
    return slot_of(extend(extend(_PAIR, before), key), HASH_BITS)


@step
def is_repeat(recent: Array, token_identity: int, text: int) -> bool:
    """Whether this text has had the token already. Only its first use counts.

    `recent` forgets a token when another takes its place, which only long texts notice.
    """
    place, mark = slot_of(token_identity, REPEAT_BITS), token_identity ^ text
    repeated = recent[place] == mark
    recent[place] = mark
    return bool(repeated)


@step
def length_scale(token_count: int) -> float:
    """Evidence is shrunk with length, so that a long text is not spam by sheer bulk."""
    return float((token_count + 4.0) ** -0.4 * (1.0 + (token_count / 100.0) ** 2) ** -0.35)
