"""The active model version, loaded once and swapped when the database names another."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from spamloop.config import Config
from spamloop.errors import NoModelError
from spamloop.model import starter
from spamloop.model.categories import Categoriser, packaged
from spamloop.model.version import FEATURE_VERSIONS, Model
from spamloop.storage import categories, ledger, models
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


class ActiveCategoriser:
    """The packaged categoriser, or what retraining has made of it. Each comes with its version."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.loaded: tuple[int, Categoriser] | None = None

    def current(self) -> tuple[int, Categoriser]:
        with self._database.read() as connection:
            version, loaded = ledger.read(connection).category_version, self.loaded
            if not loaded or loaded[0] != version:
                weights = categories.weights(connection)
                learnt = Categoriser.from_bytes(weights) if weights else None
                self.loaded = loaded = version, learnt or packaged()
        return loaded


def starting(config: Config) -> Model | None:
    """The model of a database that has trained none."""
    found = starter.configured(config.model)
    return found and replace(found, config=config)


def damage(record: models.ModelRecord, version: int, config: Config) -> str:
    """What is wrong with a version that cannot be read. An outdated one is rebuilt when needed."""
    try:
        with suppress(OutdatedModelError):
            load(record, version, config)
    except DamagedModelError as error:
        return str(error)
    return ""


# `status` asks again and again whether the active version loads.
@lru_cache(maxsize=1)
def load(record: models.ModelRecord, version: int, config: Config) -> Model:
    try:
        if record.feature_version == FEATURE_VERSIONS[record.kind]:
            model = Model.from_bytes(record.kind, record.weights, record.evidence)
            return replace(model, version=version, config=config)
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
