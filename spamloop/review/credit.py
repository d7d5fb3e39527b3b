"""The review budget as it looks between batches, to what opens a queue item then."""

from spamloop.config import Config
from spamloop.storage.ledger import Ledger

_LARGEST_RESERVE = 3


def reserve(config: Config) -> int:
    """The part of the allowance that is kept for reports, so that the first few need not wait.

    The ledger's `report_credit` is negative while that part is in use.
    """
    return min(config.review.allowance // 3, _LARGEST_RESERVE)


def spare(totals: Ledger, config: Config) -> float:
    # The audit can be up to one item ahead of what it has paid.
    ahead = 1 if config.review.audit_share else 0
    return config.review.allowance - reserve(config) + totals.balance - ahead
