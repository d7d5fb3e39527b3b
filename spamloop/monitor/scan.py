"""Runs the detectors along a sample: raises alarms, dates them, and sees them end."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from spamloop.arrays import Bools, Floats, Integers
from spamloop.clock import DAY
from spamloop.monitor.detectors import FROM_MODEL, LONGEST_WINDOW, Marker, detectors
from spamloop.monitor.sample import Looks, Watched
from spamloop.records import FLAG_SIGNALS, Alarm
from spamloop.storage.alarms import TrackedAlarm

# An alarm keeps the loop alert for this many messages.
ALERT_MESSAGES = 1_000

# These lengths are in rows of the sample.
LOOK_EVERY, _LOOKS_AT_ONCE = 50, 64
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
        self, sample: Watched, training_rates: Mapping[str, float], erased_to: int, now: float
    ) -> None:
        self._sample, self._rates, self._now = sample, training_rates, now
        self._detectors = detectors(sample, training_rates)
        self._first_text = sample.row_of(erased_to + 1)
        self._members = cache(lambda signal, *marker: self._detectors[signal].members([*marker]))
        self._windows = cache(self._whole_days)

    def raised(self, after: int, known: list[TrackedAlarm]) -> Iterator[TrackedAlarm]:
        """The alarms that the messages after this one raise. The `known` are brought up to date."""
        sample, alarms = self._sample, [one for one in known if one.alarm.signal in self._detectors]
        ends = range(len(sample), sample.row_of(after + 1), -LOOK_EVERY)[::-1]
        # A detector tests many looks ahead, and again only if an alarm changes their baselines.
        rises = cache(self._rises)
        for number, end in enumerate(ends):
            # While its alarm lasts, a detector looks only for a further rise.
            floors: dict[str, int] = {}
            for one in alarms:
                if one.status == "open" and self._lasts(one, end):
                    start = sample.row_of(one.alarm.since_message)
                    floors[one.alarm.signal] = max(start, floors.get(one.alarm.signal, 0))
            batch = ends[number - number % _LOOKS_AT_ONCE :][:_LOOKS_AT_ONCE]
            past, version = self._past_waves(alarms, end), sample.versions[end - 1]
            for signal in self._detectors:
                same = version if signal in FROM_MODEL else None
                found = rises(signal, batch, floors.get(signal), same, *past).get(end, ())
                if news := next(
                    (one for one in found if not self._is_rhythm(signal, one[2])), None
                ):
                    alarms.append(self._dated(signal, *news))
                    yield alarms[-1]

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

    def _rises(
        self, signal: str, ends: range, floor: int | None, version: int | None, *past: range
    ) -> dict[int, list[tuple[Marker, Bools, slice, int]]]:
        """By `end`, shortest window first: the marker, the baseline, the window, and the earliest
        row at which the change may have begun."""
        sample, detector, found = self._sample, self._detectors[signal], defaultdict(list)
        lowest = max(sample.traffic, 0 if signal in FLAG_SIGNALS else self._first_text, floor or 0)
        calm = max(lowest, past[-1].stop if past else 0)
        usable = np.full(len(sample), True) if version is None else sample.versions == version
        # One wave must not make the next look usual. Waves that keep coming are usual.
        for rows in (range(lowest), *past) if len(past) == 1 else (range(lowest),):
            usable[rows.start : rows.stop] = False
        usable[: sample.traffic] = floor is None
        start, end = self._windows(ends, detector.windows)
        is_early = start - sample.traffic < ENOUGH_TRAFFIC
        oldest = np.where(is_early, 0, np.maximum(end - HISTORY, sample.traffic))
        inside, before = Looks(usable, oldest, start, end).sums(usable)
        fits = (end - detector.windows >= calm) & (inside == end - start)
        fits = np.logical_and.accumulate(fits & (before >= SHORTEST_BASELINE), axis=1)
        looks = Looks(usable, oldest[fits], start[fits], end[fits])
        for look, marker in detector.test(looks) if fits.any() else ():
            baseline, window = looks.one(look)
            earliest = max(calm, window.stop - LONGEST_WINDOW)
            found[window.stop].append((marker, baseline, window, earliest))
        return found

    def _whole_days(self, ends: range, lengths: tuple[int, ...]) -> tuple[Integers, Integers]:
        """The start and end of a window of each length. One of more than a day is cut to whole
        days, or it could hold more than its share of nights."""
        end = np.repeat(ends, len(lengths)).reshape(len(ends), -1)
        start, times = np.maximum(end - lengths, 0), self._sample.times
        for at in zip(*np.nonzero(times[end - 1] - times[start] >= DAY), strict=True):
            own = times[start[at] : end[at]]
            spare = np.argmax(own > own[-1] - (own[-1] - own[0]) // DAY * DAY)
            start[at] += min(spare, len(own) // 2)
        return start, end

    def _is_rhythm(self, signal: str, window: slice) -> bool:
        times, look = self._sample.times.copy(), np.array([[0], [window.start], [window.stop]])
        start, end = times[window].min(), times[window].max()
        times[: self._sample.traffic] = times[window.start :] = -np.inf
        for days in RHYTHMS if end - start < DAY else ():
            shifted = times + DAY * np.array(days)[:, None]
            # Slack on one side at a time, lest the hours before a sharp rise water it down.
            for early, late in ((RHYTHM_SLACK_SECONDS, 0), (0, RHYTHM_SLACK_SECONDS)):
                same_hours = (shifted >= start - early) & (shifted <= end + late)
                seen = same_hours[2 * same_hours.sum(axis=1) >= window.stop - window.start]
                usable = seen.any(axis=0)
                usable[window] = True
                if len(seen) >= 2 and not any(self._detectors[signal].test(Looks(usable, *look))):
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
