"""An open database: transactions, and its failures in the user's terms."""

import os
import re
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from spamloop.config import Config
from spamloop.errors import InputError, NoDatabaseError, StorageError, StorageUnavailableError
from spamloop.storage import engines, migrate
from spamloop.storage.schema import REVISION

__all__ = ["Connection", "Database"]

_PASSING_SQLITE_FAULTS = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR")
# A silent writer was cut off, or the server has become a standby.
_PASSING_POSTGRES_STATES = ("25P03", "25006")
_WAL_RETRY_SECONDS = 0.02
_SCRUB_SECONDS, _SCRUB_RETRY_SECONDS = 5.0, 0.25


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
        self._one_connection = self.url.get_backend_name() == "sqlite" and not self.file
        if self.file:
            self._prepare_file(self.file, create)
        self._engine = engines.make_engine(self.url, lock_timeout)
        try:
            self._upgrade(create, config or Config())
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._turn(), self._explained(), self._engine.connect() as connection:
            engines.begin_read(connection)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """All or nothing, and durable on leaving."""
        with self.turn(), self._explained(), self._engine.begin() as connection:
            engines.begin_write(connection, self._lock_timeout)
            yield connection

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keep this process's other threads from writing."""
        if not self._writer.acquire(timeout=self._lock_timeout):
            raise StorageUnavailableError(f"{self.name} is locked by another writer. Try again.")
        try:
            yield
        finally:
            self._writer.release()

    def backup(self, target: Path) -> None:
        """Copy one consistent state to a new file, while others go on writing."""
        if self.url.get_backend_name() != "sqlite":
            raise InputError("Only SQLite is backed up to a file. For PostgreSQL, use pg_dump.")
        if target.exists():
            raise InputError(f"{target} exists. Choose a new name for the backup.")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            # A folder of its own, so that SQLite's journal goes too if the copy fails.
            with TemporaryDirectory(".partial", target.name + ".", target.parent) as folder:
                partial = Path(folder, target.name)
                partial.touch(mode=0o600)
                with self._turn(), self._engine.connect() as connection:
                    connection.exec_driver_sql("VACUUM INTO ?", (str(partial),))
                with partial.open("r+b") as written:
                    os.fsync(written.fileno())
                partial.rename(target)
        except (OSError, DBAPIError) as error:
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
        if not self.file:
            return True
        with self.turn(), self._explained(), self._engine.connect() as connection:
            return engines.truncate_log(connection, self._lock_timeout)

    def _turn(self) -> AbstractContextManager[object]:
        return self._writer if self._one_connection else nullcontext()

    @staticmethod
    def _prepare_file(file: Path, create: bool) -> None:
        try:
            if file.is_dir():
                raise StorageError(f"{file} is a folder. Name a database file.")
            if file.exists():
                # SQLite would take such a file for an empty one, and overwrite it.
                if file.stat().st_size == 1:
                    raise StorageError(f"Cannot use {file}: it is not a database. Name another.")
                return
            if not create:
                raise _absent(str(file))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(mode=0o600)
        except OSError as error:
            raise StorageError(f"Cannot create {file}: {error.strerror}.") from None

    def _upgrade(self, create: bool, config: Config) -> None:
        with self.read() as connection:
            revision = migrate.stored_revision(connection, self.name)
        if revision is None and not create:
            raise _absent(self.name)
        if self.file:
            self._enter_wal_mode()
        if revision != REVISION:
            with self.write() as connection:
                migrate.upgrade(connection, config)

    def _enter_wal_mode(self) -> None:
        # Changing the journal mode ignores the busy timeout.
        for attempts_left in reversed(range(int(self._lock_timeout / _WAL_RETRY_SECONDS) + 1)):
            try:
                with self._explained(), self._engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL").scalar()
                return
            except StorageUnavailableError:
                if not attempts_left:
                    raise
                time.sleep(_WAL_RETRY_SECONDS)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except PoolTimeoutError:
            raise StorageUnavailableError(f"{self.name} is overloaded. Try again.") from None
        except DBAPIError as error:
            # What follows can quote the row.
            cause = re.split(r"\n| with text '", str(error.orig).strip())[0].rstrip(".")
            if isinstance(error.orig, sqlite3.Error):
                code = getattr(error.orig, "sqlite_errorname", "")
                passing = code.startswith(_PASSING_SQLITE_FAULTS)
            else:
                passing = isinstance(error, OperationalError | InterfaceError) or (
                    getattr(error.orig, "sqlstate", None) in _PASSING_POSTGRES_STATES
                )
            if passing:
                raise StorageUnavailableError(
                    f"{self.name} is unavailable: {cause}. Try again when that is mended."
                ) from None
            raise StorageError(
                f"Cannot use {self.name}: {cause}. Check its name and permissions, "
                "or restore a backup."
            ) from None


def _absent(name: str) -> StorageError:
    return NoDatabaseError(
        f"There is no database at {name}. Start one with `spamloop stream` or `spamloop train`, "
        "or name another with --db."
    )
