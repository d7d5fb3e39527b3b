"""From a path or a pipe to the plain files behind it: in a folder, in gzip, in zip."""

import gzip
import io
import lzma
import os
import re
import select
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path, PurePath
from typing import IO, Any, TypeVar

from spamloop.errors import InputError
from spamloop.files.file import MEGABYTE, REJECTS_SUFFIX, Allowance, File

_F = TypeVar("_F", bound=File)

GZIP, ZIP, PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15"
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|thumbs\.db|desktop\.ini)\b.*"
    r"|.*\.(md|pdf|html|vcf|jpe?g|png|gif|heic|webp|mp[34]|m4a|mov|3gp|amr|caf)",
    re.I,
)
_HIDDEN = (".", "__MACOSX", "~$")
_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)
_MAX_DEPTH = 3
_POLL_SECONDS = 0.1  # between calls of `stopped`


class Stopped(Exception):
    """Unlike the end of a pipe, this does not make half a line a message."""


def files_in(
    origin: str | Path | bytes, file: _F, stopped: Callable[[], bool] = bool
) -> Iterator[_F]:
    """A copy of `file` for each in a path, in standard input if that is "-", or in some bytes."""
    if isinstance(origin, bytes):
        yield from _unpacked(io.BytesIO(origin), file)
    elif str(origin) == "-":
        yield from _of_stream(sys.stdin.buffer, file, stopped)
    elif (origin := Path(origin).expanduser()).is_dir():
        inside = [str(path.relative_to(origin)) for path in origin.rglob("*") if path.is_file()]
        for name in _data_files(inside, replace(file, name=str(origin))):
            yield from files_in(origin.joinpath(name), file, stopped)
    else:
        try:
            stream = origin.open("rb")
        except OSError as error:
            raise InputError(f"Cannot read {origin}: {error.strerror}. Check the path.") from None
        with stream:
            yield from _of_stream(stream, replace(file, name=str(origin)), stopped)


def _of_stream(stream: IO[bytes], file: _F, stopped: Callable[[], bool]) -> Iterator[_F]:
    if stream.seekable():
        yield from _unpacked(stream, file)
        return
    chunks = _arrivals(stream, stopped)
    chunks = chain([head := next(chunks, b"")], chunks)
    if not head.startswith((GZIP, ZIP, PARQUET)):
        yield replace(file, chunks=chunks)
        return
    with tempfile.TemporaryFile() as copy:
        copy.writelines(chunks)
        copy.seek(0)
        yield from _unpacked(copy, file)


def _arrivals(pipe: Any, stopped: Callable[[], bool]) -> Iterator[bytes]:
    """All that has arrived, so that a fast sender gets large batches. A stop has one last read."""
    if os.name == "nt":  # where a pipe cannot be asked whether it has anything
        yield from iter(partial(pipe.read1, MEGABYTE), b"")
        return
    ended = False
    while not ended:
        is_last, chunk = stopped(), b""
        select.select([pipe], [], [], 0 if is_last else _POLL_SECONDS)
        while len(chunk) < MEGABYTE and not ended and select.select([pipe], [], [], 0)[0]:
            chunk += (more := pipe.read1(MEGABYTE))
            ended = not more
        if chunk:
            yield chunk
        if is_last and not ended:
            raise Stopped


def _unpacked(stream: IO[bytes], file: _F, depth: int = 0) -> Iterator[_F]:
    """By way of temporary files, so that a damaged archive is refused before its rows are used."""
    if not depth:
        start = stream.tell()
        file = replace(file, allowance=Allowance(file.name, stream.seek(0, io.SEEK_END)))
        stream.seek(start)
    head = stream.read(MEGABYTE)
    try:
        members = zipfile.ZipFile(stream).namelist() if head.startswith(ZIP) else []
        if not head.startswith((GZIP, ZIP)) or "xl/workbook.xml" in members:
            chunks = chain([head], iter(partial(stream.read, MEGABYTE), b""))
            yield replace(file, chunks=chunks, stream=stream)
            return
        if depth == _MAX_DEPTH:
            raise file.error(f"archives are nested over the limit of {depth}. Unpack it.")
        if "mimetype" in members or "[Content_Types].xml" in members:
            raise file.error("this kind of document is not read. Save it as xlsx or CSV.")
        stream.seek(0)
        inside: Any = [(file.name, gzip.GzipFile(fileobj=stream, mode="rb"))]
        if head.startswith(ZIP):
            archive, names = zipfile.ZipFile(stream), _data_files(members, file)
            inside = ((f"{file.name}/{name}", archive.open(name)) for name in names)
        for name, packed in inside:
            with packed, tempfile.TemporaryFile() as copy:
                while chunk := packed.read(MEGABYTE):
                    values = len(chunk) - len(chunk.translate(None, b"\r\n,[{<"))
                    file.allowance.spend(copy.write(chunk), values)
                copy.seek(0)
                yield from _unpacked(copy, replace(file, name=name), depth + 1)
    except _DAMAGE:
        raise file.error(
            "the archive is damaged, cut short or locked by a password. "
            "Unpack it or fetch it again."
        ) from None


def _data_files(names: list[str], holder: File) -> list[str]:
    found: list[str] = []
    others: list[str] = []
    is_phone = "messages.ndjson" in names  # SMS Import / Export, whose media may have any name
    for name in sorted({name for name in names if not name.endswith("/")}):
        path = PurePath(name)
        if not any(part.startswith(_HIDDEN) and part != ".." for part in path.parts):
            is_other = _NOT_DATA.fullmatch(path.name) or (is_phone and path.parts[0] == "data")
            (others if is_other or name.endswith(REJECTS_SUFFIX) else found).append(name)
    if others:
        more = f" and {len(others) - 3:,} more" if others[3:] else ""
        holder.note(f"passed over {', '.join(others[:3])}{more}.")
    if not found:
        raise InputError(f"{holder.name} holds no files of messages. Check the path.")
    return found
