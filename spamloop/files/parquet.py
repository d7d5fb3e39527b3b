"""Parquet, measured before it is read a slice at a time."""

import io
from collections.abc import Iterator
from typing import IO, Any

import polars as pl

from spamloop.files.reading import MAX_COLUMNS, Allowance, Blocks, CellRows, FileReading
from spamloop.files.table import entries_below

_SLICE = 100_000
_BLOCK = 2_000
_FIXED_LENGTH = 7  # a type whose values polars copies for each row
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, RecursionError)


def parquet_entries(file: IO[bytes], allowance: Allowance, reading: FileReading) -> Blocks:
    blocks = parquet_rows(file, allowance, reading)
    (header,) = next(blocks).cells
    if head := next(blocks, None):
        yield from entries_below(header, head, blocks, reading)


def parquet_rows(file: IO[bytes], allowance: Allowance, reading: FileReading) -> Iterator[CellRows]:
    """The header comes first, by itself."""
    reading.unit = "record"
    reading.choices.append("Parquet")
    damaged = reading.error("this is not a readable Parquet file. Write it again.")
    try:
        _measure_pages(file, allowance)
    except (*_DAMAGE, LookupError, TypeError):
        raise damaged from None
    try:
        file.seek(0)
        table = pl.scan_parquet(file)
        names = [name for name, kind in table.collect_schema().items() if not kind.is_nested()]
        table = table.select(pl.selectors.by_name(names[:MAX_COLUMNS]))
        height = table.select(pl.len()).collect().item()
        allowance.spend(values=height * len(names))
        # Rows can share one long entry of a dictionary. Here they still do.
        sizes = table.select(
            pl.selectors.string().str.len_bytes().cast(pl.Int64).sum(),
            (pl.selectors.categorical() | pl.selectors.enum()).cat.len_bytes().cast(pl.Int64).sum(),
            pl.selectors.binary().bin.size().cast(pl.Int64).sum(),
        )
        allowance.spend(sum(map(sum, sizes.collect(engine="streaming").rows())))
        table = table.select(pl.all().cast(pl.String).fill_null(""))
        yield CellRows([0], [names[:MAX_COLUMNS]])
        yield from (
            CellRows(range(first, first + block.height), list(map(list, block.rows())))
            for start in range(0, height, _SLICE)
            for at, block in enumerate(table.slice(start, _SLICE).collect().iter_slices(_BLOCK))
            for first in [1 + start + at * _BLOCK]
        )
    except _DAMAGE:
        raise damaged from None


def _measure_pages(file: IO[bytes], allowance: Allowance) -> None:
    """polars unpacks a page whatever its size, and tells no sizes. Numbers are Thrift's fields."""
    file.seek(-8, io.SEEK_END)
    file.seek(-8 - int.from_bytes(file.read(4), "little"), io.SEEK_END)
    footer = _thrift(file)
    allowance.spend(footer[3] * sum(kind[2] for kind in footer[2] if kind.get(1) == _FIXED_LENGTH))
    for column in [chunk[3] for row_group in footer[4] for chunk in row_group[1]]:
        end = file.seek(column.get(11) or column[9]) + column[7]
        while file.tell() < end:
            page = _thrift(file)
            allowance.spend(abs(page[2]), values=1)
            file.seek(abs(page[3]), io.SEEK_CUR)


def _thrift(file: IO[bytes], kind: int = 12) -> Any:
    """The integers, lists and structures of Thrift's compact protocol. The rest is skipped."""
    if kind in (4, 5, 6):
        return (number := _varint(file)) >> 1 ^ -(number & 1)
    if kind in (9, 10):
        count, inner = divmod(file.read(1)[0], 16)
        return [
            _thrift(file, max(inner, 3)) for _ in range(_varint(file) if count == 15 else count)
        ]
    if kind == 12:
        fields, number = {}, 0
        while head := file.read(1)[0]:
            number = number + (head >> 4) if head >> 4 else _thrift(file, 4)
            fields[number] = _thrift(file, head & 15)
        return fields
    length = _varint(file) if kind == 8 else {1: 0, 2: 0, 3: 1, 7: 8}[kind]
    return length and file.read(min(length, 2**30))[length - 1]  # fails at the end of the file


def _varint(file: IO[bytes]) -> int:
    byte = file.read(1)[0]
    return byte if byte < 128 else (byte - 128 | _varint(file) << 7) % 2**63
