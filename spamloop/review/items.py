"""What becomes of queue items: a label answers them, an undo reopens them, and they expire."""

from collections.abc import Sequence

from spamloop.campaigns.reach import Reach
from spamloop.config import Config
from spamloop.review import credit
from spamloop.storage import holds, queue
from spamloop.storage.causes import IMITATION, RULE
from spamloop.storage.database import Connection
from spamloop.storage.labels import Given
from spamloop.storage.messages import REVIEW


def answer(
    connection: Connection,
    campaign: int,
    reach: Reach,
    given: Sequence[Given],
    config: Config,
    now: float,
) -> None:
    """An audit item waits for a label of its own, since the estimates need that."""
    own = {label.seq: label for label in given}
    found = {item.seq: item for item in queue.of_campaigns(connection, [campaign])}
    found |= {item.seq: item for item in queue.items(connection, [*own.keys() - found.keys()])}
    answered = 0
    for item in found.values():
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
    for item in queue.answered_by(connection, [label.event for label in withdrawn], campaign):
        later = reach.of_message(item.seq, item.source)
        if later and (
            later.event < (item.closed_by or 0)
            or (item.reason == "audit" and later.seq != item.seq)
        ):
            later = None
        queue.answer(connection, item.seq, later and later.event, now)


def drop(connection: Connection, seqs: Sequence[int], config: Config, now: float) -> None:
    """Take erased messages off the queue. A copy that is held takes the place of each."""
    for item in queue.items(connection, seqs):
        if item.waiting:
            _hand_on(connection, item, queue.chosen_under(connection, item.seq), True, config, now)
        queue.close_unanswered(connection, [item.seq], now)


def _hand_on(
    connection: Connection,
    item: queue.Item,
    left: Sequence[queue.Chosen],
    urgent: bool,
    config: Config,
    now: float,
) -> None:
    """Put the copies that an item no longer answers for under a new one, if any of them is held."""
    heir = next((one for one in left if one.folder == REVIEW), None)
    if heir and not (heir.cause in (RULE, IMITATION) or credit.spend_one(connection, config)):
        heir = None
    seqs = [one.seq for one in left]
    queue.regroup(connection, seqs, heir.seq if heir else 0)
    if heir:
        priority = config.costs.review + urgent * holds.loss_by_item(connection, seqs)[heir.seq]
        columns = {
            "seq": heir.seq,
            "campaign": item.campaign,
            "reason": "uncertain",
            "priority": priority,
        }
        queue.add_items(connection, {name: [value] for name, value in columns.items()}, now)
        moved = {heir.seq: len(left) - 1, item.seq: -min(len(left), item.copies - 1)}
        queue.add_copies(connection, moved)
