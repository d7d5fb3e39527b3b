"""One worker: commit, then publish, then acknowledge. A crash at any point only repeats work."""

import asyncio
import gc
import logging
from collections import Counter, deque
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from spamloop.clock import monotonic
from spamloop.errors import BrokerError, InputError, StorageUnavailableError
from spamloop.filter import Filter
from spamloop.gateways.nats import payloads
from spamloop.gateways.nats.connection import Connection, StreamRefusedError, connect
from spamloop.gateways.nats.topology import Broker
from spamloop.records import Decision

if TYPE_CHECKING:
    from nats.aio.msg import Msg

_T = TypeVar("_T")
_RETRY_SECONDS = 0.5
_OUTCOME_SECONDS = 0.5
# Outcomes wait this long in a backlog, so that none overtakes the worker's own decision.
_DRAIN_SECONDS = 2.0
_EMPTY_PULL_SECONDS = 0.005
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

# The deliveries that were judged, their decisions, and those that were refused with the reasons.
_Decided = tuple["list[Msg]", list[Decision], "list[tuple[Msg, str]]"]

log = logging.getLogger("spamloop")


class Worker:
    def __init__(
        self, spam_filter: Filter, url: str, batch_size: int, stopped: Callable[[], bool]
    ) -> None:
        self._filter, self._address = spam_filter, Broker(url)
        self._batch_size, self._stopped = batch_size, stopped
        self._routes: Counter[str] = Counter()
        self._trouble: str | None = None

    def run(self) -> Counter[str]:
        """Work until stopped. Returns how many deliveries went to each route."""
        # The objects of a batch are freed by their counts. Searching them for cycles, and all that
        # start-up made, would take a sixth of the time.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        with self._filter.scheduler():
            asyncio.run(self._stay_connected())
        return self._routes

    async def _stay_connected(self) -> None:
        has_joined = False
        while not self._stopped():
            try:
                async with connect(self._address) as connection:
                    if not has_joined:
                        log.info("Taking %s from %s.", self._address.subjects["in"], self._address)
                    has_joined = True
                    await self._work(connection)
            except BrokerError as error:
                # At the start it is more likely a mistyped URL than a restart.
                if not has_joined:
                    raise
                await self._wait_out(error)

    async def _work(self, connection: Connection) -> None:
        outcomes_due = monotonic()
        while not self._stopped():
            if batch := await connection.fetch(self._batch_size):
                await self._drain(connection, batch, until=monotonic() + _DRAIN_SECONDS)
            else:
                await asyncio.sleep(_EMPTY_PULL_SECONDS)
            if monotonic() >= outcomes_due:
                await self._publish_outcomes(connection)
                outcomes_due = monotonic() + _OUTCOME_SECONDS
                if self._trouble:
                    log.warning("Working again.")
                    self._trouble = None

    async def _drain(self, connection: Connection, batch: "list[Msg]", until: float) -> None:
        """Two batches are in hand, so that one is scored or settled while the other commits."""
        tasks: deque[asyncio.Task[_Decided]] = deque()
        try:
            while batch:
                tasks.append(asyncio.create_task(self._with_database(self._decide, batch)))
                if len(tasks) > 1:
                    await self._settle(connection, await tasks.popleft())
                goes_on = monotonic() < until and not self._stopped()
                more = goes_on and batch[-1].metadata.num_pending
                batch = await connection.fetch(self._batch_size) if more else []
            await self._settle(connection, await tasks.popleft())
        finally:
            for task in tasks:
                task.cancel()

    async def _settle(self, connection: Connection, decided: _Decided) -> None:
        judged, decisions, refused = decided
        await connection.publish(payloads.decided(self._address, decisions, judged))
        await connection.acknowledge(judged)
        self._routes.update(decision.route for decision in decisions)
        if refused:
            await self._send_dead(connection, refused)

    async def _send_dead(self, connection: Connection, refused: "list[tuple[Msg, str]]") -> None:
        """One that the stream has no room for stays unacknowledged, and so comes again."""
        sent, refusal, dead = [], None, self._address.subjects["dead"]
        for delivery, reason in refused:
            letter = payloads.dead(self._address, delivery, reason, connection.largest_dead)
            try:
                await connection.publish([letter])
                sent.append(delivery)
            except StreamRefusedError as error:
                refusal = error
        await connection.acknowledge(sent)
        if sent:
            log.warning("Sent %d unreadable to %s. %s", len(sent), dead, refused[0][1])
        if refusal:
            left = len(refused) - len(sent)
            log.warning("%d unreadable wait for room in %s: %s.", left, dead, refusal)

    def _decide(self, batch: "list[Msg]") -> _Decided:
        messages, judged, refused = [], [], []
        for delivery in batch:
            try:
                messages.append(payloads.read(delivery))
                judged.append(delivery)
            except InputError as error:
                refused.append((delivery, str(error)))
        return judged, self._filter.process(messages), refused

    async def _publish_outcomes(self, connection: Connection) -> None:
        reader = f"nats {self._address.prefix}"
        # One page a turn would fall behind; all of them could starve the traffic.
        enough_at = monotonic() + _OUTCOME_SECONDS
        while monotonic() < enough_at:
            if not (found := await self._with_database(self._filter.unread_outcomes, reader)):
                return
            await connection.publish([payloads.moved(self._address, each) for each in found])
            await self._with_database(self._filter.mark_outcomes_read, reader, found[-1].cursor)

    async def _with_database(self, call: Callable[..., _T], *arguments: object) -> _T:
        """In a thread, so that the broker's pings are answered however long it takes."""
        while True:
            try:
                return await asyncio.to_thread(call, *arguments)
            except StorageUnavailableError as error:
                # What was fetched is not acknowledged, so another worker will get it.
                if self._stopped():
                    raise
                await self._wait_out(error)

    async def _wait_out(self, error: Exception) -> None:
        if str(error) != self._trouble:
            log.warning("Waiting: %s", error)
        self._trouble = str(error)
        await asyncio.sleep(_RETRY_SECONDS)
