"""Takes a batch through the stages: read, signals, score, policy, select and commit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from spamloop.active import ActiveModel
from spamloop.clock import Clock
from spamloop.config import Config
from spamloop.errors import InputError
from spamloop.model.version import Model
from spamloop.records import Decision
from spamloop.review import reports, upkeep
from spamloop.storage import ledger, messages, queue
from spamloop.storage.database import Connection, Database
from spamloop.stream import background, made_ids, policy
from spamloop.stream.campaigns import KnownCampaigns
from spamloop.stream.categories import ActiveCategoriser, Categorised, categorise
from spamloop.stream.commit import Decided, commit
from spamloop.stream.copies import Copies
from spamloop.stream.history import RecentActivity, signals
from spamloop.stream.intake import Batch, transactions
from spamloop.stream.items import Items
from spamloop.stream.read import ReadBatch, read
from spamloop.stream.rules import ActiveRules, Matched
from spamloop.stream.score import Scores, score
from spamloop.stream.select import select


class _StaleError(Exception):
    """A model or the rules changed, or held messages fell due; decide the batch again."""


class _Scored(NamedTuple):
    """All that is known of a batch before the write lock is taken."""

    model: Model
    read: ReadBatch
    scores: Scores
    matched: Matched
    copies: Copies
    categorised: Categorised
    category_version: int


class Pipeline:
    def __init__(
        self, database: Database, config: Config, clock: Clock, active: ActiveModel
    ) -> None:
        self._database, self._config, self._clock, self._active = database, config, clock, active
        self._known = KnownCampaigns(config.region)
        self.activity = RecentActivity(database, config.region)
        self.rules = ActiveRules(database, config.region)
        self.categoriser = ActiveCategoriser(database)

    def process(self, batch: Batch) -> list[Decision]:
        if len(parts := transactions(batch.texts)) > 1:
            return [decision for rows in parts for decision in self.process(batch.take(rows))]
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
            texts = messages.texts(connection, list(stored))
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
        texts.update((id, text) for id, text in zip(new.ids, new.texts, strict=True) if id)
        decisions = [decided[id or row] for row, id in enumerate(batch.ids)]
        return self._with_conflicts(decisions, batch, texts)

    def _with_conflicts(
        self, decisions: list[Decision], batch: Batch, first_texts: Mapping[str, str | None]
    ) -> list[Decision]:
        """Mark and count those whose id first came with another text. Erased texts match any."""
        given = enumerate(zip(batch.ids, batch.texts, strict=True))
        if rows := [row for row, (id, text) in given if id and first_texts[id] not in (text, None)]:
            with self._database.write() as connection:
                ledger.add_conflicts(connection, len(rows))
        for row in rows:
            decisions[row] = decisions[row]._replace(conflict=True)
        return decisions

    def _process_new(self, batch: Batch, careful: bool) -> list[Decision]:
        model = self._active.loaded or self._active.current()
        rules = self.rules.loaded
        rule_change: int | None = rules.change
        version, categoriser = self.categoriser.loaded
        found = read(batch, model.classifier, categoriser, self._config.region)
        activity = self.activity.of(found, count=True)
        while True:
            scores = score(found, signals(found, model, activity), model)
            matched = rules.match_batch(found, self._clock.now())
            categorised = categorise(found, scores.p_spam, model, categoriser)
            scores = replace(scores, categories=categorised.categories)
            copies = Copies(found, categorised.p_spam, categorised.codes)
            scored = _Scored(model, found, scores, matched, copies, categorised, version)
            try:
                return self._store(scored, rule_change, careful)
            except _StaleError:
                upkeep.expire_overdue(self._database, self._config, self._clock.now())
                model = self._active.current()
                self.categoriser.current()
                version, categoriser = self.categoriser.loaded
                found = read(batch, model.classifier, categoriser, self._config.region)
                # These rules are newer than the batch, so further changes need not restart it.
                rules, rule_change = self.rules.current(), None

    def _decide(self, connection: Connection, scored: _Scored) -> Decided:
        model, found, scores, matched, copies, (_, codes, p_spam), _ = scored
        thresholds, decoys = model.thresholds, p_spam > scores.p_spam
        labels, followed = self._known.labelled.match(connection, copies, thresholds.blocks(p_spam))
        routes = policy.decide(p_spam, thresholds, labels, matched.rules, codes, decoys)
        return Decided(model, found, scores, routes, followed, matched.hits)

    def _store(self, scored: _Scored, rule_change: int | None, careful: bool) -> list[Decision]:
        model, found, scores, _, copies, categorised, category_version = scored
        scores = replace(scores, p_spam=categorised.p_spam)
        config, given, signatures = self._config, found.batch.ids, copies.for_items
        with self._database.turn():
            with self._database.write() as connection:
                now, totals = self._clock.now(), ledger.read(connection)
                if (totals.active_version or 0) != model.version:
                    raise _StaleError
                if rule_change not in (None, totals.last_rule_change):
                    raise _StaleError
                if totals.category_version != category_version:
                    raise _StaleError
                if queue.overdue(connection, upkeep.queue_cutoff(config, now)):
                    raise _StaleError
                self._known.catch_up(connection, totals.last_change_id)
                decided = self._decide(connection, scored)
                items = Items(signatures, totals.messages + 1, self._known.waiting(signatures))
                reports.save_credit(totals, len(given), config)
                chosen = select(
                    found, scores, decided.routes, model.thresholds, items, totals, config
                )
                ids = made_ids.filled(given, totals.messages + 1, now)
                if careful:
                    ids = made_ids.without_clashes(connection, given, ids)
                stored = commit(connection, decided, ids, chosen, totals, config, now)
                if totals.pending_reports and reports.affordable(totals, config):
                    reports.admit(connection, config, now)
                # These are built while the commit waits for the disk.
                decisions = background.begin(partial(messages.as_decisions, *stored), len(ids))
            leads = np.flatnonzero(chosen.item == chosen.seq)
            self._known.add_own(signatures[leads], chosen.seq[leads])
        return decisions()
