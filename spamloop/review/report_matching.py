"""Finds the stored messages that a forwarded text is a copy of."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamloop.errors import InputError
from spamloop.storage import user_reports
from spamloop.storage.database import Connection
from spamloop.storage.messages import SPAM
from spamloop.storage.user_reports import Stored
from spamloop.text.contacts import canonical_sender, find_contacts
from spamloop.text.duplicates import near_duplicate_groups
from spamloop.text.templates import templates

_FORWARDED = re.compile(r"\s*(?:(?:fwd?|forwarded(?: message)?) ?:\s*)*", re.IGNORECASE)
# A shorter text can be part of another by chance.
_SHORTEST_PART = 30


class Forwarded(NamedTuple):
    """`reporter` is in canonical form."""

    text: str
    sender: str | None
    reporter: str | None
    contacts: str
    template: int


def read_forwarded(
    text: str, reporter: str | None, sender: str | None, region: str | None
) -> Forwarded:
    """
    >>> read_forwarded("Fwd: FW: Pay at bad.example ", "07700 900555", None, "GB")[:4]
    ('Pay at bad.example', None, '+447700900555', 'host:bad.example')
    """
    text = _FORWARDED.sub("", text, count=1).rstrip()
    if not text:
        raise InputError("The report is empty. Give the text that was forwarded.")
    contacts, template = find_contacts([text], region)[0], int(templates([text])[0])
    reporter = (reporter and canonical_sender(reporter, region)) or None
    return Forwarded(text, sender, reporter, contacts, template)


def copies(connection: Connection, report: Forwarded, region: str | None) -> list[Stored]:
    """Messages with its wording and its contacts, the likeliest to be the one forwarded first.

    Contacts must agree, or a report of a phishing copy would land on the genuine notice.
    """
    found = user_reports.same_wording(connection, report.text, report.template, report.contacts)
    if not found and report.contacts:
        found = alike(report, user_reports.same_contacts(connection, report.contacts))

    def same(one: str | None, other: str | None) -> bool:
        if not (one and other):
            return False
        return canonical_sender(one, region) == canonical_sender(other, region)

    def likelihood(message: Stored) -> tuple[int, ...]:
        return (
            message.seq > 0,
            same(message.recipient, report.reporter),
            same(message.sender, report.sender),
            message.text.strip() == report.text,
            message.route != SPAM,
            message.seq,
        )

    return sorted(found, key=likelihood, reverse=True)


def alike(report: Forwarded, stored: Sequence[Stored]) -> list[Stored]:
    """Those with nearly its wording, or that it quotes whole or in part."""
    if not stored:
        return []
    groups = near_duplicate_groups([report.text, *(message.text for message in stored)])
    near = np.equal(groups[1:], groups[0]).tolist()
    return [
        message
        for message, is_near in zip(stored, near, strict=True)
        if is_near or message.template == report.template or _quotes(report.text, message.text)
    ]


def _quotes(one: str, other: str) -> bool:
    part, whole = sorted((one, other.strip()), key=len)
    return len(part) >= _SHORTEST_PART and part in whole
