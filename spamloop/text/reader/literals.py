"""Stage 3: mark what is meant letter for letter, such as links, ids and amounts.

Their mix of letters, digits and signs is no disguise, so the later stages join nothing in them.
"""

from spamloop.arrays import Array
from spamloop.compiled import signed, step
from spamloop.text.reader import lexicon as lx
from spamloop.text.reader import tokens as t
from spamloop.text.reader.tokens import Token, first_letter, is_symbol

# Android reads a one-time code by itself if the text has the app's hash, in base 64.
_APP_HASH_SIZE = 11
_SHORTEST_HEX_ID = 16
_ADDRESS_TOKENS = 7


@step
def mark_literals(tokens: Array, codes: Array, table: Array, letters: Array, words: Array) -> bool:
    """Look at each run of tokens without a space. Return whether there was a link."""
    first, found = signed(0), False
    for end in range(1, len(tokens) + 1):
        if end < len(tokens) and not (
            tokens[end]["gap"] or _stands_apart(tokens[end]) or _stands_apart(tokens[end - 1])
        ):
            continue
        if end - first > 2 or (end - first == 2 and tokens[end - 1]["kind"] != t.SYMBOL):
            run = tokens[first:end]
            start = _start_of_link(run, codes, table, letters, words)
            found |= start < len(run)
            if start == len(run) and _is_hash(run, codes):
                start = signed(0)
            _mark_ids(run[:start], letters)
            _mark(run[start:])
        first = end
    return found


@step
def _stands_apart(token: Token) -> bool:
    return bool((token["kind"] == t.IDEOGRAPH) | (token["traits"] & t.APART != 0))


@step
def _mark(tokens: Array) -> None:
    for index in range(len(tokens)):
        tokens[index]["traits"] |= t.LITERAL


@step
def _is_sign(run: Array, index: int, letters: Array, sign: int, size: int) -> bool:
    """Whether the token is this sign, `size` times, with something after it."""
    if index + 1 >= len(run):
        return False
    return is_symbol(run[index], letters, sign) and run[index]["size"] == size


@step
def _start_of_link(run: Array, codes: Array, table: Array, letters: Array, words: Array) -> int:
    """Where the host begins, or the run's length. The host's ending gets the role of a domain."""
    start, announced = signed(0), False
    for index in range(1, len(run) - 1):
        before, ending = run[index - 1], run[index + 1]
        if run[index]["kind"] != t.SYMBOL or is_symbol(run[index], letters, ord("-")):
            continue
        if not _is_sign(run, index, letters, ord("."), 1) or before["kind"] > t.NUMBER:
            start, announced = index + 1, _is_sign(run, index, letters, ord("/"), 2)
        elif before["entry"] & lx.ROLE_BITS == lx.WEB:
            announced = True
        elif index == start + 1 and _is_address(run[start:], letters):
            letters[before["start"]], letters[before["start"] + 1] = ord("i"), ord("p")
            t.merge(run, start, start + _ADDRESS_TOKENS - 1, t.LINK, signed(2), letters)
            before["entry"] = lx.DOMAIN
            return start
        elif ending["kind"] == t.WORD and ending["size"] > 1:
            goes_on = _is_sign(run, index + 2, letters, ord("."), 1)
            goes_on |= _is_sign(run, index + 2, letters, ord("-"), 1)
            has_path = _is_sign(run, index + 2, letters, ord("/"), 1)
            # "done.Top up" lacks a space.
            opens_sentence = ending["traits"] & ~table[codes[ending["start"]]] & t.LOWER != 0
            entry = lx.look_up_ending(words, ending, letters)
            is_common = entry & lx.ROLE_BITS == lx.DOMAIN and before["size"] > 2
            is_coined = index > start + 1 and ending["size"] > 2
            is_coined = is_coined and not is_symbol(run[index - 2], letters, ord("."))
            if (
                (announced and not goes_on)
                or (has_path and (ending["size"] <= 4 or entry >= lx.KNOWN))
                or (entry >= lx.KNOWN and (is_common or is_coined) and not opens_sentence)
                or (ending["size"] == 2 and _is_sign(run, index + 2, letters, ord("-"), 2))
            ):
                ending["entry"] = lx.KNOWN | lx.DOMAIN
                return start
    return len(run)


@step
def _is_address(run: Array, letters: Array) -> bool:
    """An IP address, unlike the amount "1.250.000.000" or the spread number "0.7.7.0.0"."""
    if len(run) < _ADDRESS_TOKENS or _is_sign(run, _ADDRESS_TOKENS, letters, ord("."), 1):
        return False
    for index in range(0, _ADDRESS_TOKENS, 2):
        token = run[index]
        digit = first_letter(token, letters)
        padded = digit == ord("0") and (token["size"] > 1 or index == 0)
        too_large = token["size"] > 3 or (token["size"] == 3 and digit > ord("2"))
        if token["kind"] != t.NUMBER or padded or too_large:
            return False
        if index and not _is_sign(run, index - 1, letters, ord("."), 1):
            return False
    return bool(run[0]["size"] > 1 or run[2]["size"] > 1)


@step
def _is_hash(run: Array, codes: Array) -> bool:
    start, end = signed(run[0]["start"]), signed(run[len(run) - 1]["end"])
    if end - start != _APP_HASH_SIZE and end - start < _SHORTEST_HEX_ID:
        return False
    small = capitals = alphabetic = 0
    is_base64 = is_hex = True
    for position in range(start, end):
        code = codes[position]
        if ord("a") <= code | 32 <= ord("z"):
            small += code >= ord("a")
            capitals += code < ord("a") and position > start
            alphabetic += 1
            is_hex &= code | 32 <= ord("f")
        elif not ord("0") <= code <= ord("9"):
            is_base64 &= code in (ord("+"), ord("/"))
            is_hex &= code in (ord("-"), ord("."), ord(","))
    if end - start == _APP_HASH_SIZE:
        return is_base64 and small > 0 and capitals > 0
    return is_hex and alphabetic > 2


@step
def _mark_ids(run: Array, letters: Array) -> None:
    """Capitals and then digits: a reference ("DTI156276S22", "XX1234"), "P10K" or "gate B17"."""
    for index in range(len(run) - 1):
        word, number = run[index], run[index + 1]
        if word["kind"] != t.WORD or number["kind"] != t.NUMBER or word["traits"] & t.LOWER:
            continue
        digit = first_letter(number, letters)
        # These may begin a disguised phone number.
        if first_letter(word, letters) in (ord("o"), ord("i")) or digit == ord("0"):
            continue
        if index and run[index - 1]["kind"] <= t.NUMBER:
            continue
        if number["size"] >= 4 and not word["entry"] & lx.KNOWN:
            _mark(run[index:])
            return
        end = index + 2
        if end < len(run) and run[end]["kind"] == t.WORD:
            if run[end]["size"] > 1 or first_letter(run[end], letters) not in (ord("k"), ord("m")):
                continue
            end += 1
        # "W33K" is a word, and so is "B3", unless an amount goes on.
        doubled = number["size"] == 2 and letters[number["start"] + 1] == digit == ord("3")
        lone = number["size"] == 1 and end == index + 2
        goes_on = end + 1 < len(run) and run[end + 1]["kind"] == t.NUMBER
        if word["size"] == 1 and not doubled and (not lone or goes_on):
            _mark(run[index:end])
