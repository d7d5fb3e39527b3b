"""`spamloop backtest`: what the filter would have done on a log."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spamloop.cli.options import ConfigFile, Json, for_shell, same_flags
from spamloop.cli.output import print_json, progress
from spamloop.cli.reading import reader_flags
from spamloop.clock import monotonic
from spamloop.config import Config
from spamloop.errors import InputError
from spamloop.files import ReadOptions, read_log
from spamloop.inert import note

if TYPE_CHECKING:
    from spamloop.simulate.plan import Plan

_YEAR_MINUTES = 525_600
_SEEDS_TO_VARY = 5
_SECONDS_BETWEEN_NOTES = 20

Compare = Annotated[
    bool,
    typer.Option("--compare", help="Add random review, band only, no recalibration, all labels."),
]
Vary = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=A,B,…",
        help="Compare values of a setting, or of reviewer.per_day, .delay_minutes or .error_rate.",
    ),
]
Seed = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=10**9, help="The same seed gives the same run."),
]
Seeds = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Pool this many runs. Default: 1, or 5 with --vary."),
]


@reader_flags
def backtest(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Messages, with any times, senders and labels.")
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="Where the files go. Default: runs/NAME."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from", "--db", metavar="PATH|URL", help="Begin from a copy of this database."
        ),
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(metavar="SHARE", min=0, max=1, help="To review. Default: review.budget."),
    ] = None,
    delay: Annotated[
        float,
        typer.Option(metavar="MINUTES", min=0, max=_YEAR_MINUTES, help="Until a review is done."),
    ] = 15,
    per_day: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Labels a day. Default: as [review] asks, or 40."),
    ] = None,
    hours: Annotated[
        str, typer.Option(metavar="FROM-TO", help="The reviewer's hours, in UTC.")
    ] = "9-17",
    days: Annotated[
        int, typer.Option(metavar="N", min=1, max=7, help="Days of work, from Monday on.")
    ] = 5,
    per_hour: Annotated[
        int, typer.Option(metavar="N", min=1, help="The pace of a file that has no times.")
    ] = 200,
    vary: Vary = None,
    compare: Compare = False,
    seed: Seed = None,
    seeds: Seeds = None,
    config: ConfigFile = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Show what the filter would have done on your traffic.

    Replays the log on the clock of its own times, in a new database. Its labels, if it has any,
    answer what the filter asks, as one person on weekdays would, and give the true figures. Writes
    report.html, summary.json, run.db and messages.csv. Your own database is not changed.

    Examples:
      spamloop backtest last-month.csv
      spamloop backtest last-month.csv --hours 0-24 --days 7 --delay 240 --out runs/slow
      spamloop backtest last-month.csv --vary reviewer.per_day=40,80,160
      spamloop backtest last-week.jsonl --from spamloop.db
    """
    from spamloop.simulate.plan import log_plan
    from spamloop.storage.engines import parse_address, sqlite_file

    settings = Config.load(config)
    if budget is not None:
        settings = settings.updated({"review": {"budget": budget}})
    first, _, end = hours.partition("-")
    if not (first.isdecimal() and end.isdecimal()):
        raise InputError("--hours takes two whole hours, such as 9-17, 22-6 or 0-24.")
    reviewer: dict[str, Any] = {"delay_minutes": delay, "hours": (int(first), int(end))}
    reviewer |= {"days": days} | ({} if per_day is None else {"per_day": per_day})
    file = file.expanduser()
    name = "stdin" if str(file) == "-" else file.resolve().name
    folder = out.expanduser() if out else Path("runs", Path(name).stem)
    spare_inputs(folder, file, sqlite_file(parse_address(start)) if start else None)
    log = read_log(file, reading)
    folder.mkdir(parents=True, exist_ok=True)
    # Beside the run's own database: the copies are as private, and may be as large.
    with TemporaryDirectory(dir=folder, prefix=".unfinished-") as scratch:
        options = {"reviewer": reviewer, "per_hour": per_hour, "folders": folders_near(file)}
        plan = log_plan(name, log, settings, start, Path(scratch), **options)
        if vary and not plan.has_truth:
            raise InputError(f"--vary compares true figures, and {name} has too few labels.")
        compare &= plan.has_truth
        play(lambda _: plan, settings, folder, config, vary or [], compare, seed, seeds, as_json)


def spare_inputs(folder: Path, *inputs: Path | None) -> None:
    for made in (folder / "run.db", folder / "messages.csv", folder / "runs.csv"):
        if made.resolve() in (path.expanduser().resolve() for path in inputs if path):
            raise InputError(f"The run would replace its input, {made}. Give another --out.")


def folders_near(file: Path) -> tuple[Path, ...]:
    """A file that the starter was fitted on usually lies among its other corpora."""
    return tuple(file.resolve().parents[:2])


def play(
    plan_for: Callable[[Config], "Plan"],
    settings: Config,
    folder: Path,
    config: Path | None,
    vary: Sequence[str],
    compare: bool,
    seed: int | None,
    seeds: int | None,
    as_json: bool,
    database: str | None = None,
) -> None:
    """Run the plan of each seed, write the files and tell the result."""
    from spamloop.cli.simulation_text import print_run
    from spamloop.report.drift import write_report
    from spamloop.simulate import outputs
    from spamloop.simulate.arms import contenders, parse_vary
    from spamloop.simulate.backtest_results import backtest_of
    from spamloop.simulate.results import truth_of
    from spamloop.simulate.run import run_arms

    arms, seeds = contenders(parse_vary(vary), compare), seeds or (_SEEDS_TO_VARY if vary else 1)
    settings = settings if seed is None else settings.updated({"seed": seed})
    database = database or str(folder / "run.db")
    flags = same_flags(database, config)
    outputs.check_tables(folder)
    with _progress() as update:
        with outputs.run_database(database) as address:
            folder.mkdir(parents=True, exist_ok=True)
            run = run_arms(plan_for, settings, arms, seeds, address, update)
        truth = truth_of(run) if run.plan.has_truth else None
        result = None if run.plan.scenario else backtest_of(run)
        with outputs.privately(folder):
            outputs.write_tables(run, folder)
            write_report(run.overview, folder / "report.html", truth, result, for_shell(flags))

    if as_json:
        parts = [asdict(part) for part in (truth, result) if part]
        print_json({key: part[key] for part in parts for key in part} | {"out": str(folder)})
    else:
        print_run(run, truth, result, folder, flags)


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and elsewhere a line now and then."""
    noted_at = monotonic()

    def in_lines(done: int, total: int) -> None:
        nonlocal noted_at
        if monotonic() - noted_at >= _SECONDS_BETWEEN_NOTES:
            noted_at = monotonic()
            note(f"Replaying: {done / total:.0%}.")

    with progress("Replaying") as update:
        yield update if sys.stderr.isatty() else in_lines
