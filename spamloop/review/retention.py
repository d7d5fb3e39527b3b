"""Forgets what is older than the settings allow."""

from spamloop.clock import CLOCK_SKEW, DAY, HOUR
from spamloop.config import Config
from spamloop.review import items, upkeep
from spamloop.storage import (
    campaigns,
    deletion,
    erasure,
    holds,
    misdated,
    owners,
    past_reviews,
    rows,
    spool,
    state,
    totals,
    user_reports,
)
from spamloop.storage.database import Connection, Database

# SQLite up to 3.51.2 can lose a commit when checkpoints follow each other closely.
_SECONDS_BETWEEN_SCRUBS = 600
_SECONDS_BETWEEN_SWEEPS = HOUR
_SWEPT_AT = "swept at"


def erase(connection: Connection, seq: int, now: float, config: Config) -> None:
    """With every report that was kept in its place. Nobody can review what has no text."""
    (own,), seqs = campaigns.origins(connection, [seq]), erasure.with_stand_ins(connection, seq)
    upkeep.end_holds(connection, holds.among(connection, seq, seq), config, now)
    erasure.erase_these(connection, seqs)
    items.drop(connection, seqs, config, now)
    if own.campaign and not campaigns.has_text(connection, own.campaign):
        owners.forget(connection, own.campaign)


def mend_dates(database: Database, now: float) -> None:
    """A queue item from a clock that ran ahead would otherwise not expire."""
    with database.read() as connection:
        if not misdated.any_in_queue(connection, now + CLOCK_SKEW):
            return
    with database.write() as connection:
        misdated.redate_queue(connection, now + CLOCK_SKEW, now)


def forget_old(database: Database, config: Config, now: float) -> None:
    if config.text_days is None:
        return
    age = config.text_days * DAY
    _erase_traffic(database, config, "retention", now - age, now)
    if days := config.privacy.labelled_days:
        _erase_traffic(database, config, "labelled retention", now - days * DAY, now)
    _erase_kept_reports(database, config, now - age, now)
    with database.read() as connection:
        swept_at = state.get(connection, _SWEPT_AT)
    if not _too_soon(swept_at, now, min(_SECONDS_BETWEEN_SWEEPS, age / 10)):
        _sweep(database, config, now - age, now)
    _scrub(database, now, pause=min(_SECONDS_BETWEEN_SCRUBS, age / 10))


def _erase_traffic(
    database: Database, config: Config, cursor: erasure.Cursor, cutoff: float, now: float
) -> None:
    while True:
        with database.read() as connection:
            if not (last := erasure.next_to_erase(connection, cursor, cutoff, now)):
                return
        with database.write() as connection:
            if unreadable := erasure.erase_some(connection, cursor, last):
                items.drop(connection, unreadable, config, now)


def _erase_kept_reports(database: Database, config: Config, cutoff: float, now: float) -> None:
    while True:
        with database.read() as connection:
            if not user_reports.kept_before(connection, cutoff):
                return
        with database.write() as connection:
            erasure.erase_these(connection, seqs := user_reports.kept_before(connection, cutoff))
            items.drop(connection, seqs, config, now)


def _sweep(database: Database, config: Config, cutoff: float, now: float) -> None:
    """The part that reads whole tables."""
    with database.write() as connection:
        state.put(connection, _SWEPT_AT, now)
        owners.forget(connection, before=cutoff)
    days = config.privacy.labelled_days
    with database.read() as connection:
        reports = erasure.reports_before(connection, cutoff)
        examples = erasure.examples_before(connection, now - days * DAY) if days else []
        spooled = spool.older_than(connection, cutoff)
    for erase_some, keys in (
        (erasure.erase_reporters, reports),
        (erasure.erase_these, examples),
        (erasure.erase_spooled, spooled),
    ):
        for chunk in rows.chunks(keys):
            with database.write() as connection:
                erase_some(connection, chunk)
    if days := config.storage.keep_days:
        _delete_rows(database, now - days * DAY, now)


def _delete_rows(database: Database, cutoff: float, now: float) -> None:
    totals.roll_up(database, now)
    with database.read() as connection:
        done = past_reviews.packed_up_to(connection)
        last = erasure.last_before(connection, done, cutoff, now) or done
    deletion.delete_up_to(database, last, moved_since=now - DAY)


def _scrub(database: Database, now: float, pause: float) -> None:
    with database.read() as connection:
        erasures = state.get(connection, erasure.ERASURES, 0)
        scrubbed, at = state.get(connection, erasure.SCRUBBED, (0, None))
    if erasures != scrubbed and not _too_soon(at, now, pause) and database.try_scrub():
        with database.write() as connection:
            state.put(connection, erasure.SCRUBBED, (erasures, now))


def _too_soon(last_at: float | None, now: float, pause: float) -> bool:
    return last_at is not None and 0 <= now - last_at < pause
