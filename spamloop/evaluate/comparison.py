"""Two classifiers on the same messages, judged by where they disagree."""

from dataclasses import dataclass

import numpy as np

from spamloop.config import Costs, ModelKind
from spamloop.evaluate.decisions import Mistake, OperatingPoint, Scored, outcome
from spamloop.model.metrics import calibration_error, mcnemar

_SIGNIFICANCE = 0.05


@dataclass(frozen=True, slots=True)
class Comparison:
    """Each model blocks at its own operating point. Examples carry the erring model's score."""

    against: ModelKind
    outcome: OperatingPoint
    calibration_error: float
    both_right: int
    only_this_right: int
    only_other_right: int
    both_wrong: int
    p_value: float
    significant: bool
    other_got_wrong: list[Mistake]
    this_got_wrong: list[Mistake]


def compare(this: Scored, other: Scored, against: ModelKind, costs: Costs) -> Comparison:
    this_right, other_right = this.blocked == this.is_spam, other.blocked == other.is_spam
    only_this, only_other = this_right & ~other_right, other_right & ~this_right
    p_value = mcnemar(int(only_this.sum()), int(only_other.sum()))
    gap = np.abs(this.p_spam - other.p_spam)
    return Comparison(
        against,
        outcome(other.is_spam, other.blocked, costs),
        calibration_error(other.p_spam, other.is_spam),
        both_right=int((this_right & other_right).sum()),
        only_this_right=int(only_this.sum()),
        only_other_right=int(only_other.sum()),
        both_wrong=int((~this_right & ~other_right).sum()),
        p_value=p_value,
        significant=p_value < _SIGNIFICANCE,
        other_got_wrong=other.examples(only_this, gap),
        this_got_wrong=this.examples(only_other, gap),
    )
