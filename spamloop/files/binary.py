"""The rows of an xlsx workbook or of Parquet. Each is measured before it is unpacked."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable
from typing import IO, Any

import polars as pl

from spamloop.errors import InputError
from spamloop.files.file import MAX_COLUMNS, MEGABYTE, File, Frames, as_rows, sample_of
from spamloop.files.names import position
from spamloop.inert import clean

TableTest = Callable[[list[list[str]], Any], bool]

_MAX_STYLES = 200_000
_VALUES_IN_AN_ELEMENT = 4
# How a cell holds what XML forbids, and the underscore that would look like such a code.
_ESCAPE = re.compile("_x(00[01][0-9a-f]|005f|fff[ef])_", re.I)
_SLICE = 100_000
_FIXED_LENGTH = 7  # a type of Parquet whose values polars copies for each row
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, RecursionError)


def workbook_rows(stream: IO[bytes], file: File, is_table: TableTest) -> Frames:
    """The sheet is read whole first, so that nothing is stored of a workbook that is refused."""
    # It reads a row at a time. polars' reader lays out the whole sheet, so that one stray cell in
    # a far corner costs gigabytes.
    import openpyxl

    # Its warnings are about styles and extensions, which mean nothing here.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        _measure_parts(zipfile.ZipFile(stream), file)
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        sheet = _choose_sheet(book.worksheets, file, is_table)
        rows = _of_sheet(sheet, file.options.skip_rows or 0, 2**20, file)
    except InputError:
        raise
    except Exception:  # it lets through whatever zip, XML and its own checks raise
        raise file.error("this is not a readable xlsx workbook. Save it again.") from None
    file.unit, file.choices = "row", ["xlsx", f"sheet {sheet.title!r}"]
    return rows.iter_slices()


def _measure_parts(archive: zipfile.ZipFile, file: File) -> None:
    """openpyxl makes an object of each element, and holds all styles and a whole row at once."""
    for member in archive.infolist():
        elements = 0
        with archive.open(member) as part:
            while chunk := part.read(MEGABYTE):
                elements += (more := chunk.count(b"<") - chunk.count(b"</"))
                file.allowance.spend(len(chunk), _VALUES_IN_AN_ELEMENT * more)
                if member.filename == "xl/styles.xml" and elements > _MAX_STYLES:
                    raise file.error(
                        f"its styles are over the limit of {_MAX_STYLES:,}. Save it as CSV."
                    )


def _choose_sheet(sheets: list[Any], file: File, is_table: TableTest) -> Any:
    if (wanted := file.options.sheet) is not None:
        fitting = [sheets[at] for at in position(wanted, [sheet.title for sheet in sheets])]
    else:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        samples = {sheet: sample_of(_of_sheet(sheet, 0, 100, file)) for sheet in visible}
        filled = [sheet for sheet in visible if samples[sheet]]
        fitting = [each for each in filled if is_table(samples[each], file)] or filled or sheets[:1]
    if len(fitting) != 1:
        titles = ", ".join(repr(sheet.title) for sheet in fitting or sheets)
        cause = "several sheets could hold the table" if fitting else f"no sheet is {wanted!r}"
        raise file.error(f"{cause}. Choose with --sheet among {titles}.")
    return fitting[0]


def _of_sheet(sheet: Any, skip: int, last: int, file: File) -> pl.DataFrame:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table
    rows, width = [], 0
    for values in sheet.iter_rows(min_row=skip + 1, max_row=last, values_only=True):
        cells = [_as_text(value) for value in values[:MAX_COLUMNS]]
        file.allowance.spend(len(joined := "".join(cells)) + len(values))  # cells share strings
        width = max(width, len(cells) * bool(joined.strip()))
        rows.append("\0".join(cells + [""] * (width - len(cells))) if joined else "")
    return as_rows(range(skip + 1, skip + 1 + len(rows)), rows)


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else clean(_ESCAPE.sub(lambda x: chr(int(x[1], 16)), str(value)))


def parquet_rows(stream: IO[bytes], file: File) -> Frames:
    """The names come first, as row 0."""
    file.unit, file.choices = "record", ["Parquet"]
    try:
        _measure_pages(stream, file)
        stream.seek(0)
        table = pl.scan_parquet(stream)
        names = [name for name, kind in table.collect_schema().items() if not kind.is_nested()]
        table = table.select(pl.selectors.by_name(names[:MAX_COLUMNS]))
        height = table.select(pl.len()).collect().item()
        file.allowance.spend(values=height * len(names))
        # Rows can share one long entry of a dictionary. Here they still do.
        sizes = table.select(
            pl.selectors.string().str.len_bytes().cast(pl.Int64).sum(),
            (pl.selectors.categorical() | pl.selectors.enum()).cat.len_bytes().cast(pl.Int64).sum(),
            pl.selectors.binary().bin.size().cast(pl.Int64).sum(),
        )
        file.allowance.spend(sum(map(sum, sizes.collect(engine="streaming").rows())))
        cells = pl.all().cast(pl.String).fill_null("").str.replace_all("\0", "", literal=True)
        table = table.select(pl.concat_str(cells, separator="\0"))
        header = as_rows([0], ["\0".join(map(clean, names[:MAX_COLUMNS]))])
        for start in range(0, height, _SLICE):
            joined = table.slice(start, _SLICE).collect().to_series()
            rows = as_rows(range(start + 1, start + 1 + len(joined)), joined)
            yield rows if start else pl.concat([header, rows])
    except (*_DAMAGE, LookupError, TypeError):
        raise file.error("this is not a readable Parquet file. Write it again.") from None


def _measure_pages(stream: IO[bytes], file: File) -> None:
    """polars unpacks a page whatever its size, and tells no sizes. Numbers are Thrift's fields."""
    stream.seek(-8, io.SEEK_END)
    stream.seek(-8 - int.from_bytes(stream.read(4), "little"), io.SEEK_END)
    footer = _thrift(stream)
    fixed = sum(kind[2] for kind in footer[2] if kind.get(1) == _FIXED_LENGTH)
    file.allowance.spend(footer[3] * fixed)
    for column in [chunk[3] for row_group in footer[4] for chunk in row_group[1]]:
        end = stream.seek(column.get(11) or column[9]) + column[7]
        while stream.tell() < end:
            page = _thrift(stream)
            file.allowance.spend(abs(page[2]), values=1)
            stream.seek(abs(page[3]), io.SEEK_CUR)


def _thrift(stream: IO[bytes], kind: int = 12) -> Any:
    """The integers, lists and structures of Thrift's compact protocol. The rest is skipped."""
    if kind in (4, 5, 6):
        return (number := _varint(stream)) >> 1 ^ -(number & 1)
    if kind in (9, 10):
        count, inner = divmod(stream.read(1)[0], 16)
        count = _varint(stream) if count == 15 else count
        return [_thrift(stream, max(inner, 3)) for _ in range(count)]
    if kind == 12:
        fields, number = {}, 0
        while head := stream.read(1)[0]:
            number = number + (head >> 4) if head >> 4 else _thrift(stream, 4)
            fields[number] = _thrift(stream, head & 15)
        return fields
    length = _varint(stream) if kind == 8 else {1: 0, 2: 0, 3: 1, 7: 8}[kind]
    return length and stream.read(min(length, 2**30))[length - 1]  # fails at the end of the file


def _varint(stream: IO[bytes]) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 128 else (byte - 128 | _varint(stream) << 7) % 2**63
