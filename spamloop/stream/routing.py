"""Routes one scored batch, and chooses what in it to review."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamloop.config import Config
from spamloop.model.calibration import Bools, Floats
from spamloop.model.costs import Thresholds, cost_thresholds, loss_without_review
from spamloop.model.duplicates import NearDuplicateIndex, Signatures, repeats_earlier
from spamloop.records import Flag
from spamloop.storage.ledger import Ledger
from spamloop.storage.messages import REVIEW
from spamloop.stream.budget import Budget, audit_weights
from spamloop.stream.campaigns import KnownCampaigns

Integers = NDArray[np.int64]
RowNumbers = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Scored:
    p_spam: Floats
    flags: Integers
    signatures: Signatures


@dataclass(frozen=True, slots=True)
class Plan:
    """One entry for each message.

    `item` is the number of the queued message that answers for it, perhaps its own, or 0.
    `followed` is that of the labelled message it repeats, or 0. `chance` is 0 unless it was chosen.
    """

    seq: Integers
    route: Integers
    fallback: Integers
    flags: Integers
    item: Integers
    followed: Integers
    chance: Floats
    expected_loss: Floats


def plan(
    scored: Scored, thresholds: Thresholds, known: KnownCampaigns, ledger: Ledger, config: Config
) -> Plan:
    """Spends from `ledger`'s review budget."""
    p_spam = scored.p_spam
    blocked = thresholds.blocks(p_spam)
    followed, followed_spam, waiting = known.match(scored.signatures, blocked)
    follows = followed > 0
    blocked = np.where(follows, followed_spam, blocked)
    in_band = _in_band(p_spam, thresholds, config) & ~follows
    expected_loss = loss_without_review(p_spam, thresholds.block, config.costs)

    queue = _Items(scored, ledger.messages + 1, waiting, joinable=~follows)
    audit_weight = audit_weights(p_spam, scored.flags, blocked, follows | (waiting > 0))
    budget = Budget(ledger, config, audit_weight)

    candidates = np.flatnonzero(in_band & (queue.item == 0))
    candidates = candidates[np.argsort(-expected_loss[candidates], kind="stable")]
    leaders = queue.leaders_among(candidates)
    largest_loss = cost_thresholds(config.costs).block * config.costs.missed_spam
    # A fixed band is the user's word on what is worth a review.
    value = np.ones(len(leaders)) if config.routing.band else expected_loss[leaders] / largest_loss
    queue.open(leaders[: budget.hold(leaders, value)])
    held = in_band & (queue.item > 0)

    drawn, chances = budget.audit(~held)
    # A draw of a labelled message's repeat has its answer already.
    queue.item[drawn] = np.where(follows[drawn], followed[drawn], queue.item[drawn])
    unanswered = drawn[queue.item[drawn] == 0]
    audited = queue.leaders_among(unanswered)
    queue.open(audited)
    # A variant of a variant need not match the leader, and then stands alone.
    alone = drawn[queue.item[drawn] == 0]
    queue.item[alone] = queue.seq[alone]
    budget.refund(len(drawn) - len(audited) - len(alone))

    chance = held.astype(np.float64)
    chance[drawn] = chances
    shadow = int(Flag.SHADOW) if config.routing.shadow else 0
    return Plan(
        seq=queue.seq,
        route=np.where(held, REVIEW, blocked),
        fallback=blocked.astype(np.int64),
        flags=scored.flags | follows * int(Flag.FOLLOWED_LABEL) | shadow,
        item=queue.item,
        followed=followed,
        chance=chance,
        expected_loss=expected_loss,
    )


def _in_band(p_spam: Floats, thresholds: Thresholds, config: Config) -> Bools:
    if config.routing.band and thresholds.low < thresholds.high:
        return (p_spam >= thresholds.low) & (p_spam <= thresholds.high)
    return thresholds.in_band(p_spam)


class _Items:
    """Which queue item, if any, answers for each message of the batch."""

    def __init__(self, scored: Scored, first: int, waiting: Integers, joinable: Bools) -> None:
        self._scored, self._joinable = scored, joinable
        self.seq = np.arange(first, first + len(waiting), dtype=np.int64)
        self.item = waiting

    def leaders_among(self, rows: RowNumbers) -> RowNumbers:
        """The first of each campaign in `rows`, in their order."""
        if len(rows) < 2:
            return rows
        return rows[~repeats_earlier(self._scored.signatures[rows])]

    def open(self, leaders: RowNumbers) -> None:
        """Make an item of each leader, and gather its copies under it."""
        self.item[leaders] = self.seq[leaders]
        free = self._joinable & (self.item == 0)
        if len(leaders) and free.any():
            index = NearDuplicateIndex()
            index.add(self._scored.signatures[leaders], self.seq[leaders])
            keys, _ = index.match(self._scored.signatures)
            self.item[free] = np.maximum(keys[free], 0)
