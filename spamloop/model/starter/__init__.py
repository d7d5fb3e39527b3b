"""The starter: the packaged model that a new database scores with. docs/starter.md is its card."""

from functools import lru_cache
from pathlib import Path

from spamloop.config import ModelSettings
from spamloop.errors import ConfigError
from spamloop.model import features
from spamloop.model.version import Model

VERSION = 0
PACKAGED = Path(__file__).with_name("spam.bin")
_HEADING = f"spamloop starter, features {features.VERSION}".encode()


def to_bytes(model: Model) -> bytes:
    return b"\n".join([_HEADING, model.evidence.to_json().encode(), model.to_bytes()])


def configured(settings: ModelSettings) -> Model | None:
    """The textbook kinds have none."""
    if settings.kind != "default" or settings.starter is False:
        return None
    path = PACKAGED if settings.starter is True else Path(settings.starter)
    try:
        return _read(path.absolute(), path.stat().st_mtime_ns)
    except OSError as error:
        raise ConfigError(f"model.starter: cannot read {path}: {error.strerror}.") from None


@lru_cache(maxsize=4)
def _read(path: Path, modified: int) -> Model:
    stored = path.read_bytes()
    if not stored.startswith(_HEADING + b"\n"):
        raise ConfigError(
            f"model.starter: {path} is not a starter for this release. Build one with "
            "`python -m spamloop.datasets.starter`."
        )
    _, evidence, weights = stored.split(b"\n", 2)
    return Model.from_bytes("default", weights, evidence)
