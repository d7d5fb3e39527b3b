"""Health at a glance, from reads that stay quick however much is stored."""

from dataclasses import replace
from typing import NamedTuple

from spamloop.active import damage, starting
from spamloop.clock import CLOCK_SKEW, DAY, iso
from spamloop.config import Config
from spamloop.monitor import floods, notices
from spamloop.monitor.estimates import estimate_stored
from spamloop.monitor.scan import ALERT_MESSAGES
from spamloop.records import EstimatedOutcomes, ModelSummary, Run, SmppStatus, Status
from spamloop.retrain import schedule
from spamloop.retrain.retrainer import INTERRUPTED
from spamloop.review.upkeep import any_overdue
from spamloop.storage import alarms, labels, ledger, models, outcomes, queue, spool
from spamloop.storage.database import Connection, Database
from spamloop.storage.totals import arrival_time, first_from, rolled_up_to

_RUNS_CHECKED = 20
_SCHEDULER_GRACE = 600
# The proxy reports every two seconds, unless the database keeps it waiting.
_SILENT_SECONDS = 15
# The outcomes are those of the latest traffic: so many days of it, and so many messages at most.
_DAYS, _MOST_MESSAGES = 30, 200_000
# Those of more messages than this take long enough to be kept for a minute.
_MANY_MESSAGES, _KEPT_SECONDS = 20_000, 60


class Latest(NamedTuple):
    """The part of the status that has to read traffic, as of these `cursors` and this time."""

    outcomes: EstimatedOutcomes | None = None
    flooding: tuple[floods.Flood, ...] = ()
    cursors: tuple[int, ...] = ()
    at: float = 0.0

    def renewed(self, database: Database, config: Config, now: float) -> "Latest":
        with database.read() as connection:
            last = ledger.read(connection).messages
            cursors = last, labels.last_label_id(connection), outcomes.last_id(connection)
            size = self.outcomes.last - self.outcomes.first if self.outcomes else 0
            is_fresh = size > _MANY_MESSAGES and abs(now - self.at) < _KEPT_SECONDS
            if not last or is_fresh or cursors == self.cursors:
                return self
            lowest = last - _MOST_MESSAGES + 1
            first = first_from(connection, arrival_time(connection, last) - _DAYS * DAY)
            period = estimate_stored(connection, max(first, lowest), last, config.costs)
            # A week's baseline is quick to read only from totals. Else the next tick looks.
            is_quick = rolled_up_to(connection) + 1 >= lowest
            found = floods.FloodWatch().find(connection) if is_quick else []
            return Latest(period.outcomes, tuple(found), cursors, now)


def recent_runs(database: Database, limit: int | None) -> list[Run]:
    """Newest first. A run whose process has died is shown as failed."""
    found = database.ask(models.latest_runs, limit)
    if found and found[0].verdict == "running":
        with database.retraining_lease(wait=False) as nobody_runs, database.read() as connection:
            found = models.latest_runs(connection, limit)
            if nobody_runs and found[0].verdict == "running":
                found[0] = replace(found[0], verdict="failed", reason=INTERRUPTED)
    return found


def _proxy(connection: Connection, now: float) -> tuple[SmppStatus | None, list[str]]:
    """The SMPP proxy's health and problems, from the report that it keeps, if one has ever run."""
    if not (report := spool.report(connection)):
        return None, []
    running = report["running"] and now - report["at"] < _SILENT_SECONDS
    stages = dict.fromkeys([spool.HELD, spool.READY, spool.PART, spool.RECEIPT], 0)
    stages |= spool.by_stage(connection)
    problems = []
    if not running and (waiting := sum(stages.values())):
        problems.append(
            f"The SMPP proxy is not running, and its spool has {waiting:,} to pass on. "
            "Start `spamloop smpp`."
        )
    if running and report["trouble"]:
        problems.append(f"The SMPP proxy has no bind to {report['upstream']}: {report['trouble']}.")
    bound, binds = running and report["bound"], running * report["binds"]
    ends = report["listen"], report["upstream"]
    return SmppStatus(running, *ends, bound, binds, stages, report["counts"]), problems


def starter_summary(config: Config) -> ModelSummary | None:
    if not (model := starting(config)):
        return None
    band, rate = model.thresholds, model.calibration.spam_rate
    return ModelSummary(
        model.version, True, 0.0, 1, "default", 0, rate, band.low, band.block, band.high
    )


def status(database: Database, config: Config, now: float, traffic: Latest) -> Status:
    history = recent_runs(database, _RUNS_CHECKED)
    last = history[0] if history else None
    with database.read() as connection:
        totals, counts = ledger.read(connection), labels.counts(connection)
        model = next(iter(models.summaries(connection, only_active=True)), None)
        alarm = next(iter(alarms.latest(connection, 1)), None)
        lasting = any(one.status == "open" for one in alarms.tracked(connection, totals.messages))
        finished = models.last_finished_run(connection)
        new_labels = labels.last_label_id(connection) - (finished.label_mark if finished else 0)
        broken = model and damage(models.get(connection, model.version), model.version, config)
        undelivered = notices.problems(connection, now)
        proxy, proxy_problems = _proxy(connection, now)
        arrived = arrival_time(connection, totals.messages) if totals.messages else 0.0
        latest = max(arrived, last.at if last else 0.0)
        waiting, oldest = queue.size(connection), queue.oldest(connection)
        flooding = floods.standing(connection, now, traffic.flooding)
        overdue = any_overdue(connection, config, now - _SCHEDULER_GRACE)

    model = model or starter_summary(config)
    problems = [] if model else ["There is no model yet. Run `spamloop train`."]
    problems += [broken] if broken else []
    problems += undelivered + proxy_problems + [one.in_words() for one in flooding]
    if latest > now + CLOCK_SKEW:
        problems.append(
            f"The latest records are dated {iso(latest)}, but the time here is {iso(now)}. "
            "Check the clock of every machine that uses this database."
        )
    if last and last.verdict in notices.BAD_VERDICTS:
        problems.append(f"Last retraining {last.verdict} at {iso(last.at)}: {last.reason}")
    today = [run for run in history if now - DAY < run.at <= now + CLOCK_SKEW]
    problems += [run.reason for run in today if run.verdict == "missed"][:1]
    if last and new_labels and (missed := schedule.missed_time(config.schedule, last, now)):
        problems.append(
            f"The retraining planned for {iso(missed)} was missed. "
            "Run `spamloop retrain`, or keep `spamloop serve` running."
        )
    if overdue:
        problems.append(
            "Holds or queue items are overdue, and no scheduler is running to release them. "
            "Run `spamloop review` or `spamloop retrain`."
        )
    if alarm and lasting and totals.messages < alarm.message + ALERT_MESSAGES:
        problems.append(
            f"Drift alarm: {alarm.signal} went from {alarm.before:.1%} to {alarm.after:.1%}. "
            "Work the queue, and see `spamloop report`."
        )
    return Status(
        outcomes=traffic.outcomes,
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
        last_run=last,
        alarm=alarm,
        problems=tuple(problems),
        shadow_blocked=totals.shadow_blocked,
        shadow_held=totals.shadow_held,
        conflicts=totals.conflicts,
        smpp=proxy,
    )
