"""Brings a database to today's schema, and refuses one that it does not understand."""

import threading
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from spamloop.config import Config
from spamloop.errors import StorageError
from spamloop.storage.schema import REVISION, label_events, ledger, metadata

VERSION_TABLE = "alembic_version"
_MIGRATIONS = Path(__file__).parent / "migrations"
# Alembic keeps the running migration in module globals.
_alembic_in_use = threading.Lock()


def stored_revision(connection: Connection, name: str) -> str | None:
    """None for an empty database. Reads only, so a refused database stays untouched."""
    is_sqlite = connection.dialect.name == "sqlite"
    encoding = "UTF8" if is_sqlite else connection.scalar(text("SHOW server_encoding"))
    if encoding not in ("UTF8", "SQL_ASCII"):  # The second stores whatever bytes it is given.
        raise StorageError(
            f"{name} is in {encoding}, which cannot hold every text. "
            "Make one with `createdb -E UTF8 -T template0`."
        )
    tables = set(inspect(connection).get_table_names())
    # A PostgreSQL database may be shared; an SQLite file is one program's own.
    if not (tables if is_sqlite else tables & {VERSION_TABLE, *metadata.tables}):
        return None
    revision = None
    if VERSION_TABLE in tables:
        revision = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    known = {path.name.split("_")[0] for path in (_MIGRATIONS / "versions").glob("*.py")}
    if revision and revision not in known:
        raise StorageError(
            f"{name} was written by a newer spamloop or by another program (its schema is "
            f"{revision!r}, ours {REVISION!r}). Upgrade spamloop, or choose another database."
        )
    if not revision or label_events.name not in tables:
        raise StorageError(f"{name} holds another program's tables. Choose another database.")
    return str(revision)


def upgrade(connection: Connection, name: str, settings: Config) -> None:
    """Under the write lock, since another process may be doing the same."""
    if (revision := stored_revision(connection, name)) is None:
        metadata.create_all(connection)
        zeros = {c.name: 0 for c in ledger.c if not c.nullable}
        connection.execute(ledger.insert(), {**zeros, "id": 1})
        column = "version_num VARCHAR(32) NOT NULL PRIMARY KEY"
        connection.exec_driver_sql(f"CREATE TABLE {VERSION_TABLE} ({column})")
        connection.exec_driver_sql(f"INSERT INTO {VERSION_TABLE} VALUES ('{REVISION}')")
    elif revision != REVISION:
        run_migrations(connection, settings)


def run_migrations(connection: Connection, settings: Config, revision: str = REVISION) -> None:
    # Importing Alembic is slow, and most starts need no upgrade.
    from alembic import command
    from alembic.config import Config as AlembicConfig

    config = AlembicConfig(attributes={"connection": connection, "settings": settings})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with _alembic_in_use:
        command.upgrade(config, revision)
