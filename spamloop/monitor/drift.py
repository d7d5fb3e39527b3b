"""The drift check: reads the messages and labels that are new, and records the alarms on them."""

import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from spamloop.arrays import Floats
from spamloop.clock import DAY
from spamloop.errors import StorageError
from spamloop.model.version import CalibrationBounds
from spamloop.monitor import scan
from spamloop.monitor.detectors import LONGEST_WINDOW
from spamloop.monitor.floods import FloodWatch
from spamloop.monitor.sample import Watched
from spamloop.monitor.scan import ALERT_MESSAGES, Scan
from spamloop.records import Alarm
from spamloop.storage import alarms, labels, ledger, messages, models, state, totals, traffic
from spamloop.storage.alarms import ERRORS, TrackedAlarm
from spamloop.storage.database import Connection, Database
from spamloop.storage.traffic import Checked

_STATE = "drift"
# A check reads no more new messages than this, so at high volume the monitors watch a sample.
_MOST_NEW, _MOST_NEW_IF_THOROUGH = 5_000, 30_000
_MOST_LABELS, _MOST_EXAMPLES, _MOST_PER_EARLIER_DAY = 5_000, 2_000, 1_500
# With no scheduler, so many messages may wait to be totalled. The first reader has to do it.
_MOST_UNTOTALLED = 300_000

log = logging.getLogger("spamloop")


