"""The proxy's way to the database: off the event loop, many changes to a commit, one proxy only."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from threading import Lock
from typing import Any, TypeVar

from spamloop.clock import monotonic
from spamloop.errors import ConfigError, StorageError, StorageUnavailableError
from spamloop.storage import spool, state
from spamloop.storage.database import Connection, Database
from spamloop.storage.spool import Change

_T = TypeVar("_T")
# A client is asked to retry once the database has kept it waiting so long.
PATIENCE = 4.0
_RETRY_SECONDS = 0.5

log = logging.getLogger("spamloop")


class ReplacedError(ConfigError):
    """Two proxies on one spool would each send what is released."""


@dataclass(slots=True)
class _Job:
    change: Change
    done: asyncio.Future[None]
    # Taken by whoever is first: the commit, or the sender giving up. None if it never gives up.
    claim: "Lock | None" = None


class Store:
    def __init__(self, database: Database) -> None:
        self._database, self._token = database, secrets.token_hex(8)
        self._jobs: list[_Job] = []
        self._has_jobs = asyncio.Event()
        self._writer, self._readers = ThreadPoolExecutor(1, "spool"), ThreadPoolExecutor(2, "read")
        self._ids = count()
        self._trouble: str | None = None

    def take_over(self, report: dict[str, Any], seen: dict[str, Any] | None) -> None:
        """From the proxy whose report was `seen`. It can then write no more."""
        with self._database.write() as connection:
            if spool.report(connection) != seen:
                raise ReplacedError(
                    f"Another `spamloop smpp` is running on {self._database.name}. Stop it first."
                )
            state.put(connection, spool.REPORT, report | {"token": self._token})
            # By the clock, so that no id comes twice even if the database is restored.
            self._ids = count(max(spool.last_id(connection) + 1, int(report["at"] * 1e6)))

    def put_report(self, connection: Connection, report: dict[str, Any]) -> None:
        state.put(connection, spool.REPORT, report | {"token": self._token})

    def new_id(self) -> int:
        return next(self._ids)

    async def read(self, query: Callable[[Connection], _T]) -> _T:
        def run() -> _T:
            return self._database.ask(query)

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    async def write(self, work: Callable[[Connection], _T]) -> _T:
        def run() -> _T:
            with self._database.write() as connection:
                if (spool.report(connection) or {}).get("token") != self._token:
                    raise ReplacedError("Another `spamloop smpp` has taken over this database.")
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._writer, run)

    async def attempt(self, change: Change, deadline: float) -> None:
        """Commit it, or else raise `StorageError` and never do."""
        done = self._add(change, claim := Lock())
        await asyncio.wait([done], timeout=deadline - monotonic())
        if not done.done() and claim.acquire(blocking=False):
            done.cancel()
            raise StorageUnavailableError(f"{self._database.name} does not answer.")
        await done

    def insist(self, change: Change) -> asyncio.Future[None]:
        """Commit it, however long that takes: it records what has already happened."""
        return self._add(change, None)

    async def keep_writing(self) -> None:
        while True:
            await self._has_jobs.wait()
            self._has_jobs.clear()
            jobs, self._jobs = self._jobs, []
            try:
                await self._commit(jobs)
            except StorageError as error:
                self.note_trouble(error)
                for job in jobs:
                    if job.claim and not job.done.done():
                        job.done.set_exception(error)
                self._jobs[:0] = [job for job in jobs if not job.claim]
                self._has_jobs.set()
                await asyncio.sleep(_RETRY_SECONDS)

    def note_trouble(self, error: Exception | None) -> None:
        if (trouble := str(error) if error else None) != self._trouble:
            log.warning("%s", f"Waiting: {trouble}" if trouble else "The database works again.")
        self._trouble = trouble

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()

    def _add(self, change: Change, claim: "Lock | None") -> asyncio.Future[None]:
        self._jobs.append(job := _Job(change, asyncio.get_running_loop().create_future(), claim))
        self._has_jobs.set()
        return job.done

    async def _commit(self, jobs: list[_Job]) -> None:
        def apply(connection: Connection) -> None:
            wanted = [job for job in jobs if not job.claim or job.claim.acquire(blocking=False)]
            spool.apply(connection, [job.change for job in wanted])

        await self.write(apply)
        self.note_trouble(None)
        for job in jobs:
            if not job.done.done():
                job.done.set_result(None)
