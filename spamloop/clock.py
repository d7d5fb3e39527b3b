"""The only place that reads the time. Times are seconds since the Unix epoch."""

import re
import time
from datetime import UTC, datetime
from typing import Protocol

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


def next_cron_time(expression: str, after: float) -> float:
    """The first time later than `after` that a five-field cron expression names, in UTC.

    >>> iso(next_cron_time("30 3 * * 0", 0.0))  # 0 is Sunday, as in crontab
    '1970-01-04T03:30:00Z'
    """
    from apscheduler.triggers.cron import CronTrigger

    try:
        minute, hour, day, month, weekday = expression.split()
        # Crontab runs when either day field matches; APScheduler wants both.
        days = [(day, weekday)] if "*" in (day[0], weekday[0]) else [(day, "*"), ("*", weekday)]
        times = [
            CronTrigger.from_crontab(
                f"{minute} {hour} {of_month} {month} {_weekday_names(of_week)}", timezone=UTC
            ).get_next_fire_time(None, datetime.fromtimestamp(int(after) + 1, UTC))
            for of_month, of_week in days
        ]
        return float(min(moment.timestamp() for moment in times if moment))
    except ValueError:
        raise ValueError(
            f"cron {expression!r} is not a five-field schedule that ever runs, such as '0 3 * * *'"
        ) from None


def _weekday_names(field: str) -> str:
    """Spell the days out, because APScheduler counts from Monday and crontab from Sunday."""
    for number, name in enumerate(_WEEKDAYS):
        field = field.lower().replace(name, str(number))
    days: list[int] = []
    for part in field.replace("*", "0-6").split(","):
        span = re.fullmatch(r"([0-7])(?:-([0-7]))?(?:/(\d+))?", part)
        if not span:
            raise ValueError(part)
        first, last = int(span[1]), int(span[2] or span[1])
        days += range(first, (last if last >= first else last + 7) + 1, int(span[3] or 1))
    return ",".join(_WEEKDAYS[day % 7] for day in days)
