"""The files of a run. They replace those of an earlier run, and nothing else."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl

from spamloop.atomic import replacing
from spamloop.errors import InputError
from spamloop.files.export import protect
from spamloop.report.notation import listed
from spamloop.simulate import reviewer
from spamloop.simulate.arms import FROZEN, FROZEN_EIGHT
from spamloop.simulate.comparison import contenders_of, runs_table
from spamloop.simulate.results import TIME
from spamloop.simulate.run import Played
from spamloop.storage import engines, ledger, replays, state
from spamloop.storage.database import Database

_COLUMNS = (
    *("number", "id", "phase", "text", "truth", "first_seen", "attacked"),
    *("p_spam", "route", "model_version", "review_label", "folder"),
    *("frozen_p_spam", "frozen_route", "eight_p_spam", "eight_route"),
    *("sender", "account", "cause", "delivered_after"),
)
_LOG_COLUMNS = (
    *("number", "id", "time", "text", "truth", "sender", "account"),
    *("p_spam", "route", "cause", "model_version", "review_label", "folder"),
    *("frozen_p_spam", "frozen_route", "delivered_after"),
)
_OPENINGS = {
    "messages.csv": tuple(",".join(columns[:5]) for columns in (_COLUMNS, _LOG_COLUMNS)),
    "runs.csv": ("arm,seed,",),
}
# In the state table: how many messages the run left, and how much of people's work.
_SIMULATED_KEY, _WORK_KEY = "simulated messages", "simulated work"


def check_tables(folder: Path) -> None:
    for path in filter(Path.exists, map(folder.joinpath, _OPENINGS)):
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            if not file.readline(200).startswith(_OPENINGS[path.name]):
                advice = "Move it, or choose another --out."
                raise InputError(f"{path} is not from a simulation. {advice}")


@contextmanager
def privately(folder: Path) -> Iterator[None]:
    """The files hold users' texts, so only their owner may read them, as with a database."""
    before = os.umask(0o077)
    try:
        for path in map(folder.joinpath, ("report.html", "summary.json", *_OPENINGS)):
            if path.is_file():
                path.chmod(0o600)
        yield
    finally:
        os.umask(before)


def write_tables(run: Played, folder: Path) -> None:
    others = {
        f"{name}_{column}": run.results[arm][column] if arm in run.results else None
        for name, arm in (("frozen", FROZEN), ("eight", FROZEN_EIGHT))
        for column in ("p_spam", "route")
    }
    time = TIME.dt.strftime("%FT%TZ") if run.plan.is_dated else None
    # Times since 1970 are exact to a microsecond or so, and that error depends on the day.
    waits = pl.col("delivered_after").round(1)
    table = run.live.with_columns(waits, review_label="answer", time=time, **others)
    columns = _COLUMNS if run.plan.scenario else (*_LOG_COLUMNS, *run.plan.known)
    _write(table.select(columns), folder / "messages.csv")
    if len(contenders_of(run)) > 1:
        _write(runs_table(run), folder / "runs.csv", as_given=[*run.arms[0].varied])
    else:
        (folder / "runs.csv").unlink(missing_ok=True)


def _write(table: pl.DataFrame, path: Path, as_given: list[str] | None = None) -> None:
    table = table.with_columns(pl.col(pl.Float64).round(6), pl.col(pl.Boolean).cast(pl.Int8))
    for column in table.select(pl.col(pl.String).exclude(as_given or [])):
        changed = {old: new for old in column.drop_nulls().unique() if (new := protect(old)) != old}
        table = table.with_columns(column.replace(changed)) if changed else table
    with replacing(path) as draft, draft.open("wb") as file:
        # Without the byte-order mark Excel does not read CSV as UTF-8.
        file.write(f"{','.join(table.columns)}\r\n".encode("utf-8-sig"))
        table.write_csv(
            file, include_header=False, line_terminator="\r\n", quote_style="non_numeric"
        )


@contextmanager
def run_database(address: str) -> Iterator[str]:
    """Gives the address to simulate in. A file takes its place only if the run is completed."""
    file = engines.sqlite_file(engines.parse_address(address))
    _require_replaceable(file or address)
    if file is None:
        yield address
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".unfinished-") as folder:
        unfinished = Path(folder, file.name)
        yield str(unfinished)
        with closing(Database(unfinished)) as database, database.write() as connection:
            state.put(connection, _SIMULATED_KEY, ledger.read(connection).messages)
            state.put(connection, _WORK_KEY, replays.work_of_people(connection, reviewer.NAME))
        _require_replaceable(file)
        # SQLite would replay the old log into the new file.
        for suffix in ("-wal", "-shm"):
            Path(f"{file}{suffix}").unlink(missing_ok=True)
        unfinished.replace(file)


def _require_replaceable(address: str | Path) -> None:
    if isinstance(address, Path) and not address.exists():
        return
    with closing(Database(address)) as database, database.read() as connection:
        totals, simulated = ledger.read(connection), state.get(connection, _SIMULATED_KEY)
        work = replays.work_of_people(connection, reviewer.NAME)
        # An earlier release's run noted none, and its examples are its seed set.
        left = state.get(connection, _WORK_KEY, {"examples": work["examples"]})
    is_empty = not totals.messages and totals.active_version is None
    if not is_empty and not (database.file and totals.messages == simulated):
        raise InputError(
            f"{database.name} holds messages that are not a simulation's, so it is left alone. "
            "Move it, or choose another --out or --db."
        )
    if added := [kind for kind, count in work.items() if count > left.get(kind, 0)]:
        raise InputError(
            f"{database.name} has {listed(added)} that a person added, so it is left alone. "
            "Move or delete it, or choose another --out."
        )
