"""What the readers of all formats share: their limits, their output, and the rows they reject."""

import csv
import json
import os
import stat
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import NamedTuple, TextIO

from spamloop.errors import InputError
from spamloop.files.known import UNKNOWN, Export
from spamloop.files.options import ReadOptions
from spamloop.inert import for_spreadsheet

MEGABYTE = 2**20

# docs/files.md states the same numbers.
MAX_LINE_LENGTH = 2_000_000  # characters: the longest message fits even as JSON escapes
MAX_ROW_LINES = 2_000
MAX_COLUMNS = 256  # that are searched
MAX_NESTING = 32
MAX_ARCHIVE_DEPTH = 3
MAX_JSON_LENGTH = 100 * MEGABYTE
MAX_JSON_VALUES = 8_000_000
MAX_XML_ELEMENT = 32 * MEGABYTE  # a backup holds whole pictures in its attributes
MAX_BATCH_CHARACTERS = 2_000_000

Notify = Callable[[str], None]

REJECTS_SUFFIX = ".rejects.csv"
_REPORTED = 10


class Allowance:
    """What a packed file may unpack to. Values count too: `[]` takes far more than two bytes."""

    def __init__(self, name: str, packed_size: int) -> None:
        # Real messages pack to about a third, and to less than one value for each byte.
        self._size = min(max(64 * MEGABYTE, 100 * packed_size), 16 * 1024 * MEGABYTE)
        self._values = max(1_000_000, 10 * packed_size)
        self._refusal = (
            f"{name}: it unpacks to more than {self._size // MEGABYTE:,} MB or {self._values:,} "
            "values, the limit for a file of its size. If you trust it, unpack it or save it as "
            "CSV."
        )

    def spend(self, size: int = 0, values: int = 0) -> None:
        self._size -= size
        self._values -= values
        if min(self._size, self._values) < 0:
            raise InputError(self._refusal)


class Rejects:
    """Keeps unusable rows in a CSV file that appears with the first. A pipe has no `source`."""

    def __init__(self, source: Path | None, chosen: Path | None, notify: Notify) -> None:
        if source and chosen and chosen.resolve() == source.resolve():
            raise InputError("--rejects names the file being read. Choose another.")
        self.count = 0
        self._source = source
        self._chosen = chosen
        self._notify = notify
        self._file: TextIO | None = None

    def add(self, name: str, unit: str, line: int, reason: str, row: object) -> None:
        self._file = self._file or self._open()
        found = row if isinstance(row, str) else json.dumps(row, ensure_ascii=False)
        cells = (name, str(line), reason, found.rstrip("\r\n").replace("\x00", "\\x00"))
        csv.writer(self._file, quoting=csv.QUOTE_ALL).writerow(map(for_spreadsheet, cells))
        self._file.flush()
        self.count += 1
        if self.count <= _REPORTED:
            self._notify(f"{name}: {unit} {line} rejected: {reason}.")

    def close(self) -> None:
        if self._file:
            self._file.close()
            rows = "1 rejected row is" if self.count == 1 else f"{self.count:,} rejected rows are"
            self._notify(f"{rows} kept in {self._file.name}.")

    def _open(self) -> TextIO:
        if self._chosen:
            return _start(self._chosen, "a")
        source = Path(os.path.normpath((self._source or Path("stdin")).absolute()))
        name = source.name + REJECTS_SUFFIX
        # A file can be read again, so its old rejects may go. A pipe's are the only copy.
        for folder, mode in ((source.parent, "w" if self._source else "a"), (Path(), "a")):
            with suppress(OSError):
                if folder.stat().st_mode & stat.S_IWUSR:  # root could write anyway, and must not
                    return _start(folder / name, mode)
        return _start(Path(tempfile.mkdtemp(prefix="spamloop-")) / name, "w")


def _start(path: Path, mode: str) -> TextIO:
    file: TextIO = path.open(mode, encoding="utf-8", errors="backslashreplace", newline="")  # type: ignore[assignment]
    if not file.seekable() or file.tell() == 0:
        file.write("file,line,reason,row\r\n")
    return file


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
