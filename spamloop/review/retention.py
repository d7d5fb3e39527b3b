"""Forgets what is older than the settings allow."""

from spamloop.clock import CLOCK_SKEW
from spamloop.config import Config
from spamloop.storage import erasure, misdated, state, user_reports
from spamloop.storage.database import Database

_DAY = 86_400
# SQLite up to 3.51.2 can lose a commit when checkpoints follow each other closely.
_SECONDS_BETWEEN_SCRUBS = 600


def mend_dates(database: Database, now: float) -> None:
    """A queue item from a clock that ran ahead would otherwise not expire."""
    with database.read() as connection:
        if not misdated.any_in_queue(connection, now + CLOCK_SKEW):
            return
    with database.write() as connection:
        misdated.redate_queue(connection, now + CLOCK_SKEW, now)


def erase_old_texts(database: Database, config: Config, now: float) -> None:
    if config.privacy.retention_days is None:
        return
    age = config.privacy.retention_days * _DAY
    while True:
        with database.read() as connection:
            if not (last := erasure.next_to_erase(connection, now - age, now)):
                break
        with database.write() as connection:
            erasure.erase_some_unlabelled(connection, last)
    _erase_kept_reports(database, now - age, now)
    _scrub(database, now, pause=min(_SECONDS_BETWEEN_SCRUBS, age / 10))


def _erase_kept_reports(database: Database, cutoff: float, now: float) -> None:
    while True:
        with database.read() as connection:
            if not user_reports.kept_before(connection, cutoff):
                return
        with database.write() as connection:
            for seq in user_reports.kept_before(connection, cutoff):
                erasure.erase(connection, seq, now)
            state.put(connection, erasure.SCRUBBED, (None, None))


def _scrub(database: Database, now: float, pause: float) -> None:
    with database.read() as connection:
        erased = state.get(connection, erasure.CURSOR, 0)
        scrubbed, at = state.get(connection, erasure.SCRUBBED, (0, None))
    resting = at is not None and 0 <= now - at < pause
    if erased != scrubbed and not resting and database.try_scrub():
        with database.write() as connection:
            state.put(connection, erasure.SCRUBBED, (erased, now))
