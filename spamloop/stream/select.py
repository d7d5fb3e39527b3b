"""Stage 5: spends the review budget on messages to hold and messages to audit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamloop.config import Config
from spamloop.model.calibration import Bools, Floats
from spamloop.model.costs import Thresholds, cost_thresholds, loss_without_review
from spamloop.storage.causes import LABEL, RULE, SUSPECT
from spamloop.storage.ledger import Ledger
from spamloop.stream.budget import Budget, audit_weights
from spamloop.stream.items import Items
from spamloop.stream.policy import Integers, Routes
from spamloop.stream.score import Scores


@dataclass(frozen=True, slots=True)
class Selection:
    """One entry for each message.

    `item` is the number of the queued message that answers for it, perhaps its own, or 0.
    `chance` is that of being held or audited, and 0 for a message that was neither.
    """

    seq: Integers
    held: Bools
    item: Integers
    chance: Floats
    expected_loss: Floats


def select(
    scores: Scores,
    routes: Routes,
    thresholds: Thresholds,
    items: Items,
    ledger: Ledger,
    config: Config,
) -> Selection:
    """Spends from `ledger`'s review budget. A message that a rule holds costs nothing."""
    repeats = (routes.cause == LABEL) | (items.item > 0)
    weights = audit_weights(scores.p_spam, scores.flags, routes.blocked, repeats)
    budget = Budget(ledger, config, weights)
    expected_loss, value = _value_of_review(scores, routes, thresholds, config)

    items.open(np.flatnonzero(routes.held & (routes.cause == RULE)))
    candidates = np.flatnonzero(routes.held & (items.item == 0))
    leaders = items.leaders_among(candidates[np.argsort(-expected_loss[candidates], kind="stable")])
    items.open(leaders[: budget.hold(leaders, value[leaders])])
    held = routes.held & (items.item > 0)

    drawn, chances = budget.audit(~held)
    budget.refund(len(drawn) - items.open(drawn))
    chance = held.astype(np.float64)
    chance[drawn] = chances
    return Selection(items.seq, held, items.item, chance, expected_loss)


def _value_of_review(
    scores: Scores, routes: Routes, thresholds: Thresholds, config: Config
) -> tuple[Floats, NDArray[np.float64]]:
    """The expected loss without a review, and that as a share of the largest possible."""
    largest = cost_thresholds(config.costs).block * config.costs.missed_spam
    by_score = loss_without_review(scores.p_spam, thresholds.block, config.costs)
    # The score says little about an imitation, which reads like the genuine message.
    loss = np.where(routes.cause == SUSPECT, largest, by_score)
    # A fixed band is the user's own choice of what deserves a review.
    return loss, np.ones(len(loss)) if config.routing.band else loss / largest
