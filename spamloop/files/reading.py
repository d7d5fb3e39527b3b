"""What the readers of all formats share: their output, and their way to speak to the user."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

from spamloop.errors import InputError
from spamloop.files.options import ReadOptions
from spamloop.files.rejects import Rejects


class Rows(NamedTuple):
    """Rows of cells that could be read without waiting for more input."""

    lines: Sequence[int]
    cells: list[list[str]]


class Block(NamedTuple):
    """Entries by column, since a loop over rows would be slower than scoring them.

    `found` has each row as it was, for the rejects file. What is absent is empty.
    """

    lines: Sequence[int]
    found: Sequence[object]
    texts: list[str]
    labels: list[str]
    ids: list[str]
    senders: list[str]
    times: list[str]
    accounts: list[str]
    recipients: list[str]

    def where(self, keep: Sequence[object]) -> "Block":
        return self if all(keep) else Block._make(list(compress(part, keep)) for part in self)


Blocks = Iterator[Block]


@dataclass
class FileReading:
    """The reading of one file."""

    name: str
    options: ReadOptions
    needs_labels: bool
    notify: Callable[[str], None]
    rejects: Rejects
    live: bool = False
    exported: bool = False  # it is one of our exports, whose rows may lack labels
    protected: bool = False  # and a table, in which apostrophes guard some cells
    keyed: bool = False  # its records name their fields, so an empty one is meant to be empty
    unit: str = "line"
    choices: list[str] = field(default_factory=list)
    _said: set[str] = field(default_factory=set)

    def announce(self, columns: str) -> None:
        """Say what was chosen."""
        self.note_once("choices", f"{', '.join(self.choices)}; {columns}.")

    def note_once(self, topic: str, line: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self.notify(f"{self.name}: {line}")

    def reject(self, line: int, reason: str, row: object) -> None:
        self.rejects.add(self.name, self.unit, line, reason, row)

    def error(self, cause_and_remedy: str) -> InputError:
        return InputError(f"{self.name}: {cause_and_remedy}")
