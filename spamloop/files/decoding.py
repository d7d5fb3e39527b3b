"""From bytes to text and lines, a chunk at a time."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain

from spamloop.files.limits import MAX_LINE_LENGTH, MEGABYTE
from spamloop.files.reading import FileReading

_CHUNK = MEGABYTE // 4
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_UNDECODED = re.compile("[\udc80-\udcff]+")
_BINARY = re.compile(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
_OTHER_FILES = re.compile(
    rb"%PDF-|\x89PNG|\xd0\xcf\x11\xe0|SQLite format 3\x00|.{257}ustar[\x00 ]", re.S
)


def decoded(stream: io.BufferedReader, reading: FileReading) -> Iterator[str]:
    """Text as it arrives. A pipe is never waited on for more than it has."""
    read = stream.read1 if reading.live else stream.read
    head, chunks = read(MEGABYTE), iter(partial(read, _CHUNK), b"")
    encoding = reading.options.encoding or _encoding(head, reading)
    reading.choices.append(encoding)
    lenient = not reading.options.encoding and encoding in ("UTF-8", "Windows-1252")
    try:
        "".encode(encoding)  # refuses codecs that are not for text
        decoder = codecs.getincrementaldecoder(encoding)(
            "surrogateescape" if lenient else "surrogatepass"
        )
    except LookupError:
        raise reading.error(f"--encoding {encoding} is not known. Try utf-8 or cp1252.") from None
    line, at_start = 1, True
    for chunk in chain([head], chunks, [b""]) if head else ():
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            line += chunk.count(b"\n", 0, getattr(error, "start", 0))
            raise reading.error(
                f"line {line} is not {encoding}. Give the right --encoding."
            ) from None
        if lenient and has_surrogates(text) and (stray := _UNDECODED.search(text)):
            if encoding == "UTF-8":
                first = line + text.count("\n", 0, stray.start())
                reading.note_once(
                    "encoding",
                    f"bytes that are not UTF-8, first on line {first}, are read as Windows-1252. "
                    "--encoding overrides that.",
                )
            text = _UNDECODED.sub(_mend, text)
        line += text.count("\n")
        if text:
            yield text.removeprefix("\ufeff") if at_start else text
            at_start = False


def has_surrogates(text: str) -> bool:
    """Many times faster than a search."""
    try:
        text.encode("utf-32")
    except UnicodeEncodeError:
        return True
    return False


def _encoding(head: bytes, reading: FileReading) -> str:
    for mark, name in _MARKS.items():
        if head.startswith(mark):
            return name
    text = head.decode("utf-8", "surrogateescape")
    invalid = sum(map(len, _UNDECODED.findall(text)))
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    even, odd = head[0:4096:2].count(0), head[1:4096:2].count(0)
    sample = head[:4096]
    # Latin text has a zero in every character; other scripts at least in each line end.
    wide_ends = invalid > valid and (b"\n\x00" in sample or b"\x00\n" in sample)
    enough = 3 if wide_ends else max(3, len(sample) / 10)
    if max(even, odd) > max(enough, 2 * min(even, odd)):
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    if _OTHER_FILES.match(head) or len(_BINARY.findall(sample)) > max(40, len(sample) / 20):
        raise reading.error(
            "this is not text, xlsx, Parquet, gzip or zip. Save it as CSV, or give --encoding."
        )
    # One odd line at the start of a pipe says nothing of the lines to come.
    if invalid <= valid or (reading.live and head.count(b"\n") < 100):
        return "UTF-8"
    # Western text has an accent here and there. Whole words of high bytes are another script.
    in_words = sum(map(len, re.findall(rb"[\x80-\xff]{4,}", head)))
    if in_words > max(20, (invalid + valid) / 2):
        raise reading.error(
            "this is neither UTF-8 nor Windows-1252. Give --encoding, such as cp1251 or gb18030."
        )
    return "Windows-1252"


def _mend(stray: re.Match[str]) -> str:
    raw = stray[0].encode("utf-8", "surrogateescape")
    try:
        return raw.decode("utf-8", "surrogatepass")  # Java and MySQL write emoji this way
    except UnicodeDecodeError:
        # Five bytes have no letter in Windows-1252, and Windows reads them as Latin-1.
        return "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in raw)


def split_lines(chunks: Iterator[str], reading: FileReading) -> Iterator[list[str]]:
    """Blocks of whole lines with their ends. A lone CR ends a line only where that is the rule."""
    rest, count, newline = "", 0, None
    for chunk in chunks:
        text = rest + chunk
        if newline is None and ("\n" in text or "\r" in text[:-1]):
            newline = "" if text.count("\r") - text.count("\r\n") > text.count("\n") else "\n"
        lines = io.StringIO(text, newline=newline or "").readlines()
        rest = lines.pop() if lines and not lines[-1].endswith("\n") else ""
        if len(text) > MAX_LINE_LENGTH:
            for at, line in enumerate([*lines, rest]):
                if len(line) > MAX_LINE_LENGTH:
                    if at:
                        yield lines[:at]
                    raise reading.error(
                        f"line {count + at + 1} is longer than the limit of {MAX_LINE_LENGTH:,} "
                        "characters, so reading stopped there. Put one message on each line."
                    )
        if lines:
            count += len(lines)
            yield lines
    if rest:
        yield [rest]
