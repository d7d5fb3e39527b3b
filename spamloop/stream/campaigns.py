"""Recognises repeats of messages that are labelled, or waiting for a label."""

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Bools
from spamloop.model.duplicates import NearDuplicateIndex, Signatures, signatures
from spamloop.storage import campaigns
from spamloop.storage.database import Connection
from spamloop.stream.policy import LabelMatches

# Memory stays bounded by forgetting older changes; by then the model has learnt from them.
_REMEMBERED_CHANGES = 30_000


class KnownCampaigns:
    """For one thread at a time. Catch up under the write lock, so that it cannot lag."""

    def __init__(self) -> None:
        self._start_again(0)

    def _start_again(self, last_change_id: int) -> None:
        self._since = self._last_change_id = max(last_change_id - _REMEMBERED_CHANGES, 0)
        self._labelled_index, self._waiting_index = NearDuplicateIndex(), NearDuplicateIndex()
        self._labelled: dict[int, tuple[int, bool]] = {}
        self._waiting: set[int] = set()

    def catch_up(self, connection: Connection, last_change_id: int) -> None:
        if not self._last_change_id <= last_change_id <= self._since + 2 * _REMEMBERED_CHANGES:
            self._start_again(last_change_id)
        if last_change_id == self._last_change_id:
            return
        changes = campaigns.changed_since(connection, self._last_change_id)
        if any(change.label is None and change.seq in self._labelled for change in changes):
            # A withdrawn label would hide any older one for the same text.
            self._start_again(last_change_id)
            changes = campaigns.changed_since(connection, self._last_change_id)
        readable = [change for change in changes if change.text is not None]
        labelled = [change for change in readable if change.label]
        waiting = [change for change in readable if change.waiting]
        self._labelled.update((c.seq, (c.event or 0, c.label == "spam")) for c in labelled)
        self._waiting.difference_update(change.seq for change in changes)
        self._waiting.update(change.seq for change in waiting)
        for index, added in ((self._labelled_index, labelled), (self._waiting_index, waiting)):
            if added:
                keys = np.array([change.seq for change in added], np.int64)
                index.add(signatures([change.text or "" for change in added]), keys)
        self._last_change_id = last_change_id

    def add_own(self, found: Signatures, seqs: NDArray[np.int64]) -> None:
        """Note the items that this scorer has just committed, to save reading them back."""
        if len(seqs):
            self._waiting_index.add(found, seqs)
            self._waiting.update(seqs.tolist())
            self._last_change_id += len(seqs)

    def labels(self, found: Signatures, blocked: Bools) -> tuple[LabelMatches, NDArray[np.int64]]:
        """The labels that reach each message, and the number of the message that it follows."""
        ham, spam, imitated, followed = np.zeros((4, len(found)), np.int64)
        if self._labelled:
            keys, exact = self._labelled_index.match(found)
            for row in np.flatnonzero(keys > 0).tolist():
                event, is_spam = self._labelled[int(keys[row])]
                # A variant of a known ham may be that ham with a spammer's link in it.
                if is_spam or exact[row] or not blocked[row]:
                    (spam if is_spam else ham)[row], followed[row] = event, keys[row]
        return LabelMatches(ham, spam, imitated), followed

    def waiting(self, found: Signatures) -> NDArray[np.int64]:
        """The number of the queue item that each message repeats, or 0."""
        waiting = np.zeros(len(found), np.int64)
        if self._waiting:
            keys, _ = self._waiting_index.match(found)
            rows = np.flatnonzero(keys > 0)
            waiting[rows] = [key if key in self._waiting else 0 for key in keys[rows].tolist()]
        return waiting
