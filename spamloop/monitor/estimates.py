"""What became of spam and ham, from the scores and the reviewed sample, with 95% intervals.

The three routes are strata of known size. In each, the spam among the messages that nobody labelled
is what the scores predict, corrected by the audit's residuals: the difference estimator (Särndal,
Swensson and Wretman 1992, chapter 6). The scores only narrow the interval. Where they are wrong the
residuals say so. Where each message ended, and when, is known exactly. Draws carry the doubt
through to every figure.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from spamloop.arrays import Floats
from spamloop.clock import HOUR
from spamloop.config import Costs
from spamloop.errors import InputError
from spamloop.model.calibration import sigmoid
from spamloop.records import EstimatedOutcomes
from spamloop.storage import ledger, reviews, totals
from spamloop.storage.accounts import MILLION
from spamloop.storage.database import Connection
from spamloop.storage.messages import INBOX, REVIEW, SPAM
from spamloop.storage.reviews import Answer, Delay
from spamloop.storage.totals import Count

# Counts, answers or delays, with a column for each field and for their `cell`.
ByCell = np.recarray[Any, Any]

LATE_SECONDS = 2 * HOUR
# An interval of a share that is wider than this supports no verdict.
WIDE = 0.2

# A route with more messages than this and fewer labels leaves its figures without a value.
_FEWEST_LABELS = 3
# A run of messages that should have held this many audit labels, and has none, went unwatched.
_GAP_LABELS = 10
_MOST_UNWATCHED = 1 / 3
_UNWATCHED_EVIDENCE = 3.0
# No score, and no label that a message followed, is taken as surer than this.
_SUREST = 0.998
# The messages of a cell have one route and one score bin, and followed their campaign or did not.
_CELLS = 3, len(totals.SCORE_EDGES) + 1, 2
_ROUTES, _, _FOLLOWED = np.indices(_CELLS).reshape(3, -1)
_FATES = _NEVER, _IN_TIME, _LATE, _HELD = range(4)
# Standard deviations of the prior on a route's shift in log-odds, and on the change of slope.
_SHIFT_SD, _SLOPE_SD = 1.5, 0.4
_NEWTON_STEPS, _DRAWS = 25, 2_000
# Beyond this many campaigns the draws are normal for all purposes.
_MOST_DRAWN_CLUSTERS = 300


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
    """Messages `first` to `last`.

    These go by the route on arrival: `recall` is the share of spam blocked or held, `spam_blocked`
    and `ham_blocked` the shares blocked, and `precision` the share of spam in what was blocked.

    The others leave out what is held still. `missed_spam` counts the spam that reached the inbox,
    `blocked_ham` the ham that never did, and `error_cost` is what both cost per 1,000 messages.
    """

    first: int
    last: int
    inbox: int
    blocked: int
    held: int
    labels: int
    outcomes: EstimatedOutcomes
    spam_stopped: Estimate
    ham_lost: Estimate
    ham_late: Estimate
    recall: Estimate
    spam_blocked: Estimate
    precision: Estimate
    ham_blocked: Estimate
    spam_rate: Estimate
    missed_spam: Estimate
    blocked_ham: Estimate
    error_cost: Estimate

    def labels_to_settle(self) -> int:
        """About how many more labels would narrow the interval of spam stopped to `WIDE`.

        Variance falls as 1/labels, and to nothing when every message has one.
        """
        stopped, size = self.spam_stopped, self.last - self.first + 1
        if not (stopped.is_wide and self.outcomes.has_spam):
            return 0
        shrink = (WIDE / (stopped.high - stopped.low)) ** 2
        # An interval cannot be wider than 0 to 1, so with under 15 labels it seems too narrow.
        labels = min(max(self.labels, 15), size)
        return max(math.ceil(1 / (shrink * (1 / labels - 1 / size) + 1 / size)) - self.labels, 1)


class Census:
    """Reads once what it takes to estimate any `period` that begins and ends where `spans` do.

    `counts` has those of each piece between two such ends, by its last message.
    """

    def __init__(self, connection: Connection, spans: Iterable[totals.Span], costs: Costs) -> None:
        edges = sorted({edge for first, last in spans for edge in (first - 1, last)})
        self.counts = {end: totals.counts(connection, at + 1, end) for at, end in pairwise(edges)}
        self.answers = reviews.read(connection, Answer, edges[0] + 1, edges[-1])
        self._delays = reviews.read(connection, Delay, edges[0] + 1, edges[-1])
        self._costs, self.period = costs, cache(self._period)

    def _period(self, first: int, last: int) -> Period:
        def within(rows: list[Any]) -> list[Any]:
            return rows[bisect_left(rows, (first,)) : bisect_left(rows, (last + 1,))]

        counts = [
            one for end, piece in self.counts.items() if first <= end <= last for one in piece
        ]
        answers, delays = within(self.answers), within(self._delays)
        return estimate_period(first, last, counts, answers, delays, self._costs)


def estimate_stored(connection: Connection, first: int, last: int | None, costs: Costs) -> Period:
    """For a range that a caller gave, which may be open or reach past the last message."""
    total = ledger.read(connection).messages
    last = total if last is None else min(last, total)
    if not 1 <= first <= last:
        raise InputError(f"No messages lie in that range: {total:,} are stored.")
    span = totals.widened(connection, first, last)
    return Census(connection, [span], costs).period(*span)


def estimate_period(
    first: int,
    last: int,
    counted: Sequence[Count],
    answered: Sequence[Answer],
    delayed: Sequence[Delay],
    costs: Costs,
) -> Period:
    """`counted` are all the period's messages, and `answered` its reviewed ones, in order."""
    counts, answers, delays = table(Count, counted), table(Answer, answered), table(Delay, delayed)
    rng, unwatched = np.random.default_rng(0), _unwatched_share(first, last, answers)
    predicted = _predictions(counts, answers)
    every, labelled_spam, labelled = _by_fate(counts, answers, delays)
    strata: list[Any] = [answers[answers.route == route] for route in range(3)]
    sizes = [int(every[route == _ROUTES].sum()) for route in range(3)]
    # By route and fate: the estimate, and then the draws.
    spam = np.zeros((3, len(_FATES), 1 + _DRAWS))
    for route, its_answers in enumerate(strata):
        cells = route == _ROUTES
        unlabelled, chances = (every - labelled)[cells], predicted[cells]
        expected = float(unlabelled.sum(axis=1) @ chances)
        unseen = _unseen_spam(sizes[route], expected, its_answers, predicted, unwatched, rng)
        if route == SPAM:  # Only a label releases a blocked message, so that one is ham.
            unlabelled[:, _IN_TIME:_HELD] = 0
        spam[route] = _shared_out(unseen, unlabelled.sum(axis=0), chances @ unlabelled)
        spam[route] += labelled_spam[cells].sum(axis=0)[:, None]
    on_arrival, ended = spam.sum(axis=1), spam.sum(axis=0)[:_HELD]
    ham = every.sum(axis=0)[:_HELD, None] - ended
    all_spam, missed = on_arrival.sum(axis=0), ended[_IN_TIME:].sum(axis=0)
    total, items = max(sum(sizes), 1), [set(one["item"].tolist()) for one in strata]
    # With no spam there is nothing to stop, which is not the same as stopping none.
    has_spam = labelled_spam.any() or all_spam[0] - on_arrival[INBOX, 0] >= 0.5
    if_spam = 1.0 if has_spam else np.nan

    def figure(part: Floats, whole: Floats | int, *needs: int) -> Estimate:
        """It rests on the labels of the routes that it `needs`, and most on the first."""
        with np.errstate(invalid="ignore", divide="ignore"):
            values = np.maximum(part.round(9), 0) / np.round(whole, 9)
        count = len(set().union(*(items[route] for route in needs)))
        draws = values[1:][np.isfinite(values[1:])]
        if not len(draws):
            return Estimate(None, 0.0, 1.0, count)
        low, high = np.quantile(draws, [0.025, 0.975]).tolist()
        thin = len(strata[needs[0]]) < _FEWEST_LABELS < sizes[needs[0]] - len(strata[needs[0]])
        is_guess = draws.any() and (thin or unwatched > _MOST_UNWATCHED or not count)
        if is_guess or not np.isfinite(value := float(values[0])):
            return Estimate(None, low, high, count)
        return Estimate(value, min(low, value), max(high, value), count)

    stopped = figure(ended[_NEVER] * if_spam, ended.sum(axis=0), INBOX, SPAM, REVIEW)
    lost = figure(ham[_NEVER], ham.sum(axis=0), SPAM, INBOX, REVIEW)
    late = figure(ham[_LATE], ham.sum(axis=0), REVIEW, INBOX, SPAM)
    # Half a ham is added to every sample, but until one is met, none may be lost.
    if strata[SPAM].is_spam.all() and len(strata[SPAM]) < sizes[SPAM]:
        known = float((labelled - labelled_spam)[:, _NEVER].sum() / max(ham[:, 0].sum(), 1))
        lost = replace(lost, low=min(known, lost.low))
    named = {"spam_stopped": stopped, "ham_lost": lost, "ham_late": late}
    outcomes = EstimatedOutcomes(
        *(stopped.value, lost.value, late.value),
        {name: (one.low, one.high) for name, one in named.items()},
        *_waits(delays, answers, predicted),
        held=int(every[:, _HELD].sum()),
        has_spam=bool(has_spam),
        labels=stopped.labels,
        first=first,
        last=last,
    )
    cost = missed * costs.missed_spam + ham[_NEVER] * costs.blocked_ham
    return Period(
        *(first, last, sizes[INBOX], sizes[SPAM], sizes[REVIEW], stopped.labels, outcomes),
        *(stopped, lost, late),
        recall=figure((all_spam - on_arrival[INBOX]) * if_spam, all_spam, INBOX, SPAM, REVIEW),
        spam_blocked=figure(on_arrival[SPAM] * if_spam, all_spam, INBOX, SPAM, REVIEW),
        precision=figure(on_arrival[SPAM], sizes[SPAM], SPAM),
        ham_blocked=figure(sizes[SPAM] - on_arrival[SPAM], total - all_spam, SPAM, INBOX, REVIEW),
        spam_rate=figure(all_spam, total, INBOX, SPAM, REVIEW),
        missed_spam=figure(missed, 1, INBOX, REVIEW),
        blocked_ham=figure(ham[_NEVER], 1, SPAM, REVIEW),
        error_cost=figure(1000 * cost, total, SPAM, INBOX, REVIEW),
    )


