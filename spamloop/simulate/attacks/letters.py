"""Attacks on how words are written."""

import re
import string
from collections.abc import Callable, Mapping, Sequence
from random import Random

from spamloop.simulate.attacks.contacts import outside_contacts

_WORD = re.compile(r"[^\W\d_]{3,}")

_LEET = {"a": "44@", "b": "8", "e": "3", "g": "9", "i": "11!", "o": "0", "s": "5$", "t": "7+"}
_LOOK_ALIKES = {
    "a": "аɑα", "c": "сϲ", "d": "ԁ", "e": "е", "g": "ɡ", "h": "һ", "i": "іι", "j": "ј", "k": "κ",
    "n": "ո", "o": "оοօ", "p": "рρ", "s": "ѕ", "u": "υս", "v": "ν", "w": "ԝ", "x": "х", "y": "у",
    "A": "АΑ", "B": "ВΒ", "C": "С", "E": "ЕΕ", "H": "НΗ", "I": "ІΙ", "K": "КΚ", "M": "МΜ",
    "N": "Ν", "O": "ОΟ", "P": "РΡ", "S": "Ѕ", "T": "ТΤ", "X": "ХΧ", "Y": "Υ", "Z": "Ζ",
}  # fmt: skip
_ACCENTS = {
    "a": "àáâäå", "c": "çč", "e": "èéêë", "i": "ìíîï", "l": "ł", "n": "ñń", "o": "òóôöø",
    "r": "ř", "s": "šś", "u": "ùúûü", "y": "ýÿ", "z": "žż",
}  # fmt: skip
_INVISIBLE = "\u00ad\u034f\u200b\u200c\u200d\u200e\u2060\u2061\u2063\ufeff"
_KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


def _alphabet(capital_a: str, small_a: str) -> dict[int, int]:
    letters = (chr(ord(first) + step) for first in (capital_a, small_a) for step in range(26))
    return str.maketrans(string.ascii_uppercase + string.ascii_lowercase, "".join(letters))


_STYLES = (
    *(_alphabet(*pair) for pair in ("𝐀𝐚", "𝑨𝒂", "𝓐𝓪", "𝕬𝖆", "𝗔𝗮", "𝙰𝚊", "Ａａ", "Ⓐⓐ", "🄰🄰", "🅐🅐")),
    str.maketrans(string.ascii_letters, "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡxʏᴢ" * 2),
)


def leet(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Digits and signs for letters: "fr33 pr1z3"."""
    return _substitute(text, rng, _with_capitals(_LEET, str), 0.6)


def look_alikes(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Cyrillic, Greek and Armenian letters that look Latin."""
    return _substitute(text, rng, _LOOK_ALIKES, 0.6)


def accents(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Needless accents: "frëé prìze"."""
    return _substitute(text, rng, _with_capitals(_ACCENTS, str.upper), 0.4)


def styled(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """A bold, circled, squared, wide or small-capital alphabet."""
    style = rng.choice(_STYLES)
    return _change_words(text, rng, 0.9, lambda word: word.translate(style))


def invisible(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Characters of no width inside words."""
    return _change_words(text, rng, 0.8, lambda word: _cut(word, rng, _INVISIBLE, 0.3))


def split_words(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """Words cut up: "f r e e", "pr.iz-e"."""

    def split(word: str) -> str:
        if rng.random() < 0.35:
            return rng.choice(" .-_*").join(word)
        return _cut(word, rng, " .-_", 0.2)

    return _change_words(text, rng, 0.6, split)


def typos(text: str, rng: Random, innocent_texts: Sequence[str]) -> str:
    """A letter swapped, dropped, doubled or mistyped: "cliam yor prizze"."""

    def mistype(word: str) -> str:
        if len(word) < 4:
            return word
        at = rng.randrange(1, len(word) - 1)
        letter, following = word[at], word[at + 1]
        slips = (following + letter, following, letter * 2 + following)
        return word[:at] + rng.choice((*slips, _next_key(letter) + following)) + word[at + 2 :]

    return _change_words(text, rng, 0.7, mistype)


def _next_key(letter: str) -> str:
    for row in _KEYBOARD_ROWS:
        if letter in row:
            return row[abs(row.index(letter) - 1)]
    return letter


def _with_capitals(table: Mapping[str, str], capital: Callable[[str], str]) -> dict[str, str]:
    return {**table, **{letter.upper(): capital(options) for letter, options in table.items()}}


def _substitute(text: str, rng: Random, table: Mapping[str, str], share: float) -> str:
    def substitute(word: str) -> str:
        return "".join(
            rng.choice(table[letter]) if letter in table and rng.random() < share else letter
            for letter in word
        )

    return _change_words(text, rng, 0.9, substitute)


def _cut(word: str, rng: Random, fillers: str, share: float) -> str:
    sure = rng.randrange(1, len(word))
    return "".join(
        rng.choice(fillers) + letter if at == sure or (at and rng.random() < share) else letter
        for at, letter in enumerate(word)
    )


def _change_words(text: str, rng: Random, share: float, change: Callable[[str], str]) -> str:
    def maybe(word: re.Match[str]) -> str:
        return change(word[0]) if rng.random() < share else word[0]

    return outside_contacts(text, lambda part: _WORD.sub(maybe, part))
