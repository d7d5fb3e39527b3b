"""Every figure of the drift report, from the database alone. Messages are numbered from 1."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from spamloop.clock import WEEK
from spamloop.config import Config, Costs
from spamloop.errors import InputError
from spamloop.model.calibration import Bools, Floats
from spamloop.model.costs import Thresholds
from spamloop.model.metrics import ReliabilityBin, calibration_error, reliability
from spamloop.monitor import breakdowns, health, scan, stretches, trends
from spamloop.monitor.activations import Activation, activations
from spamloop.monitor.census import Census
from spamloop.monitor.episode_details import EpisodeDetails, details
from spamloop.monitor.episodes import Episode, episodes
from spamloop.monitor.estimates import Period
from spamloop.monitor.stretches import Stretch
from spamloop.records import Alarm, ModelSummary, Run, Status
from spamloop.rule import Contradiction
from spamloop.storage import models, totals, traffic
from spamloop.storage.contradictions import contradicted_rules
from spamloop.storage.database import Connection, Database
from spamloop.storage.messages import INBOX, SPAM

State = Literal["too few", "steady", "changed", "recovered"]

FEWEST_LABELS = 20
# A baseline, and one window to compare with it.
FEWEST_MESSAGES = scan.SHORTEST_BASELINE + 100

# An episode that ended so many messages ago, and so long ago, no longer sets the state.
_OLD_MESSAGES, _OLD_SECONDS = 5_000, WEEK
_MOST_LISTED = 200
_MOST_EPISODES = 12
_MOST_MISTAKES = 8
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
    budget: float


@dataclass(frozen=True, slots=True)
class Overview:
    """The figures for messages `first` to `last`. Lists over time are oldest first.

    `episode` is the one of `episodes` that sets the state. `earlier` is the traffic before it, and
    `recent` that from its start, or from its end once it is over. Without one they are the two
    halves. Histograms count a sample of scores in equal bins from 0 to 1. `reliability` is
    weighted by 1/chance. `thresholds` are those in force.
    """

    state: State
    generated_at: float
    since: float | None
    until: float | None
    first: int
    last: int
    status: Status
    costs: Costs
    thresholds: Thresholds | None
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
    weeks: list[breakdowns.Week]
    accounts: list[breakdowns.Group]
    categories: list[breakdowns.Group]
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
    thresholds: Thresholds | None,
    since: float | None = None,
    until: float | None = None,
    first: int = 1,
) -> Overview:
    """Of the messages from number `first` on that arrived from `since` and before `until`."""
    status = health.status(database, config, now)
    runs = health.recent_runs(database, None)[::-1]
    with database.read() as connection:
        first, last = _span(connection, since, until, first, status.messages)
        history = models.summaries(connection)
        changes = activations(connection, history, runs)
        found = _episodes_within(connection, first, last)
        latest = found[-_MOST_EPISODES:]
        current = _current(connection, latest, last)
        # With no episode, the second half is compared with the first.
        start = max(current.first, first) if current else (first + last + 1) // 2
        end = current.last if current and current.status == "over" else last
        recent_start = end + 1 if end < last else start

        spans = stretches.cut(connection, first, last, [start, recent_start])
        weeks = breakdowns.week_spans(connection, first, last)
        episode_spans = {one: totals.widened(connection, one.first, one.last) for one in latest}
        wanted = [(first, last), *spans, *(span for _, span in weeks), *episode_spans.values()]
        census = Census(connection, wanted, config.costs)
        waits = traffic.waits(connection, first, last)
        described = stretches.described(connection, census, spans, waits)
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
        accounts = breakdowns.accounts(connection, census, first, last)
        contradicted = contradicted_rules(connection, now)

    episode = told[current] if current else None
    overall = stretches.period(census, spans, first, last)
    earlier = stretches.period(census, spans, first, start - 1)
    enough = overall is not None and overall.labels >= FEWEST_LABELS
    labelled = _weighted(census.answers(first, last), overall) if overall and enough else None
    budget = config.review.allowance * (first == 1) + config.review.share * (last - first + 1)
    raised = sorted((alarm for one in found for alarm in one.alarms), key=lambda one: one.message)
    return Overview(
        state=_state(episode, first, last),
        generated_at=now,
        since=since,
        until=until,
        first=first,
        last=last,
        status=status,
        costs=config.costs,
        thresholds=thresholds,
        enough_labels=enough,
        changed=episode is not None,
        changed_at=episode.started_at if episode else None,
        episode=episode,
        episodes=list(told.values()),
        episodes_left_out=len(found) - len(told),
        stretches=described,
        periods=stretches.periods(census, spans, overall.labels) if overall else [],
        overall=overall,
        earlier=earlier,
        recent=stretches.period(census, spans, recent_start, last),
        weeks=[breakdowns.Week(monday, census.period(*span)) for monday, span in weeks],
        accounts=accounts,
        categories=breakdowns.categories(census, first, last),
        contradicted_rules=contradicted,
        reliability=reliability(*labelled) if labelled else [],
        calibration_error=calibration_error(*labelled) if labelled else None,
        earlier_scores=_histogram(before if earlier else []),
        recent_scores=_histogram(lately),
        rising_words=trends.rising_words(compared, changing),
        disguises=trends.disguise_trends(compared, changing),
        missed_spam=missed,
        blocked_ham=blocked,
        queue=_queue_health(waits, budget),
        alarms=raised[-_MOST_LISTED:],
        models=history,
        activations=changes,
        runs=[run for run in runs if until is None or run.at < until][-_MOST_LISTED:],
    )


def _span(
    connection: Connection, since: float | None, until: float | None, first: int, last: int
) -> tuple[int, int]:
    """The first and last message. With none, the last is the one before the first."""
    if since is not None and until is not None and since >= until:
        raise InputError("The period is empty: `since` must be before `until`.")
    if since is not None:
        first = max(first, totals.first_from(connection, since))
    if until is not None:
        last = min(last, totals.first_from(connection, until) - 1)
    if first > last:
        return last + 1, last
    return totals.widened(connection, first, last)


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


def _queue_health(waits: Sequence[traffic.Wait], budget: float) -> QueueHealth:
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
        budget=budget,
    )
