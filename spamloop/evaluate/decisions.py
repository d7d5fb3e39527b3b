"""What a classifier's probabilities come to as decisions between ham and spam."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spamloop.config import Costs
from spamloop.model.calibration import Bools, Floats, sigmoid
from spamloop.model.costs import Thresholds
from spamloop.model.metrics import Confusion, Rate
from spamloop.records import Label
from spamloop.stream.decide import decide

_EXAMPLES = 8


@dataclass(frozen=True, slots=True)
class Scored:
    """Test messages, with the calibrated log-odds that one model gave them."""

    texts: Sequence[str]
    is_spam: Bools
    log_odds: Floats
    thresholds: Thresholds

    @property
    def p_spam(self) -> Floats:
        return sigmoid(self.log_odds)

    @property
    def blocked(self) -> Bools:
        return decide(self.p_spam, self.thresholds).blocked

    def examples(self, among: Bools, urgency: Floats) -> list["Mistake"]:
        """The distinct texts `among` these messages that have the most `urgency`."""
        found: dict[str, Mistake] = {}
        p_spam, rows = self.p_spam, np.flatnonzero(among)
        for row in rows[np.argsort(-urgency[rows], kind="stable")]:
            label: Label = "spam" if self.is_spam[row] else "ham"
            found.setdefault(self.texts[row], Mistake(self.texts[row], label, float(p_spam[row])))
            if len(found) == _EXAMPLES:
                break
        return list(found.values())


@dataclass(frozen=True, slots=True)
class Mistake:
    text: str
    label: Label
    p_spam: float


@dataclass(frozen=True, slots=True)
class OperatingPoint:
    """One rule for blocking, with no review. `cost` is per 1,000 messages."""

    confusion: Confusion
    precision: Rate
    recall: Rate
    ham_blocked: Rate
    accuracy: Rate
    f1: float
    mcc: float
    cost: float


def outcome(is_spam: Bools, blocked: Bools, costs: Costs) -> OperatingPoint:
    matrix = Confusion.of(is_spam, blocked)
    return OperatingPoint(
        matrix,
        precision=Rate.of(matrix.tp, matrix.tp + matrix.fp),
        recall=Rate.of(matrix.tp, matrix.tp + matrix.fn),
        ham_blocked=Rate.of(matrix.fp, matrix.fp + matrix.tn),
        accuracy=Rate.of(matrix.tp + matrix.tn, matrix.total),
        f1=matrix.f1,
        mcc=matrix.mcc,
        cost=1000 * _error_cost(matrix, costs) / matrix.total,
    )


def _error_cost(matrix: Confusion, costs: Costs) -> float:
    return matrix.fp * costs.blocked_ham + matrix.fn * costs.missed_spam


@dataclass(frozen=True, slots=True)
class Band:
    """What the review band holds. `cost`, per 1,000 messages, has all of it reviewed rightly."""

    messages: Rate
    spam: int
    ham: int
    errors: Rate
    cost: float


def band(scored: Scored, costs: Costs) -> Band:
    routes = decide(scored.p_spam, scored.thresholds)
    is_spam, blocked, held = scored.is_spam, routes.blocked, routes.held
    inside = Confusion.of(is_spam[held], blocked[held])
    outside = Confusion.of(is_spam[~held], blocked[~held])
    errors = inside.fp + inside.fn
    return Band(
        messages=Rate.of(inside.total, len(held)),
        spam=inside.tp + inside.fn,
        ham=inside.fp + inside.tn,
        errors=Rate.of(errors, errors + outside.fp + outside.fn),
        cost=1000 * (_error_cost(outside, costs) + inside.total * costs.review) / len(held),
    )


def worst_mistakes(scored: Scored) -> list[Mistake]:
    """Ham that looked most like spam, then spam that looked most like ham."""
    suspected = scored.blocked | (scored.log_odds >= 0)
    return [
        *scored.examples(~scored.is_spam & suspected, scored.log_odds),
        *scored.examples(scored.is_spam & ~scored.blocked, -scored.log_odds),
    ]
