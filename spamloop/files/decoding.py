"""From bytes to text and lines, a chunk at a time."""

import codecs
import io
from collections.abc import Iterator
from itertools import chain

import chardet

from spamloop.files.limits import MAX_LINE_LENGTH
from spamloop.files.reading import FileReading

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ENCODINGS = ("ascii", *_UNICODE, "cp1252", "cp1251", "gb18030")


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
