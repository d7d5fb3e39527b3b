"""Which copies of a wording a label reaches. Pure, and the only place that decides it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from spamloop.model.calibration import Bools
from spamloop.text.contacts import sender_kind
from spamloop.text.duplicates import Signatures

SPAM_LIKE = 0.5
_SHORT_CHARACTERS = 50
_LONGEST_SHORT_CODE = 7
# With ham labels on so many sets of contacts, new contacts are usual for the wording.
_VARIED_CONTACTS = 3


class Copy(NamedTuple):
    """What tells the copies of a wording apart. `sender` and `contacts` are canonical, or empty."""

    sender: str
    contacts: str
    short: bool = False
    spam_like: bool = False
    code: bool = False

    @property
    def ordinary(self) -> bool:
        """Whether anyone might write it, so that a label on it says nothing of other senders."""
        if self.short:
            return self.code or bool(self.sender) or not self.spam_like
        return self.code or not (self.contacts or self.spam_like)

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(self.contacts.split())

    @property
    def places(self) -> frozenset[str]:
        """The contacts without the paths of shortened links, which honest senders vary too."""
        return frozenset(key.partition("/")[0] for key in self.contacts.split())


class KnownLabel(NamedTuple):
    """A person's label. `event` orders labels in time, and `seq` is the message."""

    event: int
    seq: int
    is_spam: bool
    copy: Copy


FindOriginal = Callable[[int], Copy | None]
"""From the number of a spam to the genuine message whose wording it copied, if there is one."""


def short_texts(texts: Sequence[str], signatures: Signatures) -> Bools:
    short: Bools = signatures.sketches[:, 0] == 0
    rows = np.flatnonzero(short)
    short[rows] = [len(texts[row]) < _SHORT_CHARACTERS for row in rows.tolist()]
    return short


def is_named(sender: str) -> bool:
    """Names and short codes are registered, and cost more to change than a SIM card."""
    if len(sender) > _LONGEST_SHORT_CODE and sender[0] == "+":  # Most senders, and quick to tell.
        return False
    return sender_kind(sender) in ("name", "short code")


def original_among(earlier: Sequence[Copy], later: Sequence[Copy]) -> Copy | None:
    """Who used a wording first or most, given its copies before a spam and from that spam on.

    The first message of a rotating campaign is no original: its contacts are used once, among many.
    """
    if not earlier:
        return None
    commonest, count = Counter(copy.contacts for copy in earlier).most_common(1)[0]
    first = earlier[0].contacts
    repeated = len(earlier) > 1 and earlier[1].contacts == first
    only_other = len({copy.contacts for copy in (*earlier, *later)}) == 2
    usual = commonest if count > max(len(earlier) / 2, 2) else ""
    contacts = usual or (first if repeated or only_other else "")
    return next(copy for copy in earlier if copy.contacts == contacts) if contacts else None


class Wording:
    """The labels on the near-duplicates of one text.

    >>> notice, phish = Copy("post", "host:post.example"), Copy("+15550100123", "host:bad.example")
    >>> wording = Wording([KnownLabel(1, 1, False, notice)])
    >>> wording.label_for(phish, lambda seq: None), wording.imitated_by(phish).seq
    (None, 1)
    """

    def __init__(self, labels: Iterable[KnownLabel]) -> None:
        self.labels = sorted(labels)
        self._ham = [label for label in self.labels if not label.is_spam]
        in_force = self._without_corrected()
        self._spam = [label for label in in_force if label.is_spam]
        self._by_pair = {label.copy[:2]: label for label in in_force}
        self._by_contacts = {label.copy.contacts: label for label in in_force}
        self._by_sender = {label.copy.sender: label for label in in_force if label.copy.sender}
        self._spreading = [label for label in self._spam if not label.copy.ordinary]
        self._ham_keys = {key for label in self._ham for key in label.copy.keys}
        self._ham_places = {key for label in self._ham for key in label.copy.places}
        self._ham_senders = {label.copy.sender for label in self._ham} - {""}
        self._spam_senders = {label.copy.sender for label in self._spam} - {""}
        self._spam_contacts = {label.copy.contacts for label in self._spam}
        self._names_rotate = sum(map(is_named, self._spam_senders)) > 1
        self._original: Copy | None = None
        self._searched = False

    def label_for(self, copy: Copy, find_original: FindOriginal) -> KnownLabel | None:
        """The label that this copy follows. Of equally near labels, the latest."""
        if label := self._by_pair.get(copy[:2]):
            # Without a sender, nothing ties a code or a "Hi mum" to the one that was spam.
            anonymous = not copy.sender and (copy.code or (copy.short and not copy.contacts))
            return None if label.is_spam and anonymous and copy.ordinary else label
        label = self._by_contacts.get(copy.contacts)
        if label and (copy.contacts or not (label.is_spam or copy.short or copy.code)):
            return label
        label = self._rotated_from(copy)
        return None if label is None or self._is_genuine(copy, find_original) else label

    def imitated_by(self, copy: Copy) -> KnownLabel | None:
        """For a copy that follows no label, the ham whose wording it has with a new contact."""
        if not self._ham or copy.short or copy.keys <= self._ham_keys:
            return None
        if copy.sender in self._ham_senders:
            forged = copy.sender in self._spam_senders and not copy.places <= self._ham_places
            return self._ham[-1] if forged else None
        if not (copy.sender or self._spam) and len(self._by_contacts) >= _VARIED_CONTACTS:
            return None
        return self._ham[-1]

    def resembled_by(self, copy: Copy, find_original: FindOriginal) -> KnownLabel | None:
        """For a copy that follows no label, the spam whose wording it has under a new name.

        It may be the genuine sender, or the campaign under another name. A person must tell.
        """
        if (
            copy.sender in self._by_sender
            or copy.ordinary
            or not (copy.contacts and self._spreading)
        ):
            return None
        return None if self._is_genuine(copy, find_original) else self._spreading[-1]

    def _without_corrected(self) -> list[KnownLabel]:
        """A later ham label with its contacts, or its sender and hosts, ends a spam label."""
        kept, contacts, senders = [], set(), set()
        for label in reversed(self.labels):
            copy = label.copy
            if not label.is_spam:
                contacts.add(copy.contacts)
                senders.add((copy.sender, copy.places))
            elif (copy.contacts and copy.contacts in contacts) or (
                (copy.sender, copy.places) in senders
            ):
                continue
            kept.append(label)
        return kept[::-1]

    def _rotated_from(self, copy: Copy) -> KnownLabel | None:
        """The spam label that reaches a copy with another sender or other contacts."""
        if own := self._by_sender.get(copy.sender):
            return own if own.is_spam else None
        if copy.ordinary or not self._spreading:
            return None
        if copy.sender and is_named(copy.sender) and not (copy.contacts and self._names_rotate):
            keys = copy.keys
            carried = (one for one in self._spreading[::-1] if frozenset() < one.copy.keys <= keys)
            return next(carried, None)
        return self._spreading[-1]

    def _is_genuine(self, copy: Copy, find_original: FindOriginal) -> bool:
        # A spam label on contacts says nothing against the same words without them.
        if not copy.contacts:
            return "" not in self._by_contacts
        if copy.keys <= self._ham_keys:
            return True
        if not self._searched:
            self._original = find_original(min(label.seq for label in self._spam))
            self._searched = True
        original = self._original
        if original is None or original.contacts in self._spam_contacts:
            return False
        same_sender = bool(copy.sender) and copy.sender == original.sender
        return copy.contacts == original.contacts or (
            same_sender and copy.sender not in self._spam_senders
        )
