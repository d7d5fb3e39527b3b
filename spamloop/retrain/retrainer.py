"""One retraining from lease to recorded verdict, and rollback."""

import logging
from dataclasses import asdict

from spamloop.active import damage, starting
from spamloop.clock import Clock, iso
from spamloop.config import Config
from spamloop.errors import InputError, TrainingError, safe_cause
from spamloop.model import starter
from spamloop.model.version import FEATURE_VERSIONS, Model
from spamloop.plural import counted
from spamloop.records import RetrainResult, Run, RunVerdict
from spamloop.retrain import candidate, guard, schedule, set_aside
from spamloop.retrain.examples import Examples, read_examples
from spamloop.storage import labels, ledger, models, state
from spamloop.storage.database import Connection, Database
from spamloop.storage.models import ModelRecord

INTERRUPTED = "The process ended before the run did. The earlier model stayed active."
# The last label event that somebody has vouched for, by forcing a retraining.
_CONFIRMED = "labels confirmed"
_SETTLED = ("rolled back", "activated", "rejected", "skipped")

log = logging.getLogger("spamloop")


class Retrainer:
    def __init__(self, database: Database, config: Config, clock: Clock) -> None:
        self._database, self._config, self._clock = database, config, clock

    def run(self, trigger: str, *, force: bool = False) -> RetrainResult:
        """Retrain now, after any run under way. `force` confirms labels that the guard doubts."""
        with self._database.retraining_lease(wait=True):
            return self._run(trigger, force)

    def run_if_due(self) -> RetrainResult | None:
        if not self._due():
            return None
        with self._database.retraining_lease(wait=False) as won:
            # Another scheduler may have done it between the question and the lease.
            if not won or not (due := self._due()):
                return None
            if due.missed_at is not None:
                reason = f"No scheduler ran the retraining planned for {iso(due.missed_at)}."
                log.warning("%s", reason)
                self._database.do(self._record, "schedule", "missed", reason)
            return self._run(due.trigger, force=False)

    def rollback(self, version: int | None, by: str) -> int:
        """Going back keeps the later labels from training, or the bad model would return."""
        with self._database.retraining_lease(wait=True):
            with self._database.read() as connection:
                active = ledger.read(connection).active_version or starter.VERSION
                has_starter = starting(self._config) is not None
                if version is None:
                    version = models.active_before(connection, active) or active - 1
                    # Going back to the starter would set the user's imports aside unasked.
                    if version < (1 if labels.has_imports(connection) or not has_starter else 0):
                        raise InputError("There is no earlier model version to roll back to.")
                to_starter = version == starter.VERSION and has_starter
                stored = None if to_starter else self._usable(connection, version)
            if stored and stored.feature_version != FEATURE_VERSIONS[stored.kind]:
                self._rebuild(version, stored)
            learnt, back = stored.last_label_id if stored else 0, version < active
            with self._database.write() as connection:
                ledger.update(connection, active_version=version or None)
                count = set_aside.as_of(connection, learnt, back, by, self._clock.now())
                some = counted(count, "label")
                if back:
                    reason = f"Rolled back from version {active} to {version}."
                    reason += f" Set aside {some} that came after it." * bool(count)
                else:
                    reason = f"Activated version {version} in place of {active}."
                    reason += f" Brought back {some} that it had learnt." * bool(count)
                self._record(connection, "rollback", "rolled back" if back else "activated", reason)
        return version

    def _rebuild(self, version: int, stored: ModelRecord) -> None:
        """A version of another release is fitted again, on the labels that it knew."""
        config = self._config.updated({"model": {"kind": stored.kind}})
        examples = self._database.ask(read_examples, config.region, stored.last_label_id)
        record = _as_record(candidate.build(examples, config).model, examples)
        self._database.do(models.rebuild, version, record)

    def pin(self, version: int, pinned: bool) -> None:
        with self._database.write() as connection:
            (self._usable if pinned else models.get)(connection, version)
            models.pin(connection, version, self._clock.now() if pinned else None)

    def _usable(self, connection: Connection, version: int) -> ModelRecord:
        record = models.get(connection, version)
        if fault := self._fault(record, version):
            raise InputError(
                f"{fault} It cannot be activated: choose another from `spamloop models`. "
                "To undo its successors' labels, use `spamloop review retract`."
            )
        return record

    def _fault(self, record: ModelRecord, version: int) -> str:
        """Why a stored version cannot be used, if it cannot."""
        if record.dropped:
            return f"Version {version} is older than `storage.keep_versions` keeps."
        is_damaged = bool(damage(record, version, self._config))
        return f"Version {version} is damaged in the database." * is_damaged

    def _due(self) -> schedule.Due | None:
        with self._database.read() as connection:
            has_starter = starting(self._config) is not None
            return schedule.due(connection, self._config.schedule, self._clock.now(), has_starter)

    def _record(
        self, connection: Connection, trigger: str, verdict: RunVerdict, reason: str
    ) -> int:
        models.close_unfinished_run(connection, "failed", INTERRUPTED)
        known = ledger.read(connection).active_version, labels.last_label_id(connection)
        return models.add_run(connection, Run(self._clock.now(), trigger, verdict, reason, *known))

    def _run(self, trigger: str, force: bool) -> RetrainResult:
        def finish(verdict: RunVerdict, reason: str, record: ModelRecord | None) -> RetrainResult:
            with self._database.write() as connection:
                if record:
                    models.add_and_activate(connection, record, self._clock.now())
                    models.drop_old_weights(connection, self._config.storage.keep_versions)
                version = ledger.read(connection).active_version
                models.finish_run(connection, number, verdict, reason, version)
            log.info("Retraining %s; version %s is active. %s", verdict, version, reason)
            return RetrainResult(record is not None, version, reason)

        number = self._database.do(self._record, trigger, "running", "Under way.")
        try:
            outcome = self._attempt(trigger, force)
        except TrainingError as error:
            outcome = "refused", str(error), None
        except Exception as error:
            log.error("Retraining failed, and the active model stays: %s", safe_cause(error))
            finish("failed", safe_cause(error), None)
            raise
        return finish(*outcome)

    def _attempt(self, trigger: str, force: bool) -> tuple[RunVerdict, str, ModelRecord | None]:
        config = self._config
        with self._database.read() as connection:
            version = ledger.read(connection).active_version or starter.VERSION
            stored = models.get(connection, version) if version else None
            learnt = stored.last_label_id if stored else 0
            confirmed = state.get(connection, _CONFIRMED, 0)
            unchecked = self._why_unchecked(stored, version, trigger, force)
            has_news = unchecked or self._has_news(connection, learnt, trigger)
            examples = read_examples(connection, config.region) if has_news else None
        if not examples or (not (stored or examples.rows) and starting(config)):
            since = f"since version {version}" if stored else "to learn from, so the starter stays"
            return "skipped", f"No new labels {since}.", None

        built = candidate.build(examples, config)
        with self._database.write() as connection:
            labels.doubt(connection, guard.doubtful(built, examples))
            if force:
                state.put(connection, _CONFIRMED, examples.last_label_id)
        if not unchecked and (objection := guard.objection(built, examples, learnt, confirmed)):
            return "rejected", objection, None
        spam = int(examples.is_spam.sum())
        reason = f"Trained on {len(examples.rows) - spam:,} ham and {spam:,} spam. {unchecked}"
        return "promoted", reason.strip(), _as_record(built.model, examples)

    def _why_unchecked(
        self, stored: ModelRecord | None, version: int, trigger: str, force: bool
    ) -> str:
        """Why the active model goes whatever the labels are, if it does."""
        if stored:
            if fault := self._fault(stored, version):
                return fault
            if stored.feature_version != FEATURE_VERSIONS[stored.kind]:
                return f"Version {version} was built by another release."
            if stored.kind != self._config.model.kind:
                return f"The configured kind changed from {stored.kind}."
        elif not starting(self._config):
            return "There was no model."
        return "Activated as asked." if force or trigger == "train" else ""

    def _has_news(self, connection: Connection, last_label_id: int, trigger: str) -> bool:
        since = max((one.created_at for one in models.summaries(connection, True)), default=0.0)
        previous = models.last_finished_run(connection)
        # The scheduler does not try again with the labels that a verdict was already given on.
        if trigger in schedule.SCHEDULED_TRIGGERS and previous and previous.verdict in _SETTLED:
            last_label_id, since = previous.label_mark, previous.at
        has_labels = labels.last_label_id(connection) > last_label_id
        return has_labels or schedule.alarm_since(connection, since, self._clock.now())


def _as_record(model: Model, examples: Examples) -> ModelRecord:
    return ModelRecord(
        kind=model.kind,
        feature_version=FEATURE_VERSIONS[model.kind],
        labels=len(examples.rows),
        last_label_id=examples.last_label_id,
        spam_rate=model.calibration.spam_rate,
        **asdict(model.thresholds),
        evidence=model.evidence.to_json(),
        weights=model.to_bytes(),
    )
