"""Groups alarms into episodes, and tells what each was made of and what the loop did about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, get_args

from spamloop.monitor.estimates import Period
from spamloop.monitor.sample import Grouping
from spamloop.monitor.scan import ALERT_MESSAGES, HISTORY
from spamloop.monitor.trends import Contributor, Trend, contributor, grown, rising_words
from spamloop.records import FLAG_SIGNALS, Alarm, ModelSummary, Run
from spamloop.storage import totals, traffic
from spamloop.storage.alarms import ERRORS, AlarmStatus, TrackedAlarm
from spamloop.storage.database import Connection

_MOST_EXAMPLES = 3
# Detectors date one change differently, by up to this many messages or their own delay.
_SAME_START = 500
# Label alarms this close together are about the same trouble.
_SAME_ERRORS = 1_000


@dataclass(frozen=True)
class Episode:
    """Messages `first` to `last`, about `size` of which belong to the change.

    `id` is that of its first alarm, so it rises and stays the same as the episode goes on.
    """

    id: int
    first: int
    last: int
    size: int
    status: AlarmStatus
    alarms: tuple[Alarm, ...]

    @property
    def only_labels(self) -> bool:
        return all(alarm.signal == ERRORS for alarm in self.alarms)


@dataclass(frozen=True, slots=True)
class Activation:
    first_message: int
    version: int
    at: float
    rollback: bool


@dataclass(frozen=True)
class EpisodeDetails(Episode):
    """`ended_at` is None unless it is over. `changes` are the models activated during it or just
    after. `examples` are texts that show its signs, since a wave need not repeat any text."""

    started_at: float
    ended_at: float | None
    period: Period
    changes: list[Activation]
    campaigns: list[Contributor]
    hosts: list[Contributor]
    senders: list[Contributor]
    accounts: list[Contributor]
    words: list[Trend]
    examples: list[Contributor]


def grouped(tracked: Sequence[TrackedAlarm]) -> list[Episode]:
    """By their start and in that order, so a second wave is a new episode even within the first."""
    groups: list[list[TrackedAlarm]] = []
    # Labels come late and out of order, so their alarms join an episode but never date one.
    for one in sorted(tracked, key=lambda one: (one.alarm.signal == ERRORS, one.alarm.message)):
        belongs = _overlaps if one.alarm.signal == ERRORS else _starts_with
        if not (group := next((group for group in reversed(groups) if belongs(one, group)), [])):
            groups.append(group)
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
    status = min((one.status for one in group), key=("open", "settled", "over").index)
    last = max(one.until_message for one in group)
    return Episode(number, first, last, size, status, tuple(raised))


def activations(
    connection: Connection, versions: Sequence[ModelSummary], runs: Sequence[Run]
) -> list[Activation]:
    """Which version judged which messages, in order. `runs` are oldest first."""
    found = [Activation(one.first_message, one.version, one.created_at, False) for one in versions]
    began = {one.version: one.first_message for one in versions}
    newest = 0
    for run in runs:
        newest = max(newest, run.version or 0)
        if run.verdict in ("rolled back", "activated"):
            # A run has only a time, and a batch of messages may share it.
            first = max(totals.first_from(connection, run.at), began.get(newest, 1))
            found.append(Activation(first, run.version or 0, run.at, run.verdict == "rolled back"))
    return sorted(found, key=lambda one: (one.first_message, one.at))


def details(
    connection: Connection, episode: Episode, period: Period, changes: Sequence[Activation]
) -> EpisodeDetails:
    first, last = span = episode.first, episode.last
    before = traffic.sample(connection, max(first - max(HISTORY, last - first), 1), first - 1)
    during = traffic.sample(connection, first, last)
    words = rising_words(before, during)
    behind: dict[str, Any] = {
        f"{kind}s": [
            contributor(connection, span, row, kind) for row in grown(before, during, kind)
        ]
        for kind in get_args(Grouping)
    }
    bits = reduce(or_, (FLAG_SIGNALS.get(alarm.signal, 0) for alarm in episode.alarms))
    worded = {text for word in words for text in word.examples}
    signs = {r.campaign: r for r in during if r.text and (r.flags & bits or r.text in worded)}
    # Honest messages show the signs too, so those with the highest scores are taken.
    examples = sorted(signs.values(), key=lambda row: -(row.p_spam or 0))[:_MOST_EXAMPLES]
    return EpisodeDetails(
        **vars(episode),
        **behind,
        started_at=totals.arrival_time(connection, first),
        ended_at=totals.arrival_time(connection, last) if episode.status == "over" else None,
        period=period,
        changes=[one for one in changes if first < one.first_message <= last + ALERT_MESSAGES],
        words=words,
        examples=[contributor(connection, (row.seq, row.seq), row, "campaign") for row in examples],
    )
