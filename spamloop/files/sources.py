"""From a path or a pipe to the plain files behind it: in a folder, in gzip, in zip."""

import gzip
import io
import lzma
import os
import re
import select
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from spamloop.errors import InputError
from spamloop.files.options import Format
from spamloop.files.reading import MAX_ARCHIVE_DEPTH, MEGABYTE, REJECTS_SUFFIX, Allowance, Notify

_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15"
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|thumbs\.db|desktop\.ini)\b.*"
    r"|.*\.(md|pdf|html|vcf|jpe?g|png|gif|heic|webp|mp[34]|m4a|mov|3gp|amr|caf)",
    re.I,
)
_HIDDEN = (".", "__MACOSX", "~$")
_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)
_POLL_SECONDS = 0.1  # between calls of `stopped`


class Source(NamedTuple):
    name: str
    chunks: Iterator[bytes]
    file: IO[bytes] | None  # None for a pipe
    allowance: Allowance
    format: Format | None = None  # set where the first bytes leave no doubt


class Stopped(Exception):
    """Unlike the end of a pipe, this does not make half a line a message."""


def of_path(path: Path, notify: Notify, stopped: Callable[[], bool]) -> Iterator[Source]:
    if path.is_dir():
        inside = [str(file.relative_to(path)) for file in path.rglob("*") if file.is_file()]
        for name in _data_files(str(path), inside, notify):
            yield from of_path(path / name, notify, stopped)
        return
    try:
        stream = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    with stream:
        yield from of_stream(str(path), stream, notify, stopped)


def of_stream(
    name: str, stream: io.BufferedReader, notify: Notify, stopped: Callable[[], bool]
) -> Iterator[Source]:
    if stream.seekable():
        yield from _unpacked(
            name, stream, Allowance(name, os.fstat(stream.fileno()).st_size), notify
        )
        return
    chunks = _arrivals(stream, stopped)
    head = next(chunks, b"")
    if not head.startswith((_GZIP, _ZIP, _PARQUET)):
        yield Source(name, chain([head], chunks), None, Allowance(name, 0))
        return
    with tempfile.TemporaryFile() as copy:
        size = sum(map(copy.write, chain([head], chunks)))
        copy.seek(0)
        yield from _unpacked(name, copy, Allowance(name, size), notify)


def _arrivals(pipe: io.BufferedReader, stopped: Callable[[], bool]) -> Iterator[bytes]:
    """All that has arrived, so that a fast sender gets large batches. A stop has one last read."""
    if os.name == "nt":  # where a pipe cannot be asked whether it has anything
        yield from iter(partial(pipe.read1, MEGABYTE), b"")
        return
    while True:
        is_last, chunk, ended = stopped(), b"", False
        select.select([pipe], [], [], 0 if is_last else _POLL_SECONDS)
        while len(chunk) < MEGABYTE and not ended and select.select([pipe], [], [], 0)[0]:
            chunk += (more := pipe.read1(MEGABYTE))
            ended = not more
        if chunk:
            yield chunk
        if ended:
            return
        if is_last:
            raise Stopped


def _unpacked(
    name: str, file: IO[bytes], allowance: Allowance, notify: Notify, depth: int = 0
) -> Iterator[Source]:
    """By way of temporary files, so that a damaged archive is refused before its rows are used."""
    head = file.read(MEGABYTE)
    if not head.startswith((_GZIP, _ZIP)):
        chunks = chain([head], iter(partial(file.read, MEGABYTE // 4), b""))
        yield Source(name, chunks, file, allowance, "parquet" if head[:5] == _PARQUET else None)
        return
    if depth == MAX_ARCHIVE_DEPTH:
        raise InputError(f"{name}: archives are nested over the limit of {depth}. Unpack it.")
    file.seek(0)
    try:
        if head.startswith(_ZIP) and "xl/workbook.xml" in zipfile.ZipFile(file).namelist():
            yield Source(name, iter(()), file, allowance, "xlsx")
            return
        for inner_name, packed in _members(name, file, head.startswith(_GZIP), notify):
            with packed, tempfile.TemporaryFile() as copy:
                while chunk := packed.read(MEGABYTE):
                    values = len(chunk) - len(chunk.translate(None, b"\r\n,[{<"))
                    allowance.spend(copy.write(chunk), values)
                copy.seek(0)
                yield from _unpacked(inner_name, copy, allowance, notify, depth + 1)
    except _DAMAGE:
        raise InputError(
            f"{name}: the archive is damaged, cut short or locked by a password. "
            "Unpack it or fetch it again."
        ) from None


def _members(
    name: str, file: IO[bytes], is_gzip: bool, notify: Notify
) -> Iterator[tuple[str, IO[bytes] | gzip.GzipFile]]:
    if is_gzip:
        yield name, gzip.GzipFile(fileobj=file, mode="rb")
        return
    archive = zipfile.ZipFile(file)
    members = [member.filename for member in archive.infolist() if not member.is_dir()]
    if "mimetype" in members or "[Content_Types].xml" in members:
        raise InputError(f"{name}: this kind of document is not read. Save it as xlsx or CSV.")
    for member in _data_files(name, members, notify):
        yield f"{name}/{member}", archive.open(member)


def _data_files(holder: str, names: list[str], notify: Notify) -> list[str]:
    found: list[str] = []
    others: list[str] = []
    is_phone = "messages.ndjson" in names  # SMS Import / Export, whose media may have any name
    for name in sorted(set(names)):
        path = PurePath(name)
        if not any(part.startswith(_HIDDEN) and part != ".." for part in path.parts):
            is_other = _NOT_DATA.fullmatch(path.name) or (is_phone and path.parts[0] == "data")
            (others if is_other or name.endswith(REJECTS_SUFFIX) else found).append(name)
    if others:
        more = f" and {len(others) - 3:,} more" if others[3:] else ""
        notify(f"{holder}: passed over {', '.join(others[:3])}{more}.")
    if not found:
        raise InputError(f"{holder} holds no files of messages. Check the path.")
    return found
