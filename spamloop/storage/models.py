"""Model versions. An old one loses its weights."""

from dataclasses import asdict, dataclass, fields

from sqlalchemy import Connection, func, select

from spamloop.config import ModelKind
from spamloop.errors import NotFoundError
from spamloop.records import ModelSummary
from spamloop.storage import ledger, rows
from spamloop.storage.schema import model_versions

_v = model_versions.c
_KEPT = func.length(_v.weights) > 0


@dataclass(frozen=True, slots=True)
class ModelRecord:
    kind: ModelKind
    feature_version: int
    labels: int
    last_label_id: int
    spam_rate: float
    low: float
    block: float
    high: float
    evidence: str
    weights: bytes

    @property
    def dropped(self) -> bool:
        return not (self.weights or self.evidence)


def add_and_activate(connection: Connection, record: ModelRecord, now: float) -> int:
    first_message = ledger.read(connection).messages + 1
    values = {**asdict(record), "created_at": now, "first_message": first_message}
    version = rows.append_one(connection, model_versions, values)
    ledger.update(connection, active_version=version)
    return version


def rebuild(connection: Connection, version: int, record: ModelRecord) -> None:
    connection.execute(model_versions.update().where(_v.version == version).values(asdict(record)))


def get(connection: Connection, version: int) -> ModelRecord:
    if not 0 < version <= rows.last_key(connection, _v.version):
        raise NotFoundError(f"There is no model version {version}. See `spamloop models`.")
    query = select(*(_v[field.name] for field in fields(ModelRecord)))
    return ModelRecord(*connection.execute(query.where(_v.version == version)).one())


def summaries(connection: Connection, only_active: bool = False) -> list[ModelSummary]:
    """Oldest first."""
    active = ledger.read(connection).active_version
    stored = (_v[field.name] for field in fields(ModelSummary) if field.name in _v)
    query = select(*stored, _v.pinned_at.is_not(None).label("pinned"), _KEPT.label("kept"))
    if only_active:
        query = query.where(_v.version == active)
    return [
        ModelSummary(active=row.version == active, **row._asdict())
        for row in connection.execute(query.order_by(_v.version))
    ]


def pin(connection: Connection, version: int, at: float | None) -> None:
    connection.execute(model_versions.update().where(_v.version == version).values(pinned_at=at))


def drop_old_weights(connection: Connection, keep: int) -> None:
    """Only the newest `keep` versions, the pinned ones and the active one keep theirs."""
    old = _v.version <= rows.last_key(connection, _v.version) - keep
    unused = _v.pinned_at.is_(None) & (_v.version != ledger.read(connection).active_version)
    chosen = model_versions.update().where(old, unused, _KEPT)
    connection.execute(chosen.values(weights=b"", evidence=""))
