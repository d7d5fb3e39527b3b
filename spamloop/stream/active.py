"""The active model version, loaded once and swapped when the database names another."""

from spamloop.config import Config
from spamloop.errors import NoModelError
from spamloop.model import training
from spamloop.model.version import CalibrationBounds, Model
from spamloop.storage import ledger, models
from spamloop.storage.database import Database


class OutdatedModelError(NoModelError):
    """The stored weights belong to features that this release no longer computes."""


class ActiveModel:
    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        self._config = config
        self.loaded: Model | None = None

    def current(self) -> Model:
        with self._database.read() as connection:
            version = ledger.read(connection).active_version
            if version is None:
                raise NoModelError(
                    f"{self._database.name} has no model yet. Run `spamloop train` first."
                )
            if (model := self.loaded) and model.version == version:
                return model
            record = models.get(connection, version)
        kind = record.kind
        if record.feature_version != training.feature_version(kind):
            raise OutdatedModelError(
                f"Model version {version} was built by another release. Run `spamloop retrain`."
            )
        evidence = CalibrationBounds.from_json(record.evidence)
        self.loaded = model = Model(
            version,
            training.load(kind, record.weights),
            evidence,
            evidence.calibration_for(self._config),
            evidence.thresholds_for(self._config),
        )
        return model