class Monitors:
    """The database keeps cursors and alarms. The baseline stays in memory between checks, so that
    each reads only the messages that are new."""

    def __init__(self, database: Database) -> None:
        self._database, self._floods, self._unchecked = database, FloodWatch(), 0
        self._sample: Watched | None = None

    def keep_up(self, stored: int, now: float) -> None:
        """Told of each batch, so that the totals follow the traffic even if nothing ticks."""
        self._unchecked += stored
        if self._unchecked >= totals.LONGEST:
            self._unchecked = 0
            with suppress(StorageError):  # The batch is stored, and the totals can wait.
                totals.roll_up(self._database, now, _MOST_UNTOTALLED)

    def check(self, now: float, *, thorough: bool = False) -> list[Alarm]:
        """Returns the alarms raised. If `thorough`, it reads more, and leaves nothing for later."""
        # Not under the write lock, where it would hold up scoring.
        with self._database.read() as connection:
            total, stored = ledger.read(connection).messages, state.get(connection, _STATE, {})
            read_to, seen = stored.get("message", 0), stored.get("label_mark", 0)
            mark, changed = labels.last_label_id(connection), []
            cursors = {"undecided_after": seen, **stored, "label_mark": mark}
            if new_traffic := total - read_to >= (1 if thorough else scan.LOOK_EVERY):
                most = _MOST_NEW_IF_THOROUGH if thorough else _MOST_NEW
                changed += self._check_traffic(connection, read_to, total, most, now)
                cursors["message"] = total
            if mark != seen:
                after = max(cursors["undecided_after"], mark - _MOST_LABELS)
                *runs, undecided = _surprises(traffic.checked(connection, after))
                changed += [_error_alarm(run, total, now) for run in runs]
                cursors["undecided_after"] = undecided[0].event - 1 if undecided else mark
            elif not new_traffic:
                return []
        raised = [tracked.alarm for tracked in changed if tracked.id is None]
        with self._database.write() as connection:
            if state.get(connection, _STATE, {}) != stored:
                return []  # Another process has looked meanwhile.
            for tracked in changed:
                alarms.save(connection, tracked)
            if raised:
                until = ledger.read(connection).messages + ALERT_MESSAGES
                ledger.update(connection, alert_until=until)
            withdraw_unfounded(connection)
            state.put(connection, _STATE, cursors)
        if new_traffic:
            totals.roll_up(self._database, now, totals.FEW)
            self._floods.check(self._database, now, total, thorough)
        for alarm in raised:
            shares = 100 * alarm.before, 100 * alarm.after
            log.info("Drift alarm: %s went from %.1f%% to %.1f%%.", alarm.signal, *shares)
        return raised

    def _check_traffic(
        self, connection: Connection, read_to: int, total: int, most: int, now: float
    ) -> list[TrackedAlarm]:
        """The alarms that were open, and those that are new."""
        step = -(-(total - read_to) // most)
        seqs = list(range(total, max(read_to - step * scan.HISTORY, 0), -step))
        first = seqs[-1]
        known = alarms.tracked(connection, first)
        changed = [one for one in known if one.status == "open"]
        for one in changed:
            if one.alarm.signal.endswith("bursts"):
                seqs += one.marker
            elif one.alarm.signal == ERRORS and total >= one.alarm.message + ALERT_MESSAGES:
                one.status = "over"  # If the mistakes go on, the next labels raise another.
        is_early = read_to < step * (scan.ENOUGH_TRAFFIC + LONGEST_WINDOW)
        if rates := _training_rates(connection) if is_early else {}:
            seqs += traffic.spread(messages.lowest_number(connection), -1, _MOST_EXAMPLES)
        sample, settings = self._read(connection, seqs), (rates, traffic.erased_to(connection), now)
        # Earlier days are read only from the first alarm on, which they might explain.
        if early := next(Scan(sample, *settings).raised(read_to, known), None):
            looked_at = sample.times[sample.seq > max(read_to - step * LONGEST_WINDOW, 0)]
            sample = self._read(connection, seqs + _same_hours(connection, looked_at, first - 1))
            changed += Scan(sample, *settings).raised(early.alarm.message - 1, known)
        return changed

    def _read(self, connection: Connection, seqs: list[int]) -> Watched:
        known = self._sample
        unread = np.setdiff1d(seqs, known.seq).tolist() if known else seqs
        new = Watched.of(traffic.arrivals(connection, unread))
        self._sample = sample = known.joined(new, seqs) if known else new
        return sample


def withdraw_unfounded(connection: Connection) -> None:
    """Drop the alarms that would not be raised without the labels that have been taken back since
    the last check, and the alert that they brought."""
    checked_to = state.get(connection, _STATE, {}).get("label_mark", 0)
    cancelled = traffic.cancelled_after(connection, checked_to)
    for one in alarms.tracked(connection) if cancelled else ():
        is_shaken = one.alarm.signal == ERRORS and cancelled.intersection(one.marker)
        if is_shaken and len(_surprises(traffic.checked(connection, among=one.marker))) == 1:
            alarms.save(connection, replace(one, status="withdrawn"))
            until = (alarm.message + ALERT_MESSAGES for alarm in alarms.latest(connection, 1))
            ledger.update(connection, alert_until=next(until, 0))


def _surprises(
    checked: Sequence[Checked], limit: float = 7.0, drift: float = 0.3
) -> list[list[Checked]]:
    """The runs of labels that contradict the scores too often, and last the undecided run.

    It is Page's CUSUM (1954) of the log-likelihood ratio of "drifted" against "calibrated".

    limit: With calibrated scores a false alarm takes at least e^limit labels on average.
    drift: The share of right answers that the alternative turns wrong.

    >>> [len(run) for run in _surprises([Checked(n, n, 0, 0.01, True) for n in range(4)])]
    [3, 1]
    """
    passed, run, total = [], dict[object, Checked](), 0.0
    for label in checked:
        # One mistake about one campaign is evidence once.
        if run.setdefault(label.campaign or ("alone", label.seq), label) is label:
            odds = 1 - drift + _is_wrong(label) * drift / _expected(label)
            if (total := total + math.log(odds)) > limit:
                passed.append(list(run.values()))
            if not 0 < total <= limit:
                run, total = {}, 0.0
    return [*passed, list(run.values())]


def _is_wrong(label: Checked) -> bool:
    return label.is_spam != (label.p_spam >= 0.5)


def _expected(label: Checked) -> float:
    """The chance of a mistake at its score. Some are allowed to any, since reviewers slip too."""
    return max(min(label.p_spam, 1 - label.p_spam), 0.02)


def _error_alarm(run: Sequence[Checked], total: int, now: float) -> TrackedAlarm:
    wrong, expected = [label.seq for label in run if _is_wrong(label)], sum(map(_expected, run))
    alarm = Alarm(now, total, min(wrong), ERRORS, expected / len(run), len(wrong) / len(run))
    return TrackedAlarm(alarm, "open", max(wrong), len(wrong), [label.seq for label in run])


def _training_rates(connection: Connection) -> dict[str, float]:
    """Empty unless the user has trained on files, which then stand in for earlier traffic."""
    if not (version := ledger.read(connection).active_version):
        return {}
    try:
        bounds = CalibrationBounds.from_json(models.get(connection, version).evidence)
    except (ValueError, KeyError, TypeError):
        return {}  # A damaged version must not stop the tick that mends it.
    return dict(bounds.seed_rates) if bounds.seed_size else {}


def _same_hours(connection: Connection, times: Floats, last: int) -> list[int]:
    """A sample of the messages up to `last` that came at the hours of `times` on earlier days."""
    hours = times.min() - scan.RHYTHM_SLACK_SECONDS, times.max() + scan.RHYTHM_SLACK_SECONDS
    seqs = []
    for day in (day for days in scan.RHYTHMS for day in days):
        low, high = (totals.first_at(connection, at - day * DAY, 1, last, "sent") for at in hours)
        seqs += traffic.spread(low, high - 1, _MOST_PER_EARLIER_DAY)
    return seqs
