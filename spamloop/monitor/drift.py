"""The drift check: reads what has come since the last one, and records what the detectors find."""

import copy
import logging
from dataclasses import replace

import numpy as np

from spamloop.clock import DAY
from spamloop.model.calibration import Floats
from spamloop.model.version import CalibrationBounds
from spamloop.monitor import label_alarms, scan
from spamloop.monitor.detectors import DETECTORS, BurstDetector
from spamloop.monitor.floods import FloodWatch
from spamloop.monitor.sample import Sample
from spamloop.monitor.scan import ALERT_MESSAGES
from spamloop.records import Alarm
from spamloop.storage import alarms, labels, ledger, messages, models, state, totals, traffic
from spamloop.storage.alarms import TrackedAlarm
from spamloop.storage.database import Connection, Database

_STATE = "drift"
# A check reads no more new messages than this, so at high volume the monitors watch a sample.
_MOST_NEW, _MOST_NEW_IF_THOROUGH = 5_000, 30_000
_MOST_LABELS = 5_000
_MOST_EXAMPLES = 2_000
_MOST_PER_EARLIER_DAY = 1_500

log = logging.getLogger("spamloop")


class Monitors:
    """The database keeps cursors and alarms. The baseline stays in memory between checks, so that
    each reads only the messages that are new."""

    def __init__(self, database: Database) -> None:
        self._database, self._floods = database, FloodWatch()
        self._sample: Sample | None = None

    def check(self, now: float, *, thorough: bool = False) -> list[Alarm]:
        """Returns the alarms raised. If `thorough`, it reads more, and leaves nothing for later."""
        # Not under the write lock, where it would hold up scoring.
        with self._database.read() as connection:
            total, stored = ledger.read(connection).messages, state.get(connection, _STATE, {})
            read_to, last_label = stored.get("message", 0), stored.get("label_mark", 0)
            cursors = {
                "message": read_to,
                "label_mark": labels.last_label_id(connection),
                "undecided_after": stored.get("undecided_after", last_label),
            }
            new_traffic = total - read_to >= (1 if thorough else scan.LOOK_EVERY)
            if not new_traffic and cursors["label_mark"] == last_label:
                return []
            changed: list[TrackedAlarm] = []
            if new_traffic:
                most = _MOST_NEW_IF_THOROUGH if thorough else _MOST_NEW
                changed += self._check_traffic(connection, read_to, total, most, now)
                changed += _stale_label_alarms(connection, total)
                cursors["message"] = total
            if cursors["label_mark"] != last_label:
                after = max(cursors["undecided_after"], cursors["label_mark"] - _MOST_LABELS)
                runs, undecided = label_alarms.surprises(traffic.checked_after(connection, after))
                changed += [label_alarms.alarm_for(run, total, now) for run in runs]
                cursors["undecided_after"] = (
                    undecided[0].event - 1 if undecided else cursors["label_mark"]
                )
        raised = [tracked.alarm for tracked in changed if tracked.id is None]
        with self._database.write() as connection:
            if state.get(connection, _STATE, {}) != stored:
                return []  # Another process has looked meanwhile.
            for tracked in changed:
                alarms.save(connection, tracked)
            if raised:
                ledger.update(
                    connection, alert_until=ledger.read(connection).messages + ALERT_MESSAGES
                )
            withdraw_unfounded(connection)
            state.put(connection, _STATE, cursors)
        if new_traffic:
            totals.roll_up(self._database, now, only_if_many=True)
            self._floods.check(self._database, now, total, thorough)
        for alarm in raised:
            shares = 100 * alarm.before, 100 * alarm.after
            log.info("Drift alarm: %s went from %.1f%% to %.1f%%.", alarm.signal, *shares)
        return raised

    def _check_traffic(
        self, connection: Connection, read_to: int, total: int, most: int, now: float
    ) -> list[TrackedAlarm]:
        """The alarms that are new, or were open."""
        step = -(-(total - read_to) // most)
        seqs = list(range(total, max(read_to - step * scan.HISTORY, 0), -step))
        first = seqs[-1]
        known = [one for one in alarms.tracked(connection, first) if one.alarm.signal in DETECTORS]
        was_open = {one.id for one in known if one.status == "open"}
        for one in known:
            if one.id in was_open and isinstance(DETECTORS[one.alarm.signal], BurstDetector):
                seqs += one.marker
        is_early = read_to < step * (scan.ENOUGH_TRAFFIC + scan.LONGEST_WINDOW)
        if rates := _training_rates(connection) if is_early else {}:
            seqs += traffic.spread(messages.lowest_number(connection), -1, _MOST_EXAMPLES)
        erased_to = traffic.erased_to(connection)

        def scanned(sample: Sample) -> list[TrackedAlarm]:
            sample, found = (
                replace(sample, training_rates=rates, erased_to=erased_to),
                copy.deepcopy(known),
            )
            scan.scan(sample, sample.row_of(read_to + 1), found, now)
            return [one for one in found if one.id is None or one.id in was_open]

        found = scanned(sample := self._read(connection, seqs))
        # Earlier days are read only when there is an alarm that they might explain.
        if any(one.id is None for one in found):
            looked_at = sample.times[sample.seq > max(read_to - step * scan.LONGEST_WINDOW, 0)]
            if earlier := _same_hours(connection, looked_at, first - 1):
                found = scanned(self._read(connection, seqs + earlier))
        return found

    def _read(self, connection: Connection, seqs: list[int]) -> Sample:
        known = self._sample or Sample.of([])
        rows = traffic.arrivals(connection, np.setdiff1d(seqs, known.seq).tolist())
        # Recipients' reports are numbered among the examples, and have a score.
        new = Sample.of([row for row in rows if row.seq > 0 or row.p_spam is None])
        self._sample = sample = known.joined(new, seqs)
        return sample


def withdraw_unfounded(connection: Connection) -> None:
    """Drop the alarms whose labels have been taken back, and the alert that they brought."""
    checked_to = state.get(connection, _STATE, {}).get("label_mark", 0)
    dropped = label_alarms.unfounded(connection, checked_to)
    for tracked in dropped:
        tracked.status = "withdrawn"
        alarms.save(connection, tracked)
    if dropped:
        until = (alarm.message + ALERT_MESSAGES for alarm in alarms.latest(connection, 1))
        ledger.update(connection, alert_until=next(until, 0))


def _stale_label_alarms(connection: Connection, total: int) -> list[TrackedAlarm]:
    """If the mistakes go on, the next labels raise another."""
    return [
        replace(one, status="over")
        for one in alarms.tracked(connection, total, label_alarms.ERRORS)
        if one.status == "open" and total >= one.alarm.message + ALERT_MESSAGES
    ]


def _training_rates(connection: Connection) -> dict[str, float]:
    """Empty unless the user has trained on files, which then stand in for earlier traffic."""
    version = ledger.read(connection).active_version
    if not version:
        return {}
    try:
        bounds = CalibrationBounds.from_json(models.get(connection, version).evidence)
    except (ValueError, KeyError, TypeError):
        return {}  # A damaged version must not stop the tick that mends it.
    return dict(bounds.seed_rates) if bounds.seed_size else {}


def _same_hours(connection: Connection, times: Floats, last: int) -> list[int]:
    """A sample of the messages up to `last` that came at the hours of `times` on earlier days."""
    start, end = times.min() - scan.RHYTHM_SLACK_SECONDS, times.max() + scan.RHYTHM_SLACK_SECONDS
    seqs = []
    for day in (day for days in scan.RHYTHMS for day in days):
        low, high = (traffic.first_sent(connection, at - day * DAY, last) for at in (start, end))
        seqs += traffic.spread(low, high - 1, _MOST_PER_EARLIER_DAY)
    return seqs
