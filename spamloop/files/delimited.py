"""Tables in lines of text: how their cells are separated and quoted, and their rows."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, compress
from typing import NamedTuple

from spamloop.files import columns
from spamloop.files.columns import SAMPLE_ROWS
from spamloop.files.names import (
    LABEL_CODES,
    LABEL_WORDS,
    named_for,
    spelling,
)
from spamloop.files.reading import (
    MAX_COLUMNS,
    MAX_LINE_LENGTH,
    MAX_ROW_LINES,
    CellRows,
    FileReading,
)
from spamloop.files.table import named_header

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar"}

_UNCLOSED = "a quotation mark is never closed (--no-quotes reads the marks as text)"
_SWALLOWS = (
    "its quotation mark would swallow the rows below "
    "(--quotes allows that, --no-quotes reads the marks as text)"
)


class Dialect(NamedTuple):
    separator: str
    quotes: bool
    spaced: bool  # a space follows each separator


def find_dialect(lines: list[str], suffix: str, reading: FileReading) -> Dialect | None:
    """None for plain lines."""
    options = reading.options
    by_flags = options.format or options.header or columns.flagged(options)
    declared = bool(by_flags or reading.needs_labels or suffix in (".csv", ".tsv"))
    given = given_separator(reading)
    best: tuple[tuple[float, ...], Dialect] | None = None
    for separator in given or SEPARATORS:
        quotes = options.quotes
        if quotes is None:
            quotes = separator != "\t" or _tabs_are_quoted("".join(lines))
        rows = _sample(lines, Dialect(separator, quotes, False))
        wide = [row for row in rows if len(row) > 1]
        spaced = sum(" " in (row[1][:1], row[-1][:1]) for row in wide) > max(1, 0.6 * len(wide))
        dialect = Dialect(separator, quotes, spaced)
        evidence = _evidence(_sample(lines, dialect), dialect, declared, reading)
        if (any(evidence) or given) and (best is None or evidence > best[0]):
            best = evidence, dialect
    if best:
        return best[1]
    if not declared or reading.needs_labels:
        return None
    # One column: say so only if it has a name, or if every comma is inside quotes.
    single = Dialect(",", options.quotes is not False, False)
    rows = _sample(lines, single)
    is_named = any(len(row) == 1 and named_for("text", row) for row in rows[:1])
    return single if is_named or by_flags or all(len(row) == 1 for row in rows) else None


def given_separator(reading: FileReading) -> str:
    given = reading.options.separator
    if given is None:
        return "\t" if reading.options.format == "tsv" else ""
    spelled = {"\\t": "\t", "space": " ", **{name: mark for mark, name in SEPARATORS.items()}}
    given = spelled.get(given.lower(), given)
    if len(given) != 1 or given in '"\r\n':
        raise reading.error("--separator takes one character, or 'tab'.")
    return given


def _sample(lines: list[str], dialect: Dialect) -> list[list[str]]:
    rows: list[list[str]] = []
    reader = csv.reader(
        lines[:SAMPLE_ROWS],
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE,
        skipinitialspace=dialect.spaced,
    )
    while reader.line_num < min(len(lines), SAMPLE_ROWS):
        with suppress(csv.Error):
            rows.append(next(reader)[:MAX_COLUMNS])
    return [row for row in rows if "".join(row).strip()]


def _evidence(
    rows: list[list[str]], dialect: Dialect, declared: bool, reading: FileReading
) -> tuple[float, ...]:
    """Known names, labels, and rows of equal width. Prose with commas shows none of them."""
    wide = [row for row in rows if len(row) > 1]
    if not wide:
        return ()
    is_tab = dialect.separator == "\t"
    widths = [len(row) for row in wide]
    regular = max(map(widths.count, set(widths))) / len(rows)
    as_prose = not is_tab and (dialect.spaced or all(cell[:1] == " " for cell in wide[0][1:]))

    known, at = named_header(rows, reading.options)
    if as_prose:
        sure = declared and all(len(cell.split()) < 2 for cell in rows[at])
    else:
        sure = declared or is_tab or (at == 0 and len(rows) > 2 and regular == 1)
    below = [len(row) > 1 for row in rows[at + 1 :]]
    heads_a_table = declared or at == 0 or 2 * sum(below) > len(below)
    if len(rows[at]) < 2 or known < (1 if sure else 2) or not heads_a_table:
        known = 0

    trusted = reading.needs_labels or is_tab or (not as_prose and (declared or len(rows) >= 5))
    labelled = max(
        columns.label_share(cells, reading.options, codes=trusted)
        for cells in columns.by_column(wide).values()
    ) * (len(wide) / len(rows))
    if labelled < (0.3 if declared and trusted else 0.5) or (
        as_prose and not trusted and len(rows) < 3
    ):
        labelled = 0

    is_even = regular >= 0.9 and not as_prose
    return known, labelled, regular if is_even and (declared or (is_tab and len(rows) > 2)) else 0


_QUOTED_CELL = re.compile(r'(?<![^\t\r\n])"((?:[^"]++|"")*+)"(?![^\t\r\n])')


def _tabs_are_quoted(text: str) -> bool:
    """In most tab-separated files a quotation mark is just text. A spreadsheet's are the exception.

    A program that quotes does so wherever a cell holds a mark, and otherwise only for a reason.
    """
    cells = _QUOTED_CELL.findall(text)
    rest = _QUOTED_CELL.sub("", text)
    if not cells or rest.count('"') > len(cells) / 20:
        return False
    return (
        len(cells) >= max(2, rest.count("\n") - 1)
        or any('"' in cell or ("\n" in cell) != ("\t" in cell) for cell in cells)
        or ("," not in rest and len(cells) > 1 and all("," in cell for cell in cells))
    )


def rows(
    blocks: Iterator[list[str]], first: int, dialect: Dialect, reading: FileReading
) -> Iterator[CellRows]:
    """The rows that are not blank, from line `first` on. No stray quotation mark swallows any."""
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
    known = LABEL_WORDS.union(LABEL_CODES if len(set(map(len, split))) == 1 else ())
    return any(
        all(len(cells) > 1 and spelling(cells[side]) in known for cells in split)
        for side in (0, -1)
    )
