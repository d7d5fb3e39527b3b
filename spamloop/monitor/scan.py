"""Runs the detectors along a sample: raises alarms, dates them, and sees them end."""

import math

import numpy as np

from spamloop.clock import DAY
from spamloop.model.calibration import Bools, Floats
from spamloop.monitor.detectors import DETECTORS, FROM_MODEL, Detector, Marker
from spamloop.monitor.sample import Integers, Sample
from spamloop.records import FLAG_SIGNALS, Alarm
from spamloop.storage.alarms import TrackedAlarm

# An alarm keeps the loop alert for this many messages.
ALERT_MESSAGES = 1_000

# These lengths are in rows of the sample.
LOOK_EVERY = 50
# The baseline reaches back this far. A change that lasts as long has become the baseline.
HISTORY = 3_000
SHORTEST_BASELINE = 200
# Training examples join the baseline until the traffic gives this much.
ENOUGH_TRAFFIC = 600
LONGEST_WINDOW = max(max(detector.windows) for detector in DETECTORS.values())

# A rise is no news if the same hours of two or more days in either set were like it.
RHYTHMS = ((1, 2, 3), (7, 14))
RHYTHM_SLACK_SECONDS = 1_800

# A change is over after so many calm messages with such a log-likelihood ratio.
_CALM = ((300, 7.0), (150, 12.0))
# The rate at an alarm is an overestimate, so calm is tested against this part of the rise.
_LASTING_RISE = 0.6


def scan(sample: Sample, first_new: int, alarms: list[TrackedAlarm], now: float) -> None:
    """Look at the rows from `first_new` on. Updates `alarms`, and adds those that are raised."""
    for end in range(len(sample), first_new, -LOOK_EVERY)[::-1]:
        for tracked in alarms:
            if tracked.status == "open" and tracked.alarm.signal in DETECTORS:
                _follow(sample, tracked, end)
        past = _past_waves(sample, alarms, end)
        for detector in DETECTORS.values():
            # While its alarm lasts, a detector looks only for a further rise.
            own = (one for one in alarms if one.alarm.signal == detector.signal)
            starts = [_rows(sample, one).start for one in own if one.status == "open"]
            if raised := _look(sample, detector, past, max(starts, default=None), end, now):
                alarms.append(raised)


def _past_waves(sample: Sample, alarms: list[TrackedAlarm], end: int) -> list[slice]:
    """The rows of the waves that are over but still within the baseline's reach, in order."""
    over = (one for one in alarms if one.status == "over" and one.alarm.signal in DETECTORS)
    waves: list[slice] = []
    for rows in sorted((_rows(sample, one) for one in over), key=lambda rows: rows.start):
        if waves and rows.start <= waves[-1].stop:
            waves[-1] = slice(waves[-1].start, max(rows.stop, waves[-1].stop))
        else:
            waves.append(rows)
    return [rows for rows in waves if rows.stop > end - HISTORY]


def _look(
    sample: Sample, detector: Detector, past: list[slice], floor: int | None, end: int, now: float
) -> TrackedAlarm | None:
    traffic = sample.row_of(1)
    oldest = max(end - HISTORY, traffic, floor or 0)
    if detector.signal not in FLAG_SIGNALS:
        oldest = max(oldest, sample.row_of(sample.erased_to + 1))
    calm_from = max(oldest, past[-1].stop if past else 0)
    for length in detector.windows:
        if end - length < calm_from:
            break
        window = _whole_days(sample, slice(end - length, end))
        baseline = np.arange(oldest, window.start)
        # One wave must not make the next look usual. Waves that keep coming are usual.
        if len(past) == 1:
            baseline = baseline[(baseline < past[0].start) | (baseline >= past[0].stop)]
        if detector.signal in FROM_MODEL:
            version = sample.versions[window.start]
            if (sample.versions[window] != version).any():
                break
            baseline = baseline[sample.versions[baseline] == version]
        if floor is None and window.start - traffic < ENOUGH_TRAFFIC:
            baseline = np.append(np.arange(traffic), baseline)
        if len(baseline) < SHORTEST_BASELINE:
            break
        marker = detector.test(sample, baseline, window)
        if marker is not None and not _is_rhythm(sample, detector, window):
            earliest = max(calm_from, end - LONGEST_WINDOW)
            return _dated(sample, detector, marker, baseline, window, earliest, now)
    return None


