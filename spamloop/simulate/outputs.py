"""The files of a run. They replace those of an earlier run, and nothing else."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl

from spamloop.errors import InputError
from spamloop.files.export import write_export
from spamloop.simulate.backtest import BacktestRun
from spamloop.simulate.backtest_results import TIME
from spamloop.simulate.run import FROZEN, FROZEN_EIGHT, LIVE, SimulationRun
from spamloop.storage import engines, ledger, state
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
_SIMULATED_KEY = "simulated messages"  # in the state table: how many the run left


def check_messages_file(path: Path) -> None:
    if not path.exists():
        return
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        openings = tuple(",".join(columns[:5]) for columns in (_COLUMNS, _LOG_COLUMNS))
        if not file.readline(200).startswith(openings):
            raise InputError(f"{path} is not from a simulation. Move it, or choose another --out.")


def write_messages(run: SimulationRun, path: Path) -> None:
    _write(_side_by_side(run.results), _COLUMNS, path)


def write_log(run: BacktestRun, path: Path) -> None:
    time = TIME.dt.strftime("%FT%TZ") if run.plan.is_dated else pl.lit(None)
    _write(_side_by_side(run.results, run.first).with_columns(time=time), _LOG_COLUMNS, path)


def _side_by_side(results: Mapping[str, pl.DataFrame], first: int = 1) -> pl.DataFrame:
    table = results[LIVE].with_row_index("number", first).rename({"answer": "review_label"})
    for name, arm in (("frozen", FROZEN), ("eight", FROZEN_EIGHT)):
        table = table.with_columns(
            (results[arm][column] if arm in results else pl.lit(None)).alias(f"{name}_{column}")
            for column in ("p_spam", "route")
        )
    return table


def _write(table: pl.DataFrame, columns: Sequence[str], path: Path) -> None:
    table = table.with_columns(pl.col(pl.Float64).round(6), pl.col(pl.Boolean).cast(pl.Int8))
    write_export(path, columns, table.select(columns).iter_rows())


@contextmanager
def run_database(address: str) -> Iterator[str]:
    """Gives the address to simulate in. A file takes its place only if the run is completed."""
    file = engines.sqlite_file(engines.parse_address(address))
    if file is None:
        _require_replaceable(address)
        yield address
        return
    if file.exists():
        _require_replaceable(file)
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".unfinished-") as folder:
        unfinished = Path(folder, file.name)
        yield str(unfinished)
        with closing(Database(unfinished)) as database, database.write() as connection:
            state.put(connection, _SIMULATED_KEY, ledger.read(connection).messages)
        if file.exists():
            _require_replaceable(file)
        # SQLite would replay the old log into the new file.
        for suffix in ("-wal", "-shm"):
            Path(f"{file}{suffix}").unlink(missing_ok=True)
        unfinished.replace(file)


def _require_replaceable(address: str | Path) -> None:
    with closing(Database(address)) as database, database.read() as connection:
        totals, simulated = ledger.read(connection), state.get(connection, _SIMULATED_KEY)
    is_empty = not totals.messages and totals.active_version is None
    if not is_empty and not (database.file and totals.messages == simulated):
        raise InputError(
            f"{database.name} holds messages that are not a simulation's, so it is left alone. "
            "Move it, or choose another --out or --db."
        )
