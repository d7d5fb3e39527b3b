"""Tables in lines of text: how their cells are separated and quoted, and their rows."""

import csv
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from spamloop.files.columns import FirstRows, by_column, label_share, named_header, usual_width
from spamloop.files.file import (
    MAX_COLUMNS,
    MAX_LINE_LENGTH,
    SAMPLE_ROWS,
    File,
    Frames,
    Lines,
    as_rows,
)
from spamloop.files.names import LABEL_CODES, LABEL_WORDS, named_for, spelling

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar"}

_MAX_ROW_LINES = 2_000
_QUOTED_CELL = re.compile(r'(?<![^\t\r\n])"((?:[^"]++|"")*+)"(?![^\t\r\n])')
_UNCLOSED = "a quotation mark is never closed (--no-quotes reads the marks as text)"
_SWALLOWS = (
    "its quotation mark would swallow the rows below "
    "(--quotes allows that, --no-quotes reads the marks as text)"
)


class Dialect(NamedTuple):
    separator: str
    quotes: bool
    spaced: bool = False  # a space follows each separator

    def reader(self, lines: list[str], *, strict: bool = False) -> Any:
        marks: Any = csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE
        form: Any = {"delimiter": self.separator, "skipinitialspace": self.spaced}
        return csv.reader(lines, quoting=marks, strict=strict, **form)

    def sample(self, lines: list[str]) -> FirstRows:
        found, reader = [], self.reader(lines := lines[:SAMPLE_ROWS])
        while reader.line_num < len(lines):
            with suppress(csv.Error):
                found.append(next(reader)[:MAX_COLUMNS])
        return [row for row in found if "".join(row).strip()]

    def literal(self, line: str) -> str:
        """Its cells, joined by NUL, with any quotation marks as text."""
        joined = line.rstrip("\r\n").replace(self.separator, "\0")
        return joined.removeprefix(" ").replace("\0 ", "\0") if self.spaced else joined


def find_dialect(lines: list[str], file: File) -> Dialect | None:
    """None for plain lines."""
    options, given = file.options, given_separator(file)
    by_flags = options.format or options.header or options.columns
    declared = bool(by_flags or file.needs_labels or file.suffix in (".csv", ".tsv"))
    evidence = {}
    for separator in given or SEPARATORS:
        if (quotes := options.quotes) is None:
            quotes = separator != "\t" or _tabs_are_quoted("".join(lines))
        wide = [row for row in Dialect(separator, quotes).sample(lines) if len(row) > 1]
        spaced = sum(" " in (row[1][:1], row[-1][:1]) for row in wide) > max(1, 0.6 * len(wide))
        dialect = Dialect(separator, quotes, spaced)
        evidence[dialect] = _evidence(dialect.sample(lines), dialect, declared, file)
    if any(evidence[best := max(evidence, key=evidence.__getitem__)]) or given:
        return best
    if not declared or file.needs_labels:
        return None
    # One column: say so only if it has a name, or if every comma is inside quotes.
    rows = (single := Dialect(",", options.quotes is not False)).sample(lines)
    is_named = any(len(row) == 1 and named_for("text", row) for row in rows[:1])
    return single if is_named or by_flags or all(len(row) == 1 for row in rows) else None


def given_separator(file: File) -> str:
    if (given := file.options.separator) is None:
        return "\t" if file.options.format == "tsv" else ""
    spelled = {"\\t": "\t", "space": " ", **{name: mark for mark, name in SEPARATORS.items()}}
    if len(given := spelled.get(given.lower(), given)) != 1 or given in '"\r\n':
        raise file.error("--separator takes one character, or 'tab'.")
    return given


