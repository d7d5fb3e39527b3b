"""Fetches one file of a zip archive, and keeps it only if its checksum is right."""

import hashlib
import io
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from spamloop.clock import monotonic
from spamloop.errors import SpamloopError

_MAX_BYTES = 10_000_000


class DownloadError(SpamloopError):
    """The file could not be had. The message is the cause alone."""


@dataclass(frozen=True, slots=True)
class Download:
    """The checksum is the member's, because an archive may be packed anew."""

    url: str
    member: str
    sha256: str
    timeout_seconds: float = 5.0

    def is_at(self, path: Path) -> bool:
        try:
            return hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256
        except OSError:
            return False

    def save(self, path: Path) -> None:
        try:
            with zipfile.ZipFile(self._fetch()) as archive, archive.open(self.member) as member:
                content = member.read(_MAX_BYTES)
            if hashlib.sha256(content).hexdigest() != self.sha256:
                raise DownloadError("the checksum is wrong")
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                partial = Path(folder, path.name)
                partial.write_bytes(content)
                partial.replace(path)
        except (zipfile.BadZipFile, zlib.error, KeyError):
            raise DownloadError("the answer is not the expected archive") from None
        except (OSError, HTTPException) as error:
            raise DownloadError(str(getattr(error, "reason", error))) from None

    def _fetch(self) -> io.BytesIO:
        # The socket's timeout alone would let a trickling server hold us for ever.
        deadline = monotonic() + 3 * self.timeout_seconds
        archive = io.BytesIO()
        with urlopen(self.url, timeout=self.timeout_seconds) as response:
            while chunk := response.read1(65_536):
                archive.write(chunk)
                if monotonic() > deadline:
                    raise DownloadError("timed out")
                if archive.tell() > _MAX_BYTES:
                    raise DownloadError("the answer is too large")
        return archive
