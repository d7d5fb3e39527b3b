"""Changes that people make: labelling, taking labels back, and erasing."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from spamloop.errors import InputError, NotFoundError
from spamloop.storage import erasure, labels, messages
from spamloop.storage.database import Connection


def add_examples(
    connection: Connection, texts: Sequence[str], names: Sequence[str], reviewer: str, now: float
) -> None:
    """An example's id comes from its text, so storing a file twice stores it once."""
    seen: Counter[str] = Counter()
    ids = []
    for text in texts:
        seen[text] += 1
        digest = hashlib.blake2b(f"{seen[text]} {text}".encode(), digest_size=8)
        ids.append(f"example-{digest.hexdigest()}")
    labels.add(connection, messages.add_examples(connection, ids, texts, now), names, reviewer, now)


def undo(connection: Connection, id: str | None, reviewer: str, now: float) -> str:
    if id is None:
        latest = labels.standing(connection, reviewer=reviewer, traffic_only=True, limit=1)
        whose = f"The reviewer {reviewer!r}"
    else:
        latest = labels.standing(connection, seq=messages.require(connection, [id])[0], limit=1)
        whose = f"The message {id!r}"
    if not latest:
        raise NotFoundError(f"{whose} has no label to undo.")
    withdraw(connection, latest, "undo", reviewer, now)
    return latest[0].id


def retract(
    connection: Connection,
    reviewer: str | None,
    since: float | None,
    until: float | None,
    by: str,
    now: float,
) -> int:
    if reviewer is None and since is None and until is None:
        raise InputError("Name a reviewer or a period whose labels to retract.")
    # Training files go only when asked for by name: a period means what was reviewed in it.
    events = labels.standing(
        connection, reviewer=reviewer, since=since, until=until, traffic_only=reviewer is None
    )
    withdraw(connection, events, "retraction", by, now)
    return len(events)


def withdraw(
    connection: Connection, events: Sequence[labels.Standing], origin: str, by: str, now: float
) -> None:
    labels.cancel(connection, events, origin, by, now)
    if traffic := [event.seq for event in events if event.seq > 0]:
        erasure.reconsider(connection, min(traffic))
