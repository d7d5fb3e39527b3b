"""Evidence beyond the words: named numbers from 0 to 1, each with the reason shown for it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamloop.arrays import Floats
from spamloop.text.column import Column
from spamloop.text.contacts.link_traits import LINK_SIGNALS, link_signals
from spamloop.text.contacts.senders import SENDER_KINDS, sender_kinds


class Signal(NamedTuple):
    """Its weight in log-odds starts at `prior`, and labels typically move it by `spread`."""

    reason: str
    prior: float
    spread: float


_SENDER_KINDS = {
    "name": "a name as sender",
    "short code": "a short code as sender",
    "long number": "a phone number as sender",
    "e-mail": "an e-mail address as sender",
}
_KIND_ROWS = np.equal.outer(SENDER_KINDS, list(_SENDER_KINDS))
# A sender's name can be forged, so its good record counts for little beside an unknown contact.
REPUTATION = {
    "sender_ham": Signal("a sender whose messages were labelled ham", -6.5, 1.5),
    "sender_ham_new_contact": Signal("a known sender, with an unknown link or number", -0.7, 1.0),
    "sender_spam": Signal("a sender whose messages were labelled spam", 2.0, 1.0),
    "account_ham": Signal("an account whose messages were labelled ham", -1.5, 1.0),
    "account_spam": Signal("an account whose messages were labelled spam", 2.0, 1.0),
    "contact_ham": Signal("links or numbers from messages labelled ham", -2.0, 1.0),
    "contact_spam": Signal("a link or number from messages labelled spam", 2.0, 1.0),
}
ACTIVITY = {
    "new_sender": Signal("a sender seen only lately", 0.0, 1.0),
    "new_account": Signal("an account seen only lately", 0.0, 1.5),
    "new_contact": Signal("a link or number seen only lately", 0.0, 1.0),
    "account_burst": Signal("a burst from a new account", 0.0, 1.5),
    "campaign_speed": Signal("many recent copies of this wording", 0.0, 1.0),
    "campaign_spread": Signal("one wording from many senders", 0.0, 1.5),
}
# These depend on what was known on arrival, so they are stored, in this order. Only add to it.
HISTORY = REPUTATION | ACTIVITY
# The priors of the links' signals come from the starter.
SIGNALS = {
    **{name: Signal(reason, 0.0, 1.0) for name, reason in LINK_SIGNALS.items()},
    **{f"from_{kind}": Signal(reason, 0.0, 2.0) for kind, reason in _SENDER_KINDS.items()},
    **HISTORY,
}

LEVELS, _BLANK = 255, bytes(len(HISTORY))
History = NDArray[np.uint8]
"""Shape (messages, len(HISTORY)), in steps of 1 / LEVELS."""


def signal_values(
    contacts: Sequence[str], senders: Sequence[str] = (), history: History | None = None
) -> Floats:
    """Shape (messages, len(SIGNALS)).

    >>> values = signal_values(["host:bit.ly/x"], ["exbank"])[0]
    >>> [name for name, value in zip(SIGNALS, values) if value]
    ['link', 'shortener', 'from_name']
    """
    values = np.zeros((len(contacts), len(SIGNALS)))
    if any(contacts):
        values[:, : len(LINK_SIGNALS)] = Column(contacts).rows(_link_rows)
    if any(senders):
        values[:, len(LINK_SIGNALS) : -len(HISTORY)] = _KIND_ROWS[
            Column(senders).rows(sender_kinds)
        ]
    if history is not None and history.any():
        values[:, -len(HISTORY) :] = history / LEVELS
    return values


def quantised(reputation: Floats, activity: Floats | None = None) -> History:
    """Scoring uses these rounded values too, so that retraining reads exactly what it saw."""
    history = np.zeros((len(reputation), len(HISTORY)), np.uint8)
    history[:, : len(REPUTATION)] = np.rint(LEVELS * reputation)
    if activity is not None:
        history[:, len(REPUTATION) :] = np.rint(LEVELS * activity)
    return history


def pack(history: History) -> list[bytearray | None]:
    """A stored value for each message, or None if all zero. `sqlite3` is slow to bind `bytes`."""
    rows = history.view(f"V{len(HISTORY)}").ravel().tolist()
    return [bytearray(row) if row != _BLANK else None for row in rows]


def unpack(stored: Sequence[bytes | None]) -> History:
    """
    >>> unpack([None, bytes([0, 255])])[:, :3].tolist()
    [[0, 0, 0], [0, 255, 0]]
    """
    rows = b"".join((each or b"").ljust(len(HISTORY), b"\0") for each in stored)
    return np.frombuffer(rows, np.uint8).reshape(-1, len(HISTORY))


def _link_rows(contacts: list[str]) -> Floats:
    return np.frombuffer(b"".join(map(link_signals, contacts))).reshape(-1, len(LINK_SIGNALS))
