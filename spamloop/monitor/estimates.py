"""Precision, recall and spam rate from the reviewed sample alone, with 95% intervals.

The three routes are strata of known size. In each, the share of spam among the messages that
nobody labelled is the Hájek estimate with weights 1/chance, which also makes up for unanswered
items. Its uncertainty is a Jeffreys beta at Kish's effective sample size (Korn and Graubard,
1998), carried through to each figure by seeded simulation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spamloop.config import Costs
from spamloop.model.calibration import Floats
from spamloop.storage.messages import INBOX, REVIEW, SPAM
from spamloop.storage.traffic import Answer

# A route with more messages than this and fewer labels leaves its figures without a value.
_FEWEST_LABELS = 3
# A run of messages that should have held this many audit labels, and has none, went unwatched.
_GAP_LABELS = 10
_MOST_UNWATCHED = 1 / 3
_UNWATCHED_EVIDENCE = 3.0
_DRAWS = 4_000


@dataclass(frozen=True, slots=True)
class Estimate:
    """`value` is None when there are too few `labels`; the interval holds even so."""

    value: float | None
    low: float
    high: float
    labels: int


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


def estimate_period(
    first: int, last: int, sizes: Sequence[int], answers: Sequence[Answer], costs: Costs
) -> Period:
    """`sizes` counts all the period's messages by route, and `answers` are its reviewed ones."""
    rng = np.random.default_rng(0)
    strata = [[answer for answer in answers if answer.route == route] for route in range(3)]
    reviews = [len({answer.item for answer in stratum}) for stratum in strata]
    unwatched = _unwatched_share(first, last, answers)
    spam = [_spam_counts(sizes[route], strata[route], unwatched, rng) for route in range(3)]
    all_spam, total = spam[INBOX] + spam[SPAM] + spam[REVIEW], max(sum(sizes), 1)
    blocked_ham = sizes[SPAM] - spam[SPAM]

    def figure(part: Floats, whole: Floats | int, *needs: int) -> Estimate:
        with np.errstate(invalid="ignore", divide="ignore"):
            values = part / whole
        count, draws = sum(reviews[route] for route in needs), values[1:][~np.isnan(values[1:])]
        if not len(draws):
            return Estimate(None, 0.0, 1.0, count)
        low, high = np.quantile(draws, [0.025, 0.975]).tolist()
        thin = any(len(strata[r]) < _FEWEST_LABELS < sizes[r] - len(strata[r]) for r in needs)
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
        labels=sum(reviews),
        recall=figure(all_spam - spam[INBOX], all_spam, *every),
        spam_blocked=figure(spam[SPAM], all_spam, *every),
        precision=figure(spam[SPAM], sizes[SPAM], SPAM),
        ham_blocked=figure(blocked_ham, total - all_spam, *every),
        spam_rate=figure(all_spam, total, *every),
        missed_spam=figure(spam[INBOX], 1, INBOX),
        blocked_ham=figure(blocked_ham, 1, SPAM),
        error_cost=figure(1000 * cost, total, INBOX, SPAM),
    )


def _unwatched_share(first: int, last: int, answers: Sequence[Answer]) -> float:
    """How much of the period arrived while nobody answered. Other labels say little about it."""
    audited = [answer for answer in answers if answer.chance < 1]
    if not audited:
        return 0.0
    gaps = np.diff(sorted([first - 1, last + 1, *(answer.seq for answer in audited)])) - 1
    usual_gap = np.mean([1 / answer.chance for answer in audited])
    return float(gaps[gaps > _GAP_LABELS * usual_gap].sum() / (last - first + 1))


def _spam_counts(
    size: int, answers: Sequence[Answer], unwatched: float, rng: np.random.Generator
) -> Floats:
    """The estimated number of spam in one stratum, followed by draws of it."""
    is_spam = np.array([answer.is_spam for answer in answers], np.bool_)
    chance = np.array([answer.chance for answer in answers])
    # Each label stands for itself and for 1/chance - 1 others. A held message was certain to be
    # chosen, and stands only for those that nobody answered.
    weights = np.maximum(1 / chance - 1, 1e-6)
    # The copies of one campaign share one label, so they count as one draw.
    _, item_of = np.unique([answer.item for answer in answers], return_inverse=True)
    by_item = np.bincount(item_of, weights) if answers else weights
    share = float(weights @ is_spam / weights.sum()) if answers else 0.5
    effective = float(by_item.sum() ** 2 / (by_item @ by_item)) if answers else 0.0
    watched, guessed = (
        rng.beta(share * evidence + 0.5, max(1 - share, 0) * evidence + 0.5, _DRAWS)
        for evidence in (effective, min(effective, _UNWATCHED_EVIDENCE))
    )
    shares = watched + unwatched * (guessed - watched)
    unlabelled = size - len(answers)
    unseen_spam: Floats = np.append(min(share, 1) * unlabelled, rng.binomial(unlabelled, shares))
    return unseen_spam + float(is_spam.sum())
