"""The active model version, loaded once and swapped when the database names another."""

from functools import lru_cache

from spamloop.config import Config
from spamloop.errors import NoModelError
from spamloop.model import starter, training
from spamloop.model.version import CalibrationBounds, Model
from spamloop.storage import ledger, models
from spamloop.storage.database import Database


class OutdatedModelError(NoModelError):
    """The stored weights belong to features that this release no longer computes."""


class DamagedModelError(NoModelError):
    """The stored version cannot be read."""


class ActiveModel:
    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        self._config = config
        self.loaded: Model | None = None

    def current(self) -> Model:
        with self._database.read() as connection:
            version = ledger.read(connection).active_version
            if (model := self.loaded) and model.version == (version or starter.VERSION):
                return model
            record = models.get(connection, version) if version else None
        model = load(record, version or 0, self._config) if record else starting(self._config)
        if model is None:
            raise NoModelError(
                f"{self._database.name} has no model yet, and these settings use no starter. "
                "Run `spamloop train` first."
            )
        self.loaded = model
        return model


def starting(config: Config) -> Model | None:
    """The model of a database that has trained none."""
    if not (found := starter.configured(config.model)):
        return None
    return Model.of(starter.VERSION, found.classifier, found.evidence, config)


# `status` asks again and again whether the active version loads.
@lru_cache(maxsize=1)
def load(record: models.ModelRecord, version: int, config: Config) -> Model:
    try:
        if record.feature_version == training.feature_version(record.kind):
            evidence = CalibrationBounds.from_json(record.evidence)
            return Model.of(version, training.load(record.kind, record.weights), evidence, config)
    except MemoryError:
        raise
    except Exception:  # JSON, zip and numpy each have their own errors for bad bytes.
        raise DamagedModelError(
            f"Model version {version} is damaged in the database. Run `spamloop retrain` to "
            "build a new one from the labels, or `spamloop models rollback`."
        ) from None
    raise OutdatedModelError(
        f"Model version {version} was built by another release. Run `spamloop retrain`."
    )
