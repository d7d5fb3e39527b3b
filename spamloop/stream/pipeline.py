"""Scores, routes and stores batches of messages."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import cast

import numpy as np

from spamloop.clock import Clock
from spamloop.config import Config
from spamloop.errors import InputError
from spamloop.model.version import Model, flags
from spamloop.records import Decision
from spamloop.review import upkeep
from spamloop.storage import ledger, messages, queue
from spamloop.storage.database import Connection, Database
from spamloop.stream import recording, routing
from spamloop.stream.active import ActiveModel
from spamloop.stream.campaigns import KnownCampaigns
from spamloop.stream.intake import Batch, is_empty

# Other writers get a turn between transactions of this size.
_LARGEST_TRANSACTION = 10_000


class _StaleError(Exception):
    """The model changed or held messages fell due; the batch must be planned again."""


class Pipeline:
    def __init__(
        self, database: Database, config: Config, clock: Clock, active: ActiveModel
    ) -> None:
        self._database, self._config, self._clock, self._active = database, config, clock, active
        self._known = KnownCampaigns()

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
        while True:
            reading = model.classifier.read(batch.texts)
            scored = routing.Scored(
                model.calibration.probabilities(reading.margins),
                flags(reading, model.evidence.ambiguous),
                reading.signatures,
            )
            try:
                with self._database.turn():
                    with self._database.write() as connection:
                        plan, decisions = self._store(connection, batch, scored, model, careful)
                    leads = np.flatnonzero(plan.item == plan.seq)
                    self._known.add_own(scored.signatures[leads], plan.seq[leads])
                return decisions
            except _StaleError:
                upkeep.expire_overdue(self._database, self._config, self._clock.now())
                model = self._active.current()

    def _store(
        self,
        connection: Connection,
        batch: Batch,
        scored: routing.Scored,
        model: Model,
        careful: bool,
    ) -> tuple[routing.Plan, list[Decision]]:
        config, now, totals = self._config, self._clock.now(), ledger.read(connection)
        if totals.active_version != model.version:
            raise _StaleError
        if queue.overdue(connection, upkeep.queue_cutoff(config, now)):
            raise _StaleError
        self._known.catch_up(connection, totals.last_change_id)
        plan = routing.plan(scored, model.thresholds, self._known, totals, config)
        ids = _filled_ids(batch.ids, totals.messages + 1)
        if careful:
            ids = _without_clashes(connection, batch.ids, ids)
        p_spam = scored.p_spam.tolist()
        columns = recording.message_columns(batch, ids, p_spam, plan)
        messages.add(connection, columns, now, model.version)
        recording.record_reviews(connection, plan, config, now)
        recording.record_totals(connection, plan, totals, config)
        routes: Iterable[str] = (
            repeat("inbox")
            if config.routing.shadow
            else map(messages.ROUTES.__getitem__, columns["route"])
        )
        # Twice as fast as calling Decision, which runs Python code for each.
        fields = zip(ids, routes, p_spam, repeat(model.version))
        return plan, list(map(tuple.__new__, repeat(Decision), fields))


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
