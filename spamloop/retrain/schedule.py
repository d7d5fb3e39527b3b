"""What is due, as a function of stored state and the time; and the scheduler that asks."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC
from time import thread_time
from typing import NamedTuple

from spamloop.clock import CLOCK_SKEW, monotonic, next_cron_time
from spamloop.config import Schedule
from spamloop.errors import safe_cause
from spamloop.records import Run
from spamloop.storage import alarms, labels, ledger, models
from spamloop.storage.database import Connection

SCHEDULED_TRIGGERS = ("alarm", "labels", "schedule")
POLL_SECONDS = 2.0
# Under heavy traffic each drift check is long, and scorers in the same process wait for it.
_REST_PER_BUSY_SECOND, _LONGEST_POLL_REST = 15, 8.0
# While an alarm is fresh, this many times fewer labels bring on a retraining.
_ALERT_SPEEDUP = 4
# Traffic that keeps changing, or a run that keeps failing, would otherwise retrain at every poll.
_REST_SECONDS = 300
# With only the starter to go on, the first labels teach the most: retrain after so many, and then
# whenever they have grown by this share, until `after_labels` comes sooner.
_FIRST_LABELS, _EARLY_GROWTH = 5, 0.3
_NO_RUN = Run(0.0, "none", "skipped", "", None, 0)

log = logging.getLogger("spamloop")


class Due(NamedTuple):
    """`missed_at` is a scheduled time that passed, and so did the next, with no run."""

    trigger: str
    missed_at: float | None


def next_time(schedule: Schedule, after: float) -> float:
    if schedule.cron:
        return next_cron_time(schedule.cron, after)
    return after + 60 * schedule.interval_minutes


def missed_time(schedule: Schedule, last: Run, now: float) -> float | None:
    planned = next_time(schedule, last.at)
    return planned if now >= next_time(schedule, planned) else None


def alarm_since(connection: Connection, since: float, now: float) -> bool:
    """Whether an alarm came after `since`. Times from a clock that ran ahead do not count."""
    horizon = now + CLOCK_SKEW
    since = since if since <= horizon else 0.0
    return any(since < alarm.at <= horizon for alarm in alarms.latest(connection, 1))


def due(connection: Connection, schedule: Schedule, now: float, has_starter: bool) -> Due | None:
    totals = ledger.read(connection)
    last_label_id = labels.last_label_id(connection)
    if totals.active_version is None and not (has_starter and last_label_id):
        return None
    # A run that failed or was killed has learnt nothing, so what was due then is due still.
    last = models.last_finished_run(connection) or _NO_RUN
    recent = models.latest_runs(connection, 2) or [last]
    failing = len(recent) == 2 and all(run.verdict in models.UNFINISHED for run in recent)
    if failing and 0 <= now - recent[0].at < _REST_SECONDS:
        return None
    speedup = _ALERT_SPEEDUP if totals.messages < totals.alert_until else 1
    enough = schedule.after_labels
    if has_starter and not labels.has_imports(connection):
        enough = min(enough, max(_FIRST_LABELS, int(_EARLY_GROWTH * last.label_mark)))
    resting = last.trigger == "alarm" and 0 <= now - last.at < _REST_SECONDS
    if not resting and alarm_since(connection, last.at, now):
        trigger = "alarm"
    elif 0 < enough <= speedup * (last_label_id - last.label_mark):
        trigger = "labels"
    elif now >= next_time(schedule, last.at) or last.at > now + CLOCK_SKEW:
        trigger = "schedule"
    else:
        return None
    was_running = recent[0].trigger in SCHEDULED_TRIGGERS and not models.is_replayed(connection)
    return Due(trigger, missed_time(schedule, recent[0], now) if was_running else None)


@contextmanager
def polling(tick: Callable[[], object]) -> Iterator[None]:
    """Call `tick` in the background every few seconds. Leaving waits for a call under way."""
    from apscheduler.schedulers.background import BackgroundScheduler

    rest_until = 0.0

    def job() -> None:
        nonlocal rest_until
        if monotonic() < rest_until:
            return
        try:
            started = thread_time()
            if tick() is None:
                rest = _REST_PER_BUSY_SECOND * (thread_time() - started)
                rest_until = monotonic() + min(rest, _LONGEST_POLL_REST)
        except Exception as error:
            log.error("The scheduler will try again: %s", safe_cause(error))

    # It warns of each poll skipped during a retraining, which is as it should be.
    logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)
    scheduler = BackgroundScheduler(timezone=UTC)
    scheduler.add_job(job, "interval", seconds=POLL_SECONDS, coalesce=True, misfire_grace_time=None)
    scheduler.start()
    try:
        yield
    finally:
        scheduler.shutdown()
