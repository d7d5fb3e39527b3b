"""What people's labels say of senders, accounts, hosts and numbers.

It is part of a model version, so that every process sees the same, the promotion gate covers it
and a rollback undoes it. It holds hashes, and never counts the filter's own verdicts.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Self

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Floats
from spamloop.model.contacts import registered_domain
from spamloop.model.signals import REPUTATION, fill_rows

_CACHE_SIZE = 2**16
_UNKNOWN = (0.0, 0.0)


@lru_cache(_CACHE_SIZE)
def key_of(kind: str, name: str) -> int:
    return int.from_bytes(blake2b(f"{kind} {name}".encode(), digest_size=8).digest(), signed=True)


@lru_cache(_CACHE_SIZE)
def contact_keys(contacts: str) -> tuple[int, ...]:
    """A host counts by its registered domain, since subdomains are free. A short link does not."""
    names = {
        registered_domain(each[5:]) if each.startswith("host:") and "/" not in each else each
        for each in contacts.split()
    }
    return tuple(key_of("contact", name) for name in sorted(names))


class Reputation:
    """`counts` has a row of (key, ham labels, spam labels) for each key."""

    def __init__(self, counts: NDArray[np.int64] | None = None) -> None:
        self.counts = np.empty((0, 3), np.int64) if counts is None else counts
        # One label of doubt is added, so that a record grows from 1/2 towards 1.
        shares = self.counts[:, 1:] / (self.counts[:, 1:].sum(axis=1, keepdims=True) + 1)
        self._shares = dict(zip(self.counts[:, 0].tolist(), shares.tolist(), strict=True))

    @classmethod
    def of(cls, labelled: Iterable[tuple[str, str, str, bool]]) -> Self:
        """From the sender, account, contacts and `is_spam` of each labelled message."""
        counts: dict[int, list[int]] = {}
        for sender, account, contacts, is_spam in labelled:
            named = {"sender": sender, "account": account}
            keys = [key_of(kind, name) for kind, name in named.items() if name]
            for key in (*keys, *contact_keys(contacts)):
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
        if self._shares:
            fill_rows(values[:, 1:3], senders, lambda name: self._record(key_of("sender", name)))
            fill_rows(values[:, 3:5], accounts, lambda name: self._record(key_of("account", name)))
            fill_rows(values[:, 5:], contacts, self._worst_record)
            familiar = (values[:, 5] > 0) | ~np.fromiter(map(bool, contacts), np.bool_)
            values[familiar, 0], values[familiar, 1] = values[familiar, 1], 0.0
        return values

    def _record(self, key: int) -> Sequence[float]:
        return self._shares.get(key, _UNKNOWN)  # type: ignore[no-any-return]

    def _worst_record(self, contacts: str) -> tuple[float, float]:
        """A scam gains nothing by adding an honest link."""
        ham, spam = zip(*map(self._record, contact_keys(contacts)), strict=True)
        return min(ham), max(spam)
