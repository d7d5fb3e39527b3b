"""Stage 7: join by shape alone what the lexicon lacks: "t0nez", "v o d a", "pz.ri_e", "п р и з"."""

from spamloop.arrays import Array
from spamloop.compiled import signed, step
from spamloop.records import Disguise
from spamloop.text.reader import tokens as t
from spamloop.text.reader.joins import is_glued, spell_as_word
from spamloop.text.reader.lexicon import DOT, KNOWN, ROLE_BITS, WORDY_DOMAIN
from spamloop.text.reader.tokens import Token, first_letter

_IS_LEET, _IS_SPLIT = int(Disguise.LEET), int(Disguise.SPLIT_WORD)
_LEET_DIGITS = tuple(map(ord, "013457"))
_SEPARATORS = tuple(map(ord, ".-_*~"))
# In a script of syllables, words of one letter are common.
_KEPT = t.LITERAL | t.APART
_FEWEST_LETTERS, _LONGEST_FRAGMENT, _MOST_FRAGMENTS = 4, 4, 12


@step
def join_strays(tokens: Array, letters: Array) -> bool:
    """Return whether any tokens were merged."""
    merged = False
    for first in range(len(tokens) - 2):
        if not _may_start(tokens[first], tokens[first + 1], tokens[first + 2]):
            continue
        last, disguise = first, _IS_LEET
        if tokens[first + 1]["kind"] == t.NUMBER and not is_glued(tokens, first):
            last = _end_of_leet(tokens, first, letters)
        elif tokens[first]["size"] == 1:
            last, disguise = _end_of_lone_letters(tokens, first), _IS_SPLIT
        if last == first and tokens[first + 2]["gap"] == 0:
            last, disguise = _end_of_fragments(tokens, first, letters), _IS_SPLIT
        if last > first and not tokens[last]["traits"] & _KEPT:
            spell_as_word(tokens, first, last, 0, letters)
            tokens[first]["disguises"] |= disguise
            tokens[first]["traits"] |= t.FAINT
            merged = True
    return merged


@step
def _may_start(token: Token, second: Token, third: Token) -> bool:
    """Rules out most tokens without a branch."""
    joined = (second["gap"] == 0) & ((second["kind"] == t.NUMBER) | (third["gap"] == 0))
    lone = (token["size"] == 1) & (third["size"] == 1)
    return bool((token["kind"] == t.WORD) & (token["traits"] & _KEPT == 0) & (joined | lone))


@step
def _end_of_leet(tokens: Array, first: int, letters: Array) -> int:
    """Letters around digits that could all be letters, unless it is shorthand like "just4u"."""
    digit = first_letter(tokens[first + 1], letters)
    if tokens[first]["entry"] & KNOWN and tokens[first]["size"] > 1 and digit == ord("4"):
        return first
    last = first
    while is_glued(tokens, last + 1):
        last += 1
        token = tokens[last]
        if token["kind"] == t.NUMBER:
            final = letters[token["start"] + token["size"] - 1]
            leet = first_letter(token, letters) in _LEET_DIGITS and final in _LEET_DIGITS
            if token["size"] > 2 or not leet:
                return first
    long_enough = tokens[last]["end"] - tokens[first]["start"] >= _FEWEST_LETTERS
    return last if last >= first + 2 and long_enough else first


@step
def _end_of_fragments(tokens: Array, first: int, letters: Array) -> int:
    """Short pieces with a separator between each, two or more of them no word."""
    last, size, odd = first, 0, 0
    for index in range(first, min(first + 2 * _MOST_FRAGMENTS, len(tokens)), 2):
        token = tokens[index]
        in_link = DOT <= token["entry"] & ROLE_BITS <= WORDY_DOMAIN
        if token["kind"] != t.WORD or token["size"] > _LONGEST_FRAGMENT or in_link:
            break
        if index > first:
            between = tokens[index - 1]
            tight = between["kind"] == t.SYMBOL and between["gap"] + token["gap"] == 0
            if (
                not tight
                or between["size"] > 1
                or first_letter(between, letters) not in _SEPARATORS
            ):
                break
        last, size = index, size + signed(token["size"])
        odd += token["size"] == 1 or not token["entry"] & KNOWN
    # Many languages join two short words with a hyphen.
    hyphenated = last == first + 2 and first_letter(tokens[first + 1], letters) == ord("-")
    is_latin = tokens[first]["traits"] & t.LATIN
    return last if odd >= 2 and size >= _FEWEST_LETTERS and is_latin and not hyphenated else first


@step
def _end_of_lone_letters(tokens: Array, first: int) -> int:
    """Single letters, evenly separated by a space or by one symbol."""
    stride = 2 if tokens[first + 1]["kind"] == t.SYMBOL else 1
    last = first
    while last + stride < len(tokens):
        token = tokens[last + stride]
        if token["kind"] != t.WORD or token["size"] > 1 or token["gap"] != 2 - stride:
            break
        if token["traits"] & _KEPT:
            break
        if stride == 2 and tokens[last + 1]["kind"] != t.SYMBOL:
            break
        last += stride
    return last if last - first >= stride * (_FEWEST_LETTERS - 1) else first
