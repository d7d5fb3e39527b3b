"""Ends the holds and queue items whose time is up."""

import math
from collections import defaultdict
from collections.abc import Sequence

from spamloop.campaigns.reach import folder_of, read_reach
from spamloop.campaigns.rotation import Rotation
from spamloop.campaigns.sources import origins_of
from spamloop.config import Config
from spamloop.storage import campaigns, holds, outcomes, queue
from spamloop.storage.causes import SCORE
from spamloop.storage.database import Connection, Database
from spamloop.storage.messages import SPAM

# Once a message has gone its way, a label can still move it, teach, and decide later copies.
_WORTH_LOST = 0.75


def expire_overdue(database: Database, config: Config, now: float) -> None:
    while True:
        with database.read() as connection:
            if not any_overdue(connection, config, now):
                return
        with database.write() as connection:
            expire_some(connection, config, now)


def any_overdue(connection: Connection, config: Config, now: float) -> bool:
    return queue.any_overdue(connection, now, now - config.queue_seconds)


def expire_some(connection: Connection, config: Config, now: float) -> None:
    """Few enough for one short transaction."""
    if not any_overdue(connection, config, now):
        return
    end_holds(connection, holds.overdue(connection, now), config, now)
    queue.close_unanswered(connection, queue.overdue(connection, now - config.queue_seconds), now)


def end_holds(connection: Connection, seqs: Sequence[int], config: Config, now: float) -> None:
    """Each goes its way, and its queue item stays."""
    if not seqs:
        return
    lost = holds.loss_by_item(connection, seqs)
    queue.add_expected_loss(connection, {item: -_WORTH_LOST * loss for item, loss in lost.items()})
    holds.remove(connection, seqs)
    rotated, groups = _rotated(connection, seqs, config.region), defaultdict(list)
    for copy in sorted(campaigns.these(connection, seqs)):
        event = rotated.get(copy.seq)
        groups[SPAM if event else folder_of(copy, None, math.inf), event].append(copy.seq)
    for (folder, event), there in groups.items():
        campaigns.move(connection, there, folder, event)
        if event:
            campaigns.follow(connection, there, event)
        outcomes.add(connection, there, folder, "expiry", event, now)


def _rotated(connection: Connection, seqs: Sequence[int], region: str | None) -> dict[int, int]:
    """The spam label of each message that has turned out, while it waited, to rotate a scam."""
    held = [
        one for one in campaigns.origins(connection, seqs) if one.contacts and one.cause == SCORE
    ]
    rotations = {
        campaign: Rotation(reach, campaigns.sources(connection, campaign), region)
        for campaign, reach in read_reach(connection, {one.campaign for one in held}).items()
        if any(label.label == "spam" for label in reach.in_force)
    }
    return {
        one.seq: rotation.event
        for one, party in zip(held, origins_of(held, region).parties().tolist(), strict=True)
        if (rotation := rotations.get(one.campaign))
        if rotation.blocks(one.source, party, one.contacts or "")
    }
