"""What differs between SQLite and PostgreSQL: addresses, connecting and locks."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, StaticPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from spamloop.errors import StorageError, StorageUnavailableError

_POSTGRES_WRITE_LOCK, _POSTGRES_LEASE = int.from_bytes(b"spamloop"), int.from_bytes(b"retrains")
# A frozen or vanished machine must not keep the write lock from the others.
_SILENT_WRITER_SECONDS = 120
_CHECKPOINT_WAIT_MS, _LONGEST_WAIT_SECONDS = 50, 3600.0
_SEVERAL_HOSTS = re.compile(r"(postgres[\w+]*://(?:[^@]*@)?+)([^/?@,]*,[^/?@]*)([/?].*)?")
_MALFORMED = (
    "The database URL is malformed. Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME, "
    "with %40 for an @ in the password."
)
# Every query is written to go by index. Left to statistics that lag behind fast-growing tables,
# PostgreSQL would read all messages to join a handful.
_PLAN_BY_INDEX = "".join(
    f"SET LOCAL {setting} = off;"
    for setting in ("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit")
)
_POSTGRES_DEFAULTS = {
    "application_name": "spamloop",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}


def parse_address(address: str | os.PathLike[str]) -> URL:
    address = os.fspath(address)
    try:
        url = _with_hosts(address) if "://" in address else URL.create("sqlite", database=address)
    except (ArgumentError, ValueError):
        raise StorageError(_MALFORMED) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        # The rest of such a password would be shown as the name of the host or database.
        if "@" in f"{url.host}{url.database}":
            raise StorageError(_MALFORMED)
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise StorageError(f"Cannot store in {url.drivername}. Use a file or a postgresql:// URL.")
    file = sqlite_file(url)
    return url.set(database=str(file.expanduser().absolute())) if file else url


def _with_hosts(address: str) -> URL:
    """libpq takes a list of hosts before the name, and SQLAlchemy only in the query.

    >>> dict(_with_hosts("postgresql://me@one:5433,[::1]/sms").query)
    {'host': 'one,::1', 'port': '5433,'}
    """
    if not (parts := _SEVERAL_HOSTS.fullmatch(address)):
        return make_url(address)
    urls = [make_url(parts[1] + host + (parts[3] or "")) for host in parts[2].split(",")]
    hosts, ports = (url.host or "" for url in urls), (str(url.port or "") for url in urls)
    return urls[0].update_query_dict({"host": ",".join(hosts), "port": ",".join(ports)})


def sqlite_file(url: URL) -> Path | None:
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        return None
    return Path(str(url.database))


def make_engine(url: URL, lock_timeout: float) -> Engine:
    # Errors would otherwise quote their parameters, which are private texts.
    options: dict[str, Any] = {"hide_parameters": True}
    if url.get_backend_name() == "sqlite":
        options |= {"max_overflow": -1} if sqlite_file(url) else {"poolclass": StaticPool}
        driver = {"timeout": lock_timeout, "isolation_level": None, "check_same_thread": False}
        engine = create_engine(url, connect_args=driver, **options)
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    try:
        return create_engine(
            url.set(query={**_POSTGRES_DEFAULTS, **url.query, "client_encoding": "utf8"}),
            pool_pre_ping=True,
            # A prepared plan would outlive the size of table that it was made for.
            connect_args={"prepare_threshold": None},
            # A stricter default would give a writer the state from before it got the lock.
            isolation_level="READ COMMITTED",
            **options,
        )
    except ImportError:
        raise StorageError(
            'PostgreSQL needs the postgres extra. In the checkout, run: pip install ".[postgres]"'
        ) from None
    except ArgumentError:
        raise StorageError(_MALFORMED) from None


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")
    # On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore this.
    connection.execute("PRAGMA fullfsync = ON")


def truncate_log(connection: Connection, lock_timeout: float) -> bool:
    """Try to empty SQLite's log. It holds the write lock for as long as it waits for readers."""
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {_CHECKPOINT_WAIT_MS}")
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {int(lock_timeout * 1000)}")


def begin(connection: Connection, writing: bool, lock_timeout: float) -> None:
    """Start a transaction that sees one state of the database, or that is the only writer.

    One writer at a time keeps the review budget exact and makes keys commit in order, so that a
    cursor misses nothing.
    """
    if isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
        driver.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
    elif writing:
        connection.exec_driver_sql(
            f"SET LOCAL lock_timeout = {max(int(lock_timeout * 1000), 1)};"
            f"SET LOCAL idle_in_transaction_session_timeout = '{_SILENT_WRITER_SECONDS}s';"
            f"{_PLAN_BY_INDEX}SELECT pg_advisory_xact_lock({_POSTGRES_WRITE_LOCK})"
        )
    else:
        # The retraining lease is a read that stays idle for the whole run.
        connection.exec_driver_sql(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;"
            f"SET LOCAL idle_in_transaction_session_timeout = 0;{_PLAN_BY_INDEX}"
        )


def lock_on_server(connection: Connection, wait: bool) -> bool:
    if wait:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRES_LEASE})")
    attempt = f"SELECT pg_try_advisory_xact_lock({_POSTGRES_LEASE})"
    return bool(connection.exec_driver_sql(attempt).scalar())


@contextmanager
def lock_file(path: str, wait: bool) -> Iterator[bool]:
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
