"""The rows of an xlsx workbook.

openpyxl reads a row at a time. polars' reader lays out the whole sheet, so that one stray
cell in a far corner costs gigabytes.
"""

import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl

from spamloop.errors import InputError
from spamloop.files import columns
from spamloop.files.limits import MAX_COLUMNS
from spamloop.files.reading import FileReading, Rows
from spamloop.files.table import by_column, named_header

_BLOCK = 5_000
_LAST_ROW = 2**20
# How a cell holds what XML forbids, and the underscore that would look like such a code.
_ESCAPE = re.compile("_x(00[01][0-9a-f]|005f|fff[ef])_", re.I)


def workbook_rows(stream: io.BufferedReader, reading: FileReading) -> Iterator[Rows]:
    reading.unit = "row"
    # Its warnings are about styles and extensions, which mean nothing here.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheet = _choose_sheet(book.worksheets, reading)
        reading.choices.append(f"sheet {sheet.title!r}")
        rows = _rows(sheet, reading.options.skip_rows or 0)
        while block := list(islice(rows, _BLOCK)):
            yield Rows([number for number, _ in block], [cells for _, cells in block])
    except InputError:
        raise
    except Exception:  # it lets through whatever zip, XML and its own checks raise
        raise reading.error("this is not a readable xlsx workbook. Save it again.") from None


def _rows(sheet: Any, skip: int) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table
    width = 0
    rows = sheet.iter_rows(min_row=skip + 1, max_row=_LAST_ROW, values_only=True)
    for number, values in enumerate(rows, skip + 1):
        cells = [_as_text(value) for value in values[:MAX_COLUMNS]]
        if "".join(cells).strip():
            width = max(width, len(cells))
            yield number, cells + [""] * (width - len(cells))


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else _ESCAPE.sub(lambda code: chr(int(code[1], 16)), str(value))


def _choose_sheet(sheets: list[Any], reading: FileReading) -> Any:
    wanted = reading.options.sheet
    if wanted is not None:
        at = columns.position(wanted, [sheet.title for sheet in sheets])
        fitting = [] if at is None else [sheets[at]]
    else:
        samples = {
            sheet: [cells for _, cells in islice(_rows(sheet, 0), 50)]
            for sheet in sheets
            if sheet.sheet_state == "visible"
        }
        filled = [sheet for sheet, rows in samples.items() if rows]
        tables = [sheet for sheet in filled if _is_table(samples[sheet], reading)]
        fitting = tables or filled or sheets[:1]
    if len(fitting) != 1:
        titles = ", ".join(repr(sheet.title) for sheet in fitting or sheets)
        cause = "several sheets could hold the messages" if fitting else f"no sheet is {wanted!r}"
        raise reading.error(f"{cause}. Choose with --sheet among {titles}.")
    return fitting[0]


def _is_table(rows: list[list[str]], reading: FileReading) -> bool:
    return named_header(rows, reading.options)[0] > 0 or any(
        columns.label_share(cells, reading.options, codes=False) > 0.5
        for cells in by_column(rows).values()
    )
