"""From a file's bytes to its text and format, and on to that format's reader."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath
from typing import NamedTuple

import chardet

from spamloop.files import delimited, keyed, known
from spamloop.files.delimited import SEPARATORS, find_dialect
from spamloop.files.names import EXPORT_MARK, named_for
from spamloop.files.options import Format
from spamloop.files.reading import MAX_LINE_LENGTH, Block, Blocks, FileReading
from spamloop.files.sms_backup import backup_records
from spamloop.files.sources import Source
from spamloop.files.table import table_entries

_XML = re.compile(r"\s*<(\?xml|!DOCTYPE smses|smses|allsms)\b")
_JSON_ARRAY = re.compile(r'\s*\[\s*(\{\s*"|"(?:[^"\\\n]++|\\.)*+"\s*(,|\]\s*\Z)|\]?\s*\Z)')
_JSON_OBJECT = re.compile(r'\s*\{\s*("[^"\n]*"\s*:|\Z)')
_WRAPPER = re.compile(r'"\s*:\s*(\[|\{\s*"0")')

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ENCODINGS = ("ascii", *_UNICODE, "cp1252", "cp1251", "gb18030")


class Text(NamedTuple):
    chunks: Iterator[str]
    format: Format | None  # None for lines, which may be a table
    suffix: str


def entries(source: Source, reading: FileReading) -> Blocks:
    kind = reading.options.format or source.format
    if kind not in ("parquet", "xlsx"):
        return _text_entries(source.chunks, reading)
    if source.file is None:
        raise reading.error(f"this is not {kind}. Give another --format.")
    if kind == "parquet":
        from spamloop.files.parquet import parquet_entries

        return parquet_entries(source.file, source.allowance, reading)
    from spamloop.files.workbook import workbook_entries

    return workbook_entries(source.file, source.allowance, reading)


def as_text(packets: Iterator[bytes], reading: FileReading) -> Text | None:
    """None for an empty file."""
    if not (start := next(packets, b"")):
        return None
    for pattern, cause in known.REFUSED.items():
        if re.match(pattern, start) and not reading.options.format:
            raise reading.error(f"this is {cause}.")
    chunks, head = decoded(start, packets, reading), ""
    for chunk in chunks:
        head = (head + chunk).removeprefix("\ufeff")
        if (head.strip() and ("\n" in head.lstrip() or "\r" in head)) or len(head) > 4096:
            break
    if head.count("\ufffd") > max(40, len(head) / 5):
        raise reading.error("this is not text. Save it as CSV, or give the right --encoding.")
    if not reading.live:
        # The last line of a small file belongs to the sample, with a line end or without.
        head += next(chunks, "" if head.endswith("\n") else "\n")
    if not head:
        return None
    suffix = PurePath(reading.name.lower().removesuffix(".gz")).suffix
    kind = reading.options.format or _structured_format(head, suffix)
    return Text(chain([head], chunks), kind, suffix)


def _text_entries(packets: Iterator[bytes], reading: FileReading) -> Blocks:
    if not (text := as_text(packets, reading)):
        return
    chunks, kind, suffix = text
    if kind == "xml":
        reading.choices.append("XML")
        reading.export = known.PHONE_BACKUP
        yield from keyed.entries(backup_records(chunks, reading), reading)
    elif kind == "json":
        reading.choices.append("JSON")
        yield from keyed.entries(keyed.document_records(chunks, reading), reading)
    else:
        yield from _line_entries(split_lines(chunks, reading), kind, suffix, reading)


def _structured_format(head: str, suffix: str) -> Format | None:
    if _XML.match(head) or suffix == ".xml":
        return "xml"
    if suffix in (".jsonl", ".ndjson") and not re.match(r"\s*\[\s*\{", head):
        return "jsonl"
    if _JSON_OBJECT.match(head):
        first, *others = [line for line in re.split("[\r\n]+", head, maxsplit=3) if line.strip()]
        if others:
            return "jsonl" if any(map(keyed.is_object, [first, others[0]])) else "json"
        fields = re.findall(r'"([^"]*)"\s*:\s*"', first.partition("[")[0])
        is_message = named_for("text", fields) or known.recognise(fields).name
        is_wrapper = _WRAPPER.search(first) and not is_message
        return "json" if is_wrapper or first.strip() == "{" else "jsonl"
    if _JSON_ARRAY.match(head) or suffix == ".json":
        return "json"
    # JSON Lines whose first line is damaged.
    lines = head.split("\n", 10)[:10]
    return "jsonl" if 2 * sum(map(keyed.is_object, lines)) > len(lines) else None


def _line_entries(
    blocks: Iterator[list[str]], kind: Format | None, suffix: str, reading: FileReading
) -> Blocks:
    skip = reading.options.skip_rows or 0
    head: list[str] = []
    for block in blocks:
        head += block
        if any(map(str.strip, head[skip:])):
            break
    else:
        return
    head, first = head[skip:], skip + 1
    blocks = chain([head], blocks)
    if kind == "jsonl":
        reading.choices.append("JSON Lines")
        yield from keyed.entries(keyed.line_records(blocks, first, reading), reading)
    elif kind != "lines" and (dialect := find_dialect(head, suffix, reading)):
        name = SEPARATORS.get(dialect.separator, repr(dialect.separator))
        reading.choices.append(f"{name}-separated" + " with quotes as text" * (not dialect.quotes))
        reading.ours |= EXPORT_MARK in head[0]
        rows = delimited.rows(blocks, first, dialect, reading)
        yield from table_entries(rows, reading, dialect.separator)
    elif reading.needs_labels:
        raise reading.error(
            "found one column and no labels. Write a label, a tab and the text on each line, "
            "or give --separator and --label-column."
        )
    else:
        reading.choices.append("plain lines")
        reading.announce("one message on each")
        for lines in blocks:
            texts = [line.rstrip("\r\n") for line in lines]
            block_of_texts = Block(range(first, first + len(lines)), lines, {"text": texts})
            yield block_of_texts.where(list(map(str.strip, texts)))
            first += len(lines)


def decoded(head: bytes, rest: Iterator[bytes], reading: FileReading) -> Iterator[str]:
    found = chardet.detect(
        head, max_bytes=len(head), include_encodings=_ENCODINGS, no_match_encoding="utf-8"
    )["encoding"]
    # A plain start says nothing of what follows, and UTF-8 includes ASCII.
    encoding = reading.options.encoding or (found if found and found != "ascii" else "utf-8")
    reading.choices.append(encoding.replace("utf", "UTF"))
    try:
        "".encode(encoding)  # refuses codecs that are not for text
        yield from codecs.iterdecode(chain([head], rest), encoding, "replace")
    except (LookupError, UnicodeError):
        raise reading.error(f"--encoding {encoding} cannot read it. Try utf-8 or cp1252.") from None


def split_lines(chunks: Iterator[str], reading: FileReading) -> Iterator[list[str]]:
    """Blocks of whole lines with their ends. A lone CR ends a line only where that is the rule."""
    rest, count, newline = "", 0, None
    for chunk in chunks:
        text = rest + chunk
        if newline is None and ("\n" in text or "\r" in text[:-1]):
            newline = "" if text.count("\r") - text.count("\r\n") > text.count("\n") else "\n"
        lines = io.StringIO(text, newline=newline or "").readlines()
        # Only the first line can be long: the others lie within one chunk.
        if len(lines[0]) > MAX_LINE_LENGTH:
            raise reading.error(
                f"line {count + 1} is longer than the limit of {MAX_LINE_LENGTH:,} "
                "characters, so reading stopped there. Put one message on each line."
            )
        rest = "" if lines[-1].endswith("\n") else lines.pop()
        if lines:
            count += len(lines)
            yield lines
    if rest:
        yield [rest]
