"""Precision, recall and spam rate from the scores and the reviewed sample, with 95% intervals.

The three routes are strata of known size. In each, `difference` estimates the share of spam among
the messages that nobody labelled. Its draws carry the doubt through to every figure.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spamloop.config import Costs
from spamloop.errors import InputError
from spamloop.model.calibration import Floats
from spamloop.monitor.difference import DRAWS, recalibrated, share_of_spam
from spamloop.monitor.sample import Integers, numbered
from spamloop.storage import ledger, totals, traffic
from spamloop.storage.database import Connection
from spamloop.storage.messages import INBOX, REVIEW, SPAM
from spamloop.storage.traffic import Answer

CELL: tuple[totals.Key, ...] = ("route", "score_bin", "followed")
# An interval of a share that is wider than this supports no verdict.
WIDE = 0.2

# A route with more messages than this and fewer labels leaves its figures without a value.
_FEWEST_LABELS = 3
# A run of messages that should have held this many audit labels, and has none, went unwatched.
_GAP_LABELS = 10
_MOST_UNWATCHED = 1 / 3
_UNWATCHED_EVIDENCE = 3.0
# An interval cannot be wider than 0 to 1, so with fewer labels than this it seems too narrow.
_LABELS_OF_PRIOR = 15
# No score, and no label that a message followed, is taken as surer than this.
_SUREST = 0.998


@dataclass(frozen=True, slots=True)
class Estimate:
    """`value` is None when there are too few `labels`; the interval holds even so."""

    value: float | None
    low: float
    high: float
    labels: int

    @property
    def is_wide(self) -> bool:
        """For a share."""
        return self.high - self.low > WIDE


@dataclass(frozen=True, slots=True)
class Period:
    """Messages `first` to `last`, judged by the route that each got on arrival.

    `recall` is the share of spam blocked or held, `spam_blocked` the share blocked, `precision`
    the share of blocked messages that were spam. `missed_spam` and `blocked_ham` are counts, and
    `error_cost` is what they cost per 1,000 messages.
    """

    first: int
    last: int
    inbox: int
    blocked: int
    held: int
    labels: int
    recall: Estimate
    spam_blocked: Estimate
    precision: Estimate
    ham_blocked: Estimate
    spam_rate: Estimate
    missed_spam: Estimate
    blocked_ham: Estimate
    error_cost: Estimate


def estimate_stored(connection: Connection, first: int, last: int | None, costs: Costs) -> Period:
    """For a range that a caller gave, which may be open or reach past the last message."""
    total = ledger.read(connection).messages
    last = total if last is None else min(last, total)
    if not 1 <= first <= last:
        raise InputError(f"No messages lie in that range: {total:,} are stored.")
    first, last = totals.widened(connection, first, last)
    cells = totals.counts(connection, first, last, CELL)
    return estimate_period(first, last, cells, traffic.answers(connection, first, last), costs)


def estimate_period(
    first: int, last: int, cells: Sequence[totals.Count], answers: Sequence[Answer], costs: Costs
) -> Period:
    """`cells` count all the period's messages by `CELL`, and `answers` are its reviewed ones."""
    rng = np.random.default_rng(0)
    strata = [[answer for answer in answers if answer.route == route] for route in range(3)]
    unwatched = _unwatched_share(first, last, answers)
    sizes, expected = [0, 0, 0], [0.0, 0.0, 0.0]
    predicted = _predictions(cells, answers)
    for cell in cells:
        sizes[cell.key[0]] += cell.messages
        expected[cell.key[0]] += cell.messages * predicted[cell.key]
    spam = [
        _spam_counts(sizes[route], expected[route], strata[route], predicted, unwatched, rng)
        for route in range(3)
    ]
    all_spam, total = spam[INBOX] + spam[SPAM] + spam[REVIEW], max(sum(sizes), 1)
    blocked_ham = sizes[SPAM] - spam[SPAM]

    def figure(part: Floats, whole: Floats | int, *needs: int) -> Estimate:
        """It rests on the labels of the routes that it `needs`, and most on the first."""
        with np.errstate(invalid="ignore", divide="ignore"):
            values = part / whole
        count = len({answer.item for route in needs for answer in strata[route]})
        draws = values[1:][~np.isnan(values[1:])]
        if not len(draws):
            return Estimate(None, 0.0, 1.0, count)
        low, high = np.quantile(draws, [0.025, 0.975]).tolist()
        thin = len(strata[needs[0]]) < _FEWEST_LABELS < sizes[needs[0]] - len(strata[needs[0]])
        if (
            thin
            or unwatched > _MOST_UNWATCHED
            or np.isnan(values[0])
            or (not count and any(sizes[r] for r in needs))
        ):
            return Estimate(None, low, high, count)
        value = float(values[0])
        return Estimate(value, min(low, value), max(high, value), count)

    every = (INBOX, SPAM, REVIEW)
    cost = spam[INBOX] * costs.missed_spam + blocked_ham * costs.blocked_ham
    return Period(
        first,
        last,
        sizes[INBOX],
        sizes[SPAM],
        sizes[REVIEW],
        labels=len({answer.item for answer in answers}),
        recall=figure(all_spam - spam[INBOX], all_spam, *every),
        spam_blocked=figure(spam[SPAM], all_spam, *every),
        precision=figure(spam[SPAM], sizes[SPAM], SPAM),
        ham_blocked=figure(blocked_ham, total - all_spam, SPAM, INBOX, REVIEW),
        spam_rate=figure(all_spam, total, *every),
        missed_spam=figure(spam[INBOX], 1, INBOX),
        blocked_ham=figure(blocked_ham, 1, SPAM),
        error_cost=figure(1000 * cost, total, SPAM, INBOX),
    )