def _evidence(rows: FirstRows, dialect: Dialect, declared: bool, file: File) -> tuple[float, ...]:
    """Known names, labels, and rows of equal width. Prose with commas shows none of them."""
    if not (wide := [row for row in rows if len(row) > 1]):
        return ()
    is_tab, regular = dialect.separator == "\t", usual_width(wide)[1] / len(rows)
    as_prose = not is_tab and (dialect.spaced or all(cell[:1] == " " for cell in wide[0][1:]))

    known, at = named_header(rows, file)
    if as_prose:
        sure = declared and all(len(cell.split()) < 2 for cell in rows[at])
    else:
        sure = declared or is_tab or (at == 0 and len(rows) > 2 and regular == 1)
    below = [len(row) > 1 for row in rows[at + 1 :]]
    heads_a_table = declared or at == 0 or 2 * sum(below) > len(below)
    if len(rows[at]) < 2 or known < (1 if sure else 2) or not heads_a_table:
        known = 0

    trusted = file.needs_labels or is_tab or (not as_prose and (declared or len(rows) >= 5))
    shares = (label_share(cells, file, codes=trusted) for cells in by_column(wide).values())
    labelled = max(shares) * len(wide) / len(rows)
    is_too_few = as_prose and not trusted and len(rows) < 3
    if labelled < (0.3 if declared and trusted else 0.5) or is_too_few:
        labelled = 0

    is_even = regular >= 0.9 and not as_prose
    return known, labelled, regular if is_even and (declared or (is_tab and len(rows) > 2)) else 0


def _tabs_are_quoted(text: str) -> bool:
    """In most tab-separated files a quotation mark is just text. A spreadsheet's are the exception.

    A program that quotes does so wherever a cell holds a mark, and otherwise only for a reason.
    """
    cells, rest = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("", text)
    if not cells or rest.count('"') > len(cells) / 20:
        return False
    return (
        len(cells) >= max(2, rest.count("\n") - 1)
        or any('"' in cell or ("\n" in cell) != ("\t" in cell) for cell in cells)
        or ("," not in rest and len(cells) > 1 and all("," in cell for cell in cells))
    )


def rows(blocks: Iterable[Lines], dialect: Dialect, file: File) -> Frames:
    """By the csv module, since polars' reader lets a stray quotation mark merge rows in silence."""
    first, waiting = 0, list[str]()
    for number, block in chain(blocks, [(0, [])]):
        first, lines = first or number, waiting + block
        if dialect.quotes:
            found, used = _quoted(lines, first, dialect, file, more=bool(block))
        else:
            found, used = dict(enumerate(map(dialect.literal, lines), first)), len(lines)
        if found:
            yield as_rows([*found], [*found.values()])
        first, waiting = first + used, lines[used:]


def _quoted(
    lines: list[str], first: int, dialect: Dialect, file: File, *, more: bool
) -> tuple[dict[int, str], int]:
    """Rows by line, and how many lines they took. The rest await the end of a quoted cell."""
    found, at = {}, 0
    while at < len(lines):
        start, window = at, lines[at : at + _MAX_ROW_LINES]
        try:
            for cells in (reader := dialect.reader(window, strict=True)):
                end = start + reader.line_num
                if end > at + 1 and _are_rows(lines[at:end], dialect, file):
                    file.reject(first + at, _SWALLOWS, lines[at])
                    at += 1
                    break
                found[first + at], at = "\0".join(cells), end
        except csv.Error as error:
            ran_out = "end of data" in str(error)
            if ran_out and at > start:
                continue
            has_room = len(window) < _MAX_ROW_LINES and sum(map(len, window)) < MAX_LINE_LENGTH
            if ran_out and more and has_room:
                break
            if ran_out or start + reader.line_num > at + 1:
                file.reject(first + at, _UNCLOSED, lines[at])
            else:  # Such as: ham,"Soon" he said. The marks are part of the text.
                found[first + at] = dialect.literal(lines[at])
            at += 1
    return found, at


def _are_rows(lines: list[str], dialect: Dialect, file: File) -> bool:
    """Whether each line of what parses as one row has a label of its own, in the same place."""
    if file.options.quotes or file.ours:
        return False
    split = [dialect.literal(line).split("\0") for line in lines if line.strip()]
    # Digits turn up in texts by chance, so they count only in lines of equal width.
    known = LABEL_WORDS.union(LABEL_CODES if len(set(map(len, split))) == 1 else ())
    return any(
        all(len(cells) > 1 and spelling(cells[side]) in known for cells in split)
        for side in (0, -1)
    )
