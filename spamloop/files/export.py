"""Writes tables that a spreadsheet neither runs nor rewrites, and that the reader takes back."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from spamloop.atomic import replacing
from spamloop.errors import InputError

Cells = Sequence[str | float | None]

# What a spreadsheet takes for a formula, or for a number, date, time, truth value or error.
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}+"
_CHANGED = re.compile(
    r"(?i)'*+(?:\s*[=+\-@＝＋－＠]|[\t\r\n]|"
    rf"\s*+(?:(?=\D*+\d)(?:[\W\d]|{_MONTH}|[ap]m?|[etz])++|true|false|#[\w/]++[!?]?)\s*\Z)"
)
# With its zone a spreadsheet leaves a time as text, and other programs need it bare.
_UTC_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_XML_FORBIDS = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")
_XLSX_CELL = 32_767
_XLSX_ROWS = 2**20 - 1


def protect(value: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would not keep as it is.

    >>> [protect(value) for value in ("007", "1e5", "=A1", "m1", "2 late")]
    ["'007", "'1e5", "'=A1", 'm1', '2 late']
    >>> protect("2026-03-01T09:30:00Z"), protect("2026-03-01")
    ('2026-03-01T09:30:00Z', "'2026-03-01")
    """
    return "'" + value if _CHANGED.match(value) and not _UTC_TIME.fullmatch(value) else value


def restore(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _CHANGED.match(cell) else cell


def write_export(path: Path, names: Sequence[str], rows: Sequence[Cells]) -> None:
    """Write CSV, xlsx, JSON Lines or JSON, by the suffix of `path`."""
    if (suffix := path.suffix.lower()) not in (".csv", ".xlsx", ".jsonl", ".ndjson", ".json"):
        raise InputError(f"Cannot tell the format of {path}. End it in .csv, .xlsx or .jsonl.")
    records = (dict(zip(names, row, strict=True)) for row in rows)
    # Without the byte-order mark Excel does not read CSV as UTF-8.
    encoding = "utf-8-sig" if suffix == ".csv" else "utf-8"
    with replacing(path) as draft, draft.open("w", encoding=encoding, newline="") as file:
        if suffix == ".xlsx":
            file.buffer.write(_as_xlsx(names, rows))
        elif suffix == ".csv":
            write_csv(file, names, rows)
        elif suffix == ".json":
            json.dump([*records], file, indent=1)
        else:
            file.writelines(json.dumps(record) + "\n" for record in records)


def write_csv(file: TextIO, names: Sequence[str], rows: Iterable[Cells]) -> None:
    csv.writer(file).writerow(names)
    # Quoted, or a spreadsheet that also splits at semicolons would find a formula after one.
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [protect(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def _as_xlsx(names: Sequence[str], rows: Sequence[Cells]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    if len(rows) > _XLSX_ROWS:
        raise InputError(
            f"xlsx holds {_XLSX_ROWS:,} rows, and this export has more. Export as .csv or .jsonl."
        )
    # What a text's cell has no room for goes on in further columns, which the reader joins again.
    split = [[*map(_for_xlsx, row)] for row in rows]
    table: list[Cells] = [[c[0] for c in row] + [x for c in row for x in c[1:]] for row in split]
    more = max(map(len, table), default=0) - len(names)
    names = [*names, *(f"text ({part + 2})" for part in range(more))]
    book, packed = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("messages")
    sheet.freeze_panes = "A2"
    for column, name in enumerate(names, 1):
        sheet.column_dimensions[get_column_letter(column)].width = 100 if name == "text" else 14
    for row in [names, *table]:
        cells = [WriteOnlyCell(sheet, value) for value in row]
        for cell, value in zip(cells, row, strict=True):
            if isinstance(value, str):
                cell.data_type, cell.number_format = "s", "@"
        sheet.append(cells)
    book.save(packed)
    return packed.getvalue()


def _for_xlsx(value: str | float | None) -> Cells:
    if not isinstance(value, str):
        return [value]
    # A cell typed as text needs no apostrophe, unless the reader would take one away.
    value = value if restore(value) == value else "'" + value
    if len((whole := _escaped(value)).encode("utf-16-le")) <= 2 * _XLSX_CELL:
        return [whole]
    # An escape takes seven characters, and Excel counts an emoji as two.
    size = _XLSX_CELL // (2 if whole == value else 7)
    return [_escaped(value[at : at + size]) for at in range(0, len(value), size)]


def _escaped(value: str) -> str:
    return _XML_FORBIDS.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
