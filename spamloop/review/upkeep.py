"""Ends the holds and queue items whose time is up, and forgets what is too old to keep."""

import math
from collections import defaultdict
from collections.abc import Sequence

from spamloop.campaigns.reach import folder_of, read_reach
from spamloop.campaigns.rotation import Rotation
from spamloop.campaigns.sources import origins_of
from spamloop.clock import CLOCK_SKEW, DAY, HOUR
from spamloop.config import Config
from spamloop.review import items
from spamloop.storage import campaigns, erasure, holds, outcomes, owners, queue, state, tallies
from spamloop.storage.campaigns import Origin
from spamloop.storage.causes import SCORE
from spamloop.storage.database import Connection, Database
from spamloop.storage.messages import SPAM

# Once a message has gone its way, a label can still move it, teach, and decide later copies.
_WORTH_LOST = 0.75
# SQLite up to 3.51.2 can lose a commit when checkpoints follow each other closely.
_SECONDS_BETWEEN_SCRUBS = 600
_SWEPT_AT = "swept at"


def expire_overdue(database: Database, config: Config, now: float) -> None:
    while database.ask(any_overdue, config, now):
        database.do(expire_some, config, now)


def any_overdue(connection: Connection, config: Config, now: float) -> bool:
    return queue.any_overdue(connection, now, now - config.queue_seconds)


def expire_some(connection: Connection, config: Config, now: float) -> None:
    """Few enough for one short transaction."""
    if any_overdue(connection, config, now):
        _end_holds(connection, holds.overdue(connection, now), config, now)
        overdue = queue.overdue(connection, now - config.queue_seconds)
        queue.close_unanswered(connection, overdue, now)


def mend_dates(database: Database, now: float) -> None:
    """A queue item from a clock that ran ahead would otherwise not expire."""
    if database.ask(queue.any_ahead, now + CLOCK_SKEW):
        database.do(queue.redate, now + CLOCK_SKEW, now)


def erase(connection: Connection, seq: int, now: float, config: Config) -> None:
    """With every report that was kept in its place. Nobody can review what has no text."""
    (own,), seqs = campaigns.origins(connection, [seq]), erasure.with_stand_ins(connection, seq)
    _end_holds(connection, holds.among(connection, seq, seq), config, now)
    erasure.erase_these(connection, seqs)
    items.drop(connection, seqs, config, now)
    if own.campaign and not campaigns.has_text(connection, own.campaign):
        owners.forget(connection, own.campaign)


def forget_old(database: Database, config: Config, now: float) -> None:
    if config.text_days is None:
        return
    cutoff = now - (age := config.text_days * DAY)
    labelled_cutoff = now - days * DAY if (days := config.privacy.labelled_days) else None

    def is_due(last_at: float | None, pause: float) -> bool:
        return last_at is None or not 0 <= now - last_at < min(pause, age / 10)

    for cursor, end in ((erasure.UNLABELLED, cutoff), (erasure.ALL, labelled_cutoff)):
        while end is not None and (last := database.ask(erasure.next_to_erase, cursor, end, now)):
            with database.write() as connection:
                items.drop(connection, erasure.erase_some(connection, cursor, last), config, now)
    while database.ask(erasure.kept_reports, cutoff):
        with database.write() as connection:
            erasure.erase_these(connection, seqs := erasure.kept_reports(connection, cutoff))
            items.drop(connection, seqs, config, now)
    if is_due(database.ask(state.get, _SWEPT_AT), HOUR):
        with database.write() as connection:
            state.put(connection, _SWEPT_AT, now)
            owners.forget(connection, before=cutoff)
        erasure.sweep(database, cutoff, labelled_cutoff)
        if days := config.storage.keep_days:
            erasure.delete_rows(database, now - days * DAY, now)
    erasures = database.ask(state.get, erasure.ERASURES, 0)
    scrubbed, at = database.ask(state.get, erasure.SCRUBBED, (0, None))
    if erasures != scrubbed and is_due(at, _SECONDS_BETWEEN_SCRUBS) and database.try_scrub():
        database.do(state.put, erasure.SCRUBBED, (erasures, now))


def _end_holds(connection: Connection, seqs: Sequence[int], config: Config, now: float) -> None:
    """Each goes its way, and its queue item stays."""
    if not seqs:
        return
    lost, origins = holds.loss_by_item(connection, seqs), campaigns.origins(connection, seqs)
    queue.add_expected_loss(connection, {item: -_WORTH_LOST * loss for item, loss in lost.items()})
    holds.remove(connection, seqs)
    tallies.drop(connection, seqs, {one.campaign for one in origins})
    rotated, groups = _rotated(connection, origins, config.region), defaultdict(list)
    for copy in sorted(campaigns.these(connection, seqs)):
        event = rotated.get(copy.seq)
        groups[SPAM if event else folder_of(copy, None, math.inf), event].append(copy.seq)
    for (folder, event), there in groups.items():
        campaigns.move(connection, there, folder, event)
        if event:
            campaigns.follow(connection, there, event)
        outcomes.add(connection, there, folder, "expiry", event, now)


def _rotated(connection: Connection, ended: list[Origin], region: str | None) -> dict[int, int]:
    """The spam label of each message that has turned out, while it waited, to rotate a scam."""
    held = [one for one in ended if one.contacts and one.cause == SCORE]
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
