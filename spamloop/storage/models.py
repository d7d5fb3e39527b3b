"""Model versions, of which the old lose their weights, and the runs that made or chose them."""

import math
from dataclasses import asdict, dataclass, fields

from sqlalchemy import Connection, func, select

from spamloop.config import ModelKind
from spamloop.errors import NotFoundError
from spamloop.records import ModelSummary, Run, RunVerdict
from spamloop.storage import ledger, rows, state
from spamloop.storage.schema import model_versions, runs

UNFINISHED = ("running", "failed", "missed")

_REPLAYED = "replayed runs"
_v, _r = model_versions.c, runs.c
_KEPT = func.length(_v.weights) > 0
_RUNS = select(*(_r[field.name] for field in fields(Run))).order_by(_r.id.desc())
_LAST_FINISHED = _RUNS.where(*(_r.verdict != each for each in UNFINISHED)).limit(1)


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


def add_run(connection: Connection, run: Run) -> int:
    return rows.append_one(connection, runs, asdict(run))


def finish_run(
    connection: Connection, number: int, verdict: RunVerdict, reason: str, version: int | None
) -> None:
    chosen = runs.update().where(_r.id == number)
    connection.execute(chosen.values(verdict=verdict, reason=reason, version=version))


def close_unfinished_run(connection: Connection, verdict: RunVerdict, reason: str) -> None:
    unfinished = runs.update().where(_r.id == last_run_number(connection))
    connection.execute(
        unfinished.where(_r.verdict == "running").values(verdict=verdict, reason=reason)
    )


def last_run_number(connection: Connection) -> int:
    return rows.last_key(connection, _r.id)


def mark_replayed(connection: Connection, *, is_over: bool) -> None:
    """A replay's clock jumps over idle time and then stops, which is no fault of a scheduler."""
    state.put(connection, _REPLAYED, last_run_number(connection) if is_over else math.inf)


def is_replayed(connection: Connection) -> bool:
    """Whether the last run was a replay's."""
    return bool(last_run_number(connection) <= state.get(connection, _REPLAYED, 0))


def latest_runs(connection: Connection, limit: int | None) -> list[Run]:
    """Newest first."""
    return [Run(*row) for row in connection.execute(_RUNS.limit(limit))]


def last_finished_run(connection: Connection) -> Run | None:
    """The newest run that reached a verdict on its labels."""
    row = connection.execute(_LAST_FINISHED).first()
    return Run(*row) if row else None


def active_before(connection: Connection, version: int) -> int:
    """The version that `version` first replaced, or 0."""
    promotion = select(func.min(_r.id)).where(_r.version == version).scalar_subquery()
    earlier = select(_r.version).where(_r.id < promotion).order_by(_r.id.desc())
    return connection.scalar(earlier.limit(1)) or 0
