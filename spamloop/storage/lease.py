"""Lets one process at a time retrain. The lease is a database lock, so it dies with its holder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from spamloop.errors import StorageError, StorageUnavailableError
from spamloop.storage.database import Database

_POSTGRES_KEY = int.from_bytes(b"retrains")
_LONGEST_WAIT_SECONDS = 3600.0


@contextmanager
def retraining_lease(database: Database, *, wait: bool) -> Iterator[bool]:
    """Yields whether the lease was won. With `wait` it is, or else that is an error."""
    if database.file:
        with _lock_file(f"{database.file.resolve()}-lease", wait) as won:
            yield won
    elif database.url.get_backend_name() == "sqlite":
        yield True
    else:
        with database.read() as connection:
            if wait:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRES_KEY})")
            attempt = f"SELECT pg_try_advisory_xact_lock({_POSTGRES_KEY})"
            yield bool(connection.exec_driver_sql(attempt).scalar())


@contextmanager
def _lock_file(path: str, wait: bool) -> Iterator[bool]:
    # An empty database of its own, because locking the real one would stop the scorers.
    try:
        lock = sqlite3.connect(path, timeout=_LONGEST_WAIT_SECONDS * wait, isolation_level=None)
    except sqlite3.Error as error:
        raise StorageError(f"Cannot create {path}: {error}. Check its folder.") from None
    with closing(lock):
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise StorageError(f"Cannot lock {path}: {error}. Check the file.") from None
            if wait:
                raise StorageUnavailableError(
                    "Another retraining does not end. Try again later."
                ) from None
        yield lock.in_transaction
