"""One file while it is read: its limits, what was found out, and the rows rejected."""

import csv
import json
import os
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import polars as pl

from spamloop.errors import InputError
from spamloop.files.export import protect
from spamloop.files.options import ReadOptions
from spamloop.files.programs import UNKNOWN

Tell = Callable[[str], None]
Frames = Iterator[pl.DataFrame]
Lines = tuple[int, list[str]]  # the number of the first, and whole lines with their ends

MEGABYTE = 2**20
MAX_LINE_LENGTH = 2_000_000  # characters: the longest message fits even as JSON escapes
MAX_COLUMNS = 256  # that are searched
SAMPLE_ROWS = 500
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


@dataclass
class File:
    """The caller gives the first fields, and `opening` makes a copy for each file that it finds."""

    name: str
    options: ReadOptions
    notify: Tell
    on_reject: Callable[[str, str, int, str, object], None]  # as `Rejects.add`
    needs_labels: bool = False
    ours: bool = False  # `review export` wrote it
    chunks: Iterable[bytes] = ()
    stream: IO[bytes] | None = None  # None for a pipe
    allowance: Allowance = field(default_factory=lambda: Allowance("", 0))

    def __post_init__(self) -> None:
        self.program = UNKNOWN
        self.keyed = False  # its records name their fields, so an empty one is meant to be empty
        self.day_first = self.options.day_first  # or, later, as its dates show
        self.unit = "line"
        self.suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        self.choices: list[str] = []
        self._said: set[str] = set()

    def announce(self, columns: str) -> None:
        """Say what was chosen."""
        self.note(f"{', '.join(filter(None, [self.program.name, *self.choices]))}; {columns}.")

    def note(self, line: str) -> None:
        self.notify(f"{self.name}: {line}")

    def note_first(self, rows: pl.DataFrame, line: str) -> None:
        """Once for a file, with the place of the first of `rows` for the `{}` in `line`."""
        if rows.height and line not in self._said:
            self._said.add(line)
            self.note(line.format(f"first on {self.unit} {rows['line'][0]}"))

    def reject(self, line: int, reason: str, row: object) -> None:
        self.on_reject(self.name, self.unit, line, reason, row)

    def sifted(self, rows: pl.DataFrame, *faults: tuple[pl.Expr, str | pl.Expr]) -> pl.DataFrame:
        """Rejects each row for the reason of the first test that it meets, and gives the others."""
        if not rows.select(pl.any_horizontal(test for test, _ in faults).any()).item():
            return rows
        reasons = (pl.when(test).then(pl.lit(r) if isinstance(r, str) else r) for test, r in faults)
        rows = rows.with_columns(fault=pl.coalesce(reasons))
        for rejected in rows.drop_nulls("fault").select("line", "fault", "found").iter_rows():
            self.reject(*rejected)
        return rows.filter(pl.col.fault.is_null()).drop("fault")

    def error(self, cause_and_remedy: str) -> InputError:
        return InputError(f"{self.name}: {cause_and_remedy}")


def as_rows(lines: Sequence[int], joined: Sequence[str] | pl.Series) -> pl.DataFrame:
    """The `line` and, as `found`, the cells of the rows that are not blank.

    The cells come joined by NUL, which no text holds, since lists are slow to hand to polars.
    """
    rows = pl.DataFrame([lines, joined], {"line": pl.Int64, "found": pl.String}, orient="col")
    cells = pl.col.found
    return rows.filter(cells.str.contains(r"[^\x00\s]")).with_columns(cells.str.split("\0"))


def sample_of(rows: pl.DataFrame) -> list[list[str]]:
    return [row[:MAX_COLUMNS] for row in rows["found"].head(SAMPLE_ROWS).to_list()]


def mapped(cells: pl.Series, function: Callable[[str], Any], kind: Any = pl.String) -> pl.Series:
    """`function` of each cell, called once for each distinct one."""
    results = pl.Series([*map(function, distinct := cells.unique())], dtype=kind)
    return cells.replace_strict(distinct, results, default=None, return_dtype=kind)


class Rejects:
    """Keeps unusable rows in a CSV file that appears with the first."""

    def __init__(self, origin: str | Path, options: ReadOptions, notify: Tell) -> None:
        origin, chosen = Path(origin).expanduser(), options.rejects
        self._on_disk = str(origin) != "-" and (origin.is_file() or origin.is_dir())
        if self._on_disk and chosen and chosen.resolve() == origin.resolve():
            raise InputError("--rejects names the file being read. Choose another.")
        self._origin = Path(os.path.normpath(Path.cwd() / (origin if self._on_disk else "stdin")))
        self._chosen, self._notify, self.count = chosen, notify, 0

    def add(self, name: str, unit: str, line: int, reason: str, row: object) -> None:
        if not self.count:
            self._file = self._open()
            if not self._file.seekable() or self._file.tell() == 0:
                self._file.write("file,line,reason,row\r\n")
        is_line = isinstance(row, str)
        found = protect(str(row).rstrip("\r\n")) if is_line else json.dumps(row, ensure_ascii=False)
        csv.writer(self._file, quoting=csv.QUOTE_ALL).writerow((protect(name), line, reason, found))
        self._file.flush()
        self.count += 1
        if self.count <= _REPORTED:
            self._notify(f"{name}: {unit} {line} rejected: {reason}.")

    def close(self) -> None:
        if self.count:
            self._file.close()
            rows = "1 rejected row is" if self.count == 1 else f"{self.count:,} rejected rows are"
            self._notify(f"{rows} kept in {self._file.name}.")

    def _open(self) -> Any:
        text: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
        if self._chosen:
            return self._chosen.open("a", **text)
        name = self._origin.name + REJECTS_SUFFIX
        # A file can be read again, so its old rejects may go. A pipe's are the only copy.
        for folder, mode in ((self._origin.parent, "w" if self._on_disk else "a"), (Path(), "a")):
            with suppress(OSError):
                if folder.stat().st_mode & stat.S_IWUSR:  # root could write anyway, and must not
                    return (folder / name).open(mode, **text)
        return Path(tempfile.mkdtemp(prefix="spamloop-"), name).open("w", **text)
