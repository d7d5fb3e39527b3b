"""Lets a long command finish the work in hand when it is told to stop."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def graceful_stop() -> Iterator[Callable[[], bool]]:
    """Yields `stopped()`, true after SIGTERM or Ctrl-C. A second signal acts as usual."""
    received: list[int] = []

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def on_signal(number: int, _frame: object) -> None:
        received.append(number)
        restore()

    earlier = {each: signal.signal(each, on_signal) for each in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield lambda: bool(received)
    finally:
        restore()
    if signal.SIGINT in received:
        raise KeyboardInterrupt