def table(kind: type[Count | Answer | Delay], rows: Sequence[Any]) -> ByCell:
    """All columns but `cell` are floats, with NaN for None."""
    columns = np.array(rows, np.float64).reshape(-1, len(kind._fields)).T
    keys = [kind._fields.index(name) for name in ("route", "score_bin", "followed")]
    cells = np.ravel_multi_index(tuple(columns[keys].astype(np.intp)), _CELLS)
    types = [*((name, np.float64) for name in kind._fields), ("cell", np.intp)]
    return np.rec.fromarrays([*columns, cells], types)


def _clusters(answers: ByCell) -> Any:
    """A number for each answer's campaign."""
    keys = np.where(np.nan_to_num(answers.campaign), answers.campaign, answers["item"])
    return np.unique(keys, return_inverse=True)[1]


def _by_fate(counts: ByCell, answers: ByCell, delays: ByCell) -> Floats:
    """All messages, those labelled spam, and all that were labelled, each by cell and fate."""
    every, spam, labelled = found = np.zeros((3, len(_ROUTES), len(_FATES)))
    usual, seconds = np.where(_ROUTES == INBOX, _IN_TIME, _NEVER), delays.seconds
    fates = np.select([np.isnan(seconds), seconds > LATE_SECONDS], [_HELD, _LATE], _IN_TIME)
    np.add.at(every, (counts.cell, usual[counts.cell]), counts.messages)
    np.add.at(every, (delays.cell, _NEVER), -1)
    np.add.at(every, (delays.cell, fates), 1)
    own = usual[answers.cell]
    own[np.isin(answers.seq, delays.seq)] = fates[np.isin(delays.seq, answers.seq)]
    np.add.at(labelled, (answers.cell, own), 1)
    np.add.at(spam, (answers.cell, own), answers.is_spam)
    return found


