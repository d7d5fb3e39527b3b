"""How many queue items the reviewers can be given, between batches and with each."""

import math

from spamloop.clock import DAY
from spamloop.config import Config
from spamloop.storage import ledger, queue
from spamloop.storage.database import Connection
from spamloop.storage.ledger import Ledger

_LARGEST_RESERVE = 3
# With no setting: a first list, then a few items a day, and one more for each that is answered.
_FIRST_ITEMS, _FEWEST_PER_DAY, _MOST_SAVED = 100.0, 20.0, 500.0
# Reviewers who keep the queue this short have time for more.
_SHORT_QUEUE = 50
# Capacity is paid out over about so many messages, so that their audit chances stay even.
_PAYOUT_MESSAGES = 200


def earn(totals: Ledger, config: Config, arrivals: int, now: float) -> float:
    """The items that a batch adds to the budget, taken from the reviewers' capacity."""
    review = config.review
    if review.per_day is None and review.budget is not None:
        return review.budget * arrivals
    if review.per_day is None:
        daily, most, first = _FEWEST_PER_DAY, _FIRST_ITEMS, _FIRST_ITEMS
    else:
        daily, most, first = review.per_day, review.per_day, 0.0
    if totals.capacity_at is None:
        totals.capacity = first
    elif totals.capacity < most:
        days = max(now - totals.capacity_at, 0.0) / DAY
        totals.capacity = min(totals.capacity + daily * days, most)
    elif review.per_day is not None:
        totals.capacity = most
    payout = -totals.capacity * math.expm1(-arrivals / _PAYOUT_MESSAGES)
    earned = min(review.share * arrivals, payout)
    totals.capacity, totals.capacity_at = totals.capacity - earned, now
    return earned


def note_answers(connection: Connection, config: Config, items: int) -> None:
    if items and config.review.per_day is None and config.review.budget is None:
        more = items * (2 if queue.size(connection) <= _SHORT_QUEUE else 1)
        ledger.update(
            connection, capacity=min(ledger.read(connection).capacity + more, _MOST_SAVED)
        )


def reserve(config: Config) -> int:
    """The part of the allowance that is kept for reports, so that the first few need not wait.

    The ledger's `report_credit` is negative while that part is in use.
    """
    return min(config.review.allowance // 3, _LARGEST_RESERVE)


def spare(totals: Ledger, config: Config) -> float:
    # The audit can be up to one item ahead of what it has paid.
    ahead = 1 if config.review.audit_share else 0
    return config.review.allowance - reserve(config) + totals.balance - ahead


def spend_one(connection: Connection, config: Config) -> bool:
    totals = ledger.read(connection)
    if spare(totals, config) < 1:
        return False
    ledger.update(connection, balance=totals.balance - 1)
    return True
