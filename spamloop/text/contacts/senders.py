"""A sender in one canonical form, and its kind."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from spamloop.text.column import Column
from spamloop.text.contacts.hosts import CACHE_SIZE
from spamloop.text.contacts.numbers import canonical_number, is_canonical

SenderKind = Literal["none", "name", "short code", "long number", "e-mail"]

# Exports often mask some digits.
_NUMBER = re.compile(r"\(?\+?\d[\d\s().*xX#-]*")
_EMAIL = re.compile(r"[^@\s]+@[^@\s.]+\.[^@\s]+")
_LONGEST_SHORT_CODE, _PLAINLY_LONG = 7, 11


def canonical_sender(sender: str | None, region: str | None = None) -> str:
    """A number as by `canonical_number`, anything else in lower case, and "" for none.

    >>> canonical_sender("07700 900123", "GB"), canonical_sender(" ExBank ")
    ('+447700900123', 'exbank')
    """
    if not sender:
        return ""
    # Numbers are too many to cache, and most come in canonical form.
    return sender if is_canonical(sender) else _canonical(sender, region)


@lru_cache(CACHE_SIZE)
def _canonical(sender: str, region: str | None) -> str:
    name = " ".join(sender.split()).casefold()
    return canonical_number(name.removeprefix("tel:").removeprefix("whatsapp:"), region) or name


def canonical_senders(senders: Sequence[str | None], region: str | None) -> Column:
    canonical = {each: canonical_sender(each, region) for each in set(senders)}
    return Column(map(canonical.__getitem__, senders))


def sender_kind(sender: str | None) -> SenderKind:
    """
    >>> [sender_kind(s) for s in (None, "O2", "80000", "+4477009***23", "a@b.example")]
    ['none', 'name', 'short code', 'long number', 'e-mail']
    """
    if sender and len(sender) >= _PLAINLY_LONG and sender[0] == "+" and sender[1:].isdecimal():
        return "long number"
    return _kind(sender)


@lru_cache(CACHE_SIZE)
def _kind(sender: str | None) -> SenderKind:
    name = canonical_sender(sender)
    if not name:
        return "none"
    if _NUMBER.fullmatch(name):
        return "long number" if len(name) > _LONGEST_SHORT_CODE else "short code"
    return "e-mail" if _EMAIL.fullmatch(name) else "name"
