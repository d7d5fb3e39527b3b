"""What became of spam and ham, from the scores and the reviewed sample, with 95% intervals.

The three routes are strata of known size. In each, `difference` estimates the share of spam among
the messages that nobody labelled. Where each message ended, and when, is known exactly. The draws
carry the doubt through to every figure.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spamloop.clock import HOUR
from spamloop.config import Costs
from spamloop.errors import InputError
from spamloop.model.calibration import Floats
from spamloop.monitor.difference import DRAWS, recalibrated, share_of_spam
from spamloop.monitor.sample import Integers
from spamloop.records import EstimatedOutcomes
from spamloop.storage import ledger, totals, traffic
from spamloop.storage.accounts import MILLION
from spamloop.storage.database import Connection
from spamloop.storage.messages import INBOX, REVIEW, SPAM
from spamloop.storage.totals import Count
from spamloop.storage.traffic import Answer, Delay

LATE_SECONDS = 2 * HOUR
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
# The messages of a cell have one route and one score bin, and followed their campaign or did not.
_CELLS = 3, len(totals.SCORE_EDGES) + 1, 2
_ROUTES, _, _FOLLOWED = np.indices(_CELLS).reshape(3, -1)
_FATES = _NEVER, _IN_TIME, _LATE, _HELD = range(4)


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


def estimate_stored(connection: Connection, first: int, last: int | None, costs: Costs) -> Period:
    """For a range that a caller gave, which may be open or reach past the last message."""
    total = ledger.read(connection).messages
    last = total if last is None else min(last, total)
    if not 1 <= first <= last:
        raise InputError(f"No messages lie in that range: {total:,} are stored.")
    span = totals.widened(connection, first, last)
    answers, delays = traffic.answers(connection, *span), traffic.delays(connection, *span)
    return estimate_period(*span, totals.counts(connection, *span), answers, delays, costs)


def estimate_period(
    first: int,
    last: int,
    counts: Sequence[Count],
    answers: Sequence[Answer],
    delays: Sequence[Delay],
    costs: Costs,
) -> Period:
    """`counts` are of all the period's messages, and `answers` are its reviewed ones."""
    rng, unwatched = np.random.default_rng(0), _unwatched_share(first, last, answers)
    predicted = _predictions(counts, answers)
    every, labelled_spam, labelled = _by_fate(counts, answers, delays)
    strata = [[answer for answer in answers if answer.route == route] for route in range(3)]
    sizes = [int(every[route == _ROUTES].sum()) for route in range(3)]
    # By route and fate: the estimate, and then the draws.
    spam = np.zeros((3, len(_FATES), 1 + DRAWS))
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
    all_spam, total, missed = (
        on_arrival.sum(axis=0),
        max(sum(sizes), 1),
        ended[_IN_TIME:].sum(axis=0),
    )
    # With no spam there is nothing to stop, which is not the same as stopping none.
    has_spam = labelled_spam.any() or all_spam[0] - on_arrival[INBOX, 0] >= 0.5
    if_spam = 1.0 if has_spam else np.nan

    def figure(part: Floats, whole: Floats | int, *needs: int) -> Estimate:
        """It rests on the labels of the routes that it `needs`, and most on the first."""
        with np.errstate(invalid="ignore", divide="ignore"):
            values = np.maximum(part.round(9), 0) / np.round(whole, 9)
        count = len({answer.item for route in needs for answer in strata[route]})
        draws = values[1:][np.isfinite(values[1:])]
        if not len(draws):
            return Estimate(None, 0.0, 1.0, count)
        low, high = np.quantile(draws, [0.025, 0.975]).tolist()
        thin = len(strata[needs[0]]) < _FEWEST_LABELS < sizes[needs[0]] - len(strata[needs[0]])
        is_guess = draws.any() and (thin or unwatched > _MOST_UNWATCHED or not count)
        if is_guess or not np.isfinite(value := float(values[0])):
            return Estimate(None, low, high, count)
        return Estimate(value, min(low, value), max(high, value), count)

    results = {
        "spam_stopped": figure(ended[_NEVER] * if_spam, ended.sum(axis=0), INBOX, SPAM, REVIEW),
        "ham_lost": figure(ham[_NEVER], ham.sum(axis=0), SPAM, INBOX, REVIEW),
        "ham_late": figure(ham[_LATE], ham.sum(axis=0), REVIEW, INBOX, SPAM),
    }
    # Half a ham is added to every sample, but until one is met, none may be lost.
    if all(answer.is_spam for answer in strata[SPAM]) and len(strata[SPAM]) < sizes[SPAM]:
        known = float((labelled - labelled_spam)[:, _NEVER].sum() / max(ham[:, 0].sum(), 1))
        results["ham_lost"] = replace(results["ham_lost"], low=min(known, results["ham_lost"].low))
    labels = len({answer.item for answer in answers})
    outcomes = EstimatedOutcomes(
        results["spam_stopped"].value,
        results["ham_lost"].value,
        results["ham_late"].value,
        {name: (one.low, one.high) for name, one in results.items()},
        *_waits(delays, answers, predicted),
        held=int(every[:, _HELD].sum()),
        has_spam=bool(has_spam),
        labels=labels,
        first=first,
        last=last,
    )
    cost = missed * costs.missed_spam + ham[_NEVER] * costs.blocked_ham
    return Period(
        first,
        last,
        sizes[INBOX],
        sizes[SPAM],
        sizes[REVIEW],
        labels,
        outcomes,
        **results,
        recall=figure((all_spam - on_arrival[INBOX]) * if_spam, all_spam, INBOX, SPAM, REVIEW),
        spam_blocked=figure(on_arrival[SPAM] * if_spam, all_spam, INBOX, SPAM, REVIEW),
        precision=figure(on_arrival[SPAM], sizes[SPAM], SPAM),
        ham_blocked=figure(sizes[SPAM] - on_arrival[SPAM], total - all_spam, SPAM, INBOX, REVIEW),
        spam_rate=figure(all_spam, total, INBOX, SPAM, REVIEW),
        missed_spam=figure(missed, 1, INBOX, REVIEW),
        blocked_ham=figure(ham[_NEVER], 1, SPAM, REVIEW),
        error_cost=figure(1000 * cost, total, SPAM, INBOX, REVIEW),
    )


