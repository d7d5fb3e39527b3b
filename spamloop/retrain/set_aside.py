"""Labels that a rollback keeps from training. They still decide their messages and copies."""

from collections import Counter
from collections.abc import Sequence

from spamloop.errors import NotFoundError
from spamloop.storage import labels
from spamloop.storage.database import Connection


def after(connection: Connection, last_label_id: int, by: str, now: float) -> int:
    """Set aside every label that the version which knew that event did not learn from."""
    already = {one.event for one in labels.set_aside(connection)}
    unlearnt = labels.set_aside_at(connection, last_label_id)
    later = [
        (one.seq, one.event)
        for one in labels.standing(connection)
        if (one.event > last_label_id or one.event in unlearnt) and one.event not in already
    ]
    return _cancel(connection, later, "rollback", by, now)


def restore_up_to(connection: Connection, last_label_id: int, by: str, now: float) -> int:
    """Bring back the labels that the version which knew that event had learnt from."""
    unlearnt = labels.set_aside_at(connection, last_label_id)
    learnt = [
        (one.seq, one.rollback)
        for one in labels.set_aside(connection)
        if one.event <= last_label_id and one.event not in unlearnt
    ]
    return _cancel(connection, learnt, "restore", by, now)


def by_reviewer(connection: Connection) -> dict[str, int]:
    return dict(Counter(one.reviewer for one in labels.set_aside(connection)).most_common())


def restore(connection: Connection, reviewer: str, by: str, now: float) -> int:
    own = [
        (one.seq, one.rollback) for one in labels.set_aside(connection) if one.reviewer == reviewer
    ]
    if not own:
        raise NotFoundError(
            f"No labels of {reviewer!r} are set aside. See `spamloop models set-aside`."
        )
    return _cancel(connection, own, "restore", by, now)


def _cancel(
    connection: Connection, events: Sequence[tuple[int, int]], origin: str, by: str, now: float
) -> int:
    columns = {"seq": [seq for seq, _ in events], "cancels": [event for _, event in events]}
    return len(labels.append(connection, columns, {"reviewer": by, "at": now, "origin": origin}))
