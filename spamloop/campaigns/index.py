"""Gives each text its campaign: the fingerprint of the first text with nearly its wording."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamloop.campaigns.sources import Keys
from spamloop.text.duplicates import NearDuplicateIndex, leaders
from spamloop.text.signatures import BANDS, Signatures

# Past this, the half that has been unused longest is forgotten. An exact copy of a forgotten first
# text still gets its campaign, since that is its own fingerprint.
_MOST_WORDINGS = 2**18


class Assigned(NamedTuple):
    """`new` marks the first text with each fingerprint that the index lacks."""

    campaigns: Keys
    new: NDArray[np.bool_]


class CampaignIndex:
    def __init__(self) -> None:
        self._index, self._used, self._clock = NearDuplicateIndex(), np.zeros(0, np.int64), 0

    def assign(self, signatures: Signatures) -> Assigned:
        """Learns nothing: `add` the new ones once they are stored."""
        rows = self._index.match(signatures)
        campaigns, new = signatures.fingerprints.copy(), rows < 0
        known = np.flatnonzero(~new)
        campaigns[known] = self._index.keys[rows[known]]
        new[known] = (
            self._index.signatures.fingerprints[rows[known]] != signatures.fingerprints[known]
        )
        self._clock += 1
        self._used[rows[known]] = self._clock
        if len(unknown := np.flatnonzero(rows < 0)) > 1:
            campaigns[unknown] = campaigns[unknown[leaders(signatures[unknown])]]
        candidates = np.flatnonzero(new)
        new[:] = False
        new[candidates[np.unique(signatures.fingerprints[candidates], return_index=True)[1]]] = True
        return Assigned(campaigns, new)

    def add(self, signatures: Signatures, campaigns: Keys) -> None:
        """Only a first text draws variants, or a wording could drift step by step into another."""
        rows = np.flatnonzero(self._index.match(signatures) >= 0)
        sketches = signatures.sketches.copy()
        sketches[rows, :BANDS] = 0
        sketches[leaders(signatures) != np.arange(len(signatures)), :BANDS] = 0
        self._file(Signatures(signatures.fingerprints, sketches), campaigns)

    def learn(self, signatures: Signatures, campaigns: Keys) -> None:
        """From stored messages, whose campaigns hold even where this index would give others."""
        given, new = self.assign(signatures)
        _, firsts = np.unique(signatures.fingerprints, return_index=True)
        firsts.sort()
        differs = given[firsts] != campaigns[firsts]
        same, other = firsts[new[firsts] & ~differs], firsts[differs]
        self.add(signatures[same], campaigns[same])
        self._file(signatures[other], campaigns[other])

    def trim(self, *kept: Collection[int]) -> None:
        """Bound the memory. The campaigns in `kept` go last."""
        if len(self._index) > _MOST_WORDINGS:
            signatures, campaigns = self._index.signatures, self._index.keys
            wanted = np.isin(campaigns, np.fromiter((c for each in kept for c in each), np.int64))
            used = self._used[: len(campaigns)]
            order = np.lexsort((used, wanted & signatures.has_variants))
            rows = np.sort(order[-_MOST_WORDINGS // 2 :])
            self._index = NearDuplicateIndex()
            self._index.add(signatures[rows], campaigns[rows])
            self._used[: len(rows)] = used[rows]

    def _file(self, signatures: Signatures, campaigns: Keys) -> None:
        first = len(self._index)
        self._index.add(signatures, campaigns)
        if len(self._index) > len(self._used):
            self._used = np.resize(self._used, 2 * len(self._index))
        self._used[first : len(self._index)] = self._clock
