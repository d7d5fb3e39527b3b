"""Commands that replay traffic through the whole loop: `simulate` and `backtest`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from spamloop.cli.call import Call, for_shell, given, same_flags
from spamloop.cli.declaring import argument, command, flag, option
from spamloop.cli.output import Table, progress
from spamloop.cli.reading import FileOptions
from spamloop.clock import monotonic
from spamloop.config import Config
from spamloop.datasets.corpus import INBOX_NAME, load_collection, load_inbox
from spamloop.datasets.gateway import load_texts
from spamloop.errors import InputError
from spamloop.files import read_log
from spamloop.inert import note
from spamloop.simulate.plan import Plan, gateway_plan, log_plan, scenario_plan
from spamloop.simulate.scenario import GATEWAY, INBOX, describe_scenarios, load_scenario
from spamloop.storage.engines import parse_address, sqlite_file

_YEAR_MINUTES = 525_600
_SEEDS_TO_VARY = 5
_SECONDS_BETWEEN_NOTES = 20


@dataclass
class Runs:
    """Which runs to make, and where their files go."""

    out: Path | None = option("DIR", "Where the files go. Default: runs/NAME.")
    seed: int | None = option("N", "The same seed gives the same run.", min=0, max=10**9)
    seeds: int | None = option("N", "Pool this many runs. Default: 1, or 5 with --vary.", min=1)
    vary: list[str] | None = option(
        "KEY=A,B,…",
        "Compare values of a setting, or of reviewer.per_day, .delay_minutes or .error_rate.",
    )
    compare: bool = flag("--compare", "Add random review, band only, no recalibration, all labels.")

    def folder(self, name: str, *inputs: Path | None) -> Path:
        folder = self.out.expanduser() if self.out else Path("runs", Path(name).stem)
        for made in (folder / "run.db", folder / "messages.csv", folder / "runs.csv"):
            if made.resolve() in (path.expanduser().resolve() for path in inputs if path):
                raise InputError(f"The run would replace its input, {made}. Give another --out.")
        return folder


@command("simulate")
def simulate(
    call: Call,
    reading: FileOptions,
    runs: Runs,
    scenario: str = argument("[SCENARIO]", "A name from --list, or a TOML file.", "default"),
    corpus: Path | None = option("FILE", "Labelled messages. Default: the SMS Spam Collection."),
    list_only: bool = flag("--list", "List the scenarios."),
    db: str | None = option("PATH|URL", "An empty database to use in place of DIR/run.db."),
) -> None:
    """Replay a corpus under attack through the whole loop, beside frozen models.

    Writes report.html, summary.json, run.db and messages.csv. Your own database is not touched.

    Examples:
      spamloop simulate
      spamloop simulate --list
      spamloop simulate gateway
      spamloop simulate --vary reviewer.delay_minutes=15,1440
      spamloop simulate stacked --compare --seeds 5
      spamloop simulate my-scenario.toml --corpus messages.csv --out runs/mine
    """
    if list_only:
        rows = describe_scenarios().items()
        listed = [{"name": name, "description": description} for name, description in rows]
        call.answer(listed, Table(["scenario", "what happens"], rows))
        return
    folder, settings = runs.folder(scenario, corpus), Config.load(call.config)
    plan_for: Callable[[Config], Plan]
    if scenario == GATEWAY and corpus:
        raise InputError("The gateway takes no --corpus. Replay a log with `spamloop backtest`.")
    if scenario == GATEWAY:
        plan_for = partial(gateway_plan, load_texts(settings))
    elif scenario == INBOX:
        log = read_log(corpus, reading) if corpus else load_inbox(settings)
        name, near = (corpus.name, _folders_near(corpus)) if corpus else (INBOX_NAME, ())
        plan_for = partial(log_plan, name, log, start=None, scratch=folder, folders=near)
    else:
        phases = load_scenario(scenario)
        messages = load_collection(settings, corpus, reading)
        if messages.notice:
            note(messages.notice)
        plan_for, settings = partial(scenario_plan, phases, messages), phases.configure(settings)
    _play(call, runs, plan_for, settings, folder, db)


@command("backtest")
def backtest(
    call: Call,
    reading: FileOptions,
    runs: Runs,
    file: Path = argument("FILE", "Messages, with any times, senders and labels."),
    db: str | None = option("PATH|URL", "Begin from a copy of it.", None, "--from", "--db"),
    budget: float | None = option("SHARE", "To review. Default: review.budget.", min=0, max=1),
    delay: float = option("MINUTES", "Until a review is done.", 15, min=0, max=_YEAR_MINUTES),
    per_day: int | None = option("N", "Labels a day. Default: as [review] asks, or 40.", min=0),
    hours: str = option("FROM-TO", "The reviewer's hours, in UTC.", "9-17"),
    days: int = option("N", "Days of work, from Monday on.", 5, min=1, max=7),
    per_hour: int = option("N", "The pace of a file that has no times.", 200, min=1),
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
    settings = Config.load(call.config).updated({"review": given(budget=budget)})
    first, _, end = hours.partition("-")
    if not (first.isdecimal() and end.isdecimal()):
        raise InputError("--hours takes two whole hours, such as 9-17, 22-6 or 0-24.")
    reviewer = given(delay_minutes=delay, hours=(int(first), int(end)), days=days, per_day=per_day)
    file = file.expanduser()
    name = "stdin" if str(file) == "-" else file.resolve().name
    folder = runs.folder(name, file, sqlite_file(parse_address(db)) if db else None)
    log = read_log(file, reading)
    folder.mkdir(parents=True, exist_ok=True)
    # Beside the run's own database: the copies are as private, and may be as large.
    with TemporaryDirectory(dir=folder, prefix=".unfinished-") as scratch:
        options = given(reviewer=reviewer, per_hour=per_hour, folders=_folders_near(file))
        plan = log_plan(name, log, settings, db, Path(scratch), **options)
        if runs.vary and not plan.has_truth:
            raise InputError(f"--vary compares true figures, and {name} has too few labels.")
        runs.compare &= plan.has_truth
        _play(call, runs, lambda _: plan, settings, folder, None)


def _folders_near(file: Path) -> tuple[Path, ...]:
    """A file that the starter was fitted on usually lies among its other corpora."""
    return tuple(file.resolve().parents[:2])


def _play(
    call: Call,
    runs: Runs,
    plan_for: Callable[[Config], Plan],
    settings: Config,
    folder: Path,
    database: str | None,
) -> None:
    """Run the plan of each seed, write the files and tell the result."""
    from spamloop.cli.replay_text import told
    from spamloop.report.drift import write_report
    from spamloop.simulate import outputs
    from spamloop.simulate.arms import contenders, parse_vary
    from spamloop.simulate.backtest_results import backtest_of
    from spamloop.simulate.results import truth_of
    from spamloop.simulate.run import run_arms

    arms = contenders(parse_vary(runs.vary or []), runs.compare)
    seeds = runs.seeds or (_SEEDS_TO_VARY if runs.vary else 1)
    settings, database = settings.updated(given(seed=runs.seed)), database or str(folder / "run.db")
    flags = same_flags(database, call.config)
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
    figures = (asdict(truth) if truth else {}) | (asdict(result) if result else {})
    call.answer(figures | {"out": str(folder)}, told(run, truth, result, folder, flags))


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
