"""Stage 5: gather a number that is spelled or separated: "oh double 7", "0_77 OO-9.0.0 l23"."""

import numpy as np

from spamloop.arrays import Array
from spamloop.compiled import signed, step
from spamloop.records import Disguise
from spamloop.text.reader import lexicon as lx
from spamloop.text.reader import tokens as t
from spamloop.text.reader.joins import is_glued
from spamloop.text.reader.tokens import Token, first_letter

PHONE_DIGITS = 9
_HIDDEN_NUMBER = int(Disguise.HIDDEN_NUMBER)
_WHOLE_DIGITS = 7
_ZERO = ord("0")
# Tokens that cannot end a number, such as "double", are searched only so far for one that can.
_LONGEST_PAUSE = 12
_LONGEST_PREFIX = len("0044")
_USUAL_SEPARATORS = tuple(map(ord, "-./()"))
_ARITHMETIC = tuple(map(ord, ".,:/"))


@step
def _may_be_glued_digits(token: Token) -> bool:
    return bool(
        (token["kind"] == t.WORD) & (token["entry"] == 0) & (token["size"] >= len("onetwo"))
    )


@step
def read_glued_digits(tokens: Array, letters: Array, lexicon: Array) -> bool:
    """Turn words like "eightseven" into numbers, and return whether there were any."""
    found, checking, rewriting = False, np.bool_(False), np.bool_(True)
    for index in range(len(tokens)):
        token = tokens[index]
        if _may_be_glued_digits(token) and _unglue(token, letters, lexicon, checking):
            t.merge(
                tokens, index, index, t.NUMBER, _unglue(token, letters, lexicon, rewriting), letters
            )
            token["disguises"] |= _HIDDEN_NUMBER
            found = True
    return found


@step
def _unglue(token: Token, letters: Array, lexicon: Array, rewrite: np.bool_) -> int:
    """How many digits a word spells from end to end, or 0."""
    key, count = t.EMPTY_KEY, 0
    for position in range(token["start"], token["start"] + token["size"]):
        key = t.extend(key, letters[position])
        entry = lx.look_up(lexicon, key)
        if entry == 0:
            return 0
        if lx.ZERO <= entry & lx.ROLE_BITS <= lx.NINE:
            if rewrite:
                letters[token["start"] + count] = ord("0") + (entry & lx.ROLE_BITS) - lx.ZERO
            key, count = t.EMPTY_KEY, count + 1
    return count if key == t.EMPTY_KEY else 0


@step
def read_sounded_digits(tokens: Array) -> bool:
    """Make digits of words like "wun too ate" in a long run of them. Return whether any were."""
    found, first, digits = False, 0, 0
    for end in range(len(tokens) + 1):
        role = _role(tokens[end]) if end < len(tokens) else 0
        if role >= lx.SOUND or lx.ZERO <= role <= lx.NINE:
            digits |= 1 << (role - (lx.SOUND if role >= lx.SOUND else lx.ZERO))
            continue
        if end - first >= t.SHORT_CODE_DIGITS and digits & (digits - 1):
            found = True
            for index in range(first, end):
                tokens[index]["entry"] -= (lx.SOUND - lx.ZERO) * (_role(tokens[index]) >= lx.SOUND)
        first, digits = end + 1, 0
    return found


@step
def join_numbers(tokens: Array, letters: Array) -> bool:
    """Return whether any tokens were merged."""
    merged, first = False, 0
    while first < len(tokens) - 1:
        last = first
        if _may_be_digits(tokens[first], letters) and _digits_in(tokens, first, letters):
            last = _end_of_run(tokens, first, letters)
        if last > first:
            is_number, hidden = _judge(tokens, first, last, letters)
            if is_number:
                _spell_as_number(tokens, first, last, letters)
                tokens[first]["disguises"] |= _HIDDEN_NUMBER * hidden
                tokens[first]["traits"] &= ~t.FAINT
                merged = True
        first = last + 1
    return merged


@step
def join_prefixes(tokens: Array, letters: Array) -> bool:
    """Make "+", "+44", "0044" or "(" part of the phone number after it. Return whether any was."""
    merged = False
    for last in range(1, len(tokens)):
        if tokens[last]["kind"] != t.NUMBER or tokens[last]["size"] < PHONE_DIGITS:
            continue
        first, code = last, tokens[last - 1]
        if code["kind"] == t.NUMBER and code["size"] <= _LONGEST_PREFIX:
            zeros = (
                code["size"] > 2 and letters[code["start"]] == letters[code["start"] + 1] == _ZERO
            )
            if zeros or (last > 1 and t.is_symbol(tokens[last - 2], letters, ord("+"))):
                first -= 1
        if first and tokens[first]["gap"] == 0 and tokens[first - 1]["kind"] == t.SYMBOL:
            sign = first_letter(tokens[first - 1], letters)
            first -= sign in (ord("+"), ord("("))
        if first < last:
            _spell_as_number(tokens, first, last, letters)
            merged = True
    return merged


@step
def _role(token: Token) -> int:
    return int(token["entry"] & lx.ROLE_BITS)


@step
def _may_be_digits(token: Token, letters: Array) -> bool:
    """Rules out most tokens without a branch."""
    letter = first_letter(token, letters)
    looks_it = (token["size"] <= 2) & ((letter == ord("o")) | (letter == ord("i")))
    return bool((token["kind"] == t.NUMBER) | (0 < _role(token) < lx.SOUND) | looks_it)


