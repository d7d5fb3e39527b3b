"""Copies an installation into an empty database of either kind, or into a snapshot."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Connection, Table, func, select
from sqlalchemy.exc import DBAPIError

from spamloop.errors import InputError, StorageError
from spamloop.storage import engines, migrate, rows
from spamloop.storage.database import Database
from spamloop.storage.schema import REVISION, ledger, metadata, model_versions

_PAGE_ROWS, _LOCK_SECONDS = 2_000, 60.0
_TABLES = metadata.sorted_tables


def copy_installation(
    source: Database, target: Database, on_progress: Callable[[int, int], None]
) -> dict[str, int]:
    """Copy one state of `source`, all or nothing. Returns the number of rows in each table."""
    with source.read() as reading, target.write() as writing:
        if any(writing.execute(select(t).limit(1)).first() for t in _TABLES if t is not ledger):
            raise InputError(f"{target.name} is not empty, so it is left alone. Name a new one.")
        writing.execute(ledger.delete())
        counts = {table.name: _count(reading, table) for table in _TABLES}
        done, total = 0, sum(counts.values())
        for table in _TABLES:
            intact, key = True, table.c[0]
            # One model's weights can be megabytes.
            size = 1 if table is model_versions else _PAGE_ROWS
            first = query = select(table).order_by(key).limit(size)
            while page := reading.execute(query).all():
                columns = dict(zip(table.c.keys(), zip(*page, strict=True), strict=True))
                rows.insert_columns(writing, table, columns)
                read_back = rows.among(writing, select(table), key, columns[key.name])
                intact &= set(read_back) == set(page)
                on_progress(done := done + len(page), total)
                query = first.where(key > page[-1][0])
            if not intact or _count(writing, table) != counts[table.name]:
                raise StorageError(
                    f"The table {table.name} read back differently from {target.name}, so nothing "
                    "was copied. Check that database for triggers and rules."
                )
    return counts


def _count(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()


def snapshot(address: str, target: Path) -> str:
    """The new file `target` gets one consistent state, in today's schema. The source is not
    changed, not even upgraded. Returns its name."""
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
