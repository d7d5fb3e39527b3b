"""The one reader of users' files, and the writer of exports. docs/files.md says what it takes.

sources     a path or a pipe to plain files
formats     a file to blocks of entries, by way of table (cells) or keyed (JSON and XML)
intake      entries cleaned and checked; the rest are rejected
read        the three things that callers ask for
"""

from spamloop.files.options import ReadOptions
from spamloop.files.read import Labelled, Log, read_labelled, read_log, read_messages

__all__ = ["Labelled", "Log", "ReadOptions", "read_labelled", "read_log", "read_messages"]
