"""Stage 4: the route of each message and its cause. Pure, and the only place that decides them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Bools, Floats
from spamloop.model.costs import Thresholds
from spamloop.storage.causes import CODE, DECOY, LABEL, RULE, SCORE, SUSPECT
from spamloop.storage.messages import REVIEW

Integers = NDArray[np.int64]


class LabelMatches(NamedTuple):
    """For each message, the id of a label event, or 0 where there is none."""

    ham: Integers
    spam: Integers
    suspect: Integers
    """A label on this wording that cannot be trusted for this sender and these contacts."""


class RuleMatches(NamedTuple):
    """For each message, the id of a matching rule with that action, or 0."""

    block: Integers
    allow: Integers
    hold: Integers
    never_hold: Integers


@dataclass(frozen=True, slots=True)
class Routes:
    """One entry for each message. `cause_id` is the label event or rule that `cause` names, or 0.

    `blocked` is where a message goes without a review, and `held` whether it should wait for one.
    """

    blocked: Bools
    held: Bools
    cause: Integers
    cause_id: Integers

    @property
    def route(self) -> Integers:
        """Positions in `ROUTES`, while there is review budget left."""
        return np.where(self.held, REVIEW, self.blocked)


def decide(
    p_spam: Floats,
    thresholds: Thresholds,
    labels: LabelMatches | None = None,
    rules: RuleMatches | None = None,
    codes: Bools | None = None,
    decoys: Bools | None = None,
) -> Routes:
    """Each step overrules those before it: score, one-time codes, labels, rules.

    `codes` marks the one-time codes. They are never held, and only a label or a rule blocks them.
    `decoys` marks the texts whose `p_spam` is what they score without the code that they give.

    >>> decide(np.array([0.1, 0.5, 0.999]), Thresholds(0.2, 0.95, 0.99)).route
    array([0, 2, 1])
    """
    blocked, held = thresholds.blocks(p_spam), thresholds.in_band(p_spam)
    cause, cause_id = np.full(len(p_spam), SCORE), np.zeros(len(p_spam), np.int64)
    may_hold = np.ones(len(p_spam), np.bool_) if codes is None else ~codes

    def overrule(rows: Bools, kind: int, ids: Integers, block: bool | None, hold: bool) -> None:
        if rows.any():
            cause[rows], cause_id[rows], held[rows] = kind, ids[rows], hold
            if block is not None:
                blocked[rows] = block

    if codes is not None:
        overrule(codes, CODE, cause_id, block=False, hold=False)
    if decoys is not None:
        cause[decoys] = DECOY
    if rules is not None:
        may_hold &= rules.never_hold == 0
        overrule(held & ~may_hold, RULE, rules.never_hold, block=None, hold=False)
    if labels is not None:
        suspect = (labels.suspect > 0) & may_hold & (held | ~blocked)
        overrule(suspect, SUSPECT, labels.suspect, block=None, hold=True)
        overrule(labels.ham > 0, LABEL, labels.ham, block=False, hold=False)
        overrule(labels.spam > 0, LABEL, labels.spam, block=True, hold=False)
    if rules is not None:
        overrule(rules.allow > 0, RULE, rules.allow, block=False, hold=False)
        overrule((rules.hold > 0) & may_hold, RULE, rules.hold, block=None, hold=True)
        overrule(rules.block > 0, RULE, rules.block, block=True, hold=False)
    return Routes(blocked, held, cause, cause_id)
