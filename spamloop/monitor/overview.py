"""Every figure of the drift report, from the database alone. Messages are numbered from 1."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from spamloop.clock import DAY, WEEK
from spamloop.config import Config, Costs
from spamloop.model.calibration import Bools, Floats
from spamloop.model.costs import Thresholds
from spamloop.model.metrics import ReliabilityBin, calibration_error, reliability
from spamloop.monitor import health, scan, trends
from spamloop.monitor.accounts import sent
from spamloop.monitor.census import Census, Group, Stretch, groups, stretch_spans, week_spans
from spamloop.monitor.episodes import (
    Activation,
    Contributor,
    Episode,
    EpisodeDetails,
    activations,
    contributor,
    details,
    episodes,
)
from spamloop.monitor.estimates import Period
from spamloop.records import Alarm, EstimatedOutcomes, ModelSummary, Run, Status
from spamloop.rule import Contradiction
from spamloop.storage import folders, models, totals, traffic
from spamloop.storage.database import Connection, Database
from spamloop.storage.labels import contradicted_rules
from spamloop.storage.messages import INBOX, SPAM

State = Literal["too few", "steady", "changed", "recovered"]

FEWEST_LABELS = 20
# A baseline, and one window to compare with it.
FEWEST_MESSAGES = scan.SHORTEST_BASELINE + 100

# An episode that ended so many messages ago, and so long ago, no longer sets the state.
_OLD_MESSAGES, _OLD_SECONDS = 5_000, WEEK
_MOST_LISTED = 200
_MOST_EPISODES, _MOST_MISTAKES, _MOST_ACCOUNTS, _MOST_IMITATIONS = 12, 8, 50, 12
_SCORE_BINS = 20


@dataclass(frozen=True, slots=True)
class QueueHealth:
    """Counts of the period's queue items."""

    uncertain: int
    audit: int
    answered: int
    expired: int
    waiting: int
    median_wait_seconds: float | None


@dataclass(frozen=True, slots=True)
class Week:
    """From Monday, 00:00 UTC."""

    starts_at: float
    period: Period


@dataclass(frozen=True, slots=True)
class Imitation:
    """One account's `copies` of another's wording. With no accounts, one sender's."""

    by: str | None
    reason: str
    copies: Contributor


@dataclass(frozen=True, slots=True)
class Overview:
    """The figures for messages `first` to `last`. Lists over time are oldest first.

    `episode` is the one of `episodes` that sets the state. `earlier` is the traffic before it, and
    `recent` that from its start, or from its end once it is over. Without one they are the two
    halves. Histograms count a sample of scores in equal bins from 0 to 1. `reliability` is
    weighted by 1/chance. `thresholds` are those in force. `is_old_log` says that most messages
    were sent more than a day before they arrived.
    """

    outcomes: EstimatedOutcomes | None
    state: State
    generated_at: float
    since: float | None
    until: float | None
    first: int
    last: int
    status: Status
    costs: Costs
    thresholds: Thresholds | None
    is_old_log: bool
    enough_labels: bool
    changed: bool
    changed_at: float | None
    episode: EpisodeDetails | None
    episodes: list[EpisodeDetails]
    episodes_left_out: int
    stretches: list[Stretch]
    periods: list[Period]
    overall: Period | None
    earlier: Period | None
    recent: Period | None
    weeks: list[Week]
    accounts: list[Group]
    categories: list[Group]
    imitation_count: int
    imitations: list[Imitation]
    contradicted_rules: list[Contradiction]
    reliability: Sequence[ReliabilityBin]
    calibration_error: float | None
    earlier_scores: list[int]
    recent_scores: list[int]
    rising_words: list[trends.Trend]
    disguises: list[trends.Trend]
    missed_spam: list[traffic.Text]
    blocked_ham: list[traffic.Text]
    queue: QueueHealth
    alarms: list[Alarm]
    models: list[ModelSummary]
    activations: list[Activation]
    runs: list[Run]


