"""The one reader of users' files, and the writer of exports. docs/files.md says what it takes.

unpack      a path to plain files
formats     a file to entries, by way of decoding, dialect, delimited, table and their like
intake      entries cleaned and checked; the rest go to rejects
messages, labelled      the two things that callers ask for
"""

from spamloop.files.labelled import Labelled, read_labelled
from spamloop.files.log import Log, read_log
from spamloop.files.messages import read_messages
from spamloop.files.options import ReadOptions

__all__ = ["Labelled", "Log", "ReadOptions", "read_labelled", "read_log", "read_messages"]
