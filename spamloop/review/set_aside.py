"""Labels that a rollback sets aside. They count for nothing until they are restored."""

from collections import Counter

from spamloop.config import Config
from spamloop.errors import NotFoundError
from spamloop.review import moves
from spamloop.storage import labels, set_aside
from spamloop.storage.database import Connection


def withdraw_after(
    connection: Connection, last_label_id: int, by: str, now: float, config: Config
) -> int:
    """Set aside every label that came, or was restored, after that event. Returns how many."""
    restored = set_aside.restored_after(connection, last_label_id)
    standing = labels.standing(connection)
    later = [label for label in standing if label.event > last_label_id or label.event in restored]
    moves.withdraw(connection, later, "rollback", by, now, config)
    return len(later)


def by_reviewer(connection: Connection) -> dict[str, int]:
    counts = Counter(reviewer for reviewer, *_ in set_aside.withdrawals(connection))
    return dict(counts.most_common())


def restore(connection: Connection, reviewer: str, by: str, now: float, config: Config) -> int:
    """Cancel the withdrawals. Each label keeps its place in time, so a newer one still holds."""
    withdrawals = [
        labels.Standing(event, seq, id)
        for whose, event, seq, id in set_aside.withdrawals(connection)
        if whose == reviewer
    ]
    if not withdrawals:
        raise NotFoundError(
            f"No labels of {reviewer!r} are set aside. See `spamloop models set-aside`."
        )
    moves.withdraw(connection, withdrawals, "restore", by, now, config)
    return len(withdrawals)
