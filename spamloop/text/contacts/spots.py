"""The places in a batch of texts where a contact may be, so that only those are searched.

A spot too many costs a little time. One too few loses a contact.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from spamloop.arrays import Array
from spamloop.compiled import kernel, signed, step
from spamloop.text.reader import characters, lexicon
from spamloop.text.reader import tokens as t
from spamloop.text.reader.texts import Texts
from spamloop.text.reader.tokens import extend

STYLED, DEFANGED, LINK, NUMBER, HANDLE = _KINDS = range(5)
Spot = tuple[int, int, int]
"""A row, and a span of its text."""
FEWEST_DIGITS, SHORTEST_CODE = 7, 3


def _packed(letters: str) -> int:
    """As the character table spells them, a byte each."""
    return int.from_bytes(letters.replace("l", "i").replace(" ", "\0").encode())


_DOT_IN_WORDS = _packed("dot")
_SPACED_CO = _packed(". co")
_SPACED = _SPACED_CO, _packed(". ly"), _packed("ww. ")
_MESSENGERS = tuple(map(_packed, ("gram", "wech", "skyp", "pcha", "neid", "e id")))
_KIK = _packed("kik")
# Each of those ends in three letters that this table marks, which rules out most letters at once.
_SHAPE_BITS, _SHAPE_FACTOR = 12, 0x3779B1_9E37
_SHAPES = np.zeros(2**_SHAPE_BITS, np.bool_)
for _shape in (_DOT_IN_WORDS, _KIK, *_SPACED, *_MESSENGERS):
    _SHAPES[(_shape & 0xFF_FFFF) * _SHAPE_FACTOR >> 32 & 2**_SHAPE_BITS - 1] = True
_SPACE, _DOT, _COLON, _SLASH, _PERCENT, _AT = map(ord, " .:/%@")
_BRACKETS, _WIDE_DOTS = tuple(map(ord, "[({<")), tuple(map(ord, "。｡"))
_OPEN_A_HOST = (*_BRACKETS, ord("w"), ord("W"))
_BEFORE_DIGITS, _AMONG_DIGITS = tuple(map(ord, "+( ")), tuple(map(ord, "+( ).-‐‑–"))
# The last two letters of each request to text or call a short code, and what may follow them.
_REQUESTS = tuple(
    int.from_bytes(end) for end in b"to no on an ke al au at ra sa ll ng xt gi ub le us".split()
)
_AFTER_REQUESTS = tuple(map(ord, " :.\n"))
_UNKNOWN_CHARACTER = -1
# Bit 0 is for a character that the table lacks.
_NOTABLE_KINDS = 1 | 1 << t.NUMBER | 1 << t.SYMBOL


class Spots:
    """Keeps up with the changes that are made to its own `texts` through `replace`."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts, self._found = list(texts), [list[Spot]() for _ in _KINDS]
        self._add(Texts(texts), range(len(texts)))

    def of(self, kind: int) -> list[Spot]:
        """Those of one text come together, and in order."""
        return self._found[kind]

    def replace(self, texts: Mapping[int, str]) -> None:
        if changed := {row: text for row, text in texts.items() if text != self.texts[row]}:
            self._found = [[one for one in own if one[0] not in changed] for own in self._found]
            self._add(Texts(changed.values()), list(changed))
            for row, text in changed.items():
                self.texts[row] = text

    def _add(self, texts: Texts, rows: Sequence[int]) -> None:
        found = np.empty((len(texts.codes) + len(texts), 4), np.int32)
        tables = characters.TABLE, lexicon.table()
        while (count := _find(texts.codes, texts.lengths, *tables, found)) == _UNKNOWN_CHARACTER:
            characters.learn(texts.codes)
        for kind, position, start, end in zip(*found[:count].T.tolist(), strict=True):
            self._found[kind].append((rows[position], start, end))


