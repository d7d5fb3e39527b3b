"""Spends the review budget on messages to ask about, and the room to hold on those that wait."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from spamloop.arrays import Bools, Floats, Integers
from spamloop.campaigns.known import Placed
from spamloop.campaigns.sources import origins_of
from spamloop.clock import HOUR
from spamloop.config import Config
from spamloop.model.costs import cost_thresholds, loss_without_review
from spamloop.review import credit, reports
from spamloop.storage import holds, queue
from spamloop.storage.causes import IMITATION, RULE, SUSPECT
from spamloop.storage.database import Connection
from spamloop.storage.ledger import Ledger
from spamloop.stream.budget import Budget, audit_weights
from spamloop.stream.decide import Routes, longest_wait
from spamloop.stream.score import Scored

_SAVED_MESSAGES = 2_000
_ROOM_FOR_NEW_ITEMS = 5
_LEAST_PATIENCE = 2 * HOUR


@dataclass(frozen=True, slots=True)
class Selection:
    """One entry for each message.

    `item` is the number of the queued message that answers for it, perhaps its own, or 0.
    `chance` is that of being asked about or audited, and 0 for a message that was neither.
    """

    seq: Integers
    asked: Bools
    held: Bools
    item: Integers
    chance: Floats
    expected_loss: Floats


class Items:
    """The queue item that answers for each message, or 0.

    A doubtful message joins a doubt of its source or group, and any other an item of its source.
    """

    def __init__(
        self,
        placed: Placed,
        doubtful: Bools,
        first: int,
        waiting: Sequence[queue.Item],
        region: str | None,
        now: float,
    ) -> None:
        self._ages = {one.seq: now - one.queued_at for one in waiting if one.reason != "audit"}
        self.seq = np.arange(first, first + len(doubtful), dtype=np.int64)
        self.item = np.zeros(len(doubtful), np.int64)
        self._sources, self._doubtful = placed.sources, np.flatnonzero(doubtful)
        self._groups = placed.origins.groups(placed.campaigns) if doubtful.any() else self._sources
        doubts = [one for one in waiting if one.reason != "audit"]
        self._join(np.arange(len(doubtful)), self._sources, _by_source(doubts))
        # Audit items come in random order, so a doubt under one might never be answered.
        self._join(np.flatnonzero(~doubtful), self._sources, _by_source(waiting))
        if doubts:
            groups = origins_of(doubts, region).groups(np.array([one.campaign for one in doubts]))
            by_group = dict(zip(groups.tolist(), (one.seq for one in doubts), strict=True))
            self._join(self._doubtful, self._groups, by_group)

    def leaders(self, rows: Integers, of_groups: bool) -> Integers:
        """The first of each among those of `rows` that have no item, in their order."""
        free: Integers = rows[self.item[rows] == 0]
        keys = self._groups if of_groups else self._sources
        if len(free) < 2:
            return free
        return np.asarray(free[np.sort(np.unique(keys[free], return_index=True)[1])])

    def open(self, leaders: Integers, of_groups: bool) -> None:
        if len(leaders):
            self.item[leaders] = seqs = self.seq[leaders]
            by_source = dict(zip(self._sources[leaders].tolist(), seqs.tolist(), strict=True))
            self._join(np.arange(len(self.seq)), self._sources, by_source)
            if of_groups:
                by_group = dict(zip(self._groups[leaders].tolist(), seqs.tolist(), strict=True))
                self._join(self._doubtful, self._groups, by_group)

    def unanswered_for(self, rows: Integers) -> Floats:
        """The seconds for which the item of each has waited."""
        return np.array([self._ages.get(item, 0.0) for item in self.item[rows].tolist()])

    def _join(self, rows: Integers, keys: Integers, items: Mapping[int, int]) -> None:
        if items:
            free = rows[self.item[rows] == 0]
            self.item[free] = list(map(items.get, keys[free].tolist(), repeat(0)))


def _by_source(items: Sequence[queue.Item]) -> dict[int, int]:
    return {one.source or 0: one.seq for one in items}


def select(
    connection: Connection,
    scored: Scored,
    placed: Placed,
    routes: Routes,
    cut_off: Bools,
    ledger: Ledger,
    config: Config,
    now: float,
) -> Selection:
    """Earns to `ledger`, and spends from it.

    `cut_off` marks the blocked messages of sources that had been delivered for hours. They are
    asked about, since a new model may be wrong about a whole customer.
    """
    p_spam, flags, thresholds = scored.p_routed, scored.flags, scored.model.thresholds
    waiting = queue.of_campaigns(connection, list(set(placed.campaigns.tolist())))
    items = Items(placed, routes.held | cut_off, ledger.messages + 1, waiting, config.region, now)
    earned = credit.earn(ledger, config, len(p_spam), now)
    reports.save_credit(ledger, earned, config)
    budget = Budget(ledger, config, earned, audit_weights(p_spam, flags, routes.follows))
    shares_room = any(placed.origins.accounts.distinct) and routes.held.any()
    held_now = holds.by_account(connection) if shares_room else {}
    largest = cost_thresholds(config.costs).block * config.costs.missed_spam
    # The score says little about an imitation, which reads like the genuine message.
    unforeseen = (routes.cause == SUSPECT) | (routes.cause == IMITATION) | cut_off
    loss = np.where(
        unforeseen, largest, loss_without_review(p_spam, thresholds.block, config.costs)
    )

    held = routes.must_hold
    items.open(items.leaders(np.flatnonzero(held), of_groups=True), of_groups=True)
    doubtful, value = _by_value(
        np.flatnonzero(routes.held & ~held | cut_off), p_spam, loss / largest, placed, held_now
    )
    if config.routing.band:  # The user's own choice of what deserves a review.
        value[:] = 1.0
    leaders = items.leaders(doubtful, of_groups=True)
    leaders = leaders[: budget.ask(leaders, value[leaders])]
    items.open(leaders, of_groups=True)
    item = items.item[doubtful]
    copies = doubtful[(item > 0) & (item != items.seq[doubtful])]
    # Where a question has outlasted a whole wait, more waiting only makes its copies late.
    patience = np.maximum(longest_wait(p_spam, routes, config)[copies], _LEAST_PATIENCE)
    copies = copies[routes.blocked[copies] | (items.unanswered_for(copies) <= patience)]
    firsts, copies = leaders[routes.held[leaders]], copies[routes.held[copies]]
    held[_given_room(firsts, copies, placed.origins.accounts, held_now, ledger, config)] = True
    asked = held | (cut_off & (items.item > 0))
    asked[leaders] = True

    drawn, chances = budget.audit(~asked)
    opened = items.leaders(drawn, of_groups=False)
    items.open(opened, of_groups=False)
    budget.refund(len(drawn) - len(opened))
    chance = asked.astype(np.float64)
    chance[drawn] = chances
    # What a label or a rule has routed is settled by a queue item only if it was chosen itself.
    item = np.where((routes.follows | (routes.cause == RULE)) & (chance == 0), 0, items.item)
    return Selection(items.seq, asked, held, item, chance, loss)


def _given_room(
    leaders: Integers,
    copies: Integers,
    accounts: Sequence[str],
    held_now: Mapping[str, int],
    ledger: Ledger,
    config: Config,
) -> list[int]:
    """Those that may be held. Calm traffic saves up only so much room for a later flood.

    `held_now` counts each account's holds. Where several accounts send, each may have as much held
    as there is room left, so that one flood takes half at most (Choudhury and Hahne's dynamic
    threshold for shared buffers).
    """
    share = config.review.held_share
    ledger.hold_balance = min(ledger.hold_balance, share * _SAVED_MESSAGES) + share * len(accounts)
    room = config.review.allowance + ledger.hold_balance if share else 0.0
    # Copies leave some room, or one large campaign would keep every new doubt from being held.
    kept = min(config.review.allowance / 2, _ROOM_FOR_NEW_ITEMS)
    taken, given = Counter(held_now), list[int]()
    for rows, least in ((leaders, 1.0), (copies, kept + 1)):
        if not len(rows) or room - len(given) < least:
            continue
        turns = sorted(
            zip(_turns(rows, accounts, taken), range(len(rows)), rows.tolist(), strict=True)
        )
        for _, _, row in turns:
            if (left := room - len(given)) < least:
                break
            if not (account := accounts[row]) or taken[account] < left:
                taken[account] += 1
                given.append(row)
    ledger.hold_balance -= len(given)
    return given


def _turns(rows: Integers, accounts: Sequence[str], taken: Mapping[str, int]) -> list[int]:
    """For each row, how many of its account come before it."""
    counts, turns = Counter[str](), []
    for row in rows.tolist():
        turns.append(taken.get(accounts[row], 0) + counts[accounts[row]])
        counts[accounts[row]] += 1
    return turns


def _by_value(
    rows: Integers, p_spam: Floats, losses: Floats, placed: Placed, held_now: Mapping[str, int]
) -> tuple[Integers, Floats]:
    """`rows` by the value of a review, highest first, and that value for every message.

    It weighs the loss that a review saves against what its label teaches, which is most near even
    odds. It rises with a campaign's size, and falls for each further doubt from one origin.
    """
    values, (accounts, senders, contacts) = np.zeros(len(p_spam)), placed.origins
    if not len(rows):
        return rows, values
    doubt = np.where(losses[rows] < 1, 4 * p_spam[rows] * (1 - p_spam[rows]), 1.0)
    _, campaign, sizes = np.unique(placed.campaigns[rows], return_inverse=True, return_counts=True)
    values[rows] = np.sqrt(losses[rows] * doubt * sizes[campaign])
    seen: dict[str, set[int]] = {}
    for row in rows[np.argsort(-values[rows], kind="stable")].tolist():
        if origin := accounts[row] or contacts[row] or senders[row]:
            wordings = seen.setdefault(origin, set())
            wordings.add(placed.campaigns[row])
            values[row] /= (len(wordings) + held_now.get(accounts[row], 0)) ** 0.5
    return rows[np.argsort(-values[rows], kind="stable")], values
