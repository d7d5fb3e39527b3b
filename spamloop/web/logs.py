"""The log of the service and its child processes. No text or token goes into it."""

import logging
import traceback
from typing import Any

from spamloop.clock import iso
from spamloop.inert import for_terminal


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{iso(record.created)} {record.levelname} {for_terminal(record.getMessage())}"
        return f"{line}\n{self.formatException(record.exc_info)}" if record.exc_info else line

    def formatException(self, ei: Any) -> str:
        """Where and of what type, without the exception's message, which may quote a text."""
        kind, _, trace = ei
        return "".join(traceback.format_tb(trace)) + getattr(kind, "__name__", "")


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("spamloop").setLevel(logging.INFO)
