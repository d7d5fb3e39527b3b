"""Labels that a rollback keeps from training. They still decide their messages and copies."""

from collections import Counter

from spamloop.errors import NotFoundError
from spamloop.storage import labels
from spamloop.storage.database import Connection


def as_of(connection: Connection, learnt: int, back: bool, by: str, now: float) -> int:
    """Going `back`, set aside what the version which knew the label event `learnt` did not learn
    from. Going forward, bring back what it did. Returns how many."""
    unlearnt = labels.set_aside_at(connection, learnt)
    aside = {one.event: (one.seq, one.rollback) for one in labels.set_aside(connection)}
    if not back:
        known = [aside[event] for event in aside if event <= learnt and event not in unlearnt]
        return _cancel(connection, known, "restore", by, now)
    counting = (one for one in labels.standing(connection) if one.event not in aside)
    later = [(x.seq, x.event) for x in counting if x.event > learnt or x.event in unlearnt]
    return _cancel(connection, later, "rollback", by, now)


def by_reviewer(connection: Connection) -> dict[str, int]:
    return dict(Counter(one.reviewer for one in labels.set_aside(connection)).most_common())


def restore(connection: Connection, reviewer: str, by: str, now: float) -> int:
    aside = labels.set_aside(connection)
    if own := [(one.seq, one.rollback) for one in aside if one.reviewer == reviewer]:
        return _cancel(connection, own, "restore", by, now)
    raise NotFoundError(
        f"No labels of {reviewer!r} are set aside. See `spamloop models set-aside`."
    )


def _cancel(
    connection: Connection, events: list[tuple[int, int]], origin: str, by: str, now: float
) -> int:
    columns = {"seq": [seq for seq, _ in events], "cancels": [event for _, event in events]}
    return len(labels.append(connection, columns, {"reviewer": by, "at": now, "origin": origin}))
