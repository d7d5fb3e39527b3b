"""Keeps users' text as text: cleaned once at intake, and inert in terminals."""

import sys
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

MAX_TEXT_LENGTH = 100_000
MAX_ID_LENGTH = 256

_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
# Persian and emoji need the two joiners, and they cannot steer a terminal.
_JOINERS = "\u200c\u200d"


def runs_of(texts: Sequence[str], most: int, characters: int) -> Iterator[range]:
    """Cut `texts` into runs of at most so many texts and characters. A longer text stands alone.

    >>> list(runs_of(["ab", "cd", "e", "f", "ghijk", ""], 3, 4))
    [range(0, 2), range(2, 4), range(4, 5), range(5, 6)]
    """
    start = 0
    while start < len(texts):
        count = len(run := texts[start : start + most])
        if sum(map(len, run)) > characters:
            count = max(bisect_right(list(accumulate(map(len, run))), characters), 1)
        yield range(start, start := start + count)


def clean(text: str) -> str:
    r"""Drop NUL, join surrogate pairs and replace lone ones: no database stores them.

    >>> clean("a\x00b\ud83d\ude00\ud83d")
    'ab😀�'
    """
    if (text := text.replace("\x00", "")).isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def is_hidden(character: str) -> bool:
    """Whether a character shows nothing or steers the display."""
    return unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp")


def for_terminal(text: str) -> str:
    r"""One line in which control codes are spelled out.

    >>> print(for_terminal("hi\x1b[2J\nthere"))
    hi<U+001B>[2J\nthere
    """
    if text.isprintable():
        return text
    return "".join(
        _ESCAPES.get(c, f"<U+{ord(c):04X}>") if is_hidden(c) and c not in _JOINERS else c
        for c in text
    )


def note(line: str) -> None:
    """One line of progress or warning, on standard error."""
    print(for_terminal(line), file=sys.stderr, flush=True)
