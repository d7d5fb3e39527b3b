"""Copies a database to a new SQLite file without changing it, not even to upgrade it."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from spamloop.errors import StorageError
from spamloop.storage import engines, migrate
from spamloop.storage.copy import copy_installation
from spamloop.storage.database import Database
from spamloop.storage.schema import REVISION

_LOCK_SECONDS = 60.0


def snapshot(address: str, target: Path) -> str:
    """`target` gets one consistent state, in today's schema. Returns the source's name."""
    url = engines.parse_address(address)
    if file := engines.sqlite_file(url):
        _copy_file(file, target)
        try:
            Database(target, create=False).close()
        except StorageError as error:
            raise StorageError(str(error).replace(str(target), str(file))) from None
        return str(file)
    _require_upgraded(url)
    with closing(Database(address, create=False)) as source, closing(Database(target)) as copy:
        copy_installation(source, copy, lambda done, total: None)
        return source.name


def _copy_file(file: Path, target: Path) -> None:
    if not file.is_file():
        raise StorageError(f"There is no database at {file}.")
    # Only a connection that may write removes the log that opening makes. A log that was there
    # before must stay.
    writable = os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)
    mode = "mode=ro" if Path(f"{file}-wal").exists() else "mode=rw" if writable else "immutable=1"
    target.touch(mode=0o600)
    try:
        with (
            closing(sqlite3.connect(f"{file.as_uri()}?{mode}", _LOCK_SECONDS, uri=True)) as source,
            closing(sqlite3.connect(target)) as copy,
        ):
            source.backup(copy)
    except sqlite3.Error as error:
        raise StorageError(f"Cannot copy {file}: {error}.") from None


def _require_upgraded(url: URL) -> None:
    engine, name = engines.make_engine(url, _LOCK_SECONDS), url.database or "The database"
    try:
        with engine.connect() as connection:
            revision = migrate.stored_revision(connection, name)
    except DBAPIError as error:
        raise StorageError(f"Cannot read {name}: {str(error.orig).splitlines()[0]}") from None
    finally:
        engine.dispose()
    if revision not in (None, REVISION):
        raise StorageError(
            f"{name} has an earlier release's schema, and reading it would upgrade it. "
            "Name a restored dump of it, after running `spamloop status` on that."
        )
