"""From a path to the plain files behind it: in a folder, in gzip, in zip."""

import gzip
import io
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import NamedTuple, cast

from spamloop.errors import InputError
from spamloop.files import rejects
from spamloop.files.limits import MAX_ARCHIVE_DEPTH, MEGABYTE, max_unpacked
from spamloop.files.options import Format
from spamloop.files.pipe import Pipe

_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15"
_NOT_DATA = re.compile(r"(readme|licen[cs]e|thumbs\.db|desktop\.ini)\b.*|.*\.(md|pdf|html)", re.I)
_HIDDEN = (".", "__MACOSX", "~$")
_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)


class Source(NamedTuple):
    name: str
    stream: io.BufferedReader
    format: Format | None = None  # set where the first bytes leave no doubt


def sources(
    path: Path, notify: Callable[[str], None], stopped: Callable[[], bool]
) -> Iterator[Source]:
    if path.is_dir():
        inside = [str(file.relative_to(path)) for file in path.rglob("*") if file.is_file()]
        for name in _data_files(str(path), inside, notify):
            yield from sources(path / name, notify, stopped)
        return
    try:
        stream = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    with stream:
        yield from unpacked(str(path), stream, notify, stopped)


def unpacked(
    name: str, stream: io.BufferedReader, notify: Callable[[str], None], stopped: Callable[[], bool]
) -> Iterator[Source]:
    if not stream.seekable():
        stream = io.BufferedReader(Pipe(stream, stopped), MEGABYTE)
    if stream.seekable() or not stream.peek(5).startswith((_GZIP, _ZIP, _PARQUET)):
        yield from _Unpacker(stream, notify).open(name, stream, 0)
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield from unpacked(name, cast(io.BufferedReader, copy), notify, stopped)


def size(stream: io.BufferedReader) -> int:
    position, end = stream.tell(), stream.seek(0, io.SEEK_END)
    stream.seek(position)
    return end


class _Unpacker:
    """Unpacks to temporary files, so that a damaged archive is refused before any row is used."""

    def __init__(self, outermost: io.BufferedReader, notify: Callable[[str], None]) -> None:
        self._limit = max_unpacked(size(outermost) if outermost.seekable() else 0)
        self._used = 0
        self._notify = notify

    def open(self, name: str, stream: io.BufferedReader, depth: int) -> Iterator[Source]:
        start = stream.peek(5)
        if not start.startswith((_GZIP, _ZIP)):
            yield Source(name, stream, "parquet" if start.startswith(_PARQUET) else None)
            return
        if depth == MAX_ARCHIVE_DEPTH:
            raise InputError(f"{name}: archives are nested over the limit of {depth}. Unpack it.")
        try:
            if start.startswith(_GZIP):
                with self._copy(name, gzip.GzipFile(fileobj=stream, mode="rb")) as inner:
                    yield from self.open(name, inner, depth + 1)
            else:
                yield from self._open_zip(name, stream, depth)
        except _DAMAGE:
            raise InputError(
                f"{name}: the archive is damaged, cut short or locked by a password. "
                "Unpack it or fetch it again."
            ) from None

    def _open_zip(self, name: str, stream: io.BufferedReader, depth: int) -> Iterator[Source]:
        archive = zipfile.ZipFile(stream)
        members = {member.filename: member for member in archive.infolist() if not member.is_dir()}
        self._check(name, sum(member.file_size for member in members.values()))
        if "xl/workbook.xml" in members:
            stream.seek(0)
            yield Source(name, stream, "xlsx")
            return
        if "mimetype" in members or "[Content_Types].xml" in members:
            raise InputError(f"{name}: this kind of document is not read. Save it as xlsx or CSV.")
        for member in _data_files(name, list(members), self._notify):
            with self._copy(name, cast(io.BufferedIOBase, archive.open(member))) as inner:
                yield from self.open(f"{name}/{member}", inner, depth + 1)

    @contextmanager
    def _copy(self, name: str, packed: io.BufferedIOBase) -> Iterator[io.BufferedReader]:
        with packed, tempfile.TemporaryFile() as copy:
            while chunk := packed.read(MEGABYTE):
                self._check(name, len(chunk))
                self._used += copy.write(chunk)
            copy.seek(0)
            yield cast(io.BufferedReader, copy)

    def _check(self, name: str, more: int) -> None:
        if self._used + more > self._limit:
            raise InputError(
                f"{name}: it unpacks to more than {self._limit // MEGABYTE:,} MB, the limit for "
                "a file of its size. If you trust it, unpack it yourself."
            )


def _data_files(holder: str, names: list[str], notify: Callable[[str], None]) -> list[str]:
    found = []
    for name in sorted(names):
        path = PurePath(name)
        if any(part.startswith(_HIDDEN) and part != ".." for part in path.parts):
            continue
        if _NOT_DATA.fullmatch(path.name) or name.endswith(rejects.SUFFIX):
            notify(f"{holder}: passed over {name}.")
        else:
            found.append(name)
    if not found:
        raise InputError(f"{holder} holds no files of messages. Check the path.")
    return found