def _whole_days(sample: Sample, window: slice) -> slice:
    """Cut one of more than a day to whole days, or it could hold more than its share of nights."""
    times = sample.times[window]
    days = (times[-1] - times[0]) // DAY
    spare = int(np.argmax(times > times[-1] - days * DAY)) if days > 0 else 0
    return slice(window.start + min(spare, len(times) // 2), window.stop)


def _is_rhythm(sample: Sample, detector: Detector, window: slice) -> bool:
    times = np.where(sample.seq > 0, sample.times, -np.inf)[: window.start]
    start, end = sample.times[window].min(), sample.times[window].max()
    if end - start >= DAY:
        return False
    for days in RHYTHMS:
        # Slack on one side at a time, lest the hours before a sharp rise water it down.
        for early, late in ((RHYTHM_SLACK_SECONDS, 0), (0, RHYTHM_SLACK_SECONDS)):
            shifted = (times + day * DAY for day in days)
            same_hours = [
                np.flatnonzero((at >= start - early) & (at <= end + late)) for at in shifted
            ]
            seen = [rows for rows in same_hours if 2 * len(rows) >= window.stop - window.start]
            if len(seen) >= 2 and detector.test(sample, np.concatenate(seen[::-1]), window) is None:
                return True
    return False


def _dated(
    sample: Sample,
    detector: Detector,
    marker: Marker,
    baseline: Integers,
    window: slice,
    earliest: int,
    now: float,
) -> TrackedAlarm:
    members = detector.members(sample, marker).astype(np.float64)
    if detector.signal in sample.training_rates:
        members[sample.seq < 0] = sample.training_rates[detector.signal]
    before, after = float(members[baseline].mean()), float(members[window].mean())
    start = window.start
    if after > before:
        start = earliest + _change_point(members[earliest : window.stop], before, after)[0]
        if len(earlier := baseline[baseline < start]) >= SHORTEST_BASELINE:
            before = float(members[earlier].mean())
        after = float(members[start : window.stop].mean())
    noticed, since = int(sample.seq[window.stop - 1]), int(sample.seq[start])
    size = max(round((after - before) * (noticed - since + 1)), 0)
    alarm = Alarm(now, noticed, since, detector.signal, before, after)
    return TrackedAlarm(alarm, "open", noticed, size, marker)


def _follow(sample: Sample, tracked: TrackedAlarm, end: int) -> None:
    """Extend an open alarm to row `end`, or close it."""
    alarm, start = tracked.alarm, sample.row_of(tracked.alarm.since_message)
    members = DETECTORS[alarm.signal].members(sample, tracked.marker)
    noticed = min(sample.row_of(alarm.message), end - 1)
    lasting = alarm.before + _LASTING_RISE * (alarm.after - alarm.before)
    calm, evidence = _change_point(members[start:end], lasting, alarm.before)
    is_calm = any(end - start - calm >= length and evidence > limit for length, limit in _CALM)
    if is_calm and end - noticed >= LOOK_EVERY:
        tracked.status, end = "over", start + max(calm, 1)
    elif end - start >= HISTORY:
        tracked.status = "settled"
    if tracked.status != "open":
        tracked.marker = []
    tracked.until_message = int(sample.seq[end - 1])
    excess = float(members[start:end].mean()) - alarm.before
    tracked.size = max(round(excess * (tracked.until_message - alarm.since_message + 1)), 0)


def _change_point(members: Bools | Floats, old: float, new: float) -> tuple[int, float]:
    """Where the rate most likely went from `old` to `new`, and the log-likelihood ratio.

    >>> _change_point(np.array([0, 1, 0, 0, 0, 0, 1, 0, 1, 1]), 0.1, 0.8)[0]
    6
    """
    old, new = (min(max(rate, 0.002), 0.998) for rate in (old, new))
    steps = np.where(members, math.log(new / old), math.log((1 - new) / (1 - old)))
    from_each = np.cumsum(steps[::-1])[::-1]
    return int(from_each.argmax()), float(from_each.max())


def _rows(sample: Sample, tracked: TrackedAlarm) -> slice:
    return slice(
        sample.row_of(tracked.alarm.since_message), sample.row_of(tracked.until_message + 1)
    )
