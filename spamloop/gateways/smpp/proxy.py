"""Starts the proxy's parts, keeps its upkeep going, and stops it in good order."""

import asyncio
import logging
import socket
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from ipaddress import ip_address
from typing import Any

from spamloop.clock import Clock
from spamloop.config import Smpp
from spamloop.errors import ConfigError, StorageError
from spamloop.filter import Filter
from spamloop.gateways.smpp.clients import BIND_SECONDS, Clients
from spamloop.gateways.smpp.courier import KEPT_SECONDS, Courier
from spamloop.gateways.smpp.endpoints import Address, listening_tls
from spamloop.gateways.smpp.pdu import Pdu
from spamloop.gateways.smpp.relay import Relay
from spamloop.gateways.smpp.store import ReplacedError, Store
from spamloop.gateways.smpp.upstream import Upstream
from spamloop.review import upkeep
from spamloop.storage import spool
from spamloop.storage.database import Connection
from spamloop.stream.group_commit import GroupCommit

_POLL_SECONDS, _REPORT_SECONDS = 0.25, 2.0
# A proxy that has not reported for so long has gone.
_SILENT_SECONDS = 3 * _REPORT_SECONDS
_STOP_SECONDS = 8.0

log = logging.getLogger("spamloop")


def check(settings: Smpp) -> None:
    """Refuse settings with which no proxy can run."""
    Address.parse(settings.listen, "listen")
    listening_tls(settings)
    Upstream(settings)
    if not settings.accounts:
        raise ConfigError('No client could bind. Add NAME = "password" under [smpp.accounts].')


class Proxy:
    def __init__(self, spam_filter: Filter, clock: Clock) -> None:
        config = spam_filter.config
        self._filter, self._clock = spam_filter, clock
        self.address = Address.parse(config.smpp.listen, "listen")
        self._upstream, self._tls = Upstream(config.smpp), listening_tls(config.smpp)
        # A sender is back only after the SMSC has answered and its id is stored.
        self._judge = GroupCommit(spam_filter.process, patience=3)
        self._store = Store(spam_filter.database)
        self._clients = Clients(config.smpp.accounts, self._from_client)
        self._courier = Courier(config, clock, self._store, self._upstream, self._clients)
        self._relay = Relay(config, clock, self._judge, self._store, self._upstream, self._courier)
        self._cursor: int | None = None

    async def run(self, stopped: Callable[[], bool]) -> None:
        async with self.running():
            while not stopped():
                await asyncio.sleep(_POLL_SECONDS)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """It listens within the block, and then finishes the work in hand."""
        async with AsyncExitStack() as stack:
            stack.callback(self._judge.close)
            stack.callback(self._store.close)
            stack.callback((server := await self._open_port()).close)
            # The first message would otherwise wait for the model and the kernels to load.
            self._filter.explain(
                "Warming up: call 07700 900123 or see example.com", "+447700900123"
            )
            await self._take_over()
            await self._relay.recover()
            try:
                async with asyncio.TaskGroup() as group:
                    tasks = [group.create_task(work) for work in self._background()]
                    await self._listen(server)
                    yield
                    server.close()
                    await self._finish()
                    for task in tasks:
                        task.cancel()
            except ExceptionGroup as faults:
                raise faults.exceptions[0] from None

    def _background(self) -> list[Any]:
        return [
            self._store.keep_writing(),
            self._upstream.stay_bound(self._relay.from_upstream),
            self._repeat(self._move_spool, _POLL_SECONDS, self._courier.has_work),
            self._repeat(self._relay.judge_unfinished, _POLL_SECONDS, asyncio.Event()),
            self._repeat(self._report, _REPORT_SECONDS, asyncio.Event()),
        ]

    async def _from_client(self, account: str, request: Pdu) -> Pdu:
        return await self._relay.from_client(account, request)

    async def _open_port(self) -> asyncio.Server:
        try:
            server = await asyncio.start_server(
                self._clients.connected,
                *self.address,
                ssl=self._tls,
                ssl_handshake_timeout=BIND_SECONDS if self._tls else None,
                start_serving=False,
            )
        except OSError as error:
            raise ConfigError(
                f"Cannot listen on {self.address}: {error.strerror}. Name another with --listen."
            ) from None
        self.address = Address(*server.sockets[0].getsockname()[:2])
        return server

    async def _listen(self, server: asyncio.Server) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._upstream.has_tried.wait(), 2)
        await server.start_serving()
        log.info("Listening for SMPP on %s%s.", self.address, " with TLS" * bool(self._tls))
        if not self._tls and not ip_address(self.address.host).is_loopback:
            log.warning("Passwords and texts travel in clear. Set smpp.certificate for TLS.")

    async def _take_over(self) -> None:
        mine, last = self._status(), await self._store.read(spool.report)
        # One that had this very port has surely gone. Another gets the time to report again.
        if last and last["running"] and last["place"] != mine["place"]:
            await asyncio.sleep(min(last["at"] + _SILENT_SECONDS - mine["at"], _SILENT_SECONDS))
        self._store.take_over(self._status(), last)

    async def _finish(self) -> None:
        links = [*self._clients.links, *filter(None, [self._upstream.link])]
        with suppress(TimeoutError, StorageError):
            async with asyncio.timeout(_STOP_SECONDS):
                await asyncio.gather(self._courier.finish(), *(link.finish() for link in links))
                await self._store.insist(spool.Change())
                self._upstream.is_leaving = True
                await asyncio.gather(*(link.unbind() for link in links))
                await self._report()

    async def _repeat(
        self, work: Callable[[], Awaitable[None]], seconds: float, sooner: asyncio.Event
    ) -> None:
        while True:
            sooner.clear()
            try:
                await work()
            except StorageError as error:
                self._store.note_trouble(error)
            except ReplacedError:
                raise
            except Exception:
                log.exception("The proxy's upkeep failed, and will be tried again.")
                await asyncio.sleep(_STOP_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await sooner.wait()

    async def _move_spool(self) -> None:
        """It ends holds itself, so that deadlines are kept with no scheduler beside it."""
        config, now = self._filter.config, self._clock.now()

        def has_news(connection: Connection) -> bool:
            is_overdue = upkeep.any_overdue(connection, config, now)
            return is_overdue or spool.last_outcome(connection) != self._cursor

        def catch_up(connection: Connection) -> int:
            upkeep.expire_some(connection, config, now)
            return spool.follow_outcomes(connection, self._cursor)

        if await self._store.read(has_news):
            self._cursor = await self._store.write(catch_up)
        await self._courier.match_receipts()
        await self._courier.start_rounds()

    def _status(self) -> dict[str, Any]:
        return {
            "at": self._clock.now(),
            "place": f"{socket.gethostname()} {self.address}",
            "running": not self._upstream.is_leaving,
            "listen": str(self.address),
            "upstream": str(self._upstream.address),
            "bound": self._upstream.is_bound,
            "trouble": self._upstream.trouble,
            "binds": len(self._clients.links),
            "counts": dict(self._courier.counts),
        }

    async def _report(self) -> None:
        await self._store.write(partial(self._put_report, self._status()))
        self._relay.spooled = Counter(await self._store.read(spool.waiting_by_account))
        self._store.note_trouble(None)

    def _put_report(self, status: dict[str, Any], connection: Connection) -> None:
        self._store.put_report(connection, status)
        spool.forget_ids(connection, status["at"] - KEPT_SECONDS)
