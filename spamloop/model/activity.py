"""How new and how busy senders, accounts, contacts and campaigns are, in tables of fixed size.

Time is counted in messages, so that the signals mean the same at any rate of traffic.
"""

from collections.abc import Sequence

import numpy as np

from spamloop.arrays import Array, Floats
from spamloop.compiled import kernel
from spamloop.model.reputation import reputed_keys
from spamloop.text.column import Column, account_keys, sender_keys
from spamloop.text.reader.tokens import slot_of

_BITS = 17
# A count falls to 1/e over this many messages, and a key unseen for the longer span is forgotten.
_MEMORY, _EXPIRY = 2_000, 5_000_000
# Newness is a half at this age, and falls with the logarithm after that.
_YOUNG = 200
# Speed is 0 up to the first count and 1 from the second.
_SLOW, _FAST = 4, 256
_ENTRY = np.dtype(
    [(name, "i8") for name in ("key", "first", "last", "source")]
    + [("count", "f8"), ("switches", "f8")]
)


class Activity:
    """Each message is described as it finds the tables, so batch sizes make no difference."""

    def __init__(self) -> None:
        self._tables = np.zeros((4, 2**_BITS), _ENTRY)
        self._position = 0

    def signals(
        self,
        senders: Sequence[str],
        accounts: Sequence[str],
        contacts: Sequence[str],
        wordings: Array,
        count: bool,
    ) -> Floats:
        """Shape (messages, len(ACTIVITY)). With `count`, the messages enter the tables.

        A message with no sender and no account has none, so a bare text always scores the same.
        """
        named = Column(senders).rows(sender_keys), Column(accounts).rows(account_keys)
        keys = np.stack([*named, Column(contacts).rows(_least_keys), wordings])
        sources = keys[0] ^ keys[1]
        keys[:, sources == 0] = 0
        ages, counts, switches = np.zeros((3, *keys.shape))
        _observe(self._tables, keys, sources, self._position, count, ages, counts, switches)
        self._position += len(wordings) * count

        new = (keys[:3] != 0) / (1 + np.log2(1 + ages[:3] / _YOUNG))
        burst, speed, spread = _level(np.stack([counts[1], counts[3], switches[3]]))
        return np.column_stack([*new, new[1] * burst, speed, spread])


def _least_keys(contacts: list[str]) -> Array:
    return np.array([min(reputed_keys(own)) if own else 0 for own in contacts], np.int64)


def _level(counts: Floats) -> Floats:
    level: Floats = np.log(np.clip(counts, _SLOW, _FAST) / _SLOW) / np.log(_FAST / _SLOW)
    return level


@kernel
def _observe(
    tables: Array,
    keys: Array,
    sources: Array,
    start: int,
    count: bool,
    ages: Array,
    counts: Array,
    switches: Array,
) -> None:
    """Find each key's age, its recent count, and how often its source changed."""
    for kind in range(len(keys)):
        for row in range(len(sources)):
            key, now = keys[kind, row], start + row
            if key == 0:
                continue
            entry = tables[kind, slot_of(key, _BITS)]
            decay = np.exp((entry["last"] - now) / _MEMORY)
            if entry["key"] == key and now - entry["last"] < _EXPIRY:
                ages[kind, row] = now - entry["first"]
                counts[kind, row] = entry["count"] * decay
                switches[kind, row] = entry["switches"] * decay + (entry["source"] != sources[row])
            elif count and entry["count"] * decay < 1.0:
                entry["key"], entry["first"] = key, now
            else:
                continue  # A busy key keeps its place against a passing one.
            if count:
                entry["last"], entry["source"] = now, sources[row]
                entry["count"], entry["switches"] = counts[kind, row] + 1, switches[kind, row]
