"""An open database: transactions, locks, and its failures in the user's terms."""

import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

import sqlalchemy as sa
from sqlalchemy import Connection, exc

from spamloop.config import Config
from spamloop.errors import InputError, NoDatabaseError, StorageError, StorageUnavailableError
from spamloop.storage import engines, migrate
from spamloop.storage.schema import REVISION

__all__ = ["Connection", "Database", "Row"]

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Work: TypeAlias = Callable[Concatenate[Connection, _P], _T]
# Its attributes are the columns that its query names.
Row: TypeAlias = sa.Row[*tuple[Any, ...]]

_PASSING_SQLITE_FAULTS = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR")
# A silent writer was cut off, or the server has become a standby.
_PASSING_POSTGRES_STATES = ("25P03", "25006")
_WAL_RETRY_SECONDS, _SCRUB_SECONDS, _SCRUB_RETRY_SECONDS = 0.02, 5.0, 0.25
# Between the steps of a long job. Another process polls for SQLite's lock ten times a second.
PAUSE_SECONDS = 0.1


class Database:
    """Safe to share between threads, and its file or server between processes."""

    def __init__(
        self,
        address: str | os.PathLike[str],
        *,
        create: bool = True,
        lock_timeout: float = 60.0,
        config: Config | None = None,
    ) -> None:
        """An upgrade takes the region and the holding time from `config`."""
        self.url = engines.parse_address(address)
        self.file = engines.sqlite_file(self.url)
        self.name = str(self.file or self.url.set(drivername=self.url.get_backend_name(), query={}))
        self._lock_timeout = lock_timeout
        # Threads queue here rather than in SQLite's busy handler, which polls.
        self._writer = threading.RLock()
        self._in_memory = self.url.get_backend_name() == "sqlite" and not self.file
        if self.file:
            _prepare_file(self.file, create)
        self._engine = engines.make_engine(self.url, lock_timeout)
        try:
            self._upgrade(create, config or Config())
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    def read(self) -> AbstractContextManager[Connection]:
        """Sees one state of the database."""
        return self._connected("read", alone=self._in_memory)

    def write(self) -> AbstractContextManager[Connection]:
        """All or nothing, and durable on leaving."""
        return self._connected("write", alone=True)

    def ask(self, query: _Work[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        with self.read() as connection:
            return query(connection, *args, **kwargs)

    def do(self, work: _Work[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        with self.write() as connection:
            return work(connection, *args, **kwargs)

    @contextmanager
    def retraining_lease(self, *, wait: bool) -> Iterator[bool]:
        """Yields whether this process may retrain. With `wait` it may, or else that is an error.

        The lease is a database lock, so it dies with its holder.
        """
        if self.file:
            with engines.lock_file(f"{self.file.resolve()}-lease", wait) as won:
                yield won
        elif self._in_memory:
            yield True
        else:
            with self.read() as connection:
                yield engines.lock_on_server(connection, wait)

    def backup(self, target: Path) -> None:
        """Copy one consistent state to a new file, while others go on writing."""
        if self.url.get_backend_name() != "sqlite":
            raise InputError("Only SQLite is backed up to a file. For PostgreSQL, use pg_dump.")
        if target.exists():
            raise InputError(f"{target} exists. Choose a new name for the backup.")
        with self._connected(None, alone=self._in_memory) as connection:
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                # A folder of its own, so that SQLite's journal goes too if the copy fails.
                with TemporaryDirectory(".partial", target.name + ".", target.parent) as folder:
                    (partial := Path(folder, target.name)).touch(mode=0o600)
                    connection.exec_driver_sql("VACUUM INTO ?", (str(partial),))
                    with partial.open("r+b") as written:
                        os.fsync(written.fileno())
                    partial.rename(target)
            except (OSError, exc.DBAPIError) as error:
                cause = error.strerror if isinstance(error, OSError) else error.orig
                raise StorageError(
                    f"Cannot back up to {target}: {cause}. Nothing was written. "
                    "Check the folder and the space on its disk."
                ) from None

    def scrub(self) -> None:
        """Empty SQLite's log, which still holds the texts that were just erased."""
        for _ in range(int(min(self._lock_timeout, _SCRUB_SECONDS) / _SCRUB_RETRY_SECONDS)):
            if self.try_scrub():
                return
            time.sleep(_SCRUB_RETRY_SECONDS)
        if not self.try_scrub():
            raise StorageUnavailableError(
                f"The text is erased, but {self.name}-wal keeps a copy while another process "
                "is using it. Erase again when that has finished."
            )

    def try_scrub(self) -> bool:
        """False if a reader is in the way. Writers wait while this does, so it soon gives up."""
        with self._connected(None, alone=True) as connection:
            return not self.file or engines.truncate_log(connection, self._lock_timeout)

    def _upgrade(self, create: bool, config: Config) -> None:
        revision = self.ask(migrate.stored_revision, self.name)
        if revision is None and not create:
            raise _absent(self.name)
        if self.file:
            self._enter_wal_mode()
        if revision != REVISION:
            self.do(migrate.upgrade, self.name, config)

    def _enter_wal_mode(self) -> None:
        def enter() -> None:
            with self._connected(None, alone=False) as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL").scalar()

        # Changing the journal mode ignores the busy timeout.
        for _ in range(int(self._lock_timeout / _WAL_RETRY_SECONDS)):
            with suppress(StorageUnavailableError):
                return enter()
            time.sleep(_WAL_RETRY_SECONDS)
        return enter()

    @contextmanager
    def _connected(self, purpose: str | None, alone: bool) -> Iterator[Connection]:
        """In a transaction if it has a `purpose`. `alone` keeps this process's writers out."""
        if alone and not self._writer.acquire(timeout=self._lock_timeout):
            raise StorageUnavailableError(f"{self.name} is locked by another writer. Try again.")
        try:
            with self._engine.connect() as connection:
                connection.begin()
                if purpose:
                    engines.begin(connection, purpose == "write", self._lock_timeout)
                yield connection
                if purpose == "write":
                    connection.commit()
        except exc.TimeoutError:
            raise StorageUnavailableError(f"{self.name} is overloaded. Try again.") from None
        except (exc.DBAPIError, sqlite3.Error) as error:
            raise self._explained(error) from None
        finally:
            if alone:
                self._writer.release()

    def _explained(self, error: Exception) -> StorageError:
        fault = getattr(error, "orig", error)
        # What follows can quote the row.
        cause = re.split(r"\n| with text '", str(fault).strip())[0].rstrip(".")
        if isinstance(fault, sqlite3.Error):
            passing = getattr(fault, "sqlite_errorname", "").startswith(_PASSING_SQLITE_FAULTS)
        else:
            passing = isinstance(error, exc.OperationalError | exc.InterfaceError)
        if passing or getattr(fault, "sqlstate", None) in _PASSING_POSTGRES_STATES:
            remedy = "Try again when that is mended."
            return StorageUnavailableError(f"{self.name} is unavailable: {cause}. {remedy}")
        remedy = "Check its name and permissions, or restore a backup."
        return StorageError(f"Cannot use {self.name}: {cause}. {remedy}")


def _prepare_file(file: Path, create: bool) -> None:
    try:
        if file.is_dir():
            raise StorageError(f"{file} is a folder. Name a database file.")
        if not file.exists():
            if not create:
                raise _absent(str(file))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(mode=0o600)
        elif file.stat().st_size == 1:  # SQLite would take it for empty, and overwrite it.
            raise StorageError(f"Cannot use {file}: it is not a database. Name another.")
    except OSError as error:
        raise StorageError(f"Cannot create {file}: {error.strerror}.") from None


def _absent(name: str) -> StorageError:
    return NoDatabaseError(
        f"There is no database at {name}. Start one with `spamloop stream` or `spamloop train`, "
        "or name another with --db."
    )
