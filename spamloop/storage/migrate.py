"""Brings a database to today's schema, and refuses one that it does not understand."""

import threading
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from spamloop.config import Config
from spamloop.errors import StorageError
from spamloop.storage.schema import REVISION, label_events, metadata

VERSION_TABLE = "alembic_version"
_MIGRATIONS = Path(__file__).parent / "migrations"
# Alembic keeps the running migration in module globals.
_alembic_in_use = threading.Lock()


def stored_revision(connection: Connection, name: str) -> str | None:
    """None for an empty database. Reads only, so a refused database stays untouched."""
    is_sqlite = connection.dialect.name == "sqlite"
    if not is_sqlite:
        _require_unicode(connection, name)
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


def _require_unicode(connection: Connection, name: str) -> None:
    encoding = connection.scalar(text("SHOW server_encoding"))
    # SQL_ASCII stores whatever bytes it is given.
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise StorageError(
            f"{name} is in {encoding}, which cannot hold every text. "
            "Make one with `createdb -E UTF8 -T template0`."
        )


def upgrade(connection: Connection, settings: Config) -> None:
    # Importing Alembic is slow, and most starts need no upgrade.
    from alembic import command
    from alembic.config import Config as AlembicConfig

    given = {"connection": connection, "version_table": VERSION_TABLE, "settings": settings}
    config = AlembicConfig(attributes=given)
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with _alembic_in_use:
        command.upgrade(config, "head")
