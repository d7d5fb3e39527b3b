"""Retraining runs and their verdicts."""

from dataclasses import asdict, fields

from sqlalchemy import Connection, func, select

from spamloop.records import Run, Verdict
from spamloop.storage import rows
from spamloop.storage.schema import runs

UNFINISHED = ("running", "failed", "missed")

_RUNS = select(*(runs.c[field.name] for field in fields(Run))).order_by(runs.c.id.desc())
_LAST_FINISHED = _RUNS.where(*(runs.c.verdict != each for each in UNFINISHED)).limit(1)


def add(connection: Connection, run: Run) -> int:
    return rows.append_one(connection, runs, asdict(run))


def finish(
    connection: Connection, number: int, verdict: Verdict, reason: str, version: int | None
) -> None:
    chosen = runs.update().where(runs.c.id == number)
    connection.execute(chosen.values(verdict=verdict, reason=reason, version=version))


def close_unfinished(connection: Connection, verdict: Verdict, reason: str) -> None:
    unfinished = runs.update().where(runs.c.id == last_number(connection))
    connection.execute(
        unfinished.where(runs.c.verdict == "running").values(verdict=verdict, reason=reason)
    )


def last_number(connection: Connection) -> int:
    return rows.last_key(connection, runs.c.id)


def latest(connection: Connection, limit: int | None) -> list[Run]:
    """Newest first."""
    return [Run(*row) for row in connection.execute(_RUNS.limit(limit))]


def last_finished(connection: Connection) -> Run | None:
    """The newest run that reached a verdict on its labels."""
    row = connection.execute(_LAST_FINISHED).first()
    return Run(*row) if row else None


def active_before(connection: Connection, version: int) -> int | None:
    """The version that `version` first replaced."""
    promotion = select(func.min(runs.c.id)).where(runs.c.version == version).scalar_subquery()
    earlier = select(runs.c.version).where(runs.c.id < promotion).order_by(runs.c.id.desc())
    replaced: int | None = connection.scalar(earlier.limit(1))
    return replaced
