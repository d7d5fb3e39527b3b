"""Parquet, a slice at a time."""

import io
from collections.abc import Iterator
from itertools import chain

import polars as pl

from spamloop.files.layout import Layout
from spamloop.files.limits import MEGABYTE, max_unpacked
from spamloop.files.reading import Blocks, FileReading, Rows
from spamloop.files.table import SAMPLE_ROWS
from spamloop.files.unpack import size

_SLICE = 100_000
_BLOCK = 2_000


def parquet_entries(stream: io.BufferedReader, reading: FileReading) -> Blocks:
    reading.unit = "record"
    try:
        limit = max_unpacked(size(stream))
        table = pl.scan_parquet(stream)
        names = [name for name, kind in table.collect_schema().items() if not kind.is_nested()]
        table = table.select(pl.selectors.by_name(names).cast(pl.String).fill_null(""))
        blocks = _rows(table, limit, reading)
        if head := next(blocks, None):
            layout = Layout(names, head.cells[:SAMPLE_ROWS], reading, ",")
            yield from layout.entries(chain([head], blocks))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise reading.error("this is not a readable Parquet file. Write it again.") from None


def _rows(table: pl.LazyFrame, limit: int, reading: FileReading) -> Iterator[Rows]:
    number, unpacked = 0, 0
    while (part := table.slice(number, _SLICE).collect()).height:
        lengths = part.select(pl.all().str.len_bytes().cast(pl.Int64).sum())
        unpacked += sum(lengths.row(0)) + part.height
        if unpacked > limit:
            raise reading.error(
                f"it unpacks to more than {limit // MEGABYTE:,} MB, the limit for a file of its "
                "size. If you trust it, write it as CSV."
            )
        for block in part.iter_slices(_BLOCK):
            yield Rows(range(number + 1, number + 1 + block.height), list(map(list, block.rows())))
            number += block.height
