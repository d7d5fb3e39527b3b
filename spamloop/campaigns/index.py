"""Gives each text its campaign: the fingerprint of the first text with nearly its wording."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from spamloop.arrays import Bools, Integers
from spamloop.text.duplicates import NearDuplicateIndex, leaders
from spamloop.text.signatures import BANDS, Signatures

# Past this, the half that has been unused longest is forgotten. An exact copy of a forgotten first
# text still gets its campaign, since that is its own fingerprint.
_MOST_WORDINGS, _ROOM_FOR_A_BATCH = 2**18, 10_000


class Assigned(NamedTuple):
    """`new` marks the first text with each fingerprint that the index lacks, and `leads` those of
    them that are near no other."""

    campaigns: Integers
    new: Bools
    leads: Bools


class CampaignIndex:
    def __init__(self) -> None:
        self._index, self._used, self._clock = NearDuplicateIndex(), np.zeros(0, np.int64), 0
        self._last: tuple[Signatures, Assigned] | None = None

    def assign(self, signatures: Signatures) -> Assigned:
        """Learns nothing: `add` the result once it is stored. Until then, asking again is free."""
        if self._last and self._last[0] is signatures:
            return self._last[1]
        rows, prints = self._index.match(signatures), signatures.fingerprints
        campaigns, new, leads = prints.copy(), rows < 0, rows < 0
        known, unknown = np.flatnonzero(~new), np.flatnonzero(new)
        campaigns[known] = self._index.keys[rows[known]]
        new[known] = self._index.signatures.fingerprints[rows[known]] != prints[known]
        self._clock += 1
        self._used[rows[known]] = self._clock
        if len(unknown) > 1:
            first = unknown[leaders(signatures[unknown])]
            campaigns[unknown], leads[unknown] = campaigns[first], first == unknown
        if len(candidates := np.flatnonzero(new)) > 1:
            new[:] = False
            new[candidates[np.unique(prints[candidates], return_index=True)[1]]] = True
        self._last = signatures, Assigned(campaigns, new, leads)
        return self._last[1]

    def add(self, signatures: Signatures, assigned: Assigned) -> None:
        """Only a lead draws variants, or a wording could drift step by step into another."""
        self._last = None
        if not len(rows := np.flatnonzero(assigned.new)):
            return
        new, first = signatures[rows], len(self._index)
        new.sketches[~assigned.leads[rows], :BANDS] = 0
        self._index.add(new, assigned.campaigns[rows])
        if len(self._index) > len(self._used):
            self._used = np.resize(self._used, 2 * len(self._index))
        self._used[first : len(self._index)] = self._clock

    def learn(self, signatures: Signatures, campaigns: Integers) -> None:
        """From stored messages, whose campaigns hold even where this index would give others."""
        given, new, leads = self.assign(signatures)
        firsts = np.unique(signatures.fingerprints, return_index=True)[1]
        other = firsts[given[firsts] != campaigns[firsts]]
        new[other] = leads[other] = True
        self.add(signatures, Assigned(campaigns, new, leads))

    def trim(self, *kept: Collection[int]) -> None:
        """Bound the memory. The campaigns in `kept` go last."""
        if len(self._index) > _MOST_WORDINGS - _ROOM_FOR_A_BATCH:
            signatures, campaigns = self._index.signatures, self._index.keys
            wanted = np.isin(campaigns, np.fromiter((c for each in kept for c in each), np.int64))
            used = self._used[: len(campaigns)]
            order = np.lexsort((used, wanted & signatures.has_variants))
            rows = np.sort(order[-_MOST_WORDINGS // 2 :])
            self._index, self._last = NearDuplicateIndex(_MOST_WORDINGS), None
            self._index.add(signatures[rows], campaigns[rows])
            self._used[: len(rows)] = used[rows]
