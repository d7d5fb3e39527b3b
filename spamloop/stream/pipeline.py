"""Takes a batch through the stages: read, signals, score, policy, select and commit."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from spamloop.clock import Clock
from spamloop.config import Config
from spamloop.errors import InputError
from spamloop.model.version import Model
from spamloop.records import Decision
from spamloop.review import reports, upkeep
from spamloop.storage import ledger, messages, queue
from spamloop.storage.database import Connection, Database
from spamloop.stream import policy
from spamloop.stream.active import ActiveModel
from spamloop.stream.campaigns import KnownCampaigns
from spamloop.stream.commit import Decided, commit
from spamloop.stream.copies import Copies
from spamloop.stream.intake import Batch, is_empty
from spamloop.stream.items import Items
from spamloop.stream.read import ReadBatch, read
from spamloop.stream.rules import ActiveRules, Matched
from spamloop.stream.score import Scores, score
from spamloop.stream.select import select
from spamloop.stream.signals import signals

# Other writers get a turn between transactions of this size.
_LARGEST_TRANSACTION = 10_000


class _StaleError(Exception):
    """The model or the rules changed, or held messages fell due; decide the batch again."""


class _Scored(NamedTuple):
    """All that is known of a batch before the write lock is taken."""

    model: Model
    read: ReadBatch
    scores: Scores
    matched: Matched
    copies: Copies


class Pipeline:
    def __init__(
        self, database: Database, config: Config, clock: Clock, active: ActiveModel
    ) -> None:
        self._database, self._config, self._clock, self._active = database, config, clock, active
        self._known = KnownCampaigns(config.region)
        self.rules = ActiveRules(database, config.region)

    def process(self, batch: Batch) -> list[Decision]:
        count = len(batch.texts)
        if count > _LARGEST_TRANSACTION:
            starts = range(0, count, _LARGEST_TRANSACTION)
            parts = (batch.take(range(count)[at : at + _LARGEST_TRANSACTION]) for at in starts)
            return [decision for part in parts for decision in self.process(part)]
        # Ids are nearly always new, so they are looked up only after one has clashed.
        try:
            return self._process_new(batch, careful=False)
        except messages.DuplicateIdError:
            while True:
                try:
                    return self._process_with_repeats(batch)
                except messages.DuplicateIdError:
                    continue  # Another process stored one of them meanwhile.

    def _process_with_repeats(self, batch: Batch) -> list[Decision]:
        with self._database.read() as connection:
            stored = messages.decisions(connection, [id for id in batch.ids if id])
        if taken := [id for id, decision in stored.items() if decision is None]:
            raise InputError(f"The id {taken[0]!r} belongs to a training example. Use another.")
        first_row: dict[str | int, int] = {}
        for row, id in enumerate(batch.ids):
            if id not in stored:
                first_row.setdefault(id or row, row)
        new = batch.take(list(first_row.values()))
        made = self._process_new(new, careful=True) if first_row else []
        decided = dict(zip(first_row, made, strict=True))
        decided.update((id, decision) for id, decision in stored.items() if decision)
        return [decided[id or row] for row, id in enumerate(batch.ids)]

    def _process_new(self, batch: Batch, careful: bool) -> list[Decision]:
        model = self._active.loaded or self._active.current()
        rules = self.rules.loaded
        rule_change: int | None = rules.change
        while True:
            found = read(batch, model.classifier, self._config.region)
            scores = score(found, signals(found), model)
            matched = rules.match_batch(found, self._clock.now())
            copies = Copies(found, scores.p_spam, np.zeros(len(scores.p_spam), np.bool_))
            try:
                return self._store(
                    _Scored(model, found, scores, matched, copies), rule_change, careful
                )
            except _StaleError:
                upkeep.expire_overdue(self._database, self._config, self._clock.now())
                model = self._active.current()
                # These rules are newer than the batch, so further changes need not restart it.
                rules, rule_change = self.rules.current(), None

    def _decide(self, connection: Connection, scored: _Scored) -> Decided:
        model, found, scores, matched, copies = scored
        p_spam, thresholds = scores.p_spam, model.thresholds
        labels, followed = self._known.labelled.match(connection, copies, thresholds.blocks(p_spam))
        routes = policy.decide(p_spam, thresholds, labels, matched.rules)
        return Decided(model, found, scores, routes, followed, matched.hits)

    def _store(self, scored: _Scored, rule_change: int | None, careful: bool) -> list[Decision]:
        model, found, scores, _, copies = scored
        config, given, signatures = self._config, found.batch.ids, copies.for_items
        with self._database.turn():
            with self._database.write() as connection:
                now, totals = self._clock.now(), ledger.read(connection)
                if totals.active_version != model.version:
                    raise _StaleError
                if rule_change not in (None, totals.last_rule_change):
                    raise _StaleError
                if queue.overdue(connection, upkeep.queue_cutoff(config, now)):
                    raise _StaleError
                self._known.catch_up(connection, totals.last_change_id)
                decided = self._decide(connection, scored)
                items = Items(signatures, totals.messages + 1, self._known.waiting(signatures))
                reports.save_credit(totals, len(given), config)
                chosen = select(scores, decided.routes, model.thresholds, items, totals, config)
                ids = _filled_ids(given, totals.messages + 1)
                if careful:
                    ids = _without_clashes(connection, given, ids)
                decisions = commit(connection, decided, ids, chosen, totals, config, now)
                if totals.pending_reports and reports.affordable(totals, config):
                    reports.admit(connection, config, now)
            leads = np.flatnonzero(chosen.item == chosen.seq)
            self._known.add_own(signatures[leads], chosen.seq[leads])
        return decisions


def _filled_ids(given: Sequence[str | None], first: int) -> Sequence[str]:
    if is_empty(given):
        return [f"sl-{seq}" for seq in range(first, first + len(given))]
    if all(given):
        return cast(Sequence[str], given)
    return [id or f"sl-{seq}" for seq, id in enumerate(given, first)]


def _without_clashes(
    connection: Connection, given: Sequence[str | None], ids: Sequence[str]
) -> Sequence[str]:
    """Lengthen each id of our making that a sender happens to have used."""
    ids = list(ids)
    made, used = [row for row, id in enumerate(given) if id is None], set(given)
    while made:
        stored = messages.numbers(connection, [ids[row] for row in made])
        made = [row for row in made if ids[row] in stored or ids[row] in used]
        for row in made:
            ids[row] += "x"
    return ids
