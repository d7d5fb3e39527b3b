"""Groups alarms into episodes: one change, however many detectors saw it."""

from collections.abc import Sequence
from dataclasses import dataclass

from spamloop.monitor.label_alarms import ERRORS
from spamloop.records import Alarm
from spamloop.storage import alarms
from spamloop.storage.alarms import Status, TrackedAlarm
from spamloop.storage.database import Connection

# Detectors date one change differently, by up to this many messages or their own delay.
_SAME_START = 500
# Label alarms this close together are about the same trouble.
_SAME_ERRORS = 1_000


@dataclass(frozen=True, slots=True)
class Episode:
    """Messages `first` to `last`, about `size` of which belong to the change.

    `id` is that of its first alarm, so it rises and stays the same as the episode goes on.
    """

    id: int
    first: int
    last: int
    size: int
    status: Status
    alarms: tuple[Alarm, ...]

    @property
    def noticed_at(self) -> float:
        return self.alarms[0].at

    @property
    def summary(self) -> str:
        """Holds nothing of any message."""
        signals = ", ".join(dict.fromkeys(alarm.signal for alarm in self.alarms))
        return f"From about message {self.first:,} there is a rise in: {signals}."


def episodes(connection: Connection) -> list[Episode]:
    """In the order in which they began."""
    return grouped(alarms.tracked(connection))


def grouped(tracked: Sequence[TrackedAlarm]) -> list[Episode]:
    """By their start, so that a second wave is a new episode even within the first."""
    groups: list[list[TrackedAlarm]] = []
    # Labels come late and out of order, so their alarms join an episode but never date one.
    for one in sorted(tracked, key=lambda one: (one.alarm.signal == ERRORS, one.alarm.message)):
        belongs = _overlaps if one.alarm.signal == ERRORS else _starts_with
        group = next((group for group in reversed(groups) if belongs(one, group)), None)
        if group is None:
            groups.append([one])
        else:
            group.append(one)
    return sorted(map(_episode, groups), key=lambda episode: episode.first)


def _starts_with(one: TrackedAlarm, group: list[TrackedAlarm]) -> bool:
    alarm, leader = one.alarm, group[0].alarm
    slack = max(_SAME_START, *(each.message - each.since_message for each in (alarm, leader)))
    return abs(alarm.since_message - leader.since_message) <= slack and _overlaps(one, group)


def _overlaps(one: TrackedAlarm, group: list[TrackedAlarm]) -> bool:
    slack = _SAME_ERRORS if group[0].alarm.signal == ERRORS else 0
    return any(
        one.alarm.since_message <= other.until_message + slack
        and other.alarm.since_message <= one.until_message
        for other in group
    )


def _episode(group: list[TrackedAlarm]) -> Episode:
    raised = sorted((one.alarm for one in group), key=lambda alarm: alarm.message)
    number = min(one.id or 0 for one in group)
    if on_traffic := [one for one in group if one.alarm.signal != ERRORS]:
        size = max(one.size for one in on_traffic)
        # A faint signal is dated badly, and takes long to show that it has ended.
        group = [one for one in on_traffic if 2 * one.size >= size]
        first = max(group, key=lambda one: one.size).alarm.since_message
    else:
        size, first = sum(one.size for one in group), min(one.since_message for one in raised)
    statuses = {one.status for one in group}
    order: tuple[Status, ...] = ("open", "settled", "over")
    status = next(status for status in order if status in statuses)
    last = max(one.until_message for one in group)
    return Episode(number, first, last, size, status, tuple(raised))
