"""The only place that reads the time. Times are seconds since the Unix epoch."""

import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Protocol

HOUR, DAY, WEEK = 3_600, 86_400, 604_800
# The first Monday, 00:00 UTC.
MONDAY = 4.0 * DAY
# A stored time further ahead than this came from a wrong clock.
CLOCK_SKEW = 900.0


class Clock(Protocol):
    def now(self) -> float: ...


class SystemClock:
    def now(self) -> float:
        return time.time()


class ManualClock:
    """A clock that moves only when told to, for simulations and tests."""

    def __init__(self, start: float = 1_767_225_600.0) -> None:
        self._now = start

    def now(self) -> float:
        return self._now

    def advance(self, seconds: float) -> None:
        self._now += seconds


def monotonic() -> float:
    """Seconds from an arbitrary start, for timeouts and durations."""
    return time.monotonic()


def iso(moment: float) -> str:
    """
    >>> iso(86_400.5)
    '1970-01-02T00:00:00Z'
    """
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def next_cron_time(expression: str, after: float) -> float:
    """The first time later than `after` that a five-field cron expression names, in UTC.

    >>> iso(next_cron_time("30 3 * * 0", 0.0))  # 0 is Sunday, as in crontab
    '1970-01-04T03:30:00Z'
    """
    from apscheduler.triggers.cron import CronTrigger

    try:
        minute, hour, day, month, weekday = expression.lower().split()
        # Crontab runs when either day field matches; APScheduler wants both.
        days = [(day, weekday)] if "*" in (day[0], weekday[0]) else [(day, "*"), ("*", weekday)]
        times = [
            CronTrigger(
                minute=",".join(_listed(minute, 0, 59)),
                hour=",".join(_listed(hour, 0, 23)),
                day=",".join(_listed(of_month, 1, 31)),
                month=",".join(_listed(month, 1, 12, _MONTHS)),
                # APScheduler counts from Monday, and crontab from Sunday.
                day_of_week=",".join(
                    _WEEKDAYS[int(number) % 7] for number in _listed(of_week, 0, 7, _WEEKDAYS)
                ),
                timezone=UTC,
            ).get_next_fire_time(None, datetime.fromtimestamp(int(after) + 1, UTC))
            for of_month, of_week in days
        ]
        return float(min(moment.timestamp() for moment in times if moment))
    except ValueError:
        raise ValueError(
            f"cron {expression!r} is not a five-field schedule that ever runs, such as '0 3 * * *'"
        ) from None


def _listed(field: str, low: int, high: int, names: tuple[str, ...] = ()) -> Iterator[str]:
    """Each value of a field, because APScheduler reads steps unlike crontab.

    >>> [*_listed("jan-dec/5", 1, 12, _MONTHS)], [*_listed("fri-mon", 0, 7, _WEEKDAYS)]
    (['1', '6', '11'], ['5', '6', '0', '1'])
    """
    for number, name in enumerate(names, low):
        field = field.replace(name, str(number))
    cycle = len(names) or high - low + 1
    for part in field.replace("*", f"{low}-{high}").split(","):
        if not (span := re.fullmatch(r"(\d+)(?:-(\d+))?(?:/(\d+))?", part)):
            yield part  # APScheduler knows "last", and refuses the rest.
            continue
        first = int(span[1])
        last = int(span[2] or (high if span[3] else first))
        if not (low <= first <= high and low <= last <= high):
            raise ValueError(part)
        values = range(first, last + cycle * (last < first) + 1, int(span[3] or 1))
        yield from (str((value - low) % cycle + low) for value in values)
