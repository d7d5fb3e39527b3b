"""One review budget, shared between the band and the random audit and never overspent."""

from functools import lru_cache

import numpy as np

from spamloop.arrays import Bools, Floats, Integers
from spamloop.config import Config
from spamloop.records import ANY_DISGUISE, Flag
from spamloop.review.credit import spare
from spamloop.storage.ledger import Ledger

# After an alarm the audit takes this share of what the band would have had.
_ALERT_SHIFT = 0.2
# The last few items of credit are kept for the most valuable reviews.
_PACING_ITEMS = 3.0
# Savings above this go to the audit, spread over about `_SURPLUS_MESSAGES`.
_SAVINGS_ITEMS = 6.0
_SURPLUS_MESSAGES = 200
# No score is trusted further than this, since one mistake at a tiny chance wrecks an estimate.
_LEAST_DOUBT = 0.02
# Scores are less reliable for new words, and for disguised texts that seem harmless.
_NOVEL_WEIGHT, _DISGUISED_WEIGHT, _SETTLED_WEIGHT = 1.5, 3.0, 0.25
_AUDIT_WEIGHT_MEMORY = 500


def audit_weights(p_spam: Floats, flags: Integers, settled: Bools) -> Floats:
    """Relative audit chances, in proportion to the expected error of each score (Neyman).

    `settled` marks the messages that follow a label.
    """
    doubt = np.clip(p_spam, _LEAST_DOUBT, 1 - _LEAST_DOUBT)
    weights: Floats = np.sqrt(doubt * (1 - doubt))
    weights[flags & int(Flag.NOVEL) != 0] *= _NOVEL_WEIGHT
    weights[(flags & ANY_DISGUISE != 0) & (p_spam < 0.5)] *= _DISGUISED_WEIGHT
    weights[settled] *= _SETTLED_WEIGHT
    return weights


class Budget:
    """Spends for one batch and keeps `ledger` up to date. Call `ask`, then `audit`."""

    def __init__(self, ledger: Ledger, config: Config, earned: float, audit_weight: Floats) -> None:
        review, count = config.review, len(audit_weight)
        self._ledger, self._config = ledger, config
        self._share = review.audit_share
        if self._share and ledger.messages < ledger.alert_until:
            self._share += _ALERT_SHIFT * (1 - self._share)
        ledger.balance += earned
        if review.even_audit:
            self._relative = np.ones(count)
        else:
            memory = min(ledger.messages, _AUDIT_WEIGHT_MEMORY) if ledger.mean_audit_weight else 0
            ledger.mean_audit_weight = (
                memory * ledger.mean_audit_weight + float(audit_weight.sum())
            ) / (memory + count)
            self._relative = audit_weight / ledger.mean_audit_weight
        self._chances = np.minimum(self._share * earned / count * self._relative, 1.0)

    @property
    def _credit(self) -> float:
        return spare(self._ledger, self._config)

    def ask(self, rows: Integers, value: Floats) -> int:
        """Pay for as many of `rows` as possible. `value` falls, and is 1 for a good review."""
        if self._share == 1:
            return 0
        left = self._credit - self._chances.sum() - np.cumsum(1 - self._chances[rows])
        affordable = left >= _PACING_ITEMS * np.maximum(1 - value, 0)
        count = len(rows) if affordable.all() else int(affordable.argmin())
        self._ledger.balance -= count
        return count

    def audit(self, eligible: Bools) -> tuple[Integers, Floats]:
        """Draw among `eligible`. Returns the rows drawn and the chance that each had."""
        chances = self._chances * eligible
        planned = float(chances.sum())
        if not planned:
            return np.empty(0, np.intp), np.empty(0)
        surplus = max(self._credit - planned - _SAVINGS_ITEMS, 0.0)
        wanted = planned + surplus * min(len(chances) / _SURPLUS_MESSAGES, 1.0)
        if (chances[eligible] < 1).any():
            chances = np.minimum(chances * (min(wanted, max(self._credit, 0.0)) / planned), 1.0)
        self._ledger.balance -= float(chances.sum())
        rows, exact, self._ledger.audit_position = draw(
            chances, self._ledger.audit_position, self._config.seed
        )
        return rows, exact

    def refund(self, items: int) -> None:
        """Take back the price of draws that joined a campaign and so need no review."""
        self._ledger.balance += items


def draw(chances: Floats, position: float, seed: int) -> tuple[Integers, Floats, float]:
    """Sample with unequal chances, taking at most one more than their sum over all calls.

    The chances are laid end to end from `position`, and one random point falls in each unit of
    that line. Returns the rows hit, their exact chances and the next position.
    """
    certain = chances >= 1
    widths = np.where(certain, 0.0, chances)
    ends = position + np.cumsum(widths)
    points = _points(seed, int(position), int(ends[-1]) + 1)
    hit = certain.copy()
    hit[np.searchsorted(ends, points[(points >= position) & (points < ends[-1])], "right")] = True
    rows = np.flatnonzero(hit)
    # A stretch across a whole number is open to two points, and both may hit it.
    after = np.minimum(ends[rows] % 1, widths[rows])
    return rows, np.minimum(chances[rows], 1) - after * (widths[rows] - after), float(ends[-1])


@lru_cache(1)
def _points(seed: int, first: int, end: int) -> Floats:
    """One in each unit. Small batches stay in one unit for long, and seeding is slow."""
    generator = np.random.Generator(np.random.PCG64(seed).advance(first))
    return np.arange(first, end) + generator.random(end - first)