def labels_to_settle(period: Period) -> int:
    """About how many more labels would narrow the interval of recall to `WIDE`.

    Variance falls as 1/labels, and to nothing when every message has one.
    """
    recall, size = period.recall, period.last - period.first + 1
    if not recall.is_wide:
        return 0
    shrink = (WIDE / (recall.high - recall.low)) ** 2
    labels = min(max(period.labels, _LABELS_OF_PRIOR), size)
    return max(math.ceil(1 / (shrink * (1 / labels - 1 / size) + 1 / size)) - period.labels, 1)


def _cell(answer: Answer) -> tuple[int, ...]:
    return answer.route, answer.score_bin, answer.followed


def _clusters(answers: Sequence[Answer]) -> Integers:
    """A number for each answer's campaign."""
    return numbered(answer.campaign or ("item", answer.item) for answer in answers)


def _predictions(
    cells: Sequence[totals.Count], answers: Sequence[Answer]
) -> dict[tuple[int, ...], float]:
    """The chance of spam in each cell, from its mean score or the label that it followed."""
    place = {cell.key: row for row, cell in enumerate(cells)}
    routes, _, followed = np.array(list(place), np.int64).reshape(-1, len(CELL)).T
    scores = np.array([cell.p_spam_sum / cell.messages for cell in cells])
    scores = np.clip(np.where(followed, routes == SPAM, scores), 1 - _SUREST, _SUREST)
    rows, clusters = np.array([place[_cell(one)] for one in answers], np.intp), _clusters(answers)
    once = 1 / np.bincount(clusters)[clusters]
    spam, labels = np.zeros((2, len(cells)))
    np.add.at(spam, rows, once * [answer.is_spam for answer in answers])
    np.add.at(labels, rows, once)
    fitted = recalibrated(np.log(scores / (1 - scores)), routes, spam, labels)
    return dict(zip(place, fitted.tolist(), strict=True))


def _unwatched_share(first: int, last: int, answers: Sequence[Answer]) -> float:
    """How much of the period arrived while nobody answered. Other labels say little about it."""
    audited = [answer for answer in answers if answer.chance < 1]
    if not audited:
        return 0.0
    gaps = np.diff(sorted([first - 1, last + 1, *(answer.seq for answer in audited)])) - 1
    # A slow reviewer leaves longer gaps everywhere, and that is no absence.
    usual_gap = max(
        np.mean([1 / answer.chance for answer in audited]), np.median(gaps) / math.log(2)
    )
    return float(gaps[gaps > _GAP_LABELS * usual_gap].sum() / (last - first + 1))


def _spam_counts(
    size: int,
    expected: float,
    answers: Sequence[Answer],
    predictions: dict[tuple[int, ...], float],
    unwatched: float,
    rng: np.random.Generator,
) -> Floats:
    """The estimated number of spam in one stratum, followed by draws of it."""
    unlabelled = size - len(answers)
    is_spam = np.array([answer.is_spam for answer in answers], np.bool_)
    predicted = np.array([predictions[_cell(answer)] for answer in answers])
    share, evidence = (expected - predicted.sum()) / max(unlabelled, 1), 0.0
    if answers and unlabelled:
        chance, clusters = np.array([answer.chance for answer in answers]), _clusters(answers)
        if chance.min() < 1:
            # A label stands for 1/chance - 1 others, and for more where items went unanswered.
            weights = max(size / np.sum(1 / chance), 1) / chance - 1
        else:
            # All were queued. A campaign's size says nothing of the campaigns left unanswered.
            weights = 1 / np.bincount(clusters)[clusters]
        share, shares = share_of_spam(share, predicted, is_spam, weights, clusters, rng)
        evidence = min(clusters.max() + 1, _UNWATCHED_EVIDENCE)
    else:
        shares = rng.beta(0.5, 0.5, DRAWS)
    guessed = rng.beta(share * evidence + 0.5, (1 - share) * evidence + 0.5, DRAWS)
    shares += unwatched * (guessed - shares)
    unseen: Floats = np.append(share * unlabelled, rng.binomial(unlabelled, shares.clip(0, 1)))
    return unseen + float(is_spam.sum())
