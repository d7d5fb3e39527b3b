"""One connection to JetStream, which moves whole batches. After any error, make a new one.

nats-py's `fetch` and `publish_async` start a task or a future for each message, which costs more
than scoring and storing it. So these two use the same wire API and wait once for each batch.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json

from spamloop.errors import BrokerError
from spamloop.gateways.nats.topology import CONSUMER, Broker, ensure

if TYPE_CHECKING:
    from nats.aio.client import Client
    from nats.aio.msg import Msg

Outgoing = tuple[str, bytes, dict[str, str] | None]  # a subject, a payload and headers

# The server may say nothing of a request that expires while it is being served, so not much less.
_IDLE_NANOSECONDS = 500_000_000
_ANSWER_SECONDS = 15
# The server cuts off a client that has 64 MB waiting for it.
_BATCH_BYTES = 16 << 20
_CLIENT_OPTIONS = {
    "name": "spamloop",
    "ping_interval": 20,
    "allow_reconnect": False,
    # These two also govern the first connection, which would otherwise try for two minutes.
    "max_reconnect_attempts": 1,
    "reconnect_time_wait": 0,
    # `Broker` has checked ours, and the rest are the server's own.
    "skip_subject_validation": True,
}


class StreamRefusedError(ConnectionError):
    """A stream answered that it will not store a message. The connection can still be used."""


@asynccontextmanager
async def connect(address: Broker) -> AsyncIterator["Connection"]:
    """Any failure of the broker, on entering or inside the block, becomes a `BrokerError`."""
    try:
        from nats.aio.client import Client
        from nats.errors import Error
        from nats.js.errors import APIError, ServiceUnavailableError
    except ImportError:
        raise BrokerError(
            'NATS needs the nats extra. In the checkout, run: pip install ".[nats]"'
        ) from None
    client, faults = Client(), list[Exception]()

    async def on_error(error: Exception) -> None:
        faults[:] = [error]

    options: dict[str, Any] = {**_CLIENT_OPTIONS, **address.login}
    try:
        await client.connect(address.servers, error_cb=on_error, **options)
        connection = Connection(client, await ensure(client.jetstream(), address))
        await connection.listen()
        yield connection
    except (Error, OSError) as error:
        fault = faults[0] if faults else error
        if isinstance(fault, ServiceUnavailableError) and not fault.description:
            cause = "JetStream is off; nats-server needs -js"
        elif isinstance(fault, APIError):
            cause = str(fault.description)
        else:
            cause = str(fault).removeprefix("nats: ") or "no answer"
        raise BrokerError(f"Cannot use {address}: {cause}. Check the URL and the server.") from None
    finally:
        with suppress(Exception):
            await asyncio.wait_for(client.close(), _ANSWER_SECONDS)


class Connection:
    def __init__(self, client: "Client", streams: dict[str, str]) -> None:
        self._client, self._streams, self._inbox = client, streams, client.new_inbox()
        self._consumer, self._pulls = f"{streams['in']}.{CONSUMER}", 0
        self._answered, self._awaited = asyncio.Event(), 0
        self._delivered: list[Msg] = []
        self._status: dict[str, str] = {}
        self._refusal: ConnectionError | None = None

    async def listen(self) -> None:
        dead = await self._client.jetstream().stream_info(self._streams["dead"])
        limit = max(dead.config.max_msg_size or 0, 0) or self._client.max_payload
        self.largest_dead = min(limit, self._client.max_payload)
        # A pull that asks for more than the consumer allows gets nothing. nats-py drops the limits.
        info = f"$JS.API.CONSUMER.INFO.{self._consumer}"
        answer = await self._client.request(info, timeout=_ANSWER_SECONDS)
        self._limits: dict[str, int] = from_json(answer.data).get("config", {})
        await self._client.subscribe(f"{self._inbox}.pull.*", cb=self._on_delivery)
        await self._client.subscribe(f"{self._inbox}.receipt", cb=self._on_receipt)

    async def fetch(self, most: int) -> "list[Msg]":
        """What is there at once, or else what first arrives within half a second."""
        most = self._allowed("max_batch", most)
        size = self._allowed("max_bytes", max(_BATCH_BYTES, 2 * self._client.max_payload))
        batch = await self._pull(batch=most, max_bytes=size)
        if not batch and self._status.get("Description") == "Message Size Exceeds MaxBytes":
            # It would stand in the way for ever. A pull that names no size may take it.
            batch = await self._pull(batch=1)
        # 404 and 408 mean that there is no more, and 409 after messages that no more fit.
        if not batch and self._status["Status"] not in ("404", "408"):
            raise ConnectionError(self._status.get("Description", "the consumer is gone"))
        return batch

    async def publish(self, outgoing: Sequence[Outgoing]) -> None:
        """Returns once a stream has stored every one."""
        self._awaited, self._refusal, receipts = len(outgoing), None, f"{self._inbox}.receipt"
        for subject, payload, headers in outgoing:
            await self._client.publish(subject, payload, receipts, headers)
        await self._until(lambda: self._awaited <= 0)
        if self._refusal:
            raise self._refusal

    async def acknowledge(self, batch: "Sequence[Msg]") -> None:
        for delivery in batch:
            await self._client.publish(delivery.reply)
        await self._client.flush(_ANSWER_SECONDS)

    def _allowed(self, limit: str, wanted: int) -> int:
        return min(self._limits.get(limit) or wanted, wanted)

    async def _pull(self, **request: int) -> "list[Msg]":
        request |= {"no_wait": True, "expires": self._allowed("max_expires", _IDLE_NANOSECONDS)}
        self._pulls, self._wanted, self._status = self._pulls + 1, request["batch"], {}
        subject, inbox = f"$JS.API.CONSUMER.MSG.NEXT.{self._consumer}", f"{self._inbox}.pull"
        await self._client.publish(subject, json.dumps(request).encode(), f"{inbox}.{self._pulls}")
        await self._until(lambda: bool(self._status) or len(self._delivered) >= self._wanted)
        batch, self._delivered = self._delivered, []
        return batch

    async def _on_delivery(self, message: "Msg") -> None:
        if message.reply:
            self._delivered.append(message)
        elif message.subject.endswith(f".{self._pulls}"):
            self._status = message.headers or {}
        if self._status or len(self._delivered) >= self._wanted:
            self._answered.set()

    async def _on_receipt(self, message: "Msg") -> None:
        """Anyone who subscribes to a subject can reply too, so only our streams' replies count."""
        try:
            if (receipt := from_json(message.data))["stream"] not in self._streams.values():
                return
            if error := receipt.get("error"):
                self._refusal = StreamRefusedError(
                    f"a stream refused a message: {error['description']}"
                )
        except (ValueError, LookupError, TypeError):
            if (message.headers or {}).get("Status") != "503":
                return
            self._refusal = ConnectionError("no stream takes the decisions")
        self._awaited -= 1
        if not self._awaited:
            self._answered.set()

    async def _until(self, condition: Callable[[], bool]) -> None:
        async with asyncio.timeout(_ANSWER_SECONDS):
            while not condition():
                if self._client.is_closed:
                    raise ConnectionError("the connection was lost")
                self._answered.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._answered.wait(), 1)