def _predictions(counts: ByCell, answers: ByCell) -> Floats:
    """The chance of spam in each cell: its mean score or the route that it followed, after a shift
    for each route and one slope are fitted to the labels. A campaign counts once."""
    cells, clusters = len(_ROUTES), _clusters(answers)
    sizes = np.maximum(np.bincount(counts.cell, counts.messages, cells), 1)
    scores = np.bincount(counts.cell, counts.score_sum, cells) / MILLION / sizes
    scores = np.clip(np.where(_FOLLOWED, _ROUTES != INBOX, scores), 1 - _SUREST, _SUREST)
    log_odds, once = np.log(scores / (1 - scores)), 1 / np.bincount(clusters)[clusters]
    spam, labels = (np.bincount(answers.cell, once * part, cells) for part in (answers.is_spam, 1))
    features = np.column_stack([np.eye(3)[_ROUTES] * _SHIFT_SD, log_odds * _SLOPE_SD])
    weights = np.zeros(4)
    for _ in range(_NEWTON_STEPS):
        p_spam = sigmoid(log_odds + features @ weights)
        curvature = (features.T * labels * p_spam * (1 - p_spam)) @ features + np.eye(4)
        step = np.linalg.solve(curvature, features.T @ (spam - labels * p_spam) - weights)
        weights += step / max(np.abs(step).max(), 1.0)
    return sigmoid(log_odds + features @ weights)


