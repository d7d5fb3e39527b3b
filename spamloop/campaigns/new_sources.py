"""The two exceptions for a source that no label reaches: a rotated scam, and an imitation."""

from collections import defaultdict
from typing import NamedTuple

from spamloop.campaigns.owners import (
    EXPIRY_SECONDS,
    Owners,
    contact_hashes,
    is_established,
    is_sole,
    owner,
)
from spamloop.campaigns.reach import Reach
from spamloop.campaigns.rotation import Rotation
from spamloop.campaigns.sources import origins_of
from spamloop.storage import campaigns as store
from spamloop.storage.causes import IMITATION, MOST_COUNTED, ROTATED, SUSPECT
from spamloop.storage.database import Connection

_MOST_CACHED, _RECOUNT_SECONDS = 20_000, 600.0

Finding = tuple[int, int, int]
"""A cause, with its `cause_id` and `cause_count`."""


class NewSource(NamedTuple):
    campaign: int
    source: int
    party: int
    contacts: str
    is_code: bool


class _Record(NamedTuple):
    """What stored traffic showed of an owner `at` some time: its `latest` of so many `messages`."""

    at: float
    party: int
    latest: int
    messages: int
    is_sole: bool


class NewSources:
    """`banned` are the contacts of messages labelled spam."""

    def __init__(self, owners: Owners, region: str | None) -> None:
        self._owners, self._region, self.banned = owners, region, set[str]()
        self._rotations: dict[int, tuple[Reach, Rotation]] = {}
        self._records: dict[int, _Record] = {}

    def judge(
        self, connection: Connection, reach: Reach, new: NewSource, now: float
    ) -> Finding | None:
        if len(self._rotations) + len(self._records) > _MOST_CACHED:
            self._rotations, self._records = {}, {}
        if any(label.label == "spam" for label in reach.in_force):
            of, rotation = self._rotations.get(new.campaign, (None, None))
            if of is not reach or rotation is None:
                rotation = Rotation(reach, store.sources(connection, new.campaign), self._region)
                self._rotations[new.campaign] = reach, rotation
            is_strange = self._any_strange(contact_hashes(new.contacts), now)
            if rotation.blocks(new.source, new.party, new.contacts, is_strange):
                return ROTATED, rotation.event, 0
        return self._imitation(connection, reach, new, now)

    def _imitation(
        self, connection: Connection, reach: Reach, new: NewSource, now: float
    ) -> Finding | None:
        claims, party = self._owners.of(new.campaign, now), new.party
        ham = [label for label in reach.in_force if label.label == "ham"]
        named = origins_of(ham, self._region).parties().tolist() if ham else []
        # With no account and no sender, each labelled source may be another party.
        vouched: dict[int, frozenset[str]] = defaultdict(frozenset)
        for label, its_party in zip(ham, named, strict=True):
            vouched[its_party or label.source or 0] |= contact_hashes(label.contacts or "")
        first = owner(claims, vouched, now)
        if first is None or first == party or party in vouched:
            return None
        if party in claims and is_established(claims[party], now):
            return None
        had = frozenset().union(*vouched.values(), *(claim.contacts for claim in claims.values()))
        # A code's wording is stock until it names a contact, and its recipient cannot wait.
        if (new.is_code and not had) or not self._any_strange(
            contact_hashes(new.contacts) - had, now
        ):
            return None
        if not party or not (first in claims or first in named):
            return (SUSPECT, ham[-1].event, 0) if ham else None
        record = self._records.get(new.campaign)
        if not (record and record.party == first and 0 <= now - record.at < _RECOUNT_SECONDS):
            record = self._records[new.campaign] = self._read_record(
                connection, new.campaign, first, had, now
            )
        example = record.latest or (ham[-1].seq if ham else 0)
        return (IMITATION, example, max(record.messages, 1)) if example and record.is_sole else None

    def _any_strange(self, contacts: frozenset[str], now: float) -> bool:
        """Whether one of them is new to the honest traffic of every campaign."""
        return any(c in self.banned or not self._owners.has_long_known(c, now) for c in contacts)

    def _read_record(
        self, connection: Connection, campaign: int, party: int, had: frozenset[str], now: float
    ) -> _Record:
        """Claims are bounded, and an upgrade brings none, so the messages have the last word."""
        found = store.unchallenged(connection, campaign, now - EXPIRY_SECONDS)
        own, contacts = [], defaultdict[int, set[str]](set, {party: set(had)})
        for one, its in zip(found, origins_of(found, self._region).parties().tolist(), strict=True):
            if its:
                contacts[its] |= contact_hashes(one.contacts or "")
            if its == party:
                own.append(one.seq)
        counted = min(len(own), MOST_COUNTED)
        return _Record(now, party, max(own, default=0), counted, is_sole(party, contacts))
