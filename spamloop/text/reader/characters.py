"""What each Unicode character reads as. The table is filled as characters are first met."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
from anyascii import anyascii

from spamloop.arrays import Array
from spamloop.text.reader import tokens as t

# Scripts that put no spaces between words: each of their characters is a token.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_INDIC, _JAMO = range(0x900, 0xE00), range(0x1100, 0x1200)
_BLANK_LETTERS = "\u034f\u115f\u1160\u17b4\u17b5\u180e\u3164\uffa0"
_APOSTROPHES = "'`´‘’ʼ\x92"
_DOTS = "。｡․·•∙⋅・●"
_EMOJI_SELECTOR, _KEYCAP, _BLANK_BRAILLE = "\ufe0f", "\u20e3", "\u2800"
# Look-alikes in common use that Unicode's list lacks, or maps to another shape.
_MORE_LOOK_ALIKES = dict(zip("вкмнтпиғьԁшєяεηκτχωβμςϲЅ", "bkmhtnufbdwerenktxwbuccs", strict=True))
_DECORATED = ("SMALL CAPITAL", "CIRCLED", "SQUARED", "PARENTHESIZED", "DINGBAT", "FULL STOP")

TABLE = np.zeros(0x110000, np.int64)


class Character(NamedTuple):
    kind: int
    traits: int = 0
    latin: str = "\0"
    native: str = "\0"


def learn(codes: Array) -> None:
    """Fill in the table for these code points. Threads may race: they write the same values."""
    for code in np.unique(codes[TABLE[codes] == 0]).tolist():
        kind, traits, latin, native = describe(chr(code))
        traits |= t.UNSTABLE * _is_unstable(chr(code))
        TABLE[code] = kind | traits | ord(latin) << t.LATIN_SHIFT | ord(native) << t.NATIVE_SHIFT


def _is_unstable(character: str) -> bool:
    joins = unicodedata.category(character) in ("Mn", "Mc", "Cf", "Cn") or ord(character) in _JAMO
    return joins or not unicodedata.is_normalized("NFKC", character)


def describe(character: str) -> Character:
    """
    >>> [describe(character).latin for character in "É𝐛ᴄр❼"]
    ['e', 'b', 'c', 'p', '7']
    """
    category = unicodedata.category(character)
    # Control codes from 0x80 are Windows-1252 punctuation in the wrong encoding.
    is_stray_byte = "\x80" <= character <= "\x9f" and character not in _APOSTROPHES
    if character.isspace() or character == _BLANK_BRAILLE or is_stray_byte:
        return Character(t.SPACE)
    if character in _APOSTROPHES or character == _EMOJI_SELECTOR:
        return Character(t.MARK)
    name = unicodedata.name(character, "")
    if category in ("Cc", "Cf") or character in _BLANK_LETTERS or "VARIATION SELECTOR" in name:
        return Character(t.HIDDEN)
    if category[0] == "M":
        decorates = character == _KEYCAP or "OVERLAY" in name or "LOW LINE" in name
        return Character(t.MARK, t.FANCY * decorates)
    plain = _undecorated(character, name)
    fancy = t.FANCY * (plain != character)
    if plain.isdecimal():
        digit = str(int(plain))
        return Character(t.NUMBER, fancy, digit, digit)
    if category[0] == "L" and name.removeprefix("HALFWIDTH ").startswith(_UNSPACED):
        return Character(t.IDEOGRAPH, 0, plain, plain)
    if name.startswith("REGIONAL INDICATOR"):  # Letters to a spammer, flags to everyone else.
        return Character(t.WORD, t.MIMIC, _skeleton(name[-1]), plain)
    if plain.isalpha() or (category in ("Sm", "So") and plain > "\xff" and _look_alike(plain)):
        return _letter(plain, fancy)
    symbol = "." if plain in _DOTS else plain
    return Character(t.SYMBOL, t.LINKING * (symbol in f"/{t.BRACKETS}"), symbol, symbol)


def _undecorated(character: str, name: str) -> str:
    plain = unicodedata.normalize("NFKC", character)
    if plain == character or len(plain) > 1:
        is_decorated = any(word in name for word in _DECORATED)
        plain = anyascii(character).strip("().") if is_decorated else character
        if not plain.isalnum():
            return character
        if "SMALL CAPITAL" in name:
            plain = plain.lower()
    return plain if len(plain) == 1 else character


def _letter(letter: str, traits: int) -> Character:
    traits |= t.LOWER * (not letter.isupper())
    name = unicodedata.name(letter, "")
    bare = letter if name.startswith("HANGUL") else unicodedata.normalize("NFD", letter)[0]
    if name.startswith("HANGUL") or ord(letter) in _INDIC:
        return Character(t.WORD, traits | t.FOREIGN | t.APART, bare, bare)
    if name.startswith("LATIN"):
        latin = _skeleton(_look_alike(bare) or anyascii(bare)[:1] or bare)
        return Character(t.WORD, traits | t.LATIN, latin, latin)
    lower = bare.lower()[0]
    native = _skeleton(_look_alike(lower) or lower)
    if look_alike := _look_alike(bare):
        return Character(t.WORD, traits | t.MIMIC, _skeleton(look_alike), native)
    return Character(t.WORD, traits | t.FOREIGN, native, native)


def _skeleton(letter: str) -> str:
    return letter.lower()[0].replace("l", "i")


def _look_alike(character: str) -> str:
    """The ASCII letter that a character can pass for, or nothing."""
    if character.isascii():
        return character
    if character in _MORE_LOOK_ALIKES:
        return _MORE_LOOK_ALIKES[character]
    for twin in _confusables().get(character, ()):
        shape = twin["c"][0]
        alone = all(unicodedata.combining(mark) for mark in twin["c"][1:])
        if alone and shape.isascii() and shape.isalpha():
            return shape
    return ""


@cache
def _confusables() -> dict[str, list[dict[str, str]]]:
    from confusable_homoglyphs.confusables import confusables_data

    return dict(confusables_data)
