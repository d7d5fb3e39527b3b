"""Lines to rows of cells, without ever letting a stray quotation mark swallow other rows."""

import csv
from collections.abc import Iterator
from itertools import chain, compress

from spamloop.files import labels
from spamloop.files.dialect import Dialect
from spamloop.files.limits import MAX_LINE_LENGTH, MAX_ROW_LINES
from spamloop.files.reading import CellRows, FileReading

_UNCLOSED = "a quotation mark is never closed (--no-quotes reads the marks as text)"
_SWALLOWS = (
    "its quotation mark would swallow the rows below "
    "(--quotes allows that, --no-quotes reads the marks as text)"
)


def rows(
    blocks: Iterator[list[str]], first: int, dialect: Dialect, reading: FileReading
) -> Iterator[CellRows]:
    """The rows that are not blank. `first` is the number of the first line."""
    waiting: list[str] = []
    for block in chain(blocks, [[]]):
        lines = waiting + block
        if dialect.quotes:
            found, used = _quoted(lines, first, dialect, reading, more=bool(block))
        else:
            used = len(lines)
            found = CellRows(
                range(first, first + used), [_literal(line, dialect) for line in lines]
            )
        filled = [cells and (cells[0].strip() or "".join(cells).strip()) for cells in found.cells]
        yield CellRows(list(compress(found.lines, filled)), list(compress(found.cells, filled)))
        waiting, first = lines[used:], first + used


def _literal(line: str, dialect: Dialect) -> list[str]:
    cells = line.rstrip("\r\n").split(dialect.separator)
    return [cell.removeprefix(" ") for cell in cells] if dialect.spaced else cells


def _quoted(
    lines: list[str], first: int, dialect: Dialect, reading: FileReading, *, more: bool
) -> tuple[CellRows, int]:
    """The rows, and how many lines they took. The rest await the end of a quoted cell."""
    numbers: list[int] = []
    found: list[list[str]] = []
    at = 0
    while at < len(lines):
        start, window = at, lines[at : at + MAX_ROW_LINES]
        reader = csv.reader(
            window, delimiter=dialect.separator, skipinitialspace=dialect.spaced, strict=True
        )
        try:
            for cells in reader:
                end = start + reader.line_num
                if end > at + 1 and _are_rows(lines[at:end], dialect, reading):
                    reading.reject(first + at, _SWALLOWS, lines[at])
                    at += 1
                    break
                numbers.append(first + at)
                found.append(cells)
                at = end
        except csv.Error as error:
            ran_out = "end of data" in str(error)
            if ran_out and at > start:
                continue
            has_room = len(window) < MAX_ROW_LINES and sum(map(len, window)) < MAX_LINE_LENGTH
            if ran_out and more and has_room:
                break
            if ran_out or start + reader.line_num > at + 1:
                reading.reject(first + at, _UNCLOSED, lines[at])
            else:
                # Such as: ham,"Soon" he said. The marks are part of the text.
                numbers.append(first + at)
                found.append(_literal(lines[at], dialect))
            at += 1
    return CellRows(numbers, found), at


def _are_rows(lines: list[str], dialect: Dialect, reading: FileReading) -> bool:
    """Whether each line of what parses as one row has a label of its own, in the same place."""
    if reading.options.quotes or reading.ours:
        return False
    split = [_literal(line, dialect) for line in lines if line.strip()]
    # Digits turn up in texts by chance, so they count only in lines of equal width.
    known = labels.WORDS.union(labels.CODES if len(set(map(len, split))) == 1 else ())
    return any(
        all(len(cells) > 1 and labels.spelling(cells[side]) in known for cells in split)
        for side in (0, -1)
    )
