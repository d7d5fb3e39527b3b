"""The one reader of users' files, and the writer of exports. docs/files.md says what it takes.

opening     a path or a pipe to plain files
formats     a file to lines, rows of cells or records
table       rows to entries, as `keyed` does for records: a frame with a column for each role
messages    entries checked, and given as messages, examples or a log
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spamloop.files.options import ReadOptions

if TYPE_CHECKING:
    from spamloop.files.messages import Labelled, Log, read_labelled, read_log, read_messages

__all__ = ["Labelled", "Log", "ReadOptions", "read_labelled", "read_log", "read_messages"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a command that reads no file does not wait for polars.
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("spamloop.files.messages"), name)
