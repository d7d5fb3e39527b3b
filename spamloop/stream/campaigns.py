"""Recognises repeats of messages that are labelled, or waiting for a label."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import repeat

import numpy as np

from spamloop.model.calibration import Bools
from spamloop.review import campaigns as stored
from spamloop.review.reach import Copy, FindOriginal, KnownLabel, Wording
from spamloop.storage import campaigns
from spamloop.storage.campaigns import Change
from spamloop.storage.database import Connection
from spamloop.stream.copies import Copies, item_signatures
from spamloop.stream.policy import Integers, LabelMatches
from spamloop.text.duplicates import NearDuplicateIndex, Signatures, repeats_earlier, signatures

# Memory stays bounded by forgetting older changes; by then the model has learnt from them.
_REMEMBERED_CHANGES = 30_000


class KnownCampaigns:
    """For one thread at a time. Catch up under the write lock, so that it cannot lag."""

    def __init__(self, region: str | None) -> None:
        self._region = region
        self._start_again(0)

    def _start_again(self, last_change_id: int) -> None:
        self._since = self._last_change_id = max(last_change_id - _REMEMBERED_CHANGES, 0)
        self.labelled = LabelledWordings(self._region)
        self._waiting_index, self._waiting = NearDuplicateIndex(), set[int]()

    def catch_up(self, connection: Connection, last_change_id: int) -> None:
        if not self._last_change_id <= last_change_id <= self._since + 2 * _REMEMBERED_CHANGES:
            self._start_again(last_change_id)
        if last_change_id == self._last_change_id:
            return
        unread = campaigns.changed_since(connection, self._last_change_id)
        if (
            self._last_change_id > self._since
            and len(unread) < last_change_id - self._last_change_id
        ):
            # The missing changes were to messages since deleted, which may be remembered here.
            self._start_again(last_change_id)
            unread = campaigns.changed_since(connection, self._last_change_id)
        changes = {one.seq: one for one in unread}
        readable = [one for one in changes.values() if one.text is not None]
        self.labelled.forget(list(changes))
        self.labelled.add([one for one in readable if one.label])
        self._waiting.difference_update(changes)
        if waiting := [one for one in readable if one.waiting]:
            found = signatures([one.text or "" for one in waiting])
            copies = stored.as_copies(waiting, self._region, found)
            senders, ordinary = [c.sender for c in copies], np.array([c.ordinary for c in copies])
            seqs = np.array([one.seq for one in waiting], np.int64)
            self._add_waiting(item_signatures(found, senders, ordinary), seqs)
        self._last_change_id = last_change_id

    def add_own(self, found: Signatures, seqs: Integers) -> None:
        """Note the items that this scorer has just committed, to save reading them back."""
        if len(seqs):
            self._add_waiting(found, seqs)
            self._last_change_id += len(seqs)

    def _add_waiting(self, found: Signatures, seqs: Integers) -> None:
        self._waiting_index.add(found, seqs)
        self._waiting.update(seqs.tolist())

    def waiting(self, found: Signatures) -> Integers:
        """The number of the queue item that each message repeats, or 0."""
        waiting = np.zeros(len(found), np.int64)
        if self._waiting:
            keys, _ = self._waiting_index.match(found)
            rows = np.flatnonzero(keys > 0)
            waiting[rows] = [key if key in self._waiting else 0 for key in keys[rows].tolist()]
        return waiting


class LabelledWordings:
    """Labels grouped by near-duplicate wording. Wordings are numbered from 1."""

    def __init__(self, region: str | None) -> None:
        self._region, self._index, self._count = region, NearDuplicateIndex(), 0
        self._labels: dict[int, dict[int, KnownLabel]] = defaultdict(dict)
        self._wording_of: dict[int, int] = {}
        self._fingerprints: dict[int, int] = {}
        self._templates: dict[int, int] = {}
        self._built: dict[int, Wording] = {}

    def forget(self, seqs: Sequence[int]) -> None:
        for seq in seqs:
            if number := self._wording_of.pop(seq, 0):
                del self._labels[number][seq], self._fingerprints[seq]
                self._built.pop(number, None)

    def add(self, changes: Sequence[Change]) -> None:
        if not changes:
            return
        found = signatures([change.text or "" for change in changes])
        labels = stored.labels_among(changes, stored.as_copies(changes, self._region, found))
        rows = zip(changes, labels, self._file(found), found.fingerprints.tolist(), strict=True)
        for change, label, number, fingerprint in rows:
            self._labels[number][label.seq] = label
            self._wording_of[label.seq], self._fingerprints[label.seq] = number, fingerprint
            self._built.pop(number, None)
            if change.template is not None and not label.copy.short:
                self._templates[change.template] = number

    def _file(self, found: Signatures) -> list[int]:
        """The wording of each text, which is new if it matches none."""
        numbers, _ = self._index.match(found)
        new = np.flatnonzero(numbers < 0)
        leaders = new[~repeats_earlier(found[new])]
        numbers[leaders] = self._new_numbers(len(leaders))
        self._index.add(found[leaders], numbers[leaders])
        numbers = np.where(numbers < 0, self._index.match(found)[0], numbers)
        alone = np.flatnonzero(numbers < 0)
        numbers[alone] = self._new_numbers(len(alone))
        others = np.setdiff1d(np.arange(len(found)), leaders)
        self._index.add(found[others], numbers[others])
        return list(numbers.tolist())

    def _new_numbers(self, count: int) -> Integers:
        self._count += count
        return np.arange(self._count - count, self._count) + 1

    def _wording(self, number: int) -> Wording:
        if number not in self._built:
            self._built[number] = Wording(self._labels[number].values())
        return self._built[number]

    def match(
        self, connection: Connection, copies: Copies, blocked: Bools
    ) -> tuple[LabelMatches, Integers]:
        """The labels that reach each message, and the number of the message that it follows."""
        ham, spam, suspect, followed = np.zeros((4, len(blocked)), np.int64)
        if not self._wording_of:
            return LabelMatches(ham, spam, suspect), followed
        find_original = partial(stored.original, connection, self._region)
        numbers, _ = self._index.match(copies.signatures)
        # A link that is added or written otherwise makes no near-duplicate, but keeps the template.
        loose = (numbers < 0) & copies.has_contacts
        numbers[loose] = list(map(self._templates.get, copies.templates[loose].tolist(), repeat(0)))
        seen: dict[tuple[int, Copy, bool], tuple[KnownLabel | None, KnownLabel | None]] = {}
        rows = np.flatnonzero(numbers > 0)
        keys = zip(numbers[rows].tolist(), copies.take(rows), loose[rows].tolist(), strict=True)
        for row, key in zip(rows.tolist(), keys, strict=True):
            if key not in seen:
                seen[key] = self._look_up(*key, find_original)
            label, doubt = seen[key]
            if doubt:
                suspect[row] = doubt.event
            elif label and (label.is_spam or not blocked[row] or self._vouches(label, copies, row)):
                (spam if label.is_spam else ham)[row], followed[row] = label.event, label.seq
        return LabelMatches(ham, spam, suspect), followed

    def _look_up(
        self, number: int, copy: Copy, loose: bool, find_original: FindOriginal
    ) -> tuple[KnownLabel | None, KnownLabel | None]:
        """The label that the copy follows, or else one that makes it suspect."""
        wording = self._wording(number)
        label = wording.label_for(copy, find_original)
        # Unrelated texts can share a template, if most of their words have digits in them.
        if label and not (loose and label.copy.contacts != copy.contacts):
            return label, None
        resembled = None if loose else wording.resembled_by(copy, find_original)
        return None, resembled or wording.imitated_by(copy)

    def _vouches(self, ham: KnownLabel, copies: Copies, row: int) -> bool:
        """Against a score of spam. A stranger's variant may hide a contact that was not found."""
        same_sender = bool(ham.copy.sender) and ham.copy.sender == copies.senders[row]
        return same_sender or self._fingerprints[ham.seq] == int(
            copies.signatures.fingerprints[row]
        )
