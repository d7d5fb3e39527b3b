"""Finds a file's format and hands it to that format's reader."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath

from spamloop.files import columns, delimited, json_files
from spamloop.files.decoding import decoded, split_lines
from spamloop.files.dialect import SEPARATORS, find_dialect
from spamloop.files.keyed import keyed_entries
from spamloop.files.names import EXPORT_MARK, named_for
from spamloop.files.options import Format
from spamloop.files.reading import Block, Blocks, FileReading
from spamloop.files.sms_backup import backup_records
from spamloop.files.table import table_entries
from spamloop.files.unpack import Source

_XML = re.compile(r"\s*<(\?xml|!DOCTYPE smses|smses|allsms)\b")
_JSON_ARRAY = re.compile(r'\s*\[\s*(\{\s*"|"(?:[^"\\\n]++|\\.)*+"\s*(,|\]\s*\Z)|\]?\s*\Z)')
_JSON_OBJECT = re.compile(r'\s*\{\s*("[^"\n]*"\s*:|\Z)')
_WRAPPER = re.compile(r'"\s*:\s*(\[|\{\s*"0")')


def entries(source: Source, reading: FileReading) -> Blocks:
    kind = reading.options.format or source.format
    if kind == "parquet":
        from spamloop.files.parquet import parquet_entries

        reading.choices.append("Parquet")
        return parquet_entries(source.stream, reading)
    if kind == "xlsx":
        from spamloop.files.workbook import workbook_rows

        reading.choices.append("xlsx")
        return table_entries(workbook_rows(source.stream, reading), reading)
    return _text_entries(decoded(source.stream, reading), reading)


def _text_entries(chunks: Iterator[str], reading: FileReading) -> Blocks:
    head = ""
    for chunk in chunks:
        head += chunk
        if (head.strip() and ("\n" in head.lstrip() or "\r" in head)) or len(head) > 4096:
            break
    if not head:
        return
    if not reading.live:
        # The last line of a small file belongs to the sample, with a line end or without.
        head += next(chunks, "" if head.endswith("\n") else "\n")
    chunks = chain([head], chunks)
    suffix = PurePath(reading.name.lower().removesuffix(".gz")).suffix
    kind = reading.options.format or _structured_format(head, suffix, reading)
    if kind == "xml":
        reading.choices.append("SMS Backup & Restore XML")
        yield from keyed_entries(backup_records(chunks, reading), reading)
    elif kind == "json":
        reading.choices.append("JSON")
        yield from keyed_entries(json_files.document_records(chunks, reading), reading)
    else:
        yield from _line_entries(split_lines(chunks, reading), kind, suffix, reading)


def _structured_format(head: str, suffix: str, reading: FileReading) -> Format | None:
    if _XML.match(head) or suffix == ".xml":
        return "xml"
    if suffix in (".jsonl", ".ndjson") and not re.match(r"\s*\[\s*\{", head):
        return "jsonl"
    if _JSON_OBJECT.match(head):
        first, *others = [line for line in re.split("[\r\n]+", head, maxsplit=3) if line.strip()]
        if others:
            return "jsonl" if any(map(json_files.is_object, [first, others[0]])) else "json"
        fields = re.findall(r'"([^"]*)"\s*:\s*"', first.partition("[")[0])
        is_wrapper = _WRAPPER.search(first) and not named_for("text", fields)
        return "json" if is_wrapper or first.strip() == "{" else "jsonl"
    if _JSON_ARRAY.match(head) or suffix == ".json":
        return "json"
    # JSON Lines whose first line is damaged.
    lines = head.split("\n", 10)[:10]
    return "jsonl" if 2 * sum(map(json_files.is_object, lines)) > len(lines) else None


def _line_entries(
    blocks: Iterator[list[str]], kind: Format | None, suffix: str, reading: FileReading
) -> Blocks:
    options = reading.options
    skip = options.skip_rows or 0
    head: list[str] = []
    for block in blocks:
        head += block
        if any(map(str.strip, head[skip:])):
            break
    head = head[skip:]
    if not any(map(str.strip, head)):
        return
    blocks = chain([head], blocks)
    if kind == "jsonl":
        reading.choices.append("JSON Lines")
        yield from keyed_entries(json_files.line_records(blocks, skip + 1, reading), reading)
        return
    by_flags = kind or options.header or columns.flagged(options)
    declared = bool(by_flags or reading.needs_labels or suffix in (".csv", ".tsv"))
    dialect = None if kind == "lines" else find_dialect(head, declared, reading)
    if dialect is None:
        yield from _plain_entries(blocks, skip + 1, reading)
        return
    name = SEPARATORS.get(dialect.separator, repr(dialect.separator))
    reading.choices.append(f"{name}-separated" + ("" if dialect.quotes else " with quotes as text"))
    reading.exported |= EXPORT_MARK in head[0]
    rows = delimited.rows(blocks, skip + 1, dialect, reading)
    yield from table_entries(rows, reading, dialect.separator)


def _plain_entries(blocks: Iterator[list[str]], first: int, reading: FileReading) -> Blocks:
    if reading.needs_labels:
        raise reading.error(
            "found one column and no labels. Write a label, a tab and the text on each line, "
            "or give --separator and --label-column."
        )
    reading.choices.append("plain lines")
    reading.announce("one message on each")
    for lines in blocks:
        texts, blank = [line.rstrip("\r\n") for line in lines], [""] * len(lines)
        block = Block(range(first, first + len(lines)), lines, texts, *[blank] * 6)
        yield block.where(list(map(str.strip, texts)))
        first += len(lines)
