"""Find the contacts of a batch of texts."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby, repeat
from operator import itemgetter

import numpy as np

from spamloop.arrays import Array
from spamloop.text.contacts import links, numbers
from spamloop.text.contacts.spots import DEFANGED, HANDLE, LINK, NUMBER, STYLED, Spots
from spamloop.text.reader import tokens as t
from spamloop.text.reader.batch import TokenBatch, read_chunks
from spamloop.text.reader.texts import Texts

_INVISIBLE = re.compile(
    "[\xad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
)


def find_contacts(texts: Sequence[str], region: str | None = None) -> list[str]:
    """For each text its distinct keys, sorted and joined by a space.

    `region`, such as "GB", is the country of numbers written without a country code.

    >>> find_contacts(["See WWW.Shop.example/a or ring 07700 900123", "ok.so Rs.500"], "GB")
    ['host:shop.example number:+447700900123', '']
    """
    found: list[str] = []
    for chunk, batch in read_chunks(texts):
        by_row = as_written(chunk, region) | undisguised(chunk, batch, region)
        found += map(by_row.get, range(len(chunk)), repeat(""))
    return found


def as_written(
    texts: Sequence[str], region: str | None, links_only: bool = False
) -> dict[int, str]:
    """The contacts, by row, that can be found without the reader. `links_only` skips the rest."""
    spots = Spots(texts)
    plain = spots.texts
    spots.replace({row: _unstyled(plain[row]) for row, _, _ in spots.of(STYLED)})
    defanged = {row for row, at, _ in spots.of(DEFANGED) if links.is_defanged(plain[row], at)}
    spots.replace({row: links.refang(plain[row]) for row in defanged})
    # Links are cut out of these, since digits within them are no phone numbers.
    others = [] if links_only else [*spots.of(NUMBER), *spots.of(HANDLE)]
    edges = {row: [0] for row, _, _ in others}
    # One list for all, since one for each row would keep the garbage collector busy.
    keys, ends = list[tuple[int, str]](), dict[int, int]()
    for row, first, last in spots.of(LINK):
        for key, start, end in links.find_links(plain[row], max(first, ends.get(row, 0)), last):
            keys.append((row, key))
            ends[row] = end
            if row in edges:
                edges[row] += start, end
    if others:
        spots.replace({row: _outside(plain[row], edges[row]) for row in edges if row in ends})
        for row, first, last in spots.of(NUMBER):
            keys += ((row, key) for key in numbers.find_numbers(plain[row], first, last, region))
        for row, first, last in spots.of(HANDLE):
            keys += ((row, key) for key in links.find_handles(plain[row], first, last))
    if len(found := dict(keys)) < len(keys):
        for row, own in groupby(sorted(set(keys)), itemgetter(0)):
            found[row] = " ".join(map(itemgetter(1), own))
    return found


def undisguised(
    texts: Texts, batch: TokenBatch, region: str | None, links_only: bool = False
) -> dict[int, str]:
    """What replaces `as_written` for each text in which the reader saw through a number."""
    starts, plain = np.cumsum(texts.lengths) - texts.lengths, {}
    for row in np.flatnonzero(batch.disguises).tolist():
        tokens = batch.tokens[batch.bounds[row] : batch.bounds[row + 1]]
        if len(hidden := tokens[(tokens["kind"] == t.NUMBER) & (tokens["disguises"] != 0)]):
            plain[row] = _in_plain_digits(texts[row], hidden, batch.letters, starts[row])
    found = as_written(list(plain.values()), region, links_only) if plain else {}
    return {row: found.get(position, "") for position, row in enumerate(plain)}


def _outside(text: str, edges: list[int]) -> str:
    """`edges` are 0, and then the start and end of each link."""
    kept = zip(edges[::2], [*edges[1::2], len(text)], strict=True)
    return " | ".join(text[start:end] for start, end in kept)


def _unstyled(text: str) -> str:
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))


def _in_plain_digits(text: str, hidden: Array, letters: Array, offset: int) -> str:
    pieces, position = [], 0
    for token in hidden:
        digits = letters[token["start"] : token["start"] + token["size"]]
        start = token["start"] - offset
        pieces += [text[position : start + (text[start] == "+")], *map(chr, digits)]
        position = token["end"] - offset
    return "".join([*pieces, text[position:]])
