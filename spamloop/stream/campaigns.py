"""Recognises repeats of messages that are labelled, or waiting for a label."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Bools
from spamloop.model.duplicates import NearDuplicateIndex, Signatures, signatures
from spamloop.storage import campaigns
from spamloop.storage.database import Connection

# Memory stays bounded by forgetting older changes; by then the model has learnt from them.
_REMEMBERED_CHANGES = 30_000


class Matches(NamedTuple):
    """For each message, the number of the one it repeats, or 0."""

    labelled: NDArray[np.int64]
    labelled_spam: Bools
    waiting: NDArray[np.int64]


class KnownCampaigns:
    """For one thread at a time. Catch up under the write lock, so that it cannot lag."""

    def __init__(self) -> None:
        self._start_again(0)

    def _start_again(self, last_change_id: int) -> None:
        self._since = self._last_change_id = max(last_change_id - _REMEMBERED_CHANGES, 0)
        self._labelled_index, self._waiting_index = NearDuplicateIndex(), NearDuplicateIndex()
        self._is_spam: dict[int, bool] = {}
        self._waiting: set[int] = set()

    def catch_up(self, connection: Connection, last_change_id: int) -> None:
        if not self._last_change_id <= last_change_id <= self._since + 2 * _REMEMBERED_CHANGES:
            self._start_again(last_change_id)
        if last_change_id == self._last_change_id:
            return
        changes = campaigns.changed_since(connection, self._last_change_id)
        if any(change.label is None and change.seq in self._is_spam for change in changes):
            # A withdrawn label would hide any older one for the same text.
            self._start_again(last_change_id)
            changes = campaigns.changed_since(connection, self._last_change_id)
        readable = [change for change in changes if change.text is not None]
        labelled = [change for change in readable if change.label]
        waiting = [change for change in readable if change.waiting]
        self._is_spam.update((change.seq, change.label == "spam") for change in labelled)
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

    def match(self, found: Signatures, blocked: Bools) -> Matches:
        labelled, waiting = np.zeros((2, len(blocked)), np.int64)
        spam = np.zeros(len(blocked), np.bool_)
        if self._is_spam:
            keys, exact = self._labelled_index.match(found)
            spam[keys > 0] = [self._is_spam[key] for key in keys[keys > 0].tolist()]
            # A variant of a known ham may be that ham with a spammer's link in it.
            labelled = np.where((keys > 0) & (exact | spam | ~blocked), keys, 0)
        if self._waiting:
            keys, _ = self._waiting_index.match(found)
            rows = np.flatnonzero((keys > 0) & (labelled == 0))
            waiting[rows] = [key if key in self._waiting else 0 for key in keys[rows].tolist()]
        return Matches(labelled, spam, waiting)