def labels_to_settle(period: Period) -> int:
    """About how many more labels would narrow the interval of spam stopped to `WIDE`.

    Variance falls as 1/labels, and to nothing when every message has one.
    """
    stopped, size = period.spam_stopped, period.last - period.first + 1
    if not (stopped.is_wide and period.outcomes.has_spam):
        return 0
    shrink = (WIDE / (stopped.high - stopped.low)) ** 2
    labels = min(max(period.labels, _LABELS_OF_PRIOR), size)
    return max(math.ceil(1 / (shrink * (1 / labels - 1 / size) + 1 / size)) - period.labels, 1)


def _cells(rows: Sequence[Count | Answer | Delay]) -> Integers:
    keys = np.array([(one.route, one.score_bin, one.followed) for one in rows], np.int64)
    return np.asarray(np.ravel_multi_index(tuple(keys.reshape(-1, 3).T), _CELLS))


def _clusters(answers: Sequence[Answer]) -> Integers:
    """A number for each answer's campaign."""
    return np.unique([one.campaign or one.item for one in answers], return_inverse=True)[1]


def _by_fate(counts: Sequence[Count], answers: Sequence[Answer], delays: Sequence[Delay]) -> Floats:
    """All messages, those labelled spam, and all that were labelled, each by cell and fate."""
    every, spam, labelled = found = np.zeros((3, len(_ROUTES), len(_FATES)))
    fates = {
        one.seq: _HELD if one.seconds is None else _LATE if one.seconds > LATE_SECONDS else _IN_TIME
        for one in delays
    }
    usual, cells = np.where(_ROUTES == INBOX, _IN_TIME, _NEVER), _cells(counts)
    np.add.at(every, (cells, usual[cells]), [one.messages for one in counts])
    np.add.at(every[:, _NEVER], _cells(delays), -1)
    np.add.at(every, (_cells(delays), np.fromiter(fates.values(), np.intp)), 1)
    cells = _cells(answers)
    own = [fates.get(one.seq, fate) for one, fate in zip(answers, usual[cells], strict=True)]
    np.add.at(labelled, (cells, np.array(own, np.intp)), 1)
    np.add.at(spam, (cells, np.array(own, np.intp)), [one.is_spam for one in answers])
    return found


