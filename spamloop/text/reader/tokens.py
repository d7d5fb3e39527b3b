"""The token record that all stages share, and the few things done to it.

A token's spelling is `letters[start : start + size]`, in a buffer parallel to the texts. Words are
spelled in lower case with "l" as "i", since a disguise ("1", "I", "|") does not tell them apart.
"""

from typing import Any, TypeVar

import numpy as np

from spamloop.arrays import Array
from spamloop.compiled import signed, step

Token = Any
_Keys = TypeVar("_Keys", int, Array)

TOKEN = np.dtype(
    [
        ("key", np.int64),  # hash of the spelling
        ("start", np.uint32),  # the span of the original text
        ("end", np.uint32),
        ("size", np.uint32),
        ("traits", np.uint16),
        ("disguises", np.uint16),  # bits of records.Disguise
        ("kind", np.uint8),
        ("gap", np.uint8),  # spaces before it: 0, 1, or 2 for more
        ("entry", np.uint8),  # what the lexicon says of it
    ],
    align=True,
)

# Kinds of token. A GONE token was merged into an earlier one.
GONE, WORD, NUMBER, SYMBOL, IDEOGRAPH, LINK, PICTURE = range(7)
# Kinds of character that start no token.
SPACE, MARK, HIDDEN = 7, 8, 9
KIND_BITS = 15

# Traits of a character. A token has those of all its characters.
LATIN = 1 << 4
MIMIC = 1 << 5  # of another script, but looks like a Latin letter
FOREIGN = 1 << 6
LOWER = 1 << 7
FANCY = 1 << 8  # bold, circled, full-width and the like
LINKING = 1 << 9  # a slash or a bracket
APART = 1 << 12  # of a script of syllables, which Latin words join without a space
# Traits of tokens only.
LITERAL = 1 << 13  # part of a link, an id or an amount
BROKEN = 1 << 10  # has a hidden character inside
FAINT = 1 << 11  # its disguise may be an accident, and counts only beside another
TRAIT_BITS = 0xFFF0

# A character's table entry also holds its letter in a Latin word, and in a word of its own script.
LATIN_SHIFT, NATIVE_SHIFT = 16, 40
LETTER_BITS = (1 << 22) - 1
# Set for a character that shows nothing, or that NFKC may change or join to the one before.
UNSTABLE = 1 << 38
# Marks the letters of a foreign word, so that "сор" shares no feature with "cop".
NATIVE = 1 << 21

BRACKETS = "()[]{}<>"
EMPTY_KEY = 0x2545F4914F6CDD1D
SHORT_CODE_DIGITS = 5


@step
def extend(key: int, letter: int) -> int:
    """The key of a spelling that is one letter longer (FNV-1a with a wider multiplier)."""
    # Unsigned, because the compiler may assume that a signed product never overflows.
    return signed(np.uint64(key ^ letter) * np.uint64(0x5851F42D4C957F2D))


@step
def slot_of(key: _Keys, bits: int) -> _Keys:
    """A key's place in a table of 2**bits entries. Its top bits are the best mixed."""
    return (key >> (64 - bits)) & ((1 << bits) - 1)


@step
def first_letter(token: Token, letters: Array) -> int:
    return int(letters[token["start"]])


@step
def is_symbol(token: Token, letters: Array, symbol: int) -> bool:
    return bool(token["kind"] == SYMBOL and letters[token["start"]] == symbol)


@step
def merge(tokens: Array, first: int, last: int, kind: int, size: int, letters: Array) -> None:
    """Make tokens `first` to `last` one, whose new spelling of `size` letters is in place."""
    token = tokens[first]
    for index in range(first + 1, last + 1):
        token["traits"] |= tokens[index]["traits"]
        token["disguises"] |= tokens[index]["disguises"]
        tokens[index]["kind"] = GONE
    key = EMPTY_KEY
    for position in range(token["start"], token["start"] + size):
        key = extend(key, letters[position])
    token["key"], token["kind"], token["size"] = key, kind, size
    token["end"], token["entry"] = tokens[last]["end"], 0


@step
def close_gaps(tokens: Array) -> int:
    """Drop merged tokens, and return how many remain."""
    count = 0
    for index in range(len(tokens)):
        if tokens[index]["kind"] != GONE:
            tokens[count] = tokens[index]
            count += 1
    return count
