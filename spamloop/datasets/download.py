"""Fetches a public file into the user's cache, and keeps it only if its checksum is right."""

import hashlib
import io
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from spamloop.clock import monotonic
from spamloop.errors import SpamloopError

_MAX_BYTES = 10_000_000
_WHOLE_FILE_TIMEOUTS = 12


class DownloadError(SpamloopError):
    """The file could not be had. The message is the cause alone, as a clause."""


def cache_folder() -> Path:
    return user_cache_path("spamloop")


@dataclass(frozen=True, slots=True)
class Download:
    """`urls` are tried in turn. From a zip archive the member `name` is taken, and the checksum
    is the member's, because an archive may be packed anew."""

    urls: tuple[str, ...]
    name: str
    sha256: str
    timeout_seconds: float = 5.0

    def is_at(self, path: Path) -> bool:
        try:
            return hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256
        except OSError:
            return False

    def cached(self) -> Path:
        """The file in the cache, downloaded first if it is missing or damaged."""
        if self.is_at(path := cache_folder() / self.name):
            return path
        if os.environ.get("SPAMLOOP_OFFLINE", "") not in ("", "0"):
            raise DownloadError("SPAMLOOP_OFFLINE forbids downloading it")
        import pooch

        pooch.get_logger().setLevel("WARNING")
        causes = []
        for url in self.urls:
            try:
                pooch.retrieve(url, self.sha256, self.name, path.parent, downloader=self._fetch)
                return path
            except (zipfile.BadZipFile, zlib.error, KeyError):
                causes.append("the answer is not the expected archive")
            except (OSError, DownloadError) as error:
                causes.append(_first_cause(error))
            except ValueError:
                causes.append("the checksum is wrong")
        raise DownloadError(f"downloading it failed ({'; '.join(dict.fromkeys(causes))})")

    def _fetch(self, url: str, target: str, _: object) -> None:
        from pooch import HTTPDownloader

        answer = _Answer(monotonic() + _WHOLE_FILE_TIMEOUTS * self.timeout_seconds)
        HTTPDownloader(chunk_size=128, timeout=self.timeout_seconds)(url, answer, None)
        content = answer.getvalue()
        if url.endswith(".zip"):
            with zipfile.ZipFile(answer) as archive, archive.open(self.name) as member:
                content = member.read(_MAX_BYTES)
        Path(target).write_bytes(content)


class _Answer(io.BytesIO):
    """Bounded, because the socket's timeout lets a server that keeps sending hold us for ever."""

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline

    def write(self, chunk: Any) -> int:
        if monotonic() > self._deadline:
            raise DownloadError("timed out")
        if self.tell() > _MAX_BYTES:
            raise DownloadError("the answer is too large")
        return super().write(chunk)


def _first_cause(error: BaseException) -> str:
    """The HTTP client wraps a fault in several layers, each longer than the last."""
    while error.__context__:
        error = error.__context__
    return str(error)
