"""Takes a batch through the stages: read, score, decide, select and commit."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from spamloop import background
from spamloop.active import ActiveCategoriser, ActiveModel
from spamloop.campaigns.known import Known, Placed
from spamloop.campaigns.sources import Origins
from spamloop.clock import Clock
from spamloop.config import Config
from spamloop.records import CATEGORIES, Category, Decision, Disguise, Explanation
from spamloop.review import reports, upkeep
from spamloop.storage import causes, ledger, messages
from spamloop.storage.database import Connection, Database
from spamloop.stream import ids
from spamloop.stream.commit import Decided, commit
from spamloop.stream.decide import decide
from spamloop.stream.history import RecentActivity
from spamloop.stream.intake import Batch, transactions
from spamloop.stream.read import ReadBatch, read
from spamloop.stream.rules import ActiveRules, Matched
from spamloop.stream.score import Scored, corrected, reasons, score
from spamloop.stream.select import select

# A text this long is no chance match, even if it has too few words to have variants.
_DISTINCTIVE_CHARACTERS = 50


class _StaleError(Exception):
    """A model or the rules changed since the batch was scored."""


class Pipeline:
    def __init__(
        self, database: Database, config: Config, clock: Clock, active: ActiveModel
    ) -> None:
        self._database, self._config, self._clock, self._active = database, config, clock, active
        self._known = Known(config.region)
        self._activity = RecentActivity(database, config.region)
        self.rules = ActiveRules(database, config.region)
        self._categoriser = ActiveCategoriser(database)

    def process(self, batch: Batch) -> list[Decision]:
        if len(parts := transactions(batch.texts)) > 1:
            return [decision for rows in parts for decision in self.process(batch.take(rows))]
        # Ids are nearly always new, so they are looked up only after one has clashed.
        with suppress(messages.DuplicateIdError):
            return self._process_new(batch)
        attempt = 0
        while True:  # Another process may store one of them meanwhile.
            with suppress(messages.DuplicateIdError):
                return self._process_with_repeats(batch, attempt := attempt + 1)

    def explain(self, batch: Batch) -> Explanation:
        """All that `process` does with one message before it selects and stores."""
        scored, now = self._score_alone(batch), self._clock.now()
        matched = self.rules.current().match_batch(scored.read, now)
        with self._caught_up() as connection:
            decided = self._decide(connection, scored, matched, now)
            (cause,) = causes.describe(connection, decided.causes(decided.routes.held))
        baseline, found = reasons(scored)
        return Explanation(
            route=messages.ROUTES[decided.routes.route[0]],
            p_spam=float(scored.p_spam[0]),
            log_odds=float(scored.log_odds[0]),
            baseline=baseline,
            reasons=found,
            disguises=Disguise(int(scored.read.text.disguises[0])),
            rule_id=cause.rule_id if cause else None,
            category=CATEGORIES[decided.scored.categories[0]],
            cause=cause,
            model_version=scored.model.version,
        )

    def categories(self, texts: Sequence[str]) -> list[Category]:
        """By the texts' words, or as a reviewer corrected their campaigns."""
        found = self._categoriser.current()[1].categories(texts).tolist()
        with self._caught_up():
            if corrections := self._known.corrections:
                for row, campaign in enumerate(self._known.campaigns_of(texts)):
                    if campaign in corrections:
                        found[row] = corrections[campaign].category
        return [CATEGORIES[position] for position in found]

    def forwarded(self, batch: Batch) -> reports.Forwarded:
        """A reported text among the campaigns."""
        scored = self._score_alone(batch)
        with self._caught_up() as connection:
            self._known.catch_up_on_reports(connection)
            placed = self._place(scored.read)
        keys = int(placed.campaigns[0]), int(placed.sources[0])
        shown = batch.texts[0], batch.senders[0], scored.read.contacts[0]
        return reports.Forwarded(*shown, float(scored.p_spam[0]), *keys)

    @contextmanager
    def _caught_up(self) -> Iterator[Connection]:
        with self._database.read() as connection, self._known.turn():
            self._known.catch_up(connection, ledger.read(connection))
            yield connection

    def _score_alone(self, batch: Batch) -> Scored:
        model, (_, categoriser) = self._active.current(), self._categoriser.current()
        found = read(batch, model, categoriser, self._config.region)
        return score(found, self._activity.of(found, count=False), model, categoriser)

    def _process_with_repeats(self, batch: Batch, attempt: int) -> list[Decision]:
        own, stored = self._database.ask(ids.resolved, batch)
        first_row: dict[str | int, int] = {}
        for row, id in enumerate(own):
            if id not in stored:
                first_row.setdefault(id or row, row)
        rows = list(first_row.values())
        conflicts = sum(own[row] != batch.ids[row] for row in rows)
        new = batch._replace(ids=own).take(rows)
        made = self._process_new(new, attempt, conflicts) if rows else []
        decided = dict(zip(first_row, made, strict=True))
        decided.update(stored.items())
        return [
            decided[id or row] if id == given else decided[id or row]._replace(conflict=True)
            for row, (id, given) in enumerate(zip(own, batch.ids, strict=True))
        ]

    @background.collector_paused()
    def _process_new(self, batch: Batch, attempt: int = 0, conflicts: int = 0) -> list[Decision]:
        model, rules = self._active.loaded or self._active.current(), self.rules.loaded
        rule_change: int | None = rules.change
        version, categoriser = self._categoriser.loaded or self._categoriser.current()
        found = read(batch, model, categoriser, self._config.region)
        looking = background.begin(
            partial(self._known.look_ahead, found.signatures), len(batch.ids)
        )
        activity = self._activity.of(found, count=True)
        while True:
            scored = score(found, activity, model, categoriser)
            matched = rules.match_batch(found, self._clock.now())
            looking()
            try:
                return self._store(scored, matched, (version, rule_change), attempt, conflicts)
            except _StaleError:
                model, (version, categoriser) = self._active.current(), self._categoriser.current()
                found = read(batch, model, categoriser, self._config.region)
                # These rules are newer than the batch, so further changes need not restart it.
                rules, rule_change = self.rules.current(), None

    def _place(self, found: ReadBatch) -> Placed:
        distinctive = found.signatures.has_variants | (found.lengths >= _DISTINCTIVE_CHARACTERS)
        origins = Origins(found.accounts, found.senders, found.contacts)
        return self._known.place(found.signatures, origins, distinctive, found.batch.sent_at)

    def _decide(
        self, connection: Connection, scored: Scored, matched: Matched, now: float
    ) -> Decided:
        placed, matched = self._place(scored.read), matched.limited_now(connection, now)
        scored = corrected(scored, placed.campaigns, self._known.corrections)
        findings = self._known.judge(connection, placed, scored.codes, now)
        decoys, thresholds = scored.p_routed > scored.p_spam, scored.model.thresholds
        routes = decide(scored.p_routed, thresholds, findings, matched.rules, scored.codes, decoys)
        return Decided(scored, placed, findings, routes, matched)

    def _store(
        self,
        scored: Scored,
        matched: Matched,
        versions: tuple[int, int | None],
        attempt: int,
        conflicts: int,
    ) -> list[Decision]:
        config, known = self._config, self._known
        with ExitStack() as until_committed, self._database.write() as connection:
            until_committed.enter_context(known.turn())
            now, totals = self._clock.now(), ledger.read(connection)
            if (
                (totals.active_version or 0) != scored.model.version
                or totals.category_version != versions[0]
                or versions[1] not in (None, totals.last_rule_change)
            ):
                raise _StaleError
            upkeep.expire_some(connection, config, now)
            known.catch_up(connection, totals)
            decided = self._decide(connection, scored, matched, now)
            placed, routes, first = decided.placed, decided.routes, totals.messages + 1
            by_score = routes.blocked & (routes.cause == causes.SCORE)
            cut_off = known.are_established(placed, by_score, now)
            chosen = select(connection, scored, placed, routes, cut_off, totals, config, now)
            own = ids.filled(scored.read.batch.ids, first, now, attempt)
            totals.conflicts += conflicts
            stored = commit(connection, decided, own, chosen, totals, config, now)
            if totals.pending_reports and reports.affordable(totals, config):
                reports.admit(connection, config, now)
            told = causes.describe(connection, stored)
            known.save(connection, placed, ~routes.blocked, first, now)
            # These are built, and the wordings indexed, while the commit waits for the disk.
            decisions = background.begin(partial(messages.as_decisions, stored, told), len(own))
        return decisions()
