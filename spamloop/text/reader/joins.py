"""Stage 4: join the pieces of a known word: "fr33", "c@ll", "pr.iz e", "f r 3 3"."""

import numpy as np

from spamloop.arrays import Array
from spamloop.compiled import signed, step
from spamloop.records import Disguise
from spamloop.text.reader import tokens as t
from spamloop.text.reader.lexicon import KNOWN, PREFIX, look_up
from spamloop.text.reader.tokens import Token, extend, first_letter

LEET_LETTERS = dict(zip("0123456789@$!|+€£", "oizeasgtbgasiitei", strict=True))
_LEET = np.zeros(ord("€") + 2, np.uint8)
_LEET[[ord(sign) for sign in LEET_LETTERS]] = [ord(letter) for letter in LEET_LETTERS.values()]

_IS_LEET, _IS_SPLIT = int(Disguise.LEET), int(Disguise.SPLIT_WORD)
_MOST_TOKENS = 40


@step
def join_words(tokens: Array, letters: Array, lexicon: Array) -> bool:
    """Return whether any tokens were merged."""
    merged = False
    for first in range(len(tokens) - 1):
        if _may_go_on(tokens, first, letters) and _may_start(tokens, first, letters, lexicon):
            last, standing_in, disguises, faint = _longest_word(tokens, first, letters, lexicon)
            if last > first:
                spell_as_word(tokens, first, last, standing_in, letters)
                tokens[first]["entry"] = look_up(lexicon, tokens[first]["key"])
                tokens[first]["disguises"] |= disguises
                tokens[first]["traits"] |= t.FAINT * faint
                merged = True
    return merged


@step
def is_glued(tokens: Array, index: int) -> bool:
    """Whether a word or number directly follows another."""
    if index == 0 or index >= len(tokens) or tokens[index]["gap"] > 0:
        return False
    return bool(tokens[index]["kind"] <= t.NUMBER and tokens[index - 1]["kind"] <= t.NUMBER)


@step
def _leet(sign: int) -> int:
    """The letter that it can stand for, or 0."""
    return signed(_LEET[min(signed(sign), len(_LEET) - 1)])


@step
def _as_letter(letter: int) -> int:
    return _leet(letter) or signed(letter)


@step
def spell_as_word(tokens: Array, first: int, last: int, standing_in: int, letters: Array) -> None:
    """Merge tokens into a word. Symbols are dropped, but for those in the mask `standing_in`."""
    start = written = signed(tokens[first]["start"])
    for index in range(first, last + 1):
        token = tokens[index]
        if token["kind"] != t.SYMBOL or (standing_in >> (index - first)) & 1:
            for position in range(token["start"], token["start"] + token["size"]):
                letters[written] = _as_letter(letters[position])
                written += 1
    t.merge(tokens, first, last, t.WORD, written - start, letters)


@step
def _may_go_on(tokens: Array, first: int, letters: Array) -> bool:
    """Rules out most tokens without a branch."""
    token, following = tokens[first], tokens[first + 1]
    two_words = (token["entry"] & following["entry"] >= KNOWN) & (following["size"] > 1)
    last_or_spaced = (first + 2 == len(tokens)) | (
        tokens[min(first + 2, len(tokens) - 1)]["gap"] > 0
    )
    punctuated = (following["kind"] == t.SYMBOL) & (token["size"] > 1) & last_or_spaced
    ends_clause = punctuated & (_leet(first_letter(following, letters)) == 0)
    complete = two_words | ends_clause | (token["entry"] & PREFIX == 0)
    stands_in = (following["gap"] == 0) & (_leet(first_letter(token, letters)) > 0)
    kind = token["kind"]
    return bool(((kind == t.WORD) > complete) | (kind == t.NUMBER) | (kind == t.SYMBOL) & stands_in)


@step
def _may_start(tokens: Array, first: int, letters: Array, lexicon: Array) -> bool:
    token, following = tokens[first], tokens[first + 1]
    if token["kind"] == following["kind"] == t.WORD and not look_up(
        lexicon, _extended(token["key"], following, letters)
    ):
        return False
    return not is_glued(tokens, first)


