"""Stage 5: spends the review budget on messages to hold and messages to audit."""

from dataclasses import dataclass

import numpy as np

from spamloop.config import Config
from spamloop.model.calibration import Bools, Floats
from spamloop.model.costs import Thresholds, cost_thresholds, loss_without_review
from spamloop.storage.causes import LABEL, RULE, SUSPECT
from spamloop.storage.ledger import Ledger
from spamloop.stream.budget import Budget, audit_weights
from spamloop.stream.items import Items, RowNumbers
from spamloop.stream.policy import Integers, Routes
from spamloop.stream.read import ReadBatch
from spamloop.stream.score import Scores

_SAVED_MESSAGES = 2_000
_ROOM_FOR_NEW_ITEMS = 5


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
    read: ReadBatch,
    scores: Scores,
    routes: Routes,
    thresholds: Thresholds,
    items: Items,
    ledger: Ledger,
    config: Config,
) -> Selection:
    """Spends from `ledger`'s review budget, which counts items, and its cap on messages held.

    A message that a rule holds costs nothing.
    """
    weights = audit_weights(scores.p_spam, scores.flags, routes.cause == LABEL)
    budget = Budget(ledger, config, weights)
    expected_loss = _expected_loss(scores, routes, thresholds, config)

    ordered = routes.held & (routes.cause == RULE)
    items.open(np.flatnonzero(ordered))
    room = _room_to_hold(ledger, config, len(ordered))
    doubtful, losses = np.flatnonzero(routes.held & ~ordered), expected_loss / _largest_loss(config)
    doubtful, value = _by_value(doubtful, scores.p_spam, losses, read)
    if config.routing.band:  # The user's own choice of what deserves a review.
        value[:] = 1.0
    leaders = items.leaders_among(doubtful[items.item[doubtful] == 0])[: max(int(room), 0)]
    leaders = leaders[: budget.hold(leaders, value[leaders])]
    items.open(leaders)
    # Copies leave some room, or one large campaign would keep every new doubt from being held.
    left = room - len(leaders) - min(config.review.allowance / 2, _ROOM_FOR_NEW_ITEMS)
    item = items.item[doubtful]
    copies = doubtful[(item > 0) & (item != items.seq[doubtful])][: max(int(left), 0)]
    held = ordered.copy()
    held[leaders] = held[copies] = True
    ledger.hold_balance -= len(leaders) + len(copies)

    drawn, chances = budget.audit(~held)
    budget.refund(len(drawn) - items.open(drawn))
    chance = held.astype(np.float64)
    chance[drawn] = chances
    # What a label or a rule has routed is settled by a queue item only if it was chosen itself.
    item = np.where(np.isin(routes.cause, (LABEL, RULE)) & (chance == 0), 0, items.item)
    return Selection(items.seq, held, item, chance, expected_loss)


def _room_to_hold(ledger: Ledger, config: Config, arrivals: int) -> float:
    """How many messages may be held now. Calm traffic saves up only so much for a later flood."""
    share = config.review.held_share
    ledger.hold_balance = min(ledger.hold_balance, share * _SAVED_MESSAGES) + share * arrivals
    return config.review.allowance + ledger.hold_balance if share else 0.0


def _expected_loss(
    scores: Scores, routes: Routes, thresholds: Thresholds, config: Config
) -> Floats:
    by_score = loss_without_review(scores.p_spam, thresholds.block, config.costs)
    # The score says little about an imitation, which reads like the genuine message.
    return np.where(routes.cause == SUSPECT, _largest_loss(config), by_score)


def _largest_loss(config: Config) -> float:
    return cost_thresholds(config.costs).block * config.costs.missed_spam


def _by_value(
    rows: RowNumbers, p_spam: Floats, losses: Floats, read: ReadBatch
) -> tuple[RowNumbers, Floats]:
    """`rows` by the value of a review, highest first, and that value for every message.

    It weighs the loss that a review saves against what its label teaches, which is most near even
    odds. It rises with a campaign's size, and falls for each further doubt from one source.
    """
    values = np.zeros(len(p_spam))
    doubt = np.where(losses[rows] < 1, 4 * p_spam[rows] * (1 - p_spam[rows]), 1.0)
    _, wording, sizes = np.unique(read.templates[rows], return_inverse=True, return_counts=True)
    values[rows] = np.sqrt(losses[rows] * doubt * sizes[wording])
    seen: dict[str, set[int]] = {}
    for row in rows[np.argsort(-values[rows], kind="stable")].tolist():
        if source := read.contacts[row] or read.senders[row]:
            wordings = seen.setdefault(source, set())
            wordings.add(read.templates[row])
            values[row] /= len(wordings) ** 0.5
    return rows[np.argsort(-values[rows], kind="stable")], values
