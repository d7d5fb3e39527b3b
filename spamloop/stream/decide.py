"""The route of each message and its cause. Pure, and the only place that decides them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spamloop.arrays import Bools, Floats, Integers
from spamloop.campaigns.known import Findings
from spamloop.clock import HOUR
from spamloop.config import Config
from spamloop.model.costs import Thresholds
from spamloop.storage.causes import CODE, DECOY, IMITATION, LABEL, ROTATED, RULE, SCORE, SUSPECT
from spamloop.storage.messages import REVIEW


class RuleMatches(NamedTuple):
    """For each message, the id of a matching rule with that action, or 0."""

    block: Integers
    allow: Integers
    hold: Integers
    never_hold: Integers


@dataclass(frozen=True, slots=True)
class Routes:
    """One entry for each message. `cause_id` is what `cause` names, or 0.

    `blocked` is where a message goes without a review, and `held` whether it should wait for one.
    `falls_to_spam` is where it goes if the label that it `follows` is withdrawn.
    """

    blocked: Bools
    held: Bools
    cause: Integers
    cause_id: Integers
    follows: Bools
    falls_to_spam: Bools

    @property
    def route(self) -> Integers:
        """Positions in `ROUTES`, while there is room to hold."""
        return np.where(self.held, REVIEW, self.blocked)

    @property
    def must_hold(self) -> Bools:
        """Held whatever the budget, for as long as a hold can last."""
        return np.asarray(self.held & ((self.cause == RULE) | (self.cause == IMITATION)))


def decide(
    p_spam: Floats,
    thresholds: Thresholds,
    campaigns: Findings | None = None,
    rules: RuleMatches | None = None,
    codes: Bools | None = None,
    decoys: Bools | None = None,
) -> Routes:
    """Each step overrules those before it.

    `codes` marks the one-time codes. `decoys` marks the texts whose `p_spam` is what they score
    without the code that they give.

    >>> decide(np.array([0.1, 0.5, 0.999]), Thresholds(0.2, 0.95, 0.99)).route
    array([0, 2, 1])
    """
    blocked, held = thresholds.blocks(p_spam), thresholds.in_band(p_spam)
    cause, cause_id = np.full(len(p_spam), SCORE), np.zeros(len(p_spam), np.int64)
    codes = np.zeros(len(p_spam), np.bool_) if codes is None else codes

    def overrule(rows: Bools, kind: int, ids: Integers, block: bool | None, hold: bool) -> None:
        if rows.any():
            cause[rows], cause_id[rows], held[rows] = kind, ids[rows], hold
            if block is not None:
                blocked[rows] = block

    overrule(codes, CODE, cause_id, block=False, hold=False)
    if decoys is not None:
        cause[decoys] = DECOY
    falls_to_spam = blocked.copy()
    if campaigns is not None:
        found, ids, open_to_doubt = campaigns.cause, campaigns.cause_id, held | ~blocked
        overrule((found == SUSPECT) & open_to_doubt & ~codes, SUSPECT, ids, block=None, hold=True)
        overrule((found == IMITATION) & open_to_doubt, IMITATION, ids, block=True, hold=True)
        overrule((found == IMITATION) & ~open_to_doubt, IMITATION, ids, block=True, hold=False)
        overrule(found == ROTATED, ROTATED, ids, block=True, hold=False)
        overrule((found == LABEL) & campaigns.is_spam, LABEL, ids, block=True, hold=False)
        overrule((found == LABEL) & ~campaigns.is_spam, LABEL, ids, block=False, hold=False)
    if rules is not None:
        hurried = rules.never_hold > 0
        overrule(held & hurried, RULE, rules.never_hold, block=None, hold=False)
        overrule(rules.allow > 0, RULE, rules.allow, block=False, hold=False)
        overrule((rules.hold > 0) & ~hurried & ~codes, RULE, rules.hold, block=True, hold=True)
        overrule(rules.block > 0, RULE, rules.block, block=True, hold=False)
    follows = (cause == LABEL) | (cause == ROTATED)
    falls_to_spam = np.where(follows, falls_to_spam, blocked)
    return Routes(blocked, held, cause, cause_id, follows, falls_to_spam)


def longest_wait(p_spam: Floats, routes: Routes, config: Config) -> Floats:
    """In seconds: until waiting has cost as much as delivering would have (the ski-rental rule).

    A suspect reads like the genuine message, so its score counts as even odds at least.
    """
    p, costs = np.where(routes.cause == SUSPECT, np.maximum(p_spam, 0.5), p_spam), config.costs
    seconds = HOUR * p * costs.missed_spam / (np.maximum(1 - p, 1e-12) * costs.delayed_ham)
    return np.where(routes.must_hold, config.hold_seconds, np.minimum(seconds, config.hold_seconds))
