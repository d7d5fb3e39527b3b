"""Groups the messages of concurrent requests into one transaction."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from spamloop.clock import monotonic
from spamloop.errors import InputError, SpamloopError, StorageUnavailableError
from spamloop.records import Decision, Message
from spamloop.stream.intake import MOST_CHARACTERS, MOST_MESSAGES

# No more than `Filter.process` puts in one transaction, so that a group is all or nothing.
MAX_GROUP = MOST_MESSAGES
MAX_WAITING = 50_000
_GATHER_SECONDS, _LONGEST_GATHER = 0.003, 0.1
# With fewer senders the writer keeps up, and patience would only delay them.
_CROWD = 20


Process = Callable[[list[Message]], list[Decision]]


def commit_together(
    process: Process, requests: Sequence[Sequence[Message]]
) -> list[list[Decision] | Exception]:
    """Each request's decisions or error. A refused group is halved until the fault stands alone."""
    try:
        decisions = iter(process(list(chain.from_iterable(requests))))
    except Exception as error:
        if not (half := len(requests) // 2) or not _may_be_one_requests_fault(error):
            return [error] * len(requests)
        return commit_together(process, requests[:half]) + commit_together(process, requests[half:])
    return [list(islice(decisions, len(request))) for request in requests]


class _Request(NamedTuple):
    messages: list[Message]
    characters: int
    answer: asyncio.Future[list[Decision]]


class GroupCommit:
    """While one group is being written, the next one gathers. A lone sender waits for nobody.

    Senders that have more to do before they are back are given `patience` times as long as their
    commit took.
    """

    def __init__(self, process: Process, patience: float = 0.0) -> None:
        self._process, self._patience, self._back_by = process, patience, 0.0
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
        characters = sum(len(message.text) for message in messages)
        request = _Request(messages, characters, asyncio.get_running_loop().create_future())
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
                group, began = self._take_group(), monotonic()
                await self._write(group)
                took = monotonic() - began
                self._senders = len(group) + len(self._waiting)
                patience = self._patience * (self._senders >= _CROWD)
                self._back_by = began + took + min(patience * took, _LONGEST_GATHER)
        finally:
            self._writer = None

    async def _gather(self) -> None:
        """Wait a moment for the senders just answered, who are likely to be back.

        Otherwise they would settle into two groups that take turns, with twice the commits.
        """
        if len(self._waiting) < self._senders:
            self._all_back.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(max(_GATHER_SECONDS, self._back_by - monotonic())):
                    await self._all_back.wait()

    def _take_group(self) -> list[_Request]:
        group: list[_Request] = []
        size = characters = 0
        while self._waiting:
            more, longer = len(self._waiting[0].messages), self._waiting[0].characters
            if group and (size + more > MAX_GROUP or characters + longer > MOST_CHARACTERS):
                break
            group.append(self._waiting.popleft())
            size, characters = size + more, characters + longer
        self._waiting_messages -= size
        return group

    async def _write(self, group: list[_Request]) -> None:
        requests, loop = [request.messages for request in group], asyncio.get_running_loop()
        results = await loop.run_in_executor(self._thread, commit_together, self._process, requests)
        for request, result in zip(group, results, strict=True):
            _answer(request, result)
        if isinstance(results[-1], StorageUnavailableError):
            # Those behind would only wait out the same lock again.
            while self._waiting:
                for request in self._take_group():
                    _answer(request, results[-1])


def _may_be_one_requests_fault(error: Exception) -> bool:
    return isinstance(error, InputError) or not isinstance(error, SpamloopError)


def _answer(request: _Request, result: list[Decision] | Exception) -> None:
    if request.answer.done():
        return
    if isinstance(result, Exception):
        request.answer.set_exception(result)
    else:
        request.answer.set_result(result)
