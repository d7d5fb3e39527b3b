"""Expiry from the queue."""

from spamloop.clock import DAY, HOUR
from spamloop.config import Config
from spamloop.review import moves
from spamloop.storage import queue
from spamloop.storage.database import Database


def hold_seconds(config: Config) -> float:
    """How long an item waits for a label. None outlasts its text."""
    retention = (config.text_days or float("inf")) * DAY
    return min(config.review.hold_hours * HOUR, retention)


def queue_cutoff(config: Config, now: float) -> float:
    """Items queued by this time are overdue."""
    return now - hold_seconds(config)


def expire_overdue(database: Database, config: Config, now: float) -> None:
    cutoff = queue_cutoff(config, now)
    while True:
        with database.read() as connection:
            if not queue.overdue(connection, cutoff):
                return
        with database.write() as connection:
            moves.expire(connection, queue.overdue(connection, cutoff), now, config)
