"""What probabilities come to as decisions between ham and spam, for one classifier or two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spamloop.arrays import Bools, Floats
from spamloop.config import Costs, ModelKind
from spamloop.model import metrics
from spamloop.model.calibration import sigmoid
from spamloop.model.costs import Thresholds
from spamloop.model.metrics import Confusion, Rate
from spamloop.records import Label
from spamloop.stream.decide import decide

_EXAMPLES = 8
_MOST_CURVE_POINTS = 400
_SIGNIFICANCE = 0.05


@dataclass(frozen=True, slots=True)
class HeldOut:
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


class OperatingPoint:
    """One rule for blocking, with no review. `cost` is per 1,000 messages."""

    def __init__(self, is_spam: Bools, blocked: Bools, costs: Costs) -> None:
        self.confusion = matrix = Confusion.of(is_spam, blocked)
        self.precision = Rate.of(matrix.tp, matrix.tp + matrix.fp)
        self.recall = Rate.of(matrix.tp, matrix.tp + matrix.fn)
        self.ham_blocked = Rate.of(matrix.fp, matrix.fp + matrix.tn)
        self.accuracy = Rate.of(matrix.tp + matrix.tn, matrix.total)
        self.f1, self.mcc = matrix.f1, matrix.mcc
        self.cost = 1000 * _error_cost(matrix, costs) / matrix.total


def _error_cost(matrix: Confusion, costs: Costs) -> float:
    return matrix.fp * costs.blocked_ham + matrix.fn * costs.missed_spam


class Band:
    """What the review band holds. `cost`, per 1,000 messages, has all of it reviewed rightly."""

    def __init__(self, scored: HeldOut, costs: Costs) -> None:
        routes = decide(scored.p_spam, scored.thresholds)
        is_spam, blocked, held = scored.is_spam, routes.blocked, routes.held
        inside = Confusion.of(is_spam[held], blocked[held])
        outside = Confusion.of(is_spam[~held], blocked[~held])
        errors = inside.fp + inside.fn
        self.messages = Rate.of(inside.total, len(held))
        self.spam, self.ham = inside.tp + inside.fn, inside.fp + inside.tn
        self.errors = Rate.of(errors, errors + outside.fp + outside.fn)
        self.cost = 1000 * (_error_cost(outside, costs) + inside.total * costs.review) / len(held)


class Line:
    """A curve, thinned to a size that a page can carry."""

    def __init__(self, x: Floats, y: Floats, area: float) -> None:
        kept = np.unique(np.linspace(0, len(x) - 1, _MOST_CURVE_POINTS).round().astype(int))
        self.x, self.y, self.area = x[kept].round(6).tolist(), y[kept].round(6).tolist(), area


class Histogram:
    """Counts between `edges` in log-odds. The outer bins take all that lies beyond them."""

    def __init__(self, scored: HeldOut) -> None:
        self.edges = edges = np.linspace(-12, 12, 49).tolist()
        inside = scored.log_odds.clip(edges[0], edges[-1])
        self.ham = np.histogram(inside[~scored.is_spam], edges)[0].tolist()
        self.spam = np.histogram(inside[scored.is_spam], edges)[0].tolist()


class TwoWay:
    """`operating_point` blocks from `thresholds.block` up. The curves need both ham and spam."""

    def __init__(self, scored: HeldOut, costs: Costs) -> None:
        is_spam, log_odds, p_spam = scored.is_spam, scored.log_odds, scored.p_spam
        both = is_spam.any() and not is_spam.all()
        self.costs, self.thresholds = costs.model_dump(), scored.thresholds
        self.operating_point = OperatingPoint(is_spam, scored.blocked, costs)
        self.at_half = OperatingPoint(is_spam, p_spam >= 0.5, costs)
        self.all_ham = OperatingPoint(is_spam, np.zeros_like(is_spam), costs)
        self.all_spam = OperatingPoint(is_spam, np.ones_like(is_spam), costs)
        self.band = Band(scored, costs)
        self.calibration_error = metrics.calibration_error(p_spam, is_spam)
        self.reliability = metrics.reliability(p_spam, is_spam)
        self.histogram = Histogram(scored)
        lines = [Line(*curve) for curve in metrics.curves(log_odds, is_spam)] if both else []
        self.precision_recall: Line | None = lines[0] if both else None
        self.roc: Line | None = lines[1] if both else None
        # Ham that looked most like spam, then spam that looked most like ham.
        self.mistakes = scored.examples(~is_spam & (scored.blocked | (log_odds >= 0)), log_odds)
        self.mistakes += scored.examples(is_spam & ~scored.blocked, -log_odds)


class TwoModels:
    """Each model blocks at its own operating point. Examples carry the erring model's score."""

    def __init__(self, this: HeldOut, other: HeldOut, against: ModelKind, costs: Costs) -> None:
        this_right, other_right = this.blocked == this.is_spam, other.blocked == other.is_spam
        only_this, only_other = this_right & ~other_right, other_right & ~this_right
        gap = np.abs(this.p_spam - other.p_spam)
        self.against, self.outcome = against, OperatingPoint(other.is_spam, other.blocked, costs)
        self.calibration_error = metrics.calibration_error(other.p_spam, other.is_spam)
        self.both_right = int((this_right & other_right).sum())
        self.only_this_right, self.only_other_right = int(only_this.sum()), int(only_other.sum())
        self.both_wrong = int((~this_right & ~other_right).sum())
        self.p_value = metrics.mcnemar(self.only_this_right, self.only_other_right)
        self.significant = self.p_value < _SIGNIFICANCE
        self.other_got_wrong = other.examples(only_this, gap)
        self.this_got_wrong = this.examples(only_other, gap)