@step
def _extended(key: int, token: Token, letters: Array) -> int:
    for position in range(token["start"], token["start"] + token["size"]):
        key = extend(key, _as_letter(letters[position]))
    return key


@step
def _longest_word(
    tokens: Array, first: int, letters: Array, lexicon: Array
) -> tuple[int, int, int, bool]:
    """Its last token, the symbols that stand in for letters, its disguises and their faintness."""
    best = (first, 0, 0, False)
    key, size, stand_ins, standing_in = t.EMPTY_KEY, 0, 0, 0
    pieces, strange, lone, spaced, solid = 1, False, 0, False, False
    apart, stopped = False, False
    for index in range(first, min(first + _MOST_TOKENS, len(tokens))):
        token = tokens[index]
        kind, gap = token["kind"], token["gap"] if index > first else 0
        # A space ends a word that is complete and has held none.
        if gap > 1 or (gap and best[0] > first and not spaced) or kind > t.SYMBOL:
            break
        if token["traits"] & t.LITERAL:
            break
        longer = _extended(key, token, letters)
        entry = look_up(lexicon, longer)
        spaced |= gap > 0
        if kind == t.SYMBOL and not (entry and _stands_in(tokens, index, letters)):
            # Only a word spelled letter by letter goes on past "..." or ", ".
            if index == first or ((gap or token["size"] > 1) and lone < pieces):
                break
            apart = True
            stopped |= first_letter(token, letters) in (ord("."), ord(","), ord("?"), ord("/"))
            continue
        if not entry or (apart and gap and lone < pieces):
            break
        pieces += apart or gap > 0
        key, size, apart = longer, size + token["size"], False
        lone += token["size"] == 1
        if kind == t.WORD:
            strange |= not token["entry"] & KNOWN
            solid |= token["size"] > 2 or first_letter(token, letters) not in (ord("o"), ord("i"))
        else:
            stand_ins += token["size"]
            standing_in |= (kind == t.SYMBOL) << (index - first)
        if entry & KNOWN and index > first and not is_glued(tokens, index + 1):
            if stand_ins and (not solid or _is_quantity(tokens, first, index, letters)):
                continue
            if pieces == 1 or _is_split(pieces, lone, size, strange, spaced, stopped):
                leet = _IS_LEET * (stand_ins > 0 and size >= 3)
                split = _IS_SPLIT * (pieces > 1 and size >= 4 and (strange or pieces >= 3))
                # "day5" and "tomorro w" happen by accident.
                affixed = index == first + 1 and stand_ins == 1 and not strange
                faint = affixed if pieces == 1 else pieces < (4 if spaced else 3) or size < 4
                best = (index, standing_in, leet | split, faint)
    return best


@step
def _stands_in(tokens: Array, index: int, letters: Array) -> bool:
    """Whether a symbol can be a letter where it stands: "fee!" is not "feel", "£3" is a price."""
    sign = first_letter(tokens[index], letters)
    if index + 1 == len(tokens) or tokens[index + 1]["gap"] > 0:
        return sign != ord("!")
    return bool(sign != ord("£") or tokens[index + 1]["kind"] != t.NUMBER)


@step
def _is_quantity(tokens: Array, first: int, last: int, letters: Array) -> bool:
    """A number with its unit: "70p" is not "top", "5am" "sam", nor "1mg" "img"."""
    unit = tokens[last]
    if tokens[last - 1]["kind"] != t.NUMBER or unit["kind"] != t.WORD or unit["size"] > 2:
        return False
    priced = last == first + 2 and tokens[first]["kind"] == t.SYMBOL
    is_unit = letters[unit["start"] + unit["size"] - 1] in (ord("m"), ord("g"), ord("b"))
    return bool(priced or (last == first + 1 and (unit["size"] == 1 or is_unit)))


@step
def _is_split(pieces: int, lone: int, size: int, strange: bool, spaced: bool, stop: bool) -> bool:
    """Whether pieces that spell a word are meant as one: "r u in" and "to.me" are not."""
    if spaced:
        return size >= 3 and (strange or pieces >= 4 or lone >= 3)
    return strange or pieces >= 3 or lone > 0 or not stop