def _predictions(counts: Sequence[Count], answers: Sequence[Answer]) -> Floats:
    """The chance of spam in each cell, from its mean score or the route that it followed."""

    def summed(rows: Sequence[Count | Answer], values: Sequence[float] | Floats) -> Floats:
        return np.bincount(_cells(rows), values, len(_ROUTES)).astype(np.float64)

    sizes = np.maximum(summed(counts, [one.messages for one in counts]), 1)
    scores = summed(counts, [one.score_sum / MILLION for one in counts]) / sizes
    scores = np.clip(np.where(_FOLLOWED, _ROUTES != INBOX, scores), 1 - _SUREST, _SUREST)
    clusters = _clusters(answers)
    once = 1 / np.bincount(clusters)[clusters]
    spam = summed(answers, once * [one.is_spam for one in answers])
    return recalibrated(np.log(scores / (1 - scores)), _ROUTES, spam, summed(answers, once))


def _unwatched_share(first: int, last: int, answers: Sequence[Answer]) -> float:
    """How much of the period arrived while nobody answered. Other labels say little about it."""
    audited = [answer for answer in answers if answer.chance < 1]
    if not audited:
        return 0.0
    gaps = np.diff([first - 1, *sorted(answer.seq for answer in audited), last + 1]) - 1
    # A slow reviewer leaves longer gaps everywhere, and a lower chance leaves them nearby.
    apart = np.array([1 / answer.chance for answer in sorted(audited)])
    nearby = np.maximum(np.append(apart, 0), np.append(0, apart))
    usual = np.maximum(nearby, max(apart.mean(), np.median(gaps) / math.log(2)))
    return float(gaps[gaps > _GAP_LABELS * usual].sum() / (last - first + 1))


def _unseen_spam(
    size: int,
    expected: float,
    answers: Sequence[Answer],
    predictions: Floats,
    unwatched: float,
    rng: np.random.Generator,
) -> Floats:
    """The spam among the unlabelled messages of one stratum, followed by draws of it."""
    unlabelled = size - len(answers)
    share, evidence = expected / max(unlabelled, 1), 0.0
    if answers and unlabelled:
        chance, clusters = np.array([answer.chance for answer in answers]), _clusters(answers)
        if chance.min() < 1:
            # A label stands for 1/chance - 1 others, and for more where items went unanswered.
            weights = max(size / np.sum(1 / chance), 1) / chance - 1
        else:
            # All were queued. A campaign's size says nothing of the campaigns left unanswered.
            weights = 1 / np.bincount(clusters)[clusters]
        is_spam, predicted = (
            np.array([one.is_spam for one in answers]),
            predictions[_cells(answers)],
        )
        share, shares = share_of_spam(share, predicted, is_spam, weights, clusters, rng)
        evidence = min(clusters.max() + 1, _UNWATCHED_EVIDENCE)
    else:
        shares = rng.beta(0.5, 0.5, DRAWS)
    guessed = rng.beta(share * evidence + 0.5, (1 - share) * evidence + 0.5, DRAWS)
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


def _waits(
    delays: Sequence[Delay], answers: Sequence[Answer], predicted: Floats
) -> tuple[float | None, float | None, int]:
    """The median and 95th percentile, where each message counts by its chance of being ham, and
    how many waited."""
    waited = sorted((one for one in delays if one.seconds), key=lambda one: one.seconds or 0)
    known = {one.seq: float(one.is_spam) for one in answers}
    chances = zip(waited, (predicted * (_ROUTES != SPAM))[_cells(waited)].tolist(), strict=True)
    ham = np.cumsum([1 - known.get(one.seq, p_spam) for one, p_spam in chances])
    if not waited or not ham[-1]:
        return None, None, len(waited)
    median, p95 = ham.searchsorted([0.5 * ham[-1], 0.95 * ham[-1]])
    return waited[median].seconds, waited[p95].seconds, len(waited)
