"""Find the contacts of a batch of texts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

from spamloop.model.contacts import links, numbers
from spamloop.model.reader import tokens as t
from spamloop.model.reader.pipeline import TokenBatch, read_chunks

_INVISIBLE = re.compile(
    "[\xad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
)
_DIGITS = re.compile(r"\d{3}")
# Below this many texts it is quicker to search them all than to screen them.
_FEWEST_TO_SCREEN = 16


def find_contacts(
    texts: Sequence[str],
    region: str | None = None,
    disguises: t.Array | None = None,
    links_only: bool = False,
) -> list[str]:
    """For each text its distinct keys, sorted and joined by a space.

    `region`, such as "GB", is the country of numbers written without a country code.
    `disguises`, if the texts have been read already, saves reading the plain ones again.
    `links_only` leaves out numbers and handles.

    >>> find_contacts(["See WWW.Shop.example/a or ring 07700 900123", "ok.so Rs.500"], "GB")
    ['host:shop.example number:+447700900123', '']
    """
    texts = _undisguised(texts, disguises)
    keys: dict[int, set[str]] = defaultdict(set)
    screen = _screen(texts)
    defanged = screen(links.MAY_BE_DEFANGED)
    for row in defanged:
        texts[row] = links.refang(texts[row])
    for row in defanged | screen(links.MAY_HAVE_LINK):
        texts[row] = _without_links(texts[row], keys[row])
    if not links_only:
        # The screen knows these texts as they were before the changes above.
        changed = defanged | {row for row, own in keys.items() if own}
        for row in screen(numbers.MAY_HAVE_NUMBER) | {
            row for row in changed if _DIGITS.search(texts[row])
        }:
            keys[row].update(numbers.find_numbers(texts[row], region))
        for row in screen(links.MAY_HAVE_HANDLE):
            keys[row].update(links.find_handles(texts[row]))
    found = [""] * len(texts)
    for row, own in keys.items():
        found[row] = " ".join(sorted(own))
    return found


def _screen(texts: list[str]) -> Callable[[str], set[int]]:
    """The rows worth searching, by pattern. Polars matches a batch far faster than `re` does."""
    if len(texts) < _FEWEST_TO_SCREEN:
        return lambda _: set(range(len(texts)))
    import polars as pl

    column = pl.Series(texts, dtype=pl.String)
    return lambda pattern: set(column.str.contains(pattern).arg_true().to_list())


def _undisguised(texts: Sequence[str], disguises: t.Array | None) -> list[str]:
    plain = list(texts)
    rows = list(range(len(texts))) if disguises is None else disguises.nonzero()[0].tolist()
    unread = iter(rows)
    for chunk, batch in read_chunks([plain[row] for row in rows]):
        offset = 0
        for index, text in enumerate(chunk):
            plain[next(unread)] = _in_plain_digits(text, batch, index, offset)
            offset += len(text)
    return [
        text if text.isascii() else unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        for text in plain
    ]


def _in_plain_digits(text: str, batch: TokenBatch, index: int, offset: int) -> str:
    """The text with its disguised numbers as the reader sees them."""
    if not batch.disguises[index]:
        return text
    tokens = batch.tokens[batch.bounds[index] : batch.bounds[index + 1]]
    pieces, position = [], 0
    for token in tokens[(tokens["kind"] == t.NUMBER) & (tokens["disguises"] != 0)]:
        digits = batch.letters[token["start"] : token["start"] + token["size"]]
        start = token["start"] - offset
        pieces += [text[position : start + (text[start] == "+")], *map(chr, digits)]
        position = token["end"] - offset
    return "".join([*pieces, text[position:]])


def _without_links(text: str, keys: set[str]) -> str:
    """Adds the links to `keys`. Digits within them are no phone numbers."""
    rest, position = [], 0
    for key, start, end in links.find_links(text):
        keys.add(key)
        rest.append(text[position:start])
        position = end
    return " | ".join([*rest, text[position:]])
