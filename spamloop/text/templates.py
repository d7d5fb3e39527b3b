"""The template of a text: a hash of its wording without the parts that change between copies."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spamloop.compiled import kernel, signed
from spamloop.text.reader import characters
from spamloop.text.reader import tokens as t
from spamloop.text.reader.texts import Texts
from spamloop.text.reader.tokens import Array, extend

_JOINS_AN_ADDRESS = tuple(map(ord, "./@=_#"))


def templates(texts: Sequence[str]) -> NDArray[np.int64]:
    """Equal for texts that differ only in links, numbers, codes, case, spacing and punctuation.

    A word is left out if it has a digit, an inner dot or slash, or a capital after a small letter.
    A text with no other words is hashed whole. Templates are stored, so they use no lexicon.

    >>> a, b, c = templates(["Pay £2 at a.example/x7", "PAY £30 at b.example!", "Pay me £2"])
    >>> bool(a == b), bool(a == c)
    (True, False)
    """
    texts, found = Texts(texts), np.empty(len(texts), np.int64)
    while not _hash_wordings(texts.codes, np.cumsum(texts.lengths), characters.TABLE, found):
        characters.learn(texts.codes)
    return found


@kernel
def _hash_wordings(codes: Array, ends: Array, table: Array, found: Array) -> bool:
    """Return False on meeting a character that `table` lacks."""
    start = signed(0)
    for text in range(len(ends)):
        wording = with_word = whole = signed(t.EMPTY_KEY)
        varies = in_word = after_join = after_lower = False
        for position in range(start, ends[text]):
            entry = table[codes[position]]
            if entry == 0:
                return False
            kind, letter = entry & t.KIND_BITS, (entry >> t.LATIN_SHIFT) & t.LETTER_BITS
            if kind in (t.SPACE, t.IDEOGRAPH):
                wording = wording if varies else with_word
                wording = with_word = extend(wording, letter) if kind == t.IDEOGRAPH else wording
                varies = in_word = after_join = after_lower = False
            elif kind == t.WORD:
                lower = entry & t.LOWER != 0
                varies |= after_join or (after_lower and not lower)
                with_word, in_word, after_lower = extend(with_word, letter), True, lower
            elif kind == t.NUMBER:
                varies = True
            elif kind == t.SYMBOL:
                after_join |= in_word and letter in _JOINS_AN_ADDRESS
                after_lower = False
            if letter:
                whole = extend(whole, letter)
        wording = wording if varies else with_word
        found[text] = whole if wording == t.EMPTY_KEY else wording
        start = ends[text]
    return True