def overview(
    database: Database,
    config: Config,
    now: float,
    status: Status,
    thresholds: Thresholds | None,
    since: float | None = None,
    until: float | None = None,
    first: int = 1,
) -> Overview:
    """Of the messages from number `first` on that arrived from `since` and before `until`."""
    runs = health.recent_runs(database, None)[::-1]
    with database.read() as connection:
        start, last = totals.between(connection, since, until)
        first = min(max(first, start), last + 1)
        history = models.summaries(connection)
        changes = activations(connection, history, runs)
        found = _episodes_within(connection, first, last)
        latest = found[-_MOST_EPISODES:]
        current = _current(connection, latest, last)
        # With no episode, the second half is compared with the first.
        start = max(current.first, first) if current else (first + last + 1) // 2
        end = current.last if current and current.status == "over" else last
        recent_start = end + 1 if end < last else start

        spans = stretch_spans(connection, first, last, [start, recent_start])
        weeks = week_spans(connection, first, last)
        episode_spans = {one: totals.widened(connection, one.first, one.last) for one in latest}
        wanted = [(first, last), *spans, *weeks, *episode_spans.values()]
        census = Census(connection, wanted, config.costs)
        waits = traffic.waits(connection, first, last)
        stretches = census.stretches(connection, spans, waits)
        told = {
            one: details(connection, one, census.period(*span), changes)
            for one, span in episode_spans.items()
        }
        before = traffic.sample(connection, first if start > first else 1, start - 1)
        compared = before if start > 1 else traffic.training_sample(connection)
        changing = traffic.sample(connection, start, end)
        lately = traffic.sample(connection, recent_start, last)
        missed, blocked = (
            traffic.labelled_against_route(connection, first, last, route, label, _MOST_MISTAKES)
            for route, label in ((INBOX, "spam"), (SPAM, "ham"))
        )
        accounts, imitations = sent(connection, first, last), _imitations(connection, first, last)
        delays = [totals.arrival_time(connection, row.seq) - row.at for row in lately[::100]]
        contradicted = contradicted_rules(connection, now)

    episode = told[current] if current else None
    overall = census.within(spans, first, last)
    earlier = census.within(spans, first, start - 1)
    enough = overall is not None and overall.labels >= FEWEST_LABELS
    labelled = _weighted(census.answers(first, last), overall) if overall and enough else None
    kept_out = pl.col("blocked") + pl.col("held")
    accounts = accounts.sort(-kept_out, -pl.col("messages"), "account")
    raised = sorted((alarm for one in found for alarm in one.alarms), key=lambda one: one.message)
    return Overview(
        outcomes=overall.outcomes if overall else None,
        state=_state(episode, first, last),
        generated_at=now,
        since=since,
        until=until,
        first=first,
        last=last,
        status=status,
        costs=config.costs,
        thresholds=thresholds,
        is_old_log=bool(delays and np.median(delays) > DAY),
        enough_labels=enough,
        changed=episode is not None,
        changed_at=episode.started_at if episode else None,
        episode=episode,
        episodes=list(told.values()),
        episodes_left_out=len(found) - len(told),
        stretches=stretches,
        periods=census.periods(spans, overall.labels) if overall else [],
        overall=overall,
        earlier=earlier,
        recent=census.within(spans, recent_start, last),
        weeks=[Week(monday, census.period(*span)) for span, monday in weeks.items()],
        accounts=groups(accounts[:_MOST_ACCOUNTS], pl.col("account")),
        categories=census.categories(first, last),
        imitation_count=int(accounts["imitations"].sum()),
        imitations=imitations,
        contradicted_rules=contradicted,
        reliability=reliability(*labelled) if labelled else [],
        calibration_error=calibration_error(*labelled) if labelled else None,
        earlier_scores=_histogram(before if earlier else []),
        recent_scores=_histogram(lately),
        rising_words=trends.rising_words(compared, changing),
        disguises=trends.disguise_trends(compared, changing),
        missed_spam=missed,
        blocked_ham=blocked,
        queue=_queue_health(waits),
        alarms=raised[-_MOST_LISTED:],
        models=history,
        activations=changes,
        runs=[run for run in runs if until is None or run.at < until][-_MOST_LISTED:],
    )


def _imitations(connection: Connection, first: int, last: int) -> list[Imitation]:
    found = []
    for row in traffic.arrivals(
        connection, traffic.imitations(connection, first, last, _MOST_IMITATIONS)
    ):
        copies = contributor(
            connection, (first, last), row, "campaign", "account" if row.account else "sender"
        )
        cause = folders.get(connection, row.id).cause
        found.append(Imitation(row.account or row.sender, cause.detail if cause else "", copies))
    return sorted(found, key=lambda one: -one.copies.messages)


def _episodes_within(connection: Connection, first: int, last: int) -> list[Episode]:
    """As they stood at message `last`."""
    found = [
        replace(one, last=max(one.last, last)) if one.status == "open" else one
        for one in (episodes(connection) if first <= last else ())
    ]
    return [
        one if one.last <= last else _cut_short(one, last)
        for one in found
        if one.first <= last and one.last >= first
    ]


def _cut_short(episode: Episode, last: int) -> Episode:
    share = (last - episode.first + 1) / (episode.last - episode.first + 1)
    return replace(episode, last=last, size=round(share * episode.size), status="open")


def _current(connection: Connection, found: Sequence[Episode], last: int) -> Episode | None:
    """The latest that is open, else the latest unless it is old."""
    if not found:
        return None
    latest = max(found, key=lambda one: (one.status == "open", one.last, one.first))
    age = totals.arrival_time(connection, last) - totals.arrival_time(connection, latest.last)
    return None if last - latest.last >= _OLD_MESSAGES and age >= _OLD_SECONDS else latest


def _state(episode: EpisodeDetails | None, first: int, last: int) -> State:
    if episode:
        return "recovered" if episode.status == "over" else "changed"
    enough = last >= FEWEST_MESSAGES and last - first + 1 >= scan.LOOK_EVERY
    return "steady" if enough else "too few"


def _weighted(answers: Sequence[traffic.Answer], period: Period) -> tuple[Floats, Bools, Floats]:
    """Scores, labels and 1/chance, scaled to each route's size to make up for unanswered items."""
    routes = np.array([answer.route for answer in answers], np.int64)
    weights = np.array([1 / answer.chance for answer in answers])
    sizes = np.array([period.inbox, period.blocked, period.held])
    return (
        np.array([answer.p_spam for answer in answers]),
        np.array([answer.is_spam for answer in answers], np.bool_),
        weights * sizes[routes] / np.bincount(routes, weights, 3)[routes],
    )


def _histogram(sample: Sequence[traffic.Arrival]) -> list[int]:
    counts, _ = np.histogram([arrival.p_spam or 0.0 for arrival in sample], _SCORE_BINS, (0, 1))
    return [int(count) for count in counts]


def _queue_health(waits: Sequence[traffic.Wait]) -> QueueHealth:
    answered = [w.closed_at - w.queued_at for w in waits if w.answered and w.closed_at is not None]
    audit = sum(wait.audit for wait in waits)
    waiting = sum(wait.closed_at is None for wait in waits)
    return QueueHealth(
        uncertain=len(waits) - audit,
        audit=audit,
        answered=len(answered),
        expired=len(waits) - len(answered) - waiting,
        waiting=waiting,
        median_wait_seconds=float(np.median(answered)) if answered else None,
    )
