"""Groups alarms into episodes, and tells what each was made of and what the loop did about it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import attrgetter, or_
from typing import Any, get_args

import numpy as np

from spamloop.monitor import trends
from spamloop.monitor.estimates import Period
from spamloop.monitor.label_alarms import ERRORS
from spamloop.monitor.sample import Origin
from spamloop.monitor.scan import ALERT_MESSAGES, HISTORY
from spamloop.records import FLAG_SIGNALS, Alarm, ModelSummary, Run
from spamloop.storage import alarms, totals, traffic
from spamloop.storage.alarms import Status, TrackedAlarm
from spamloop.storage.database import Connection
from spamloop.storage.traffic import Arrival

_MOST_LISTED, _MOST_EXAMPLES = 5, 3
_FEWEST_MESSAGES = 3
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


@dataclass(frozen=True, slots=True)
class Activation:
    first_message: int
    version: int
    at: float
    rollback: bool


@dataclass(frozen=True, slots=True)
class Contributor:
    """A campaign, host, sender or account. A campaign's `name` is one of its texts.

    `query` lists its `messages` on the review site. `delivered` of them reached the inbox.
    """

    name: str
    message_id: str
    messages: int
    delivered: int
    query: dict[str, str | int]


@dataclass(frozen=True, slots=True)
class EpisodeDetails:
    """`ended_at` is None unless it is over. `changes` are the models activated during it or just
    after. `examples` are texts that show its signs, since a wave need not repeat any text."""

    first: int
    last: int
    size: int
    status: Status
    started_at: float
    ended_at: float | None
    alarms: tuple[Alarm, ...]
    period: Period
    changes: list[Activation]
    campaigns: list[Contributor]
    hosts: list[Contributor]
    senders: list[Contributor]
    accounts: list[Contributor]
    words: list[trends.Trend]
    examples: list[Contributor]

    @property
    def only_labels(self) -> bool:
        return all(alarm.signal == ERRORS for alarm in self.alarms)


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
    words = trends.rising_words(before, during)
    campaigns, hosts, senders, accounts = (
        [contributor(connection, span, row, origin) for row in _grown(before, during, origin)]
        for origin in get_args(Origin)
    )
    examples = _examples(episode, during, words)
    return EpisodeDetails(
        first,
        last,
        episode.size,
        episode.status,
        totals.arrival_time(connection, first),
        totals.arrival_time(connection, last) if episode.status == "over" else None,
        episode.alarms,
        period,
        [one for one in changes if first < one.first_message <= last + ALERT_MESSAGES],
        campaigns,
        hosts,
        senders,
        accounts,
        words,
        [contributor(connection, (row.seq, row.seq), row, "campaign") for row in examples],
    )


def contributor(
    connection: Connection, span: totals.Span, row: Arrival, *origins: Origin
) -> Contributor:
    """The messages of `span` that share these origins with `row`, named by the first."""
    shared: dict[str, Any] = {
        origin: value for origin in origins if (value := getattr(row, origin))
    }
    query = {**shared, "first": span[0], "last": span[1]}
    if "campaign" in shared:
        query["campaign"] = row.id
    name = row.masked if origins[0] == "campaign" else shared[origins[0]]
    return Contributor(name, row.id, *traffic.tally(connection, span, **shared), query)


def _examples(
    episode: Episode, during: Sequence[Arrival], words: Sequence[trends.Trend]
) -> list[Arrival]:
    """Honest messages show the signs too, so those with the highest scores are taken."""
    bits = reduce(or_, (FLAG_SIGNALS.get(alarm.signal, 0) for alarm in episode.alarms))
    worded = {text for word in words for text in word.examples}
    found = {
        row.campaign: row for row in during if row.text and (row.flags & bits or row.text in worded)
    }
    return sorted(found.values(), key=lambda row: -(row.p_spam or 0))[:_MOST_EXAMPLES]


def _grown(before: Sequence[Arrival], during: Sequence[Arrival], origin: Origin) -> list[Arrival]:
    """The latest message of each of the largest that are commoner than before."""
    key = attrgetter(origin)
    latest = {key(row): row for row in during if row.text and key(row)}
    usual, now = (
        np.array([counts[name] for name in latest])
        for counts in (Counter(map(key, before)), Counter(map(key, during)))
    )
    has_grown = trends.has_risen(now, len(during), usual, len(before)) if before else True
    chosen, rows = np.flatnonzero(has_grown & (now >= _FEWEST_MESSAGES)), list(latest.values())
    return [rows[at] for at in chosen[np.argsort(-now[chosen], kind="stable")][:_MOST_LISTED]]
