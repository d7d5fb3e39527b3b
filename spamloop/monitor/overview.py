"""Every figure of the drift report, from the database alone. Messages are numbered from 1."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from spamloop.config import Config, Costs
from spamloop.model.metrics import ReliabilityBin, calibration_error, reliability
from spamloop.monitor import drift, health, trends
from spamloop.monitor.estimates import Period, estimate_period
from spamloop.records import Alarm, ModelSummary, Run, Status
from spamloop.storage import alarms, models, traffic
from spamloop.storage.database import Connection, Database
from spamloop.storage.messages import INBOX, SPAM

FEWEST_LABELS = 20

_MOST_STRETCHES = 48
_SHORTEST_STRETCH = 100
_LABELS_PER_PERIOD = 25
_SAMPLE = 900
_MOST_LISTED = 200
_MOST_MISTAKES = 8
_SCORE_BINS = 20


@dataclass(frozen=True, slots=True)
class Stretch:
    """What needs no labels. `signals` are shares of messages, by the names of `drift.SIGNALS`."""

    first: int
    last: int
    ended_at: float
    inbox: int
    blocked: int
    held: int
    mean_p_spam: float
    signals: dict[str, float]
    waiting: int


@dataclass(frozen=True, slots=True)
class QueueHealth:
    """Counts of queue items over the whole history."""

    uncertain: int
    audit: int
    answered: int
    expired: int
    waiting: int
    median_wait_seconds: float | None
    budget: float


@dataclass(frozen=True, slots=True)
class Overview:
    """`earlier` and `recent` split the traffic where the latest episode of alarms began, if
    `changed`, else in the middle. `earlier` is None when the change came with the first message;
    the trends then compare with the seed set. Histograms count a sample of scores in equal bins
    from 0 to 1. `reliability` is weighted by 1/chance. Alarms, models and runs are oldest first.
    """

    generated_at: float
    status: Status
    costs: Costs
    enough_labels: bool
    changed: bool
    changed_at: float | None
    stretches: list[Stretch]
    periods: list[Period]
    overall: Period | None
    earlier: Period | None
    recent: Period | None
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
    runs: list[Run]


def estimate(connection: Connection, first: int, last: int, costs: Costs) -> Period:
    sizes = traffic.route_counts(connection, first, last)
    return estimate_period(first, last, sizes, traffic.answers(connection, first, last), costs)


def overview(database: Database, config: Config, now: float) -> Overview:
    status = health.status(database, config, now)
    runs = health.recent_runs(database, _MOST_LISTED)[::-1]
    total = status.messages
    with database.read() as connection:
        raised = alarms.latest(connection, _MOST_LISTED)[::-1]
        split = min(drift.onset(raised), total) if raised else total // 2 + 1
        waits, answers = traffic.waits(connection), traffic.answers(connection, 1, total)
        stretches = _stretches(connection, _edges(total, split), waits)
        before = (1, split - 1) if split > 1 else (traffic.first_example(connection), -1)
        earlier_texts = traffic.texts(connection, *before, _SAMPLE)
        recent_texts = traffic.texts(connection, split, total, _SAMPLE)
        earlier_scores = traffic.arrivals(connection, 1, split - 1, 4 * _SAMPLE)
        recent_scores = traffic.arrivals(connection, split, total, 4 * _SAMPLE)
        onset = traffic.arrivals(connection, split, split, 1) if raised else []
        missed = traffic.labelled_against_route(connection, INBOX, "spam", _MOST_MISTAKES)
        blocked = traffic.labelled_against_route(connection, SPAM, "ham", _MOST_MISTAKES)
        history = models.summaries(connection)

    numbers = [answer.seq for answer in answers]

    def period(parts: Sequence[Stretch]) -> Period:
        first, last = parts[0].first, parts[-1].last
        sizes = np.sum([(part.inbox, part.blocked, part.held) for part in parts], axis=0).tolist()
        within = answers[bisect_left(numbers, first) : bisect_right(numbers, last)]
        return estimate_period(first, last, sizes, within, config.costs)

    reviews = len({answer.item for answer in answers})
    count = min(max(reviews // _LABELS_PER_PERIOD, 1), len(stretches), _MOST_STRETCHES // 2)
    # Labels fall unevenly on the routes, so lengthen the periods until most have an estimate.
    while True:
        cuts = np.linspace(0, len(stretches), count + 1).round().astype(int)
        periods = [period(stretches[start:stop]) for start, stop in pairwise(cuts)]
        if count <= 2 or sum(one.spam_rate.value is None for one in periods) <= count / 3:
            break
        count = count * 2 // 3
    earlier = [stretch for stretch in stretches if stretch.first < split]
    recent = stretches[len(earlier) :]
    sample = (
        np.array([answer.p_spam for answer in answers]),
        np.array([answer.is_spam for answer in answers], np.bool_),
        _answer_weights(answers, stretches),
    )
    enough = reviews >= FEWEST_LABELS
    return Overview(
        generated_at=now,
        status=status,
        costs=config.costs,
        enough_labels=enough,
        changed=bool(raised),
        changed_at=onset[0].received_at if onset else None,
        stretches=stretches,
        periods=periods,
        overall=period(stretches) if stretches else None,
        earlier=period(earlier) if earlier else None,
        recent=period(recent) if recent else None,
        reliability=reliability(*sample) if enough else [],
        calibration_error=calibration_error(*sample) if enough else None,
        earlier_scores=_histogram(earlier_scores),
        recent_scores=_histogram(recent_scores),
        rising_words=trends.rising_words(earlier_texts, recent_texts),
        disguises=trends.disguise_trends(earlier_texts, recent_texts),
        missed_spam=missed,
        blocked_ham=blocked,
        queue=_queue_health(waits, config.review.allowance + config.review.budget * total),
        alarms=raised,
        models=history,
        runs=runs,
    )


def _edges(total: int, split: int) -> list[int]:
    """The last message of each stretch, after a 0. One stretch ends just before `split`."""
    length = max(_SHORTEST_STRETCH, total / _MOST_STRETCHES)
    parts = [
        np.linspace(start, stop, max(round((stop - start) / length), 1) + 1)
        for start, stop in ((0, split - 1), (split - 1, total))
    ]
    return sorted({round(edge) for part in parts for edge in part.tolist()})


def _stretches(
    connection: Connection, edges: list[int], waits: Sequence[traffic.Wait]
) -> list[Stretch]:
    numbers = np.array([wait.seq for wait in waits])
    closed_at = np.array([np.inf if wait.closed_at is None else wait.closed_at for wait in waits])
    stretches = []
    for before, last in pairwise(edges):
        sample = traffic.arrivals(connection, before + 1, last, _SAMPLE // 2)
        ended_at = sample[-1].received_at
        stretches.append(
            Stretch(
                before + 1,
                last,
                ended_at,
                *traffic.route_counts(connection, before + 1, last),
                mean_p_spam=float(np.mean([arrival.p_spam for arrival in sample])),
                signals=drift.rates(np.array([arrival.flags for arrival in sample])),
                waiting=int(np.sum((numbers <= last) & (closed_at >= ended_at))),
            )
        )
    return stretches


def _answer_weights(
    answers: Sequence[traffic.Answer], stretches: Sequence[Stretch]
) -> np.typing.NDArray[np.float64]:
    """1/chance, scaled to each route's true size to make up for unanswered items."""
    routes = np.array([answer.route for answer in answers], np.int64)
    weights = np.array([1 / answer.chance for answer in answers])
    sizes = np.sum([(0, 0, 0), *((s.inbox, s.blocked, s.held) for s in stretches)], axis=0)
    return np.asarray(weights * sizes[routes] / np.bincount(routes, weights, 3)[routes])


def _histogram(sample: Sequence[traffic.Arrival]) -> list[int]:
    counts, _ = np.histogram([arrival.p_spam for arrival in sample], _SCORE_BINS, (0.0, 1.0))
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
