"""What people's labels say of senders, accounts, hosts and numbers.

It is part of a model version, so that every process sees the same, the promotion gate covers it
and a rollback undoes it. It holds hashes, and never counts the filter's own verdicts.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Self

import numpy as np

from spamloop.arrays import Floats, Integers
from spamloop.model.signals import REPUTATION
from spamloop.text.column import Column, account_keys, keys_of, sender_keys
from spamloop.text.contacts.hosts import registered_domain

_CACHE_SIZE = 2**16
# A name can be forged. With no known link or number to bear it out, its record counts this much.
_UNCONFIRMED = 0.4


@lru_cache(_CACHE_SIZE)
def reputed_keys(contacts: str) -> tuple[int, ...]:
    """A host counts by its registered domain, since subdomains are free. A short link does not."""
    names = {
        registered_domain(each[5:]) if each.startswith("host:") and "/" not in each else each
        for each in contacts.split()
    }
    return tuple(keys_of("contact", sorted(names)).tolist())


class Reputation:
    """`counts` has a row of (key, ham labels, spam labels) for each key."""

    def __init__(self, counts: Integers | None = None) -> None:
        self.counts = np.empty((0, 3), np.int64) if counts is None else counts
        ordered = self.counts[np.argsort(self.counts[:, 0])]
        # One label of doubt is added, so that a record grows from 1/2 towards 1.
        self._shares: Floats = ordered[:, 1:] / (ordered[:, 1:].sum(axis=1, keepdims=True) + 1)
        self._keys = ordered[:, 0].copy()

    @classmethod
    def of(cls, labelled: Iterable[tuple[str, str, str, bool]]) -> Self:
        """From the sender, account, contacts and `is_spam` of each labelled message."""
        counts: dict[int, list[int]] = {}
        for sender, account, contacts, is_spam in labelled:
            named = [*sender_keys([sender]).tolist(), *account_keys([account]).tolist()]
            for key in (*filter(None, named), *reputed_keys(contacts)):
                counts.setdefault(key, [key, 0, 0])[1 + is_spam] += 1
        return cls(np.array(list(counts.values()), np.int64).reshape(-1, 3))

    def signals(
        self, senders: Sequence[str], accounts: Sequence[str], contacts: Sequence[str]
    ) -> Floats:
        """Shape (messages, len(REPUTATION)).

        >>> known = Reputation.of([("exbank", "", "host:exbank.example", False)])
        >>> known.signals(["exbank"] * 2, [], ["host:m.exbank.example", "host:exbank.top"])[:, :2]
        array([[0.5, 0. ],
               [0. , 0.5]])
        """
        values = np.zeros((len(contacts), len(REPUTATION)))
        if len(self._keys):
            if any(senders):
                values[:, 1:3] = self._records(Column(senders).rows(sender_keys))
            if any(accounts):
                values[:, 3:5] = self._records(Column(accounts).rows(account_keys))
            contacts = Column(contacts)
            values[:, 5:] = contacts.rows(self._worst_records)
            familiar = (values[:, 5] > 0) | ~contacts.filled()
            values[familiar, 0], values[familiar, 1] = values[familiar, 1], 0.0
            values[values[:, 5] == 0, 0] *= _UNCONFIRMED
        return values

    def _records(self, keys: Integers) -> Floats:
        """The shares of ham and of spam, both 0 for an unknown key."""
        rows = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.asarray(self._shares[rows] * (self._keys[rows] == keys)[:, None])

    def _worst_records(self, contacts: list[str]) -> Floats:
        """A scam gains nothing by adding an honest link."""
        keys = [reputed_keys(own) or (0,) for own in contacts]
        ham, spam = self._records(np.fromiter(chain.from_iterable(keys), np.int64)).T
        starts = np.cumsum([0, *map(len, keys[:-1])])
        return np.column_stack(
            [np.minimum.reduceat(ham, starts), np.maximum.reduceat(spam, starts)]
        )
