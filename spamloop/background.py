"""Lets a second core work on a batch. Kernels and SQLite release the GIL."""

import gc
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

_T = TypeVar("_T")
# For fewer messages, handing work over costs more than it saves.
_FEWEST_MESSAGES = 250
_POOL = ThreadPoolExecutor(1, "spamloop")


def begin(work: Callable[[], _T], messages: int) -> Callable[[], _T]:
    """Call what it returns for the result. That does the work if no thread has begun it."""
    lock, done = threading.Lock(), list[_T]()

    def result() -> _T:
        with lock:
            if not done:
                done.append(work())
        return done[0]

    if messages >= _FEWEST_MESSAGES:
        with suppress(RuntimeError):  # The program's main thread has ended.
            _POOL.submit(result)
    return result


@contextmanager
def collector_paused() -> Iterator[None]:
    """A batch's many objects have no cycles. Collections in the middle would take them for
    long-lived, which brings on full collections of the whole program's objects."""
    if collecting := gc.isenabled():  # If not, another thread may be about to enable it.
        gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