@step
def _digits_in(tokens: Array, index: int, letters: Array) -> int:
    """How many digits a token can add to a number."""
    token = tokens[index]
    if token["traits"] & t.LITERAL:
        return 0
    if token["kind"] == t.NUMBER:
        return int(token["size"]) if token["size"] < PHONE_DIGITS else 0
    if token["kind"] != t.WORD:
        return 0
    if lx.ZERO <= _role(token) <= lx.HUNDRED:
        return 2 if _role(token) >= lx.TRIPLE else 1
    if token["size"] > 4 or token["traits"] & t.FOREIGN:
        return 0
    inside = is_glued(tokens, index) and is_glued(tokens, index + 1) and token["size"] == 1
    for position in range(token["start"], token["start"] + token["size"]):
        letter = letters[position]
        if letter not in (ord("o"), ord("i")) and not (inside and letter in (ord("s"), ord("b"))):
            return 0
    return int(token["size"])


@step
def _end_of_run(tokens: Array, first: int, letters: Array) -> int:
    last = previous = first
    is_i = tokens[first]["size"] == 1 and first_letter(tokens[first], letters) == ord("i")
    if is_i and not is_glued(tokens, first + 1):
        return first
    for index in range(first + 1, len(tokens)):
        token = tokens[index]
        if index - last > _LONGEST_PAUSE:
            break
        if token["kind"] == t.SYMBOL:
            sign = first_letter(token, letters)
            if index - previous > 3 or sign in (ord("£"), ord("$"), ord("€")):
                break
            # Two numbers, or a number and its extension.
            if sign in (ord("&"), ord("#")) and tokens[previous]["size"] >= 4:
                break
            continue
        if not _digits_in(tokens, index, letters):
            break
        before = tokens[previous]
        if token["kind"] == before["kind"] == t.NUMBER:
            if max(token["size"], before["size"]) > _WHOLE_DIGITS:
                break
            if t.is_symbol(tokens[index - 1], letters, ord(":")) and token["size"] == 2:
                break
        previous = index
        # A number does not end in "I", in "double" or in the "10" of "10p".
        if token["kind"] == t.NUMBER:
            unit_follows = token["gap"] > 0 and is_glued(tokens, index + 1)
            last = last if unit_follows else index
        elif _role(token) not in (lx.DOUBLE, lx.TRIPLE):
            is_pronoun = token["gap"] > 0 and first_letter(token, letters) == ord("i")
            last = last if is_pronoun else index
    return last


@step
def _judge(tokens: Array, first: int, last: int, letters: Array) -> tuple[bool, bool]:
    """Whether a run is one number, unlike a date or a price, and whether it was hidden."""
    digits = groups = spelled = lettered = 0
    odd = arithmetic = year = punctuated = triple = False
    for index in range(first, last + 1):
        token = tokens[index]
        if token["kind"] == t.SYMBOL:
            odd |= first_letter(token, letters) not in _USUAL_SEPARATORS
            arithmetic |= first_letter(token, letters) in _ARITHMETIC
            punctuated = True
            continue
        digits += _digits_in(tokens, index, letters)
        groups += 1
        spelled += lx.ZERO <= _role(token) <= lx.HUNDRED
        lettered += token["kind"] == t.WORD
        triple |= token["kind"] == t.NUMBER and token["size"] == 3
        if token["kind"] == t.NUMBER and token["size"] == 4:
            year |= letters[token["start"]] == ord("2") and letters[token["start"] + 1] == ord("0")
    if digits < t.SHORT_CODE_DIGITS or (year and punctuated and groups >= 3 and not triple):
        return False, False
    if groups >= digits - 1 or spelled >= 3:
        return True, True
    if digits >= PHONE_DIGITS:
        dials = first_letter(tokens[first], letters) == ord("0") or lettered > 0 or not arithmetic
        return dials, lettered > 0 or odd or 2 * groups > digits + 2
    return digits == t.SHORT_CODE_DIGITS and not arithmetic, False


@step
def _spell_as_number(tokens: Array, first: int, last: int, letters: Array) -> None:
    start = written = signed(tokens[first]["start"])
    repeats = 0
    for index in range(first, last + 1):
        token = tokens[index]
        role = _role(token)
        if role in (lx.DOUBLE, lx.TRIPLE):
            repeats += role - lx.DOUBLE + 1
        elif token["kind"] != t.SYMBOL:
            is_spelled = lx.ZERO <= role <= lx.HUNDRED
            for offset in range(1 if is_spelled else signed(token["size"])):
                digit = _as_digit(role, letters[token["start"] + offset])
                for _ in range(1 + repeats + (role == lx.HUNDRED)):
                    letters[written] = digit
                    written += 1
                repeats = 0
    t.merge(tokens, first, last, t.NUMBER, written - start, letters)


@step
def _as_digit(role: int, letter: int) -> int:
    if lx.ZERO <= role <= lx.NINE:
        return ord("0") + role - lx.ZERO
    if role == lx.HUNDRED or letter == ord("o"):
        return ord("0")
    if letter == ord("i"):
        return ord("1")
    if letter == ord("s"):
        return ord("5")
    return ord("8") if letter == ord("b") else letter
