"""`spamloop backtest`: what the filter would have done on a log."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spamloop.cli.options import ConfigFile, Json, for_shell, same_flags
from spamloop.cli.output import print_json, progress
from spamloop.cli.reading import reader_flags
from spamloop.config import Config, validate
from spamloop.errors import InputError
from spamloop.files import ReadOptions, read_log

if TYPE_CHECKING:
    from spamloop.simulate.backtest import Plan

_YEAR_MINUTES = 525_600

Compare = Annotated[
    bool, typer.Option("--compare", help="Add random review, band only and all labels.")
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
    per_hour: Annotated[
        int, typer.Option(metavar="N", min=1, help="The pace of a file that has no times.")
    ] = 200,
    compare: Compare = False,
    config: ConfigFile = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Show what the filter would have done on your traffic.

    Replays the log on the clock of its own times, in a new database. Its labels, if it has any,
    answer only what the filter asks, and give the true figures. Writes report.html, summary.json,
    run.db and messages.csv. Your own database is not changed.

    Examples:
      spamloop backtest last-month.csv
      spamloop backtest last-month.csv --budget 0.02 --delay 240 --out runs/slow
      spamloop backtest last-week.jsonl --from spamloop.db
    """
    from spamloop.simulate.backtest import Plan
    from spamloop.simulate.reviewer import ReviewerSettings
    from spamloop.storage.engines import parse_address, sqlite_file

    settings = Config.load(config)
    if budget is not None:
        settings = settings.updated({"review": {"budget": budget}})
    reviewer = validate(ReviewerSettings, {"delay_minutes": delay}, "--delay")
    file = file.expanduser()
    name = "stdin" if str(file) == "-" else file.resolve().name
    folder = out.expanduser() if out else Path("runs", Path(name).stem)
    start_file = sqlite_file(parse_address(start)) if start else None
    spare_inputs(folder, file, start_file)
    plan = Plan(name, read_log(file, reading), start, reviewer, per_hour, folders_near(file))
    play(plan, settings, folder, config, compare=compare, as_json=as_json)


def spare_inputs(folder: Path, *inputs: Path | None) -> None:
    for made in (folder / "run.db", folder / "messages.csv"):
        if made.resolve() in (path.expanduser().resolve() for path in inputs if path):
            raise InputError(f"The run would replace its input, {made}. Give another --out.")


def folders_near(file: Path) -> tuple[Path, ...]:
    """A file that the starter was fitted on usually lies among its other corpora."""
    return tuple(file.resolve().parents[:2])


def play(
    plan: "Plan",
    settings: Config,
    folder: Path,
    config: Path | None,
    *,
    compare: bool,
    as_json: bool,
    seeds: int = 1,
    database: str | None = None,
) -> None:
    """Run `plan`, write its files and tell the result."""
    from spamloop.cli.simulation_text import print_backtest
    from spamloop.report.drift import write_report
    from spamloop.simulate import outputs
    from spamloop.simulate.backtest import run_backtests
    from spamloop.simulate.backtest_results import backtest_of, backtest_sheet, backtest_truth

    database = database or str(folder / "run.db")
    outputs.check_messages_file(folder / "messages.csv")
    with progress(f"Replaying {plan.source}") as update:
        with outputs.run_database(database) as address:
            folder.mkdir(parents=True, exist_ok=True)
            runs = run_backtests(plan, settings, seeds, address, compare, update)
            first, *others = runs
        truth = None
        if plan.has_truth:
            truth = backtest_truth(first, [*map(backtest_sheet, (first, *others))])
        result = backtest_of(first)
        outputs.write_log(first, folder / "messages.csv")
        flags = same_flags(database, config)
        write_report(first.overview, folder / "report.html", truth, result, for_shell(flags))

    if as_json:
        print_json({**(asdict(truth) if truth else {}), **asdict(result), "out": str(folder)})
    else:
        print_backtest(result, truth, folder, flags)
