"""Health at a glance, from reads that stay quick however much is stored."""

from contextlib import suppress
from dataclasses import replace

from spamloop.active import DamagedModelError, OutdatedModelError, load, starting
from spamloop.clock import CLOCK_SKEW, DAY, iso
from spamloop.config import Config
from spamloop.monitor import drift, notifier, smpp
from spamloop.records import ModelSummary, Run, Status
from spamloop.retrain import schedule
from spamloop.retrain.retrainer import INTERRUPTED
from spamloop.review.upkeep import any_overdue
from spamloop.storage import alarms, labels, ledger, misdated, models, queue, runs
from spamloop.storage.database import Connection, Database
from spamloop.storage.lease import retraining_lease

_RUNS_CHECKED = 20
_SCHEDULER_GRACE = 600


def recent_runs(database: Database, limit: int | None) -> list[Run]:
    """Newest first. A run whose process has died is shown as failed."""
    with database.read() as connection:
        found = runs.latest(connection, limit)
    if found and found[0].verdict == "running":
        with retraining_lease(database, wait=False) as nobody_runs, database.read() as connection:
            found = runs.latest(connection, limit)
            if nobody_runs and found[0].verdict == "running":
                found[0] = replace(found[0], verdict="failed", reason=INTERRUPTED)
    return found


def _damage(connection: Connection, version: int | None, config: Config) -> list[str]:
    try:
        # An outdated version is rebuilt when it is first needed.
        with suppress(OutdatedModelError):
            if version:
                load(models.get(connection, version), version, config)
    except DamagedModelError as error:
        return [str(error)]
    return []


def starter_summary(config: Config) -> ModelSummary | None:
    if not (model := starting(config)):
        return None
    band, rate = model.thresholds, model.calibration.spam_rate
    return ModelSummary(
        model.version, True, 0.0, 1, "default", 0, rate, band.low, band.block, band.high
    )


def status(database: Database, config: Config, now: float) -> Status:
    history = recent_runs(database, _RUNS_CHECKED)
    with database.read() as connection:
        totals, counts = ledger.read(connection), labels.counts(connection)
        model = next(iter(models.summaries(connection, only_active=True)), None)
        alarm = next(iter(alarms.latest(connection, 1)), None)
        lasting = any(one.status == "open" for one in alarms.tracked(connection, totals.messages))
        finished = runs.last_finished(connection)
        new_labels = labels.last_label_id(connection) - (finished.label_mark if finished else 0)
        damage = _damage(connection, totals.active_version, config)
        undelivered = notifier.problems(connection, now)
        proxy, proxy_problems = smpp.status(connection, now)
        latest = max(misdated.last_arrival(connection), history[0].at if history else 0.0)
        waiting, oldest = queue.size(connection), queue.oldest(connection)
        overdue = any_overdue(connection, config, now - _SCHEDULER_GRACE)

    model = model or starter_summary(config)
    problems = [] if model else ["There is no model yet. Run `spamloop train`."]
    problems += damage + undelivered + proxy_problems
    if latest > now + CLOCK_SKEW:
        problems.append(
            f"The latest records are dated {iso(latest)}, but the time here is {iso(now)}. "
            "Check the clock of every machine that uses this database."
        )
    if history and history[0].verdict in ("failed", "refused", "rejected"):
        last = history[0]
        problems.append(f"Last retraining {last.verdict} at {iso(last.at)}: {last.reason}")
    today = [run for run in history if now - DAY < run.at <= now + CLOCK_SKEW]
    problems += [run.reason for run in today if run.verdict == "missed"][:1]
    if (
        history
        and new_labels
        and (missed := schedule.missed_time(config.schedule, history[0], now))
    ):
        problems.append(
            f"The retraining planned for {iso(missed)} was missed. "
            "Run `spamloop retrain`, or keep `spamloop serve` running."
        )
    if overdue:
        problems.append(
            "Holds or queue items are overdue, and no scheduler is running to release them. "
            "Run `spamloop review` or `spamloop retrain`."
        )
    if alarm and lasting and totals.messages < alarm.message + drift.ALERT_MESSAGES:
        problems.append(
            f"Drift alarm: {alarm.signal} went from {alarm.before:.1%} to {alarm.after:.1%}. "
            "Work the queue, and see `spamloop report`."
        )
    return Status(
        messages=totals.messages,
        inbox=totals.messages - totals.blocked - totals.held,
        blocked=totals.blocked,
        held=totals.held,
        waiting=waiting,
        oldest_waiting_at=oldest,
        ham_labels=counts["ham"],
        spam_labels=counts["spam"],
        new_labels=new_labels,
        review_credit=max(config.review.allowance + totals.balance + totals.report_credit, 0.0),
        shadow=config.routing.shadow,
        model=model,
        last_run=history[0] if history else None,
        alarm=alarm,
        problems=tuple(problems),
        shadow_blocked=totals.shadow_blocked,
        shadow_held=totals.shadow_held,
        conflicts=totals.conflicts,
        smpp=proxy,
    )