def _unwatched_share(first: int, last: int, answers: ByCell) -> float:
    """How much of the period arrived while nobody answered. Other labels say little about it."""
    if not (audited := answers.chance < 1).any():
        return 0.0
    gaps = np.diff(answers.seq[audited], prepend=first - 1, append=last + 1) - 1
    # A slow reviewer leaves longer gaps everywhere, and a lower chance leaves them nearby.
    apart = 1 / answers.chance[audited]
    nearby = np.maximum(np.append(apart, 0), np.append(0, apart))
    usual = np.maximum(nearby, max(apart.mean(), np.median(gaps) / math.log(2)))
    return float(gaps[gaps > _GAP_LABELS * usual].sum() / (last - first + 1))


def _unseen_spam(
    size: int,
    expected: float,
    answers: ByCell,
    predicted: Floats,
    unwatched: float,
    rng: np.random.Generator,
) -> Floats:
    """The spam among the unlabelled messages of one stratum, followed by draws of it.

    The draws are a Bayesian bootstrap (Rubin, 1981) of whole campaigns. Half a spam and half a ham
    are added for what the sample has not met, so equal weights and scores give Jeffreys' interval.
    """
    unlabelled, chance, clusters = size - len(answers), answers.chance, _clusters(answers)
    share, evidence = expected / max(unlabelled, 1), 0.0
    if len(answers) and unlabelled:
        if chance.min() < 1:
            # A label stands for 1/chance - 1 others, and for more where items went unanswered.
            weights = max(size / np.sum(1 / chance), 1) / chance - 1
        else:
            # All were queued. A campaign's size says nothing of the campaigns left unanswered.
            weights = 1 / np.bincount(clusters)[clusters]
        total, residuals = weights.sum(), answers.is_spam - predicted[answers.cell]
        correction = weights @ residuals / total
        share = min(max(share + correction, 0.0), 1.0)
        errors = np.bincount(clusters, weights * (residuals - correction))
        errors = errors[np.argsort(-np.abs(errors), kind="stable")]
        large, small = np.split(errors, [_MOST_DRAWN_CLUSTERS])
        noise = (rng.standard_exponential((_DRAWS, len(large))) - 1) @ large
        noise += rng.normal(0, np.sqrt(small @ small), _DRAWS)
        unmet_spam, unmet_ham = rng.gamma(0.5, weights @ weights / total, (2, _DRAWS))
        spam = np.clip(share * total + noise, 0, total) + unmet_spam
        shares = spam / (total + unmet_spam + unmet_ham)
        evidence = min(len(errors), _UNWATCHED_EVIDENCE)
    else:
        shares = rng.beta(0.5, 0.5, _DRAWS)
    guessed = rng.beta(share * evidence + 0.5, (1 - share) * evidence + 0.5, _DRAWS)
    shares += unwatched * (guessed - shares)
    return np.append(share * unlabelled, rng.binomial(unlabelled, shares.clip(0, 1)))


def _shared_out(spam: Floats, sizes: Floats, expected: Floats) -> Floats:
    """Each total of `spam` among groups of these sizes. What is more than `expected` comes out of
    their expected ham, and what is less out of their expected spam.

    >>> _shared_out(np.array([0, 5, 20]), np.array([10, 10]), np.array([1, 9])).T.tolist()
    [[0.0, 0.0], [0.5, 4.5], [10.0, 10.0]]
    """
    extra = np.minimum(spam, sizes.sum()) - expected.sum()
    less, more = (part[:, None] / max(part.sum(), 1e-9) for part in (expected, sizes - expected))
    shared: Floats = expected[:, None] + extra * np.where(extra < 0, less, more)
    return shared


def _waits(delays: ByCell, answers: ByCell, predicted: Floats) -> tuple[Any, Any, int]:
    """The median, the 95th percentile and how many. Each counts by its chance of being ham."""
    ham, waited = 1 - (predicted * (_ROUTES != SPAM))[delays.cell], delays.seconds > 0
    ham[np.isin(delays.seq, answers.seq)] = 1 - answers.is_spam[np.isin(answers.seq, delays.seq)]
    if not ham[waited].any():
        return None, None, int(waited.sum())
    seconds, weights = delays.seconds[waited], ham[waited]
    median, p95 = np.quantile(seconds, [0.5, 0.95], method="inverted_cdf", weights=weights).tolist()
    return median, p95, len(seconds)
