"""From a calibrated probability to a decision, by the costs of the three mistakes."""

from dataclasses import dataclass

import numpy as np

from spamloop.arrays import Bools, Floats
from spamloop.config import Costs


@dataclass(frozen=True, slots=True)
class Thresholds:
    """Review pays for `low < p < high`. A message that is not reviewed is spam from `block` up."""

    low: float
    block: float
    high: float

    def blocks(self, p_spam: Floats) -> Bools:
        # A threshold of 1 means never, though a probability can round up to it.
        return (p_spam >= self.block) & (self.block < 1)

    def in_band(self, p_spam: Floats) -> Bools:
        return (p_spam > self.low) & (p_spam < self.high)


class _FixedBand(Thresholds):
    """A band that the user fixed includes its edges."""

    def in_band(self, p_spam: Floats) -> Bools:
        return (p_spam >= self.low) & (p_spam <= self.high)


def cost_thresholds(costs: Costs) -> Thresholds:
    """
    >>> cost_thresholds(Costs(blocked_ham=3.0, missed_spam=1.0, review=0.3))
    Thresholds(low=0.3, block=0.75, high=0.9)
    """
    block = costs.blocked_ham / (costs.blocked_ham + costs.missed_spam)
    low, high = costs.review / costs.missed_spam, 1 - costs.review / costs.blocked_ham
    return Thresholds(low, block, high) if low < high else Thresholds(block, block, block)


def fixed_thresholds(band: tuple[float, float], costs: Costs) -> Thresholds:
    """A band of no width holds nothing."""
    low, high = band
    block = min(max(cost_thresholds(costs).block, low), high)
    return (_FixedBand if low < high else Thresholds)(low, block, high)


def loss_without_review(p_spam: Floats, block: float, costs: Costs) -> Floats:
    """The cost of deciding at `block` without a review, and so what a review is worth."""
    return np.where(p_spam < block, p_spam * costs.missed_spam, (1 - p_spam) * costs.blocked_ham)
