"""The starter: the packaged model that a new database scores with. docs/starter.md is its card."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from spamloop.config import ModelSettings
from spamloop.errors import ConfigError
from spamloop.model import features, training
from spamloop.model.trained import Trained
from spamloop.model.version import CalibrationBounds

VERSION = 0
PACKAGED = Path(__file__).with_name("spam.bin")
_HEADING = f"spamloop starter, features {features.VERSION}".encode()


@dataclass(frozen=True, slots=True, eq=False)
class Starter:
    classifier: Trained
    evidence: CalibrationBounds

    def to_bytes(self) -> bytes:
        return b"\n".join([_HEADING, self.evidence.to_json().encode(), self.classifier.to_bytes()])

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        _, evidence, weights = stored.split(b"\n", 2)
        return cls(training.load("default", weights), CalibrationBounds.from_json(evidence))


def configured(settings: ModelSettings) -> Starter | None:
    """The textbook kinds have none."""
    if settings.kind != "default" or settings.starter is False:
        return None
    path = PACKAGED if settings.starter is True else Path(settings.starter)
    try:
        return _read(path.absolute(), path.stat().st_mtime_ns)
    except OSError as error:
        raise ConfigError(f"model.starter: cannot read {path}: {error.strerror}.") from None


@lru_cache(maxsize=4)
def _read(path: Path, modified: int) -> Starter:
    stored = path.read_bytes()
    if not stored.startswith(_HEADING + b"\n"):
        raise ConfigError(
            f"model.starter: {path} is not a starter for this release. Build one with "
            "`python -m spamloop.datasets.starter`."
        )
    return Starter.from_bytes(stored)
