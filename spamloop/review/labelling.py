"""Changes that people make: labelling, taking labels back, and erasing."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from spamloop.config import Config
from spamloop.errors import InputError, NotFoundError
from spamloop.review import moves
from spamloop.review.campaigns import StoredCampaign
from spamloop.storage import campaigns, erasure, labels, messages
from spamloop.storage.database import Connection


def add_examples(
    connection: Connection,
    texts: Sequence[str],
    names: Sequence[str],
    reviewer: str,
    now: float,
    config: Config,
) -> None:
    """An example's id comes from its text, so storing a file twice stores it once."""
    seen: Counter[str] = Counter()
    ids = []
    for text in texts:
        seen[text] += 1
        digest = hashlib.blake2b(f"{seen[text]} {text}".encode(), digest_size=8)
        ids.append(f"example-{digest.hexdigest()}")
    seqs = messages.add_examples(connection, ids, texts, now)
    moves.label(connection, seqs, names, reviewer, now, config)


def label_campaign(
    connection: Connection, seq: int, name: str, reviewer: str, now: float, config: Config
) -> list[int]:
    """Label a message, unless it has that label, and then the rest. Returns the label events."""
    (own,) = campaigns.members(connection, [seq])
    events = []
    if own.label != name:
        events = moves.label(connection, [seq], [name], reviewer, now, config)
    rest = StoredCampaign(connection, seq, config.region).to_label(name)
    names = [name] * len(rest)
    return events + moves.label(connection, rest, names, reviewer, now, config, with_campaign=True)


def erase(connection: Connection, seq: int, now: float, config: Config) -> None:
    # Nobody can review what has no text.
    moves.leave_queue(connection, seq, now, config)
    erasure.erase_these(connection, [seq])


def undo(connection: Connection, id: str | None, reviewer: str, now: float, config: Config) -> str:
    """Without an id, the labels on the rest of a campaign go together, as they came."""
    if id is None:
        latest = labels.standing(connection, reviewer=reviewer, traffic_only=True, limit=1)
        whose = f"The reviewer {reviewer!r}"
    else:
        latest = labels.standing(connection, seq=messages.require_one(connection, id), limit=1)
        whose = f"The message {id!r}"
    if not latest:
        raise NotFoundError(f"{whose} has no label to undo.")
    together = labels.given_with(connection, latest[0].event) if id is None else []
    withdraw(connection, together or latest, "undo", reviewer, now, config)
    return latest[0].id


def retract(
    connection: Connection,
    reviewer: str | None,
    since: float | None,
    until: float | None,
    by: str,
    now: float,
    config: Config,
) -> int:
    if reviewer is None and since is None and until is None:
        raise InputError("Name a reviewer or a period whose labels to retract.")
    events = to_retract(connection, reviewer, since, until)
    withdraw(connection, events, "retraction", by, now, config)
    return len(events)


def to_retract(
    connection: Connection, reviewer: str | None, since: float | None, until: float | None
) -> list[labels.Standing]:
    """Training files go only when asked for by name: a period means what was reviewed in it."""
    return labels.standing(
        connection, reviewer=reviewer, since=since, until=until, traffic_only=reviewer is None
    )


def withdraw(
    connection: Connection,
    events: Sequence[labels.Standing],
    origin: str,
    by: str,
    now: float,
    config: Config,
) -> None:
    moves.withdraw(connection, events, origin, by, now, config)
    if traffic := [event.seq for event in events if event.seq > 0]:
        erasure.reconsider(connection, min(traffic))
