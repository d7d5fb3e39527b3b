"""One worker: commit, then publish, then acknowledge. A crash at any point only repeats work."""

import asyncio
import gc
import logging
from collections import Counter, deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from spamloop.clock import monotonic
from spamloop.errors import BrokerError, InputError, StorageUnavailableError
from spamloop.filter import Filter
from spamloop.gateways.nats import payloads
from spamloop.gateways.nats.address import Address
from spamloop.gateways.nats.connection import Connection, RefusedError, connect
from spamloop.records import Decision
from spamloop.stream.group_commit import commit_together

if TYPE_CHECKING:
    from nats.aio.msg import Msg

_T = TypeVar("_T")
_RETRY_SECONDS = 0.5
_OUTCOME_SECONDS = 0.5
# Outcomes wait this long in a backlog, so that none overtakes the worker's own decision.
_DRAIN_SECONDS = 2.0
_EMPTY_PULL_SECONDS = 0.005
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

log = logging.getLogger("spamloop")


class _Decided(NamedTuple):
    judged: "list[Msg]"
    decisions: list[Decision]
    refused: "list[tuple[Msg, str]]"


class Worker:
    def __init__(
        self, spam_filter: Filter, url: str, batch_size: int, stopped: Callable[[], bool]
    ) -> None:
        self._filter, self._address = spam_filter, Address.parse(url)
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
                        log.info("Taking %s from %s.", self._address.subject("in"), self._address)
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
        deciding: deque[asyncio.Task[_Decided]] = deque()
        try:
            while batch:
                deciding.append(
                    asyncio.create_task(self._with_database(partial(self._decide, batch)))
                )
                if len(deciding) > 1:
                    await self._settle(connection, await deciding.popleft())
                goes_on = monotonic() < until and not self._stopped()
                more = goes_on and batch[-1].metadata.num_pending
                batch = await connection.fetch(self._batch_size) if more else []
            await self._settle(connection, await deciding.popleft())
        finally:
            for task in deciding:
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
        sent, refusal, dead = [], None, self._address.subject("dead")
        for delivery, reason in refused:
            letter = payloads.dead(self._address, delivery, reason, connection.largest_dead)
            try:
                await connection.publish([letter])
                sent.append(delivery)
            except RefusedError as error:
                refusal = error
        await connection.acknowledge(sent)
        if sent:
            log.warning("Sent %d unreadable to %s. %s", len(sent), dead, refused[0][1])
        if refusal:
            left = len(refused) - len(sent)
            log.warning("%d unreadable wait for room in %s: %s.", left, dead, refusal)

    def _decide(self, batch: "list[Msg]") -> _Decided:
        readable, requests, refused = [], [], []
        for delivery in batch:
            try:
                requests.append([payloads.read(delivery)])
                readable.append(delivery)
            except InputError as error:
                refused.append((delivery, str(error)))
        judged, decisions = [], []
        results = commit_together(self._filter.process, requests)
        for delivery, result in zip(readable, results, strict=True):
            if isinstance(result, InputError):
                refused.append((delivery, str(result).replace(" at position 0", "")))
            elif isinstance(result, Exception):
                raise result
            else:
                judged.append(delivery)
                decisions += result
        return _Decided(judged, decisions, refused)

    async def _publish_outcomes(self, connection: Connection) -> None:
        reader = f"nats {self._address.prefix}"
        # One page a turn would fall behind; all of them could starve the traffic.
        enough_at = monotonic() + _OUTCOME_SECONDS
        while monotonic() < enough_at:
            outcomes = await self._with_database(partial(self._filter.unread_outcomes, reader))
            if not outcomes:
                return
            await connection.publish(
                [payloads.moved(self._address, outcome) for outcome in outcomes]
            )
            mark = partial(self._filter.mark_outcomes_read, reader, outcomes[-1].cursor)
            await self._with_database(mark)

    async def _with_database(self, call: Callable[[], _T]) -> _T:
        """In a thread, so that the broker's pings are answered however long it takes."""
        while True:
            try:
                return await asyncio.to_thread(call)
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
