"""The changes that move messages: a label, its withdrawal, and expiry. Each gives an outcome."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from spamloop.config import Config
from spamloop.review import campaigns, credit
from spamloop.review.reach import Wording
from spamloop.storage import campaigns as campaign_store
from spamloop.storage import folders, labels, ledger, messages, outcomes, queue
from spamloop.storage.campaigns import Member
from spamloop.storage.database import Connection
from spamloop.storage.messages import REVIEW


def label(
    connection: Connection,
    seqs: Sequence[int],
    names: Sequence[str],
    reviewer: str,
    now: float,
    config: Config,
    *,
    with_campaign: bool = False,
) -> list[int]:
    """Returns the label events. `with_campaign` says that nobody read these very messages."""
    traffic = messages.without_examples(connection, seqs)
    chances = {} if with_campaign else queue.chances(connection, traffic)
    origins = dict.fromkeys(traffic, "campaign" if with_campaign else "correction")
    origins.update(dict.fromkeys(chances, "review"))
    if with_campaign:
        # Scorers need to hear only of those that they remember.
        traffic = campaign_store.queued_or_labelled(connection, traffic)
    with _recording_moves(connection, list(origins), "label", now, config):
        events = labels.append(
            connection,
            {
                "seq": seqs,
                "label": names,
                "origin": [origins.get(seq, "import") for seq in seqs],
                "chance": [*map(chances.get, seqs)],
            },
            {"reviewer": reviewer, "at": now},
        )
        queue.follow_labels(connection, traffic, now)
    return list(events)


def withdraw(
    connection: Connection,
    events: Sequence[labels.Standing],
    origin: str,
    by: str,
    now: float,
    config: Config,
) -> None:
    """Cancel events. Each message goes back to the label that it had before, or to none."""
    seqs = [event.seq for event in events]
    traffic = messages.without_examples(connection, sorted(set(seqs)))
    with _recording_moves(connection, traffic, "undo", now, config):
        labels.append(
            connection,
            {"seq": seqs, "cancels": [event.event for event in events]},
            {"reviewer": by, "at": now, "origin": origin},
        )
        queue.follow_labels(connection, traffic, now)


def expire(connection: Connection, items: Sequence[int], now: float, config: Config) -> None:
    """Take items off the queue. What they held goes by the two-way threshold."""
    with _recording_moves(connection, items, "expiry", now, config):
        queue.close_unanswered(connection, items, now)


def leave_queue(connection: Connection, seq: int, now: float, config: Config) -> None:
    """Expire one message alone. If it stands for others that wait, one of them takes its place."""
    item = queue.item(connection, seq)
    if item and item.waiting:
        others = [n for n in campaign_store.with_followers(connection, [seq]) if n != seq]
        members = campaign_store.members(connection, others)
        if heir := _heir(members, seq):
            _regroup(connection, members, seq, heir, True, now, config)
    if item:
        expire(connection, [seq], now, config)


@contextmanager
def _recording_moves(
    connection: Connection, seqs: Sequence[int], cause: str, now: float, config: Config
) -> Iterator[None]:
    """Around a change to these messages: record each move that they and their followers make."""
    affected = campaign_store.with_followers(connection, seqs)
    before = folders.places(connection, affected)
    yield
    after = folders.places(connection, affected)
    inheriting = {
        seq: place.source
        for seq, place in after.items()
        if place.source not in (None, seq) and place[1:] != before[seq][1:]
    }
    after |= folders.places(connection, _split_off(connection, inheriting, now, config))
    moved = [seq for seq in after if seq > 0 and after[seq].folder != before[seq].folder]
    held = [after[seq].folder == REVIEW for seq in moved]
    # A message that is held again repeats its last folder, which older readers take as no move.
    folder = [
        (before if again else after)[seq].folder for seq, again in zip(moved, held, strict=True)
    ]
    outcomes.add(connection, {"seq": moved, "folder": folder, "held": held}, cause, now)


def _split_off(
    connection: Connection, sources: dict[int, int], now: float, config: Config
) -> list[int]:
    """Take from under each labelled message those that its label does not reach. Returns them."""
    groups: dict[int, set[int]] = defaultdict(set)
    for seq, source in sources.items():
        groups[source].add(seq)
    find_original = partial(campaigns.original, connection, config.region)
    taken: list[int] = []
    for source, seqs in groups.items():
        stored = campaign_store.members(
            connection, campaign_store.with_followers(connection, [source])
        )
        copies = campaigns.as_copies(stored, config.region)
        known = campaigns.labels_among(stored, copies)
        # An erased message cannot be compared, so it stays where it is.
        if not (own := next((one for one in known if one.seq == source), None)):
            continue
        # Later labels are left out, so that an undo brings back just what this one covered.
        wording = Wording(one for one in known if one.event <= own.event)
        reached = {
            copy
            for copy in set(copies)
            if (found := wording.label_for(copy, find_original)) and found.is_spam == own.is_spam
        }
        apart = [
            member
            for member, copy in zip(stored, copies, strict=True)
            if member.seq in seqs and member.text is not None and copy not in reached
        ]
        if apart:
            item, heir = queue.item(connection, source), _heir(apart, source)
            waits = bool(heir and item and not item.expired and _spend_an_item(connection, config))
            _regroup(connection, apart, source, heir, waits, now, config)
            taken += [member.seq for member in apart]
    return taken


def _heir(members: Sequence[Member], old: int) -> Member | None:
    """The one to stand for them in the queue: chosen for review itself, and held if any is."""
    able = (m for m in members if m.item == old and m.text is not None and m.label is None)
    return min(able, key=lambda member: (member.route != REVIEW, member.seq), default=None)


def _spend_an_item(connection: Connection, config: Config) -> bool:
    """Take one item from the review budget, if it has one."""
    totals = ledger.read(connection)
    if credit.spare(totals, config) < 1:
        return False
    ledger.update(connection, balance=totals.balance - 1)
    return True


def _regroup(
    connection: Connection,
    members: Sequence[Member],
    old: int,
    heir: Member | None,
    waits: bool,
    now: float,
    config: Config,
) -> None:
    """Move `members` from under `old` to a new queue item for `heir`, or else to none."""
    new = heir.seq if heir else 0
    campaign_store.move(connection, [member.seq for member in members], old, new)
    item = queue.item(connection, old)
    share = min(len(members) / item.copies, 1.0) if item else 0.0
    if heir:
        held = heir.route == REVIEW
        priority = max(item.priority * share if item else 0.0, config.costs.review) if held else 0.0
        reason, queued_at = "uncertain" if held else "audit", item.queued_at if item else now
        queue.add_items(
            connection, {"seq": [new], "reason": [reason], "priority": [priority]}, queued_at
        )
        queue.add_copies(connection, [new], len(members) - 1)
        if not waits:
            queue.close_unanswered(connection, [new], now)
    if item:
        queue.add_copies(connection, [old], -min(len(members), item.copies - 1))
