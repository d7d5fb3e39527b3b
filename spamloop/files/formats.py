"""From a file's bytes to its lines, its rows of cells, or its records."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain, dropwhile
from typing import NamedTuple

import chardet

from spamloop.files import binary, keyed, programs
from spamloop.files.file import MAX_LINE_LENGTH, MEGABYTE, File, Frames, Lines
from spamloop.files.names import named_for
from spamloop.files.opening import PARQUET, ZIP
from spamloop.files.options import Format
from spamloop.inert import clean

_XML = re.compile(r"\s*<(\?xml|!DOCTYPE smses|smses|allsms)\b")
_JSON_ARRAY = re.compile(r'\s*\[\s*(\{\s*"|"(?:[^"\\\n]++|\\.)*+"\s*(,|\]\s*\Z)|\]?\s*\Z)')
_JSON_OBJECT = re.compile(r'\s*\{\s*("[^"\n]*"\s*:|\Z)')
_WRAPPER = re.compile(r'"\s*:\s*(\[|\{\s*"0")')

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ENCODINGS = ("ascii", *_UNICODE, "cp1252", "cp1251", "gb18030")


class Contents(NamedTuple):
    """One of these, or none if the file is empty. Lines may still be a table."""

    lines: Iterator[Lines] | None = None
    rows: Frames | None = None
    records: Iterator[list[keyed.Record]] | None = None


def contents(file: File, is_table: binary.TableTest) -> Contents:
    """`is_table` tells the wanted sheet of a workbook from the others."""
    packets, kind = iter(file.chunks), file.options.format
    start = next(packets, b"")
    if kind in ("parquet", "xlsx") or start.startswith((PARQUET, ZIP)):
        if file.stream is None:
            raise file.error(f"this is not {kind}. Give another --format.")
        if kind == "parquet" or (kind != "xlsx" and start.startswith(PARQUET)):
            return Contents(rows=binary.parquet_rows(file.stream, file))
        return Contents(rows=binary.workbook_rows(file.stream, file, is_table))
    for pattern, cause in programs.REFUSED.items():
        if re.match(pattern, start) and not kind:
            raise file.error(f"this is {cause}.")
    chunks, head = _decoded(start, packets, file), ""
    for chunk in chunks:
        head = (head + chunk).removeprefix("\ufeff")
        if (head.strip() and ("\n" in head.lstrip() or "\r" in head)) or len(head) > 4096:
            break
    if head.count("\ufffd") > max(40, len(head) / 5):
        raise file.error("this is not text. Save it as CSV, or give the right --encoding.")
    if not head:
        return Contents()
    if file.stream and len(start) < MEGABYTE:
        # The last line of a small file belongs to the sample, with a line end or without.
        head += "".join(chunks) + "\n"
    chunks, kind = chain([head], chunks), kind or _structured_format(head, file.suffix)
    if kind == "xml":
        return Contents(records=keyed.backup_records(chunks, file))
    if kind == "json":
        return Contents(records=keyed.document_records(chunks, file))
    lines = dropwhile(lambda block: not any(map(str.strip, block[1])), _lines(chunks, file))
    return Contents(records=keyed.line_records(lines, file)) if kind == "jsonl" else Contents(lines)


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
        is_message = named_for("text", fields) or programs.recognise(fields).name
        is_wrapper = _WRAPPER.search(first) and not is_message
        return "json" if is_wrapper or first.strip() == "{" else "jsonl"
    if _JSON_ARRAY.match(head) or suffix == ".json":
        return "json"
    # JSON Lines whose first line is damaged.
    lines = head.split("\n", 10)[:10]
    return "jsonl" if 2 * sum(map(keyed.is_object, lines)) > len(lines) else None


def _decoded(head: bytes, rest: Iterator[bytes], file: File) -> Iterator[str]:
    found = chardet.detect(
        head, max_bytes=2 * MEGABYTE, include_encodings=_ENCODINGS, no_match_encoding="utf-8"
    )["encoding"]
    # A plain start says nothing of what follows, and UTF-8 includes ASCII.
    encoding = file.options.encoding or (found if found and found != "ascii" else "utf-8")
    file.choices.append(encoding.replace("utf", "UTF"))
    try:
        "".encode(encoding)  # refuses codecs that are not for text
        chunks = codecs.iterdecode(chain([head], rest), encoding, "replace")
        yield from filter(None, map(clean, chunks))
    except (LookupError, UnicodeError):
        raise file.error(f"--encoding {encoding} cannot read it. Try utf-8 or cp1252.") from None


def _lines(chunks: Iterator[str], file: File) -> Iterator[Lines]:
    """A lone CR ends a line only where that is the rule."""
    rest, count, newline = "", 0, None
    for chunk in chain(chunks, [""]):
        if not (text := rest + (chunk or "\n" * bool(rest))):
            return
        if newline is None and ("\n" in text or "\r" in text[:-1]):
            newline = "" if text.count("\r") - text.count("\r\n") > text.count("\n") else "\n"
        lines = io.StringIO(text, newline=newline or "").readlines()
        # Only the first line can be long: the others lie within one chunk.
        if len(lines[0]) > MAX_LINE_LENGTH:
            raise file.error(
                f"line {count + 1} is longer than the limit of {MAX_LINE_LENGTH:,} "
                "characters, so reading stopped there. Put one message on each line."
            )
        rest = "" if lines[-1].endswith("\n") else lines.pop()
        if lines[(skipped := max((file.options.skip_rows or 0) - count, 0)) :]:
            yield count + skipped + 1, lines[skipped:]
        count += len(lines)