@kernel
def _find(codes: Array, lengths: Array, table: Array, words: Array, found: Array) -> int:
    count = offset = signed(0)
    for row in range(len(lengths)):
        text = codes[offset : offset + lengths[row]]
        offset += len(text)
        last_four = word_end = digits_end = traits = signed(0)
        for position in range(len(text)):
            code = text[np.uint64(position)]
            entry = table[code]
            traits |= entry
            last_four = (last_four << 8 | (entry >> t.LATIN_SHIFT) & 0xFF) & 0xFFFF_FFFF
            shape = (last_four & 0xFF_FFFF) * _SHAPE_FACTOR >> 32 & (len(_SHAPES) - 1)
            if not (_NOTABLE_KINDS >> (entry & t.KIND_BITS) | _SHAPES[shape]) & 1:
                continue
            if entry == 0:
                return _UNKNOWN_CHARACTER
            kind, start, end = -1, position, position + 1
            if entry & t.KIND_BITS == t.NUMBER:
                if position >= digits_end:
                    start, end, enough = _digits_from(text, position, table)
                    kind, digits_end = NUMBER if enough else -1, end
            elif entry & t.KIND_BITS == t.SYMBOL:
                escaped = code == _PERCENT and position < word_end
                if escaped or _hides_a_link(text, position, table, words):
                    kind = DEFANGED
                elif code == _AT:
                    kind = HANDLE
                elif position >= word_end and _joins_a_link(text, position, table, words):
                    start, end = _word_around(text, position)
                    kind, word_end = LINK, end
            elif last_four in _SPACED or last_four & 0xFF_FFFF == _DOT_IN_WORDS:
                is_word = last_four == _SPACED_CO and _at(text, end) != ord("m")
                kind = -1 if is_word else DEFANGED
            elif last_four in _MESSENGERS or last_four & 0xFF_FFFF == _KIK:
                kind = HANDLE
            if kind >= 0:
                found[count, 0], found[count, 1] = kind, row
                found[count, 2], found[count, 3] = start, end
                count += 1
        if traits & t.UNSTABLE:
            found[count, 0], found[count, 1], found[count, 2], found[count, 3] = STYLED, row, 0, 0
            count += 1
    return count


@step
def _at(text: Array, position: int) -> int:
    return signed(text[position]) if 0 <= position < len(text) else 0


@step
def _may_be_letter(code: int) -> bool:
    return code > 127 or ord("a") <= code | 32 <= ord("z")


@step
def _hides_a_link(text: Array, position: int, table: Array, words: Array) -> bool:
    code, before = _at(text, position), _at(text, position - 1)
    if code == _DOT and before == _SPACE:
        after = position + 1 + (_at(text, position + 1) == _SPACE)
        opened = _at(text, position - 2) in _OPEN_A_HOST
        return opened or _may_be_ending(text, after, table, words)
    if code == _DOT and _at(text, position + 1) == _SPACE:
        end = position + 2
        while ord("a") <= _at(text, end) <= ord("z"):
            end += 1
        if end > position + 3 and _at(text, end) in (_SLASH, 0):
            return True
    return code in _WIDE_DOTS or (code in (_DOT, _COLON) and before in _BRACKETS)


@step
def _joins_a_link(text: Array, position: int, table: Array, words: Array) -> bool:
    """A scheme's colon, or a dot before an ending or before the third part of an IP address."""
    code, before, after = _at(text, position), _at(text, position - 1), _at(text, position + 1)
    if code != _DOT:
        return code == _COLON and after == _SLASH
    if not (_may_be_letter(before) or ord("0") <= before <= ord("9")):
        return False
    if _may_be_letter(after):
        return _may_be_ending(text, position + 1, table, words)
    position += 1
    while ord("0") <= _at(text, position) <= ord("9"):
        position += 1
    return ord("0") <= after <= ord("9") and _at(text, position) == _DOT


@step
def _may_be_ending(text: Array, position: int, table: Array, words: Array) -> bool:
    """The lexicon has the top-level domains, but not those in other scripts or in punycode."""
    key = extend(signed(t.EMPTY_KEY), signed(_DOT))
    while ord("a") <= _at(text, position) | 32 <= ord("z"):
        key = extend(key, (table[text[position]] >> t.LATIN_SHIFT) & t.LETTER_BITS)
        position += 1
    after = _at(text, position)
    return (
        after > 127
        or after == _SLASH
        or after == ord("-")
        or lexicon.look_up(words, key) >= lexicon.KNOWN
    )


@step
def _word_around(text: Array, position: int) -> tuple[int, int]:
    start = end = position
    while start > 0 and text[start - 1] != _SPACE:
        start -= 1
    while end < len(text) and text[end] != _SPACE:
        end += 1
    return start, end


@step
def _digits_from(text: Array, start: int, table: Array) -> tuple[int, int, bool]:
    """The span of digits with what may part them, and whether there are enough for a number."""
    digits = unbroken = 0
    end, has_code = start, False
    for position in range(start, len(text)):
        if table[text[position]] & t.KIND_BITS == t.NUMBER:
            digits, unbroken, end = digits + 1, unbroken + 1, position + 1
            has_code |= unbroken == SHORTEST_CODE and _follows_a_request(text, end - unbroken)
        elif signed(text[position]) in _AMONG_DIGITS:
            unbroken = 0
        else:
            break
    while _at(text, start - 1) in _BEFORE_DIGITS:
        start -= 1
    return start, end, digits >= FEWEST_DIGITS or has_code


@step
def _follows_a_request(text: Array, position: int) -> bool:
    while _at(text, position - 1) in _AFTER_REQUESTS:
        position -= 1
    last = _at(text, position - 1)
    ending = (_at(text, position - 2) | 32) << 8 | last | 32
    return last > 0xFF or last == ord("2") or ending in _REQUESTS
