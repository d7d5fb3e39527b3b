"""What the readers of all formats share: their output, and their way to speak to the user."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

from spamloop.errors import InputError
from spamloop.files.known import UNKNOWN, Export
from spamloop.files.options import ReadOptions
from spamloop.files.rejects import Notify, Rejects


class CellRows(NamedTuple):
    """Rows of cells that could be read without waiting for more input."""

    lines: Sequence[int]
    cells: list[list[str]]


class Block(NamedTuple):
    """Entries by column, since a loop over rows would be slower than scoring them."""

    lines: Sequence[int]
    found: Sequence[object]  # each row as it was, for the rejects file
    columns: dict[str, list[str]]  # by role

    def column(self, role: str) -> list[str]:
        return self.columns.get(role) or [""] * len(self.lines)

    def where(self, keep: Sequence[object]) -> "Block":
        if all(keep):
            return self
        columns = {role: list(compress(cells, keep)) for role, cells in self.columns.items()}
        return Block(list(compress(self.lines, keep)), list(compress(self.found, keep)), columns)


Blocks = Iterator[Block]


@dataclass
class FileReading:
    """The reading of one file."""

    name: str
    options: ReadOptions
    needs_labels: bool
    notify: Notify
    rejects: Rejects
    live: bool  # it is a pipe
    export: Export = UNKNOWN  # the program that wrote it
    ours: bool = False  # `review export` wrote it
    keyed: bool = False  # its records name their fields, so an empty one is meant to be empty
    unit: str = "line"
    choices: list[str] = field(default_factory=list)
    _said: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.day_first = self.options.day_first  # or, later, as its dates show

    def announce(self, columns: str) -> None:
        """Say what was chosen."""
        choices = ", ".join(filter(None, [self.export.name, *self.choices]))
        self.note_once("choices", f"{choices}; {columns}.")

    def note_once(self, topic: str, line: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self.notify(f"{self.name}: {line}")

    def reject(self, line: int, reason: str, row: object) -> None:
        self.rejects.add(self.name, self.unit, line, reason, row)

    def error(self, cause_and_remedy: str) -> InputError:
        return InputError(f"{self.name}: {cause_and_remedy}")
