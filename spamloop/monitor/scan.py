"""Runs the detectors along a sample: raises alarms, dates them, and sees them end."""

import math
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from spamloop.clock import DAY
from spamloop.model.calibration import Bools, Floats
from spamloop.monitor.detectors import FROM_MODEL, LONGEST_WINDOW, Marker, detectors
from spamloop.monitor.sample import Sample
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

# A rise is no news if the same hours of two or more days in either set were like it.
RHYTHMS = ((1, 2, 3), (7, 14))
RHYTHM_SLACK_SECONDS = 1_800

# A change is over after so many calm messages with such a log-likelihood ratio.
_CALM = ((300, 7.0), (150, 12.0))
# The rate at an alarm is an overestimate, so calm is tested against this part of the rise.
_LASTING_RISE = 0.6


class Scan:
    """`training_rates` are the shares of training examples with each signal. Messages up to
    `erased_to` have only their flags."""

    def __init__(
        self, sample: Sample, training_rates: Mapping[str, float], erased_to: int, now: float
    ) -> None:
        self._sample, self._rates, self._now = sample, training_rates, now
        self._detectors = detectors(sample, training_rates)
        self._first_text = sample.row_of(erased_to + 1)
        self._members = cache(lambda signal, *marker: self._detectors[signal].members([*marker]))

    def raised(self, after: int, known: list[TrackedAlarm]) -> Iterator[TrackedAlarm]:
        """The alarms that the messages after this one raise. The `known` are brought up to date."""
        sample, alarms = self._sample, [one for one in known if one.alarm.signal in self._detectors]
        for end in range(len(sample), sample.row_of(after + 1), -LOOK_EVERY)[::-1]:
            # While its alarm lasts, a detector looks only for a further rise.
            floors: dict[str, int] = {}
            for one in alarms:
                if one.status == "open" and self._lasts(one, end):
                    start = sample.row_of(one.alarm.since_message)
                    floors[one.alarm.signal] = max(start, floors.get(one.alarm.signal, 0))
            past, compared = self._past_waves(alarms, end), cache(self._compared)
            for signal, detector in self._detectors.items():
                floor, kind = floors.get(signal), (signal in FROM_MODEL, signal in FLAG_SIGNALS)
                for length in detector.windows:
                    if not (look := compared(end, length, floor, *kind, *past)):
                        break
                    marker = detector.test(*look[:2])
                    if marker is not None and not self._is_rhythm(signal, look[1]):
                        alarms.append(self._dated(signal, marker, *look))
                        yield alarms[-1]
                        break

    def _past_waves(self, alarms: list[TrackedAlarm], end: int) -> list[range]:
        """The rows of the waves that are over but still within the baseline's reach, in order."""
        over = [(a.alarm.since_message, a.until_message + 1) for a in alarms if a.status == "over"]
        waves: list[range] = []
        for start, stop in self._sample.seq.searchsorted(sorted(over)).tolist():
            if waves and start <= waves[-1].stop:
                waves[-1] = range(waves[-1].start, max(stop, waves[-1].stop))
            else:
                waves.append(range(start, stop))
        return [rows for rows in waves if rows.stop > end - HISTORY]

    def _compared(
        self, end: int, length: int, floor: int | None, by_version: bool, flags: bool, *past: range
    ) -> tuple[Bools, slice, int] | None:
        """The baseline, the window and the earliest row of a change, if there is room for them."""
        sample, times = self._sample, self._sample.times
        oldest = max(end - HISTORY, sample.traffic, floor or 0, 0 if flags else self._first_text)
        calm_from, start = max(oldest, past[-1].stop if past else 0), end - length
        if start < calm_from:
            return None
        # A window of more than a day is cut to whole days, or it could hold too many nights.
        if (days := (times[end - 1] - times[start]) // DAY) > 0:
            spare = np.argmax(times[start:end] > times[end - 1] - days * DAY)
            start += min(int(spare), length // 2)
        baseline = np.zeros(len(sample), np.bool_)
        baseline[oldest:start] = True
        # One wave must not make the next look usual. Waves that keep coming are usual.
        if len(past) == 1:
            baseline[past[0].start : past[0].stop] = False
        if by_version:
            same = sample.versions[oldest:end] == sample.versions[start]
            baseline[oldest:end] &= same
            if np.count_nonzero(same[start - oldest :]) < end - start:
                return None
        baseline[: sample.traffic] = floor is None and start - sample.traffic < ENOUGH_TRAFFIC
        if np.count_nonzero(baseline) < SHORTEST_BASELINE:
            return None
        return baseline, slice(start, end), max(calm_from, end - LONGEST_WINDOW)

    def _is_rhythm(self, signal: str, window: slice) -> bool:
        times, detector = self._sample.times.copy(), self._detectors[signal]
        start, end = times[window].min(), times[window].max()
        times[: self._sample.traffic] = times[window.start :] = -np.inf
        for days in RHYTHMS if end - start < DAY else ():
            shifted = times + DAY * np.array(days)[:, None]
            # Slack on one side at a time, lest the hours before a sharp rise water it down.
            for early, late in ((RHYTHM_SLACK_SECONDS, 0), (0, RHYTHM_SLACK_SECONDS)):
                same_hours = (shifted >= start - early) & (shifted <= end + late)
                seen = same_hours[2 * same_hours.sum(axis=1) >= window.stop - window.start]
                if len(seen) >= 2 and detector.test(seen.any(axis=0), window) is None:
                    return True
        return False

    def _dated(
        self, signal: str, marker: Marker, baseline: Bools, window: slice, earliest: int
    ) -> TrackedAlarm:
        members, seq = self._members(signal, *marker).astype(np.float64), self._sample.seq
        if signal in self._rates:
            members[seq < 0] = self._rates[signal]
        before, after = float(members[baseline].mean()), float(members[window].mean())
        start, end = window.start, window.stop
        if after > before:
            start = earliest + _change_point(members[earliest:end], before, after)[0]
            if len(earlier := members[:start][baseline[:start]]) >= SHORTEST_BASELINE:
                before = float(earlier.mean())
            after = float(members[start:end].mean())
        noticed, since = int(seq[end - 1]), int(seq[start])
        size = max(round((after - before) * (noticed - since + 1)), 0)
        alarm = Alarm(self._now, noticed, since, signal, before, after)
        return TrackedAlarm(alarm, "open", noticed, size, marker)

    def _lasts(self, tracked: TrackedAlarm, end: int) -> bool:
        """Extend an open alarm to row `end`, or close it."""
        alarm, sample = tracked.alarm, self._sample
        members = self._members(alarm.signal, *tracked.marker)
        start, noticed = sample.row_of(alarm.since_message), sample.row_of(alarm.message)
        lasting = alarm.before + _LASTING_RISE * (alarm.after - alarm.before)
        calm, evidence = _change_point(members[start:end], lasting, alarm.before)
        is_calm = any(end - start - calm >= length and evidence > limit for length, limit in _CALM)
        if is_calm and end - noticed >= LOOK_EVERY:
            tracked.status, tracked.marker, end = "over", [], start + max(calm, 1)
        elif end - start >= HISTORY:
            tracked.status, tracked.marker = "settled", []
        tracked.until_message = int(sample.seq[end - 1])
        excess = float(members[start:end].mean()) - alarm.before
        tracked.size = max(round(excess * (tracked.until_message - alarm.since_message + 1)), 0)
        return tracked.status == "open"


def _change_point(members: Bools | Floats, old: float, new: float) -> tuple[int, float]:
    """Where the rate most likely went from `old` to `new`, and the log-likelihood ratio.

    >>> _change_point(np.array([0, 1, 0, 0, 0, 0, 1, 0, 1, 1]), 0.1, 0.8)[0]
    6
    """
    old, new = (min(max(rate, 0.002), 0.998) for rate in (old, new))
    steps = np.where(members, math.log(new / old), math.log((1 - new) / (1 - old)))
    from_each = np.cumsum(steps[::-1])[::-1]
    return int(from_each.argmax()), float(from_each.max())
