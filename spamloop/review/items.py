"""Queue items: the order in which reviewers meet them, and what a label or an undo does to them."""

from collections import deque
from collections.abc import Iterable, Sequence

from spamloop.campaigns.reach import Reach
from spamloop.config import Config
from spamloop.records import QueueItem, QueueReason
from spamloop.review import credit
from spamloop.storage import holds, labels, ledger, queue
from spamloop.storage.causes import IMITATION, RULE
from spamloop.storage.database import Connection, Row
from spamloop.storage.labels import Given
from spamloop.storage.messages import REVIEW
from spamloop.storage.search import Wanted

_CLAIM_SECONDS = 300.0
# The causes that hold a message whatever the budget.
_FREE = RULE, IMITATION


def waiting(
    connection: Connection,
    config: Config,
    wanted: Wanted,
    limit: int | None,
    offset: int = 0,
    reason: QueueReason | None = None,
    order: queue.Order = "useful",
) -> list[QueueItem]:
    """Whoever works from the top gives `audit_share` of their labels to the audit."""
    if reason:
        return queue.waiting(connection, reason, wanted, order, limit, offset)
    end = None if limit is None else min(offset + limit, 2**63 - 1)
    # An audit item's place must not give its score away.
    audit_order: queue.Order = "newest" if order == "p_spam" else order
    audit = deque(queue.waiting(connection, "audit", wanted, audit_order, end))
    others = deque(queue.waiting(connection, None, wanted, order, end))
    # Each label moves the pattern on, or the top would always be of one kind.
    place, share, merged = labels.count_on_traffic(connection), config.review.audit_share, []
    while others and audit:
        merged.append(
            (audit if int((place + 1) * share) > int(place * share) else others).popleft()
        )
        place += 1
    return [*merged, *others, *audit][offset:end]


def claim(
    connection: Connection,
    config: Config,
    holder: str,
    skip: Iterable[str],
    prefer: str | None,
    now: float,
) -> QueueItem | None:
    """The item with the id `prefer`, or else the first, if nobody else holds it. It is in exchange
    for the one that `holder` had."""
    queue.release(connection, holder)
    passed_over = {*skip, *queue.claimed(connection, now)}
    item = None if prefer is None else queue.if_waiting(connection, prefer)
    if item is None or item.id in passed_over:
        first = waiting(connection, config, Wanted(), len(passed_over) + 1)
        item = next((item for item in first if item.id not in passed_over), None)
    if item:
        queue.claim(connection, item.id, holder, now + _CLAIM_SECONDS)
    return item


def answer(
    connection: Connection,
    campaign: int,
    reach: Reach,
    given: Sequence[Given],
    config: Config,
    now: float,
) -> None:
    """An audit item waits for a label of its own, since the estimates need that."""
    own, answered = {label.seq: label for label in given}, 0
    found = [*queue.of_campaigns(connection, [campaign]), *queue.items(connection, list(own))]
    for item in {item.seq: item for item in found}.values():
        label = own.get(item.seq) or reach.of_message(item.seq, item.source)
        if not label or item.closed_by or label not in given:
            continue
        if label.seq == item.seq or item.reason != "audit":
            queue.answer(connection, item.seq, label.event, now)
            answered += item.waiting and label.seq == item.seq
            left = [
                one
                for one in queue.chosen_under(connection, item.seq)
                if one.folder == REVIEW or not reach.of_message(one.seq, one.source)
            ]
            # What rotates a scam will be blocked at its deadline, so it need not come first.
            urgent = label.label == "ham" or label.scope == "message" or not label.contacts
            _hand_on(connection, item, left, urgent, config, now)
    credit.note_answers(connection, config, answered)


def reopen(
    connection: Connection, campaign: int, reach: Reach, withdrawn: Sequence[Given], now: float
) -> None:
    """An item that waits again takes back the copies, and the budget, of one that succeeded it."""
    for item in queue.answered_by(connection, [label.event for label in withdrawn], campaign):
        later = reach.of_message(item.seq, item.source)
        is_later = later and later.event >= (item.closed_by or 0)
        if later and not (is_later and (item.reason != "audit" or later.seq == item.seq)):
            later = None
        queue.answer(connection, item.seq, later and later.event, now)
        for heir in [] if later or item.expired else queue.of_campaigns(connection, [campaign]):
            if heir.succeeds == item.seq:
                queue.merge(connection, heir, item.seq)
                refund = heir.cause not in _FREE
                ledger.update(connection, balance=ledger.read(connection).balance + refund)


def drop(connection: Connection, seqs: Sequence[int], config: Config, now: float) -> None:
    """Take erased messages off the queue. A copy that is held takes the place of each."""
    for item in queue.items(connection, seqs):
        if item.waiting:
            _hand_on(connection, item, queue.chosen_under(connection, item.seq), True, config, now)
        queue.close_unanswered(connection, [item.seq], now)


def _hand_on(
    connection: Connection,
    item: queue.Item,
    left: Sequence[Row],
    urgent: bool,
    config: Config,
    now: float,
) -> None:
    """Put the copies that an item no longer answers for under a new one, if any of them is held."""
    heir, seqs = next((one for one in left if one.folder == REVIEW), None), [o.seq for o in left]
    if not (heir and (heir.cause in _FREE or credit.spend_one(connection, config))):
        queue.regroup(connection, seqs, 0)
        return
    queue.regroup(connection, seqs, heir.seq)
    priority = config.costs.review + urgent * holds.loss_by_item(connection, seqs)[heir.seq]
    own = {"seq": heir.seq, "campaign": item.campaign, "succeeds": item.seq}
    queue.add_item(connection, now, **own, reason="uncertain", priority=priority)
    moved = {heir.seq: len(left) - 1, item.seq: -min(len(left), item.copies - 1)}
    queue.add_copies(connection, moved)
