"""Rows that cannot be used are reported and kept, never dropped."""

import csv
import json
import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from spamloop.errors import InputError
from spamloop.inert import for_spreadsheet

Notify = Callable[[str], None]

REJECTS_SUFFIX = ".rejects.csv"
_REPORTED = 10


class Rejects:
    """A CSV file that appears with the first bad row. `source` is None for a pipe."""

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
