"""What a scorer knows of campaigns, and what that says of each message of a batch."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from spamloop import background
from spamloop.arrays import Bools, Integers
from spamloop.campaigns.index import Assigned, CampaignIndex
from spamloop.campaigns.new_sources import NewSource, NewSources
from spamloop.campaigns.owners import Owners, contact_hashes, is_established
from spamloop.campaigns.reach import Reach, read_reach
from spamloop.campaigns.sources import Origins
from spamloop.storage import campaigns as store
from spamloop.storage import categories, labels, messages
from spamloop.storage.causes import LABEL
from spamloop.storage.database import Connection
from spamloop.storage.ledger import Ledger
from spamloop.text.duplicates import signatures
from spamloop.text.signatures import Signatures

# A scorer that starts learns the variants of so many messages, labels and reports.
_WARM_UP_MESSAGES, _WARM_UP_LABELS, _WARM_UP_REPORTS = 20_000, 30_000, 2_000
_MOST_CACHED = 20_000
_NO_LABELS = Reach(())


class Findings(NamedTuple):
    """For each message a stored cause or 0, with its `cause_id` and `cause_count`.

    `is_spam` tells the label of those with the cause `LABEL`.
    """

    cause: Integers
    cause_id: Integers
    cause_count: Integers
    is_spam: Bools


@dataclass(frozen=True, slots=True)
class Placed:
    """A batch among the campaigns. `distinctive` wordings are too long to be written by chance."""

    signatures: Signatures
    origins: Origins
    distinctive: Bools
    sent_at: Sequence[float | None]
    campaigns: Integers
    new: Bools
    leads: Bools
    sources: Integers

    def time(self, row: int, now: float) -> float:
        """A log that is read in a moment still shows who had a wording first, and for how long."""
        return min(sent, now) if (sent := self.sent_at[row]) else now


class Known:
    """Be in `turn` from `catch_up` to the end of the transaction, and enter it inside that."""

    def __init__(self, region: str | None) -> None:
        self._lock, self._region, self._uncommitted = threading.Lock(), region, False
        self._start_again()

    def _start_again(self) -> None:
        self._indexing: Callable[[], None] | None = None
        self._index, self._owners = CampaignIndex(), Owners()
        self._new_sources, self._labelled = NewSources(self._owners, self._region), set[int]()
        self._reach: dict[int, Reach] = {}
        self._last_message = self._last_label = self._erasures = self._last_report = 0
        self.corrections: dict[int, categories.Correction] = {}
        self._category_version = 0

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._lock:
            if self._uncommitted:  # It has learnt of a batch that may not have been stored.
                self._start_again()
                self._uncommitted = False
            if indexing := self._indexing:
                self._indexing = None
                indexing()
                self._index.trim(self._labelled, self._owners.claims)
            yield
            self._uncommitted = False

    def look_ahead(self, found: Signatures) -> None:
        """Spares `place` its search, unless another scorer stores a new wording meanwhile."""
        with self.turn():
            self._index.assign(found)

    def catch_up(self, connection: Connection, totals: Ledger) -> None:
        last_label = labels.last_label_id(connection)
        if totals.messages < self._last_message or last_label < self._last_label:
            self._start_again()  # A backup was restored.
        if totals.label_erasures != self._erasures:
            self._reach, self._erasures = {}, totals.label_erasures
        if totals.messages != self._last_message:
            after = max(totals.messages - _WARM_UP_MESSAGES, self._last_message)
            only_new = after == self._last_message > 0
            self._learn(store.wordings(connection, after, totals.messages, only_new))
            self._learn(self._owners.catch_up(connection))
            self._last_message = totals.messages
        if last_label != self._last_label:
            changed = labels.labelled_campaigns(connection, self._last_label)
            self._labelled.update(changed)
            for campaign in changed:
                self._reach.pop(campaign, None)
            found = store.labelled_wordings(connection, self._last_label, _WARM_UP_LABELS)
            self._learn([(campaign, text) for campaign, text, _, _ in found])
            self._new_sources.banned.update(
                *(contact_hashes(its) for *_, its, label in found if label == "spam")
            )
            self._last_label = last_label
        if totals.category_version != self._category_version:
            self.corrections = {c.campaign: c for c in categories.corrections(connection)[::-1]}
            self._learn([(one.campaign, one.text) for one in self.corrections.values()])
            self._category_version = totals.category_version

    def catch_up_on_reports(self, connection: Connection) -> None:
        lowest = messages.lowest_number(connection)
        last = min(self._last_report - 1, lowest + _WARM_UP_REPORTS)
        self._learn(store.wordings(connection, lowest - 1, last)[::-1])
        self._last_report = lowest

    def _learn(self, wordings: Sequence[tuple[int, str]]) -> None:
        if wordings:
            campaigns, texts = zip(*wordings, strict=True)
            self._index.learn(signatures(texts), np.array(campaigns, np.int64))

    def campaigns_of(self, texts: Sequence[str]) -> list[int]:
        return list(self._index.assign(signatures(texts)).campaigns.tolist())

    def place(
        self,
        found: Signatures,
        origins: Origins,
        distinctive: Bools,
        sent_at: Sequence[float | None],
    ) -> Placed:
        assigned = self._index.assign(found)
        return Placed(
            found, origins, distinctive, sent_at, *assigned, origins.sources(assigned.campaigns)
        )

    def judge(self, connection: Connection, placed: Placed, codes: Bools, now: float) -> Findings:
        """The label that reaches each, or else whether it rotates a scam or imitates an owner."""
        causes = np.zeros((3, len(placed.sources)), np.int64)
        is_spam = np.zeros(len(placed.sources), np.bool_)
        campaigns, contacts = placed.campaigns.tolist(), placed.origins.contacts
        exposed = contacts.filled() & placed.distinctive
        rows = np.flatnonzero(exposed)
        rows = np.array([r for r in rows.tolist() if campaigns[r] in self._owners.lasting], np.intp)
        if labelled := self._labelled.intersection(campaigns):
            self._read_labels(connection, labelled)
            rows = np.union1d(rows, np.flatnonzero(list(map(labelled.__contains__, campaigns))))
        if not len(rows):
            return Findings(causes[0], causes[1], causes[2], is_spam)
        _, firsts, each = np.unique(placed.sources[rows], return_index=True, return_inverse=True)
        sources, parties = placed.sources.tolist(), placed.origins.parties().tolist()
        for row in rows[firsts].tolist():
            campaign = campaigns[row]
            reach = self._reach.get(campaign, _NO_LABELS)
            if label := reach.of_source(sources[row]):
                causes[:2, row], is_spam[row] = (LABEL, label.event), label.label == "spam"
            elif exposed[row]:
                new = NewSource(campaign, sources[row], parties[row], contacts[row], codes[row])
                if found := self._new_sources.judge(connection, reach, new, placed.time(row, now)):
                    causes[:, row] = found
        causes[:, rows], is_spam[rows] = causes[:, rows[firsts][each]], is_spam[rows[firsts][each]]
        return Findings(causes[0], causes[1], causes[2], is_spam)

    def are_established(self, placed: Placed, among: Bools, now: float) -> Bools:
        """Whether this wording, party and contacts have been let through for hours."""
        found = np.zeros(len(among), np.bool_)
        if self._owners.lasting and among.any():
            parties, contacts = placed.origins.parties(), placed.origins.contacts
            for row in np.flatnonzero(among).tolist():
                sent = placed.time(row, now)
                claim = self._owners.of(placed.campaigns[row], sent).get(parties[row])
                if claim and is_established(claim, sent):
                    found[row] = contact_hashes(contacts[row]) <= claim.contacts
        return found

    def _read_labels(self, connection: Connection, campaigns: set[int]) -> None:
        if len(self._reach) > _MOST_CACHED:
            self._reach = {}
        self._reach |= read_reach(connection, (one for one in campaigns if one not in self._reach))

    def save(
        self,
        connection: Connection,
        placed: Placed,
        unblocked: Bools,
        first: int,
        now: float,
    ) -> None:
        """Store who sent what. A wording without contacts is noted only once it repeats."""
        self._uncommitted = True
        assigned = Assigned(placed.campaigns, placed.new, placed.leads)
        self._last_message += len(placed.new)
        origins, parties = placed.origins, placed.origins.parties()
        worth = unblocked & placed.distinctive & (parties != 0)
        rows = np.flatnonzero(worth & (~placed.leads | origins.contacts.filled()))
        contacts = map(origins.contacts.__getitem__, chosen := rows.tolist())
        sent = zip(placed.campaigns[rows].tolist(), parties[rows].tolist(), contacts, strict=True)
        stamps = [(first + row, placed.time(row, now)) for row in chosen]
        self._owners.save(connection, list(sent), stamps, now)
        indexing = partial(self._index.add, placed.signatures, assigned)
        self._indexing = background.begin(indexing, len(placed.new))
