"""Find the contacts of a batch of texts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from spamloop.model.contacts import links, numbers
from spamloop.model.contacts.spots import DEFANGED, HANDLE, LINK, NUMBER, Spots
from spamloop.model.reader import tokens as t
from spamloop.model.reader.pipeline import TokenBatch, read_chunks
from spamloop.text import runs_of

_INVISIBLE = re.compile(
    "[\xad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
)
_MOST_TEXTS, _MOST_CHARACTERS = 4_096, 500_000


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
    texts, found = _undisguised(texts, disguises), [""] * len(texts)
    for run in runs_of(texts, _MOST_TEXTS, _MOST_CHARACTERS):
        for row, own in _keys(texts[run.start : run.stop], region, links_only).items():
            found[run.start + row] = " ".join(sorted(set(own))) if len(own) > 1 else own[0]
    return found


def _keys(texts: list[str], region: str | None, links_only: bool) -> dict[int, list[str]]:
    keys: dict[int, list[str]] = defaultdict(list)
    spots = Spots(texts)
    defanged = {row for row, at, _ in spots.of(DEFANGED) if links.is_defanged(texts[row], at)}
    spots.replace({row: links.refang(texts[row]) for row in defanged})
    # Links are cut out, since digits within them are no phone numbers.
    before: dict[int, str] = {}
    ends: dict[int, int] = {}
    for row, first, last in spots.of(LINK):
        for key, start, end in links.find_links(texts[row], first, last):
            keys[row].append(key)
            before[row] = f"{before.get(row, '')}{texts[row][ends.get(row, 0) : start]} | "
            ends[row] = end
    if links_only:
        return keys
    spots.replace({row: before[row] + texts[row][end:] for row, end in ends.items()})
    for row, first, last in spots.of(NUMBER):
        for key in numbers.find_numbers(texts[row], first, last, region):
            keys[row].append(key)
    for row in {row for row, _, _ in spots.of(HANDLE)}:
        for key in links.find_handles(texts[row]):
            keys[row].append(key)
    return keys


def _undisguised(texts: Sequence[str], disguises: t.Array | None) -> list[str]:
    plain = list(texts)
    rows = list(range(len(texts))) if disguises is None else disguises.nonzero()[0].tolist()
    unread = iter(rows)
    for chunk, batch in read_chunks([plain[row] for row in rows]) if rows else ():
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
