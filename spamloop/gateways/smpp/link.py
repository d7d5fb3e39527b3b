"""One SMPP connection, to a client or the SMSC: framing, windows and keep-alives."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from spamloop.clock import monotonic
from spamloop.gateways.smpp.pdu import (
    HEADER,
    LONGEST,
    RESPONSE,
    Command,
    CommandStatus,
    Pdu,
    RefusedError,
)

Handler = Callable[[Pdu], Awaitable[Pdu]]

# A silent peer is asked for a sign of life after so long, and any request has so long for its
# answer.
ANSWER_SECONDS = 30.0
# A request that has waited longer for the window is not sent: its own sender would soon give up.
_QUEUE_SECONDS = 15.0
_PAUSE_SECONDS = 2.0
_UNANSWERED = (Command.OUTBIND, Command.ALERT_NOTIFICATION)

log = logging.getLogger("spamloop")


class Link:
    """It has `window` requests out at a time, and works on `intake` of the peer's.

    What cannot be done now is answered with the status `busy`.
    """

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        window: int = 10,
        intake: int = 100,
        busy: CommandStatus = CommandStatus.THROTTLED,
    ) -> None:
        self._reader, self._writer, self._intake, self._busy = reader, writer, intake, busy
        self._window = asyncio.Semaphore(window)
        self._asked: dict[int, tuple[float, asyncio.Future[Pdu | None]]] = {}
        self._working: set[asyncio.Task[None]] = set()
        self._has_finished_one = asyncio.Event()
        self._sequence, self._heard_at, self._is_jammed = 0, monotonic(), False
        self.is_open, self._closed_because = True, "the proxy closed the connection"
        # Requests of ours that are out, or wait for the window.
        self.load = 0

    async def read(self) -> Pdu:
        """Raises `OSError` once the connection is of no more use."""
        try:
            # Nothing more is taken from a peer that does not read its answers.
            await self._writer.drain()
            length, command, status, sequence = HEADER.unpack(await self._reader.readexactly(16))
            if not HEADER.size <= length <= LONGEST:
                self.send(
                    Pdu(Command.GENERIC_NACK, b"", CommandStatus.BAD_COMMAND_LENGTH, sequence)
                )
                raise ConnectionError(f"it sent a PDU of {length:,} bytes")
            body = await self._reader.readexactly(length - HEADER.size)
        except asyncio.IncompleteReadError:
            cause = "it closed the connection" if self.is_open else self._closed_because
            raise ConnectionError(cause) from None
        self._heard_at = monotonic()
        return Pdu(command, body, status, sequence)

    def send(self, pdu: Pdu) -> None:
        if not self._writer.is_closing():
            self._writer.write(pdu.encode())

    async def request(self, pdu: Pdu, since: float | None = None) -> Pdu:
        """The response. With `ConnectionError` the peer may or may not have got the request."""
        since = since or monotonic()
        self.load += 1
        try:
            async with self._window:
                if not self.is_open or monotonic() - since > _QUEUE_SECONDS:
                    raise ConnectionError("it takes no requests")
                response = await self._ask(pdu)
        finally:
            self.load -= 1
        if response is None:
            raise ConnectionError("it did not answer")
        if response.command != pdu.command | RESPONSE:
            return response._replace(
                body=b"", status=response.status or CommandStatus.UNKNOWN_ERROR
            )
        return response

    async def serve(self, handle: Handler) -> None:
        """Answer the peer until the connection ends, and raise `OSError` to say how it did."""
        watching = asyncio.create_task(self._watch())
        try:
            while True:
                pdu = await self.read()
                if pdu.command & RESPONSE:
                    _, waiting = self._asked.pop(pdu.sequence, (0, None))
                    if waiting and not waiting.done():
                        waiting.set_result(pdu)
                elif pdu.command == Command.ENQUIRE_LINK:
                    self.send(pdu.response())
                elif pdu.command == Command.UNBIND:
                    await self.finish()
                    self.send(pdu.response())
                    raise ConnectionError("it unbound")
                elif pdu.command not in _UNANSWERED:
                    await self._take(pdu, handle)
        finally:
            watching.cancel()
            self.close()
            await self.finish()

    async def finish(self) -> None:
        """Take no more requests, and wait until those in hand are answered."""
        self._intake = 0
        if self._working:
            await asyncio.wait(self._working)

    async def unbind(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await self._ask(Pdu(Command.UNBIND))
        self.close()

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._writer.close()
            # Closing waits for the peer to read what is left, which it may never do.
            asyncio.get_running_loop().call_later(1, self._writer.transport.abort)
        while self._asked:
            _, (_, waiting) = self._asked.popitem()
            if not waiting.done():
                waiting.set_result(None)

    def _ask(self, pdu: Pdu) -> asyncio.Future[Pdu | None]:
        self._sequence = self._sequence % 0x7FFF_FFFF + 1
        response: asyncio.Future[Pdu | None] = asyncio.get_running_loop().create_future()
        self._asked[self._sequence] = monotonic(), response
        self.send(Pdu(pdu.command, pdu.body, CommandStatus.OK, self._sequence))
        return response

    async def _take(self, request: Pdu, handle: Handler) -> None:
        # A burst is slowed by not reading. That must not last, or keep-alives would go unread.
        if 0 < self._intake <= len(self._working) and not self._is_jammed:
            self._has_finished_one.clear()
            try:
                await asyncio.wait_for(self._has_finished_one.wait(), _PAUSE_SECONDS)
            except TimeoutError:
                self._is_jammed = True
        if len(self._working) >= self._intake:
            self.send(request.response(status=self._busy))
            return
        self._working.add(task := asyncio.create_task(self._answer(request, handle)))
        task.add_done_callback(self._note_finished)

    def _note_finished(self, task: asyncio.Task[None]) -> None:
        self._working.discard(task)
        self._is_jammed = False
        self._has_finished_one.set()

    async def _answer(self, request: Pdu, handle: Handler) -> None:
        try:
            self.send(await handle(request))
        except RefusedError as refusal:
            self.send(request.response(status=refusal.status))
        except Exception:
            log.exception("A request failed, and its sender is asked to try again.")
            self.send(request.response(status=self._busy))

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(ANSWER_SECONDS / 30)
            overdue = monotonic() - ANSWER_SECONDS
            if self._asked and next(iter(self._asked.values()))[0] < overdue:
                self._closed_because = "it stopped answering"
                self.close()
            elif not self._asked and self._heard_at < overdue:
                self._ask(Pdu(Command.ENQUIRE_LINK))
