"""Input that arrives over time."""

import io
import os
import select
from collections.abc import Callable
from typing import Any

_PATIENCE = 0.1  # seconds between looks at `stopped`


class Stopped(Exception):
    """Unlike the end of the input, this does not make half a line a message."""


class Pipe(io.RawIOBase):
    """Each read takes all that has arrived, so that a fast sender gets large batches.

    Once `stopped` is true there is one last read.
    """

    def __init__(self, stream: io.BufferedReader, stopped: Callable[[], bool]) -> None:
        self._stream = stream
        self._stopped = stopped
        self._drained = False
        self._ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._ended:
            return 0
        if os.name == "nt":  # where a pipe cannot be asked whether it has anything
            return self._stream.readinto1(buffer)
        while not self._stopped() and not self._has_input(_PATIENCE):
            pass
        if self._drained:
            raise Stopped
        self._drained = self._stopped()
        view, count = memoryview(buffer), 0
        while count < len(view) and not self._ended and self._has_input(0):
            chunk = self._stream.read1(len(view) - count)
            view[count : count + len(chunk)] = chunk
            count += len(chunk)
            self._ended = not chunk
        if not count and not self._ended:
            raise Stopped
        return count

    def _has_input(self, patience: float) -> bool:
        return bool(select.select([self._stream], [], [], patience)[0])
