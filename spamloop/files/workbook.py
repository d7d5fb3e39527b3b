"""The rows of an xlsx workbook.

openpyxl reads a row at a time. polars' reader lays out the whole sheet, so that one stray
cell in a far corner costs gigabytes.
"""

import re
import warnings
import zipfile
from collections.abc import Callable
from typing import IO, Any

import openpyxl

from spamloop.errors import InputError
from spamloop.files import columns
from spamloop.files.reading import MAX_COLUMNS, MEGABYTE, Allowance, Blocks, CellRows, FileReading
from spamloop.files.table import named_header, table_entries

_Test = Callable[[list[list[str]], Any], bool]

_BLOCK = 5_000
_LAST_ROW = 2**20
_MAX_STYLES = 200_000
_VALUES_IN_AN_ELEMENT = 4
# How a cell holds what XML forbids, and the underscore that would look like such a code.
_ESCAPE = re.compile("_x(00[01][0-9a-f]|005f|fff[ef])_", re.I)


def workbook_entries(file: IO[bytes], allowance: Allowance, reading: FileReading) -> Blocks:
    rows = workbook_rows(file, allowance, reading, _is_table)
    starts = range(0, len(rows.cells), _BLOCK)
    blocks = (CellRows(rows.lines[at : at + _BLOCK], rows.cells[at : at + _BLOCK]) for at in starts)
    return table_entries(blocks, reading)


def workbook_rows(
    file: IO[bytes], allowance: Allowance, reading: FileReading, is_table: _Test
) -> CellRows:
    """The sheet is read whole first, so that nothing is stored of a workbook that is refused."""
    reading.unit = "row"
    # Its warnings are about styles and extensions, which mean nothing here.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        _measure(zipfile.ZipFile(file), allowance, reading)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheet = _choose_sheet(book.worksheets, allowance, reading, is_table)
        rows = _rows(sheet, reading.options.skip_rows or 0, _LAST_ROW, allowance)
    except InputError:
        raise
    except Exception:  # it lets through whatever zip, XML and its own checks raise
        raise reading.error("this is not a readable xlsx workbook. Save it again.") from None
    reading.choices += "xlsx", f"sheet {sheet.title!r}"
    return rows


def _measure(archive: zipfile.ZipFile, allowance: Allowance, reading: FileReading) -> None:
    """openpyxl makes an object of each element, and holds all styles and a whole row at once."""
    for member in archive.infolist():
        elements = 0
        with archive.open(member) as part:
            while chunk := part.read(MEGABYTE):
                more = chunk.count(b"<") - chunk.count(b"</")
                allowance.spend(len(chunk), _VALUES_IN_AN_ELEMENT * more)
                elements += more
                if member.filename == "xl/styles.xml" and elements > _MAX_STYLES:
                    raise reading.error(
                        f"its styles are over the limit of {_MAX_STYLES:,}. Save it as CSV."
                    )


def _rows(sheet: Any, skip: int, last: int, allowance: Allowance) -> CellRows:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table
    lines, rows, width = [], [], 0
    found = sheet.iter_rows(min_row=skip + 1, max_row=last, values_only=True)
    for number, values in enumerate(found, skip + 1):
        cells = [_as_text(value) for value in values[:MAX_COLUMNS]]
        allowance.spend(len(joined := "".join(cells)) + len(values))  # cells can share one string
        if joined.strip():
            width = max(width, len(cells))
            lines.append(number)
            rows.append(cells + [""] * (width - len(cells)))
    return CellRows(lines, rows)


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else _ESCAPE.sub(lambda code: chr(int(code[1], 16)), str(value))


def _choose_sheet(
    sheets: list[Any], allowance: Allowance, reading: FileReading, is_table: _Test
) -> Any:
    wanted = reading.options.sheet
    if wanted is not None:
        at = columns.position(wanted, [sheet.title for sheet in sheets])
        fitting = [] if at is None else [sheets[at]]
    else:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        samples = {sheet: _rows(sheet, 0, 100, allowance).cells for sheet in visible}
        filled = [sheet for sheet, rows in samples.items() if rows]
        tables = [sheet for sheet in filled if is_table(samples[sheet], reading)]
        fitting = tables or filled or sheets[:1]
    if len(fitting) != 1:
        titles = ", ".join(repr(sheet.title) for sheet in fitting or sheets)
        cause = "several sheets could hold the table" if fitting else f"no sheet is {wanted!r}"
        raise reading.error(f"{cause}. Choose with --sheet among {titles}.")
    return fitting[0]


def _is_table(rows: list[list[str]], reading: FileReading) -> bool:
    return named_header(rows, reading.options)[0] > 0 or any(
        columns.label_share(cells, reading.options, codes=False) > 0.5
        for cells in columns.by_column(rows).values()
    )
