"""Find the contacts of a batch of texts."""

import re
import unicodedata
from collections.abc import Sequence

from spamloop.model.contacts.links import find_handles, find_links, refang
from spamloop.model.contacts.numbers import find_numbers
from spamloop.model.reader import tokens as t
from spamloop.model.reader.pipeline import TokenBatch, read_chunks

_INVISIBLE = re.compile(
    "[\xad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
)


def find_contacts(texts: Sequence[str], region: str | None = None) -> list[str]:
    """For each text its distinct keys, sorted and joined by a space.

    `region`, such as "GB", is the country of numbers written without a country code.

    >>> find_contacts(["See WWW.Shop.example/a or ring 07700 900123", "ok.so Rs.500"], "GB")
    ['host:shop.example number:+447700900123', '']
    """
    found = []
    for chunk, batch in read_chunks(texts):
        offset = 0
        for index, text in enumerate(chunk):
            found.append(_contacts(_in_plain_digits(text, batch, index, offset), region))
            offset += len(text)
    return found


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


def _contacts(text: str, region: str | None) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    text = refang(text)
    keys, rest, position = set(), [], 0
    for key, start, end in find_links(text):
        keys.add(key)
        rest.append(text[position:start])
        position = end
    text = " | ".join([*rest, text[position:]])
    return " ".join(sorted({*keys, *find_numbers(text, region), *find_handles(text)}))
