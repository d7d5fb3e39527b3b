"""Stage 1: cut a text into words, numbers and symbols, folding each character on the way."""

import numpy as np

from spamloop.arrays import Array
from spamloop.compiled import step
from spamloop.text.reader import tokens as t
from spamloop.text.reader.lexicon import look_up
from spamloop.text.reader.tokens import extend

UNKNOWN_CHARACTER = -1
_RUN_BITS = t.KIND_BITS | t.APART


@step
def cut(
    codes: Array, start: int, end: int, table: Array, lexicon: Array, tokens: Array, letters: Array
) -> int:
    """Write the tokens of `codes[start:end]` and return their count, or UNKNOWN_CHARACTER.

    Positions are made unsigned to spare each access numba's check for a negative index.
    """
    count, gap, position = 0, 1, start
    while position < end:
        character = table[codes[np.uint64(position)]]
        kind = character & t.KIND_BITS
        if character == 0:
            return UNKNOWN_CHARACTER
        if kind >= t.SPACE:
            gap += kind == t.SPACE
            position += 1
            continue
        token = tokens[np.uint64(count)]
        token["start"], token["kind"], token["gap"] = position, kind, min(gap, 2)
        if kind in (t.WORD, t.NUMBER):
            position = _read_run(codes, position, end, table, token, letters)
        else:
            position = _read_symbol(codes, position, end, table, token, letters)
        token["entry"] = look_up(lexicon, token["key"]) if kind == t.WORD else 0
        token["disguises"] = 0
        count, gap = count + 1, 0
    return count


@step
def _read_run(
    codes: Array, start: int, end: int, table: Array, token: t.Token, letters: Array
) -> int:
    """Letters or digits, reading through accents, apostrophes and hidden characters."""
    kind, key, traits = table[codes[np.uint64(start)]] & _RUN_BITS, t.EMPTY_KEY, 0
    position, written, hidden = start, start, 0
    while position < end:
        character = table[codes[np.uint64(position)]]
        if character & _RUN_BITS == kind:
            letter = (character >> t.LATIN_SHIFT) & t.LETTER_BITS
            letters[np.uint64(written)] = letter
            key = extend(key, letter)
            traits |= character | hidden
            written += 1
        elif character & t.KIND_BITS == t.MARK:
            traits |= character
        elif character & t.KIND_BITS == t.HIDDEN:
            hidden = t.BROKEN
        else:
            break
        position += 1
    token["key"], token["end"], token["size"] = key, position, written - start
    token["traits"] = traits & t.TRAIT_BITS
    return position


@step
def _read_symbol(
    codes: Array, start: int, end: int, table: Array, token: t.Token, letters: Array
) -> int:
    """One ideograph, or one symbol with its repeats, of which the spelling keeps two."""
    character = table[codes[start]]
    letter = (character >> t.LATIN_SHIFT) & t.LETTER_BITS
    position = start + 1
    while position < end and codes[position] == codes[start] and token["kind"] == t.SYMBOL:
        position += 1
    key, size = extend(t.EMPTY_KEY, letter), min(position - start, 2)
    letters[start] = letters[start + size - 1] = letter
    token["key"] = key if size == 1 else extend(key, letter)
    token["end"], token["size"], token["traits"] = position, size, character & t.TRAIT_BITS
    return position
