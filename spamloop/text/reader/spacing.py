"""Stage 6: put back spaces that were moved: "youh avewo nafr eepri ze"."""

from spamloop.arrays import Array
from spamloop.compiled import signed, step
from spamloop.records import Disguise
from spamloop.text.reader import tokens as t
from spamloop.text.reader.lexicon import KNOWN, look_up
from spamloop.text.reader.tokens import Token

_IS_SPLIT = int(Disguise.SPLIT_WORD)
_FEWEST_UNKNOWN_WORDS, _FEWEST_LETTERS, _LEAST_UNKNOWN_SHARE = 4, 20, 0.7
# A spacing costs this much for each word, and for each letter that is in no word.
_WORD_COST, _STRAY_COST = 2, 3
# For each letter. English costs about 0.6, and other languages over 1.
_MOST_COST = 0.8

# The columns of the scratch table, which has a row for each letter and for each other token.
COLUMNS = 4
_OWNER, _POSITION, _COST, _END = range(COLUMNS)
_NO_LETTER = -1


@step
def respace(
    tokens: Array, count: int, letters: Array, words: Array, spare: Array, rows: Array
) -> int:
    """Rewrite the first `count` tokens, if most words are unknown and other spaces make English.

    Return the new count, or 0. `spare` and `rows` are scratch.
    """
    total = unknown = unknown_words = 0
    for index in range(count):
        token = tokens[index]
        size = signed(token["size"]) * _is_movable(token)
        is_unknown = (size > 0) & (token["entry"] & KNOWN == 0)
        total, unknown = total + size, unknown + size * is_unknown
        unknown_words += is_unknown
    few = unknown_words < _FEWEST_UNKNOWN_WORDS or total < _FEWEST_LETTERS
    if few or unknown < _LEAST_UNKNOWN_SHARE * total:
        return 0
    size = _list_letters(tokens[:count], rows)
    if not _find_spacing(rows[: size + 1], letters, words, _MOST_COST * total):
        return 0
    for index in range(count):
        spare[index] = tokens[index]
    return _rewrite(spare, rows[: size + 1], letters, words, tokens)


@step
def _is_movable(token: Token) -> bool:
    return bool((token["kind"] == t.WORD) & (token["traits"] & (t.LATIN | t.LITERAL) == t.LATIN))


@step
def _list_letters(tokens: Array, rows: Array) -> int:
    size = 0
    for index in range(len(tokens)):
        token = tokens[index]
        movable = _is_movable(token)
        for offset in range(signed(token["size"]) if movable else 1):
            rows[size, _OWNER] = index
            rows[size, _POSITION] = signed(token["start"]) + offset if movable else _NO_LETTER
            size += 1
    rows[size, _POSITION], rows[size, _COST] = _NO_LETTER, 0
    return size


@step
def _find_spacing(rows: Array, letters: Array, words: Array, most_cost: float) -> bool:
    """From the end, note each row's least cost, and the end of its word, or 0 for a stray."""
    for first in range(len(rows) - 2, -1, -1):
        cost = rows[first + 1, _COST] + _STRAY_COST * (rows[first, _POSITION] != _NO_LETTER)
        key, end, best_end = t.EMPTY_KEY, first, 0
        while rows[end, _POSITION] != _NO_LETTER:
            letter = letters[rows[end, _POSITION]]
            key, end = t.extend(key, letter), end + 1
            entry = look_up(words, key)
            if not entry:
                break
            is_word = entry & KNOWN and (end > first + 1 or letter in (ord("a"), ord("u")))
            if is_word and rows[end, _COST] + _WORD_COST <= cost:
                cost, best_end = rows[end, _COST] + _WORD_COST, end
        rows[first, _COST], rows[first, _END] = cost, best_end
    return bool(rows[0, _COST] <= most_cost)


@step
def _rewrite(old: Array, rows: Array, letters: Array, words: Array, tokens: Array) -> int:
    count = first = 0
    while first < len(rows) - 1:
        tokens[count] = old[rows[first, _OWNER]]
        token, start, end = tokens[count], rows[first, _POSITION], first + 1
        if start != _NO_LETTER:
            while rows[end, _POSITION] != _NO_LETTER and not rows[end, _END]:
                end += 1
            end = rows[first, _END] or end
            key = t.EMPTY_KEY
            for row in range(first, end):
                letters[start + row - first] = letters[rows[row, _POSITION]]
                key = t.extend(key, letters[start + row - first])
                token["traits"] |= old[rows[row, _OWNER]]["traits"]
                token["disguises"] |= old[rows[row, _OWNER]]["disguises"]
            last, stop = old[rows[end - 1, _OWNER]], rows[end - 1, _POSITION] + 1
            if start != token["start"] or end - first != token["size"]:
                token["disguises"] |= _IS_SPLIT
            token["gap"] = token["gap"] if start == token["start"] else 1
            token["end"] = last["end"] if stop == last["start"] + last["size"] else stop
            token["start"], token["size"] = start, end - first
            token["key"], token["entry"] = key, look_up(words, key)
        count, first = count + 1, end
    return count
