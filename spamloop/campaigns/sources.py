"""Who is behind a message: its source within a campaign, and the party that sent it."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spamloop.arrays import Bools, Integers
from spamloop.text.column import Column, account_keys, keys_of, sender_keys
from spamloop.text.contacts.senders import SENDER_KINDS, canonical_senders, sender_kinds

_contact_keys = partial(keys_of, "contacts")
_NAMED = np.isin(SENDER_KINDS, ["name", "short code"])


class Origins(NamedTuple):
    """For each message, in canonical form."""

    accounts: Column
    senders: Column
    contacts: Column

    def sources(self, campaigns: Integers) -> Integers:
        """The account and contacts; also the sender, if it is a name or there are no contacts.

        A number that sends contacts is left out, since a scam changes SIM cards freely.

        >>> same = Origins(Column("aa"), Column(["+15550100123", "+15550100124"]), Column("xx"))
        >>> len(set(same.sources(np.ones(2, np.int64))))
        1
        """
        counts = _is_named(self.senders) | ~self.contacts.filled()
        parts = self.contacts.rows(_contact_keys), self.senders.rows(sender_keys) * counts
        return _mixed(campaigns, self.accounts.rows(account_keys), *parts)

    def groups(self, campaigns: Integers) -> Integers:
        """The sources that wait under one queue item: those of one account and sender's name."""
        names = self.senders.rows(sender_keys) * _is_named(self.senders)
        return _mixed(campaigns, self.accounts.rows(account_keys), names)

    def parties(self) -> Integers:
        """The account, which the gateway vouches for; else the sender; else 0."""
        accounts = self.accounts.rows(account_keys)
        return np.where(accounts != 0, accounts, self.senders.rows(sender_keys))


def origins_of(stored: Any, region: str | None) -> Origins:
    """From records with an `account`, a `sender` and perhaps `contacts`, as they are stored."""
    return Origins(
        Column(one.account or "" for one in stored),
        canonical_senders([one.sender for one in stored], region),
        Column(getattr(one, "contacts", None) or "" for one in stored),
    )


def _is_named(senders: Column) -> Bools:
    """Names and short codes are registered, and cost more to change than a SIM card."""
    return _NAMED[senders.rows(sender_kinds)]


def _mixed(*parts: Integers) -> Integers:
    """The result is stored, so this may not change."""
    key = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        key = (key ^ part.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    return key.view(np.int64)
