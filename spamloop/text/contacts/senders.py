"""A sender in one canonical form, its kind, and the other names that it goes by."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, get_args

import numpy as np

from spamloop.arrays import Integers
from spamloop.dialling import plan_of, plans
from spamloop.text.column import Column
from spamloop.text.contacts.hosts import CACHE_SIZE, canonical_host, parents
from spamloop.text.contacts.numbers import canonical_number, is_canonical

SenderKind = Literal["none", "name", "short code", "long number", "e-mail"]
SENDER_KINDS = get_args(SenderKind)

# Exports often mask some digits.
_NUMBER = re.compile(r"\(?\+?\d[\d\s().*xX#-]*")
_EMAIL = re.compile(r"[^@\s]+@[^@\s.]+\.[^@\s]+")
_LONGEST_SHORT_CODE, _PLAINLY_LONG = 7, 11
_WITH_DISPLAY_NAME = re.compile(r"[^<>]*<([^<>]+)>")
# India's operators put their own two letters before a registered name, and its kind after it.
_INDIAN_HEADER = re.compile(r"([a-z]{2}-)?([a-z0-9]{3,11})(-[pstg])?")
# Mexico and Argentina: some networks mark a mobile number with this digit, and others do not.
_MOBILE_MARKS, _MARKED_LENGTH = ("+521", "+549"), 14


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
    given = Column([sender or "" for sender in senders])
    canonical = [canonical_sender(sender, region) for sender in given.distinct]
    if canonical == given.distinct:
        return given
    return Column(map(dict(zip(given.distinct, canonical, strict=True)).__getitem__, given))


def address_of(sender: str, region: str | None) -> str:
    """A canonical sender without its display name, which anyone may choose.

    >>> address_of("jo <jo@junk.example>", None), address_of("+5215555550143", None)
    ('jo@junk.example', '+525555550143')
    """
    if named := sender.endswith(">") and _WITH_DISPLAY_NAME.fullmatch(sender):
        sender = canonical_sender(named[1], region)
    if "@" in sender:
        mailbox, _, host = sender.removeprefix("mailto:").rpartition("@")
        return f"{mailbox}@{canonical_host(host)}"
    return unmarked(sender)


def unmarked(number: str) -> str:
    is_marked = number.startswith(_MOBILE_MARKS) and len(number) == _MARKED_LENGTH
    return number[:3] + number[4:] if is_marked else number


def names_of(sender: str, region: str | None) -> list[str]:
    """All by which a rule may name a canonical sender, prefixes aside.

    >>> names_of("vm-exloan-p", None), names_of("jo@a.example", None)
    (['vm-exloan-p', 'exloan', 'vm-exloan', 'exloan-p'], ['jo@a.example', '*@a.example'])
    """
    address = address_of(sender, region)
    if "@" in address:
        return [address, *(f"*@{host}" for host in parents(address.rpartition("@")[2])[:-1])]
    if header := "-" in address and _INDIAN_HEADER.fullmatch(address):
        operator, name, kind = header.groups("")
        return [address, name, operator + name, name + kind]
    return [address]


def spellings(number: str, region: str | None) -> list[str]:
    """The ways to write a canonical number, since a prefix may be the start of any.

    >>> spellings("+447700900123", "GB")
    ['+447700900123', '447700900123', '7700900123', '07700900123']
    """
    if not number.startswith("+"):
        # A small country's numbers, sent without a plus, are as short as national ones.
        plan = plan_of(number) if number.isdecimal() and len(number) > _LONGEST_SHORT_CODE else None
        is_abroad = plan and re.fullmatch(plan.in_use, number.removeprefix(plan.code))
        return [f"+{number}", number] if is_abroad else [number]
    found = [number, number[1:]]
    if region and number.startswith((home := plans()[region]).code, 1):
        national = number[1 + len(home.code) :]
        found += national, (home.trunk_prefix if len(home.trunk_prefix) < 2 else "0") + national
    return found


def is_too_short(number: str) -> bool:
    """Whether it has a country code, and fewer digits than any number there."""
    if not number.startswith("+"):
        return False
    plan = plan_of(number[1:])
    return len(number) <= (len(plan.code) + min(plan.lengths) if plan else _LONGEST_SHORT_CODE)


def sender_kinds(senders: list[str]) -> Integers:
    """Positions in `SENDER_KINDS`."""
    return np.fromiter(map(SENDER_KINDS.index, map(sender_kind, senders)), np.int64)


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
