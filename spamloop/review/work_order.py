"""The order in which reviewers meet the queue: audit items spread among the others."""

from collections import deque
from collections.abc import Iterable, Sequence

from spamloop.config import Config
from spamloop.records import QueueItem, QueueReason
from spamloop.storage import labels, queue
from spamloop.storage.database import Connection
from spamloop.storage.search import Wanted

_CLAIM_SECONDS = 300.0


def waiting(
    connection: Connection,
    config: Config,
    wanted: Wanted,
    *,
    reason: QueueReason | None = None,
    order: queue.Order = "useful",
    limit: int | None = None,
    offset: int = 0,
) -> list[QueueItem]:
    """Whoever works from the top gives `audit_share` of their labels to the audit."""
    if reason:
        return queue.waiting(connection, [reason], wanted, order, limit, offset)
    end = None if limit is None else min(offset + limit, 2**63 - 1)
    # An audit item's place must not give its score away.
    audit_order: queue.Order = "newest" if order == "p_spam" else order
    audit = queue.waiting(connection, ["audit"], wanted, audit_order, end)
    others = queue.waiting(connection, queue.OTHER_THAN_AUDIT, wanted, order, end)
    # Each label moves the pattern on, or the top would always be of one kind.
    done = labels.count_on_traffic(connection)
    return _interleaved(others, audit, config.review.audit_share, done)[offset:end]


def claim(
    connection: Connection,
    config: Config,
    holder: str,
    skip: Iterable[str],
    now: float,
    prefer: str | None = None,
) -> QueueItem | None:
    """The item with the id `prefer`, or else the first, if nobody else holds it. It is in exchange
    for the one that `holder` had."""
    queue.release(connection, holder)
    passed_over = {*skip, *queue.claimed(connection, now)}
    item = None if prefer is None else queue.if_waiting(connection, prefer)
    if item is None or item.id in passed_over:
        first = waiting(connection, config, Wanted(), limit=len(passed_over) + 1)
        item = next((item for item in first if item.id not in passed_over), None)
    if item:
        queue.claim(connection, item.id, holder, now + _CLAIM_SECONDS)
    return item


def _interleaved(
    others: Sequence[QueueItem], audit: Sequence[QueueItem], share: float, place: int
) -> list[QueueItem]:
    """
    >>> "".join(_interleaved("hhhhhh", "AAA", 0.25, 0))
    'hhhAhhhAA'
    """
    left, drawn = deque(others), deque(audit)
    merged = []
    while left and drawn:
        is_audit_turn = int((place + 1) * share) > int(place * share)
        merged.append((drawn if is_audit_turn else left).popleft())
        place += 1
    return [*merged, *left, *drawn]
