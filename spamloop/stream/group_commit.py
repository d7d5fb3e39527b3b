"""Groups the messages of concurrent requests into one transaction."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from spamloop.errors import InputError, SpamloopError, StorageUnavailableError
from spamloop.records import Decision, Message

# No more than `Filter.process` puts in one transaction, so that a group is all or nothing.
MAX_GROUP = 10_000
MAX_WAITING = 50_000
_GATHER_SECONDS = 0.003


class _Request(NamedTuple):
    messages: list[Message]
    answer: asyncio.Future[list[Decision]]


class GroupCommit:
    """While one group is being written, the next one gathers. A lone sender waits for nobody."""

    def __init__(self, process: Callable[[list[Message]], list[Decision]]) -> None:
        self._process = process
        self._waiting: deque[_Request] = deque()
        self._writer: asyncio.Task[None] | None = None
        # A thread of its own, so that slow pages cannot take its place in a pool.
        self._thread = ThreadPoolExecutor(1, "commit")
        self._waiting_messages = self._senders = 0
        self._all_back = asyncio.Event()

    async def submit(self, messages: list[Message]) -> list[Decision]:
        """Returns once the messages are committed."""
        if self._waiting_messages + len(messages) > MAX_WAITING:
            raise StorageUnavailableError(
                "Too much work is waiting. Nothing was stored; send it again."
            )
        request = _Request(messages, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        self._waiting_messages += len(messages)
        if len(self._waiting) >= self._senders:
            self._all_back.set()
        if self._writer is None:
            self._writer = asyncio.create_task(self._write_all())
        return await request.answer

    def close(self) -> None:
        self._thread.shutdown()

    async def _write_all(self) -> None:
        try:
            while self._waiting:
                await self._gather()
                group = self._take_group()
                await self._write(group)
                self._senders = len(group) + len(self._waiting)
        finally:
            self._writer = None

    async def _gather(self) -> None:
        """Wait a moment for the senders just answered, who are likely to be back.

        Otherwise they would settle into two groups that take turns, with twice the commits.
        """
        if len(self._waiting) < self._senders:
            self._all_back.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(_GATHER_SECONDS):
                    await self._all_back.wait()

    def _take_group(self) -> list[_Request]:
        group = [self._waiting.popleft()]
        size = len(group[0].messages)
        while self._waiting and size + len(self._waiting[0].messages) <= MAX_GROUP:
            group.append(self._waiting.popleft())
            size += len(group[-1].messages)
        self._waiting_messages -= size
        return group

    async def _write(self, group: list[_Request]) -> None:
        messages = [message for request in group for message in request.messages]
        loop = asyncio.get_running_loop()
        try:
            decisions = iter(await loop.run_in_executor(self._thread, self._process, messages))
        except StorageUnavailableError as error:
            # Those behind would only wait out the same lock again.
            while self._waiting:
                group += self._take_group()
            _fail(group, error)
        except Exception as error:
            if len(group) == 1 or not _may_be_one_requests_fault(error):
                _fail(group, error)
            else:
                await self._write(group[: len(group) // 2])
                await self._write(group[len(group) // 2 :])
        else:
            for request in group:
                own = list(islice(decisions, len(request.messages)))
                if not request.answer.done():
                    request.answer.set_result(own)


def _may_be_one_requests_fault(error: Exception) -> bool:
    return isinstance(error, InputError) or not isinstance(error, SpamloopError)


def _fail(group: list[_Request], error: Exception) -> None:
    for request in group:
        if not request.answer.done():
            request.answer.set_exception(error)
