"""Copies an installation into an empty database of either kind."""

from collections.abc import Callable, Iterator
from typing import Any

from sqlalchemy import Connection, Table, func, select

from spamloop.errors import InputError, StorageError
from spamloop.storage import rows
from spamloop.storage.database import Database
from spamloop.storage.schema import ledger, metadata, model_versions

_PAGE_ROWS = 2_000
_TABLES = metadata.sorted_tables

_Page = list[tuple[Any, ...]]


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
            intact = True
            for page in _pages(reading, table):
                columns = dict(zip(table.c.keys(), zip(*page, strict=True), strict=True))
                rows.insert_columns(writing, table, columns)
                intact &= _read_back(writing, table, page) == set(page)
                done += len(page)
                on_progress(done, total)
            if not intact or _count(writing, table) != counts[table.name]:
                raise StorageError(
                    f"The table {table.name} read back differently from {target.name}, so nothing "
                    "was copied. Check that database for triggers and rules."
                )
    return counts


def _count(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()


def _pages(connection: Connection, table: Table) -> Iterator[_Page]:
    """In the order of the key, which is each table's first column."""
    key = table.c[0]
    # One model's weights can be megabytes.
    first = query = select(table).order_by(key).limit(1 if table is model_versions else _PAGE_ROWS)
    while page := list(map(tuple, connection.execute(query))):
        yield page
        query = first.where(key > page[-1][0])


def _read_back(connection: Connection, table: Table, page: _Page) -> set[tuple[Any, ...]]:
    key, keys = table.c[0], [row[0] for row in page]
    # The two databases may sort texts differently.
    same_keys = key.in_(keys) if isinstance(keys[0], str) else key.between(keys[0], keys[-1])
    return set(map(tuple, connection.execute(select(table).where(same_keys))))
