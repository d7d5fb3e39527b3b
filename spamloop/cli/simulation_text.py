"""The end of a simulation, for a terminal."""

import shutil
import sys
import sysconfig
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

from spamloop.cli.options import for_shell
from spamloop.cli.output import print_table, say
from spamloop.report.backtest import Backtest
from spamloop.report.formats import counted, excerpt, number, percent
from spamloop.report.truth import Mean, Row, Table, Truth
from spamloop.report.truth_verdict import backtest_verdict
from spamloop.simulate.run import LIVE, SimulationRun


def print_results(truth: Truth, run: SimulationRun, folder: Path, flags: Sequence[str]) -> None:
    reviews = run.results[LIVE]["answer"].count()
    versions = run.results[LIVE]["model_version"].n_unique()
    say(f"Scenario {truth.scenario}, seed {truth.seed}, on {truth.corpus}.")
    say(
        f"Trained on {counted(len(run.traffic.seed_texts), 'message')} and streamed "
        f"{len(run.traffic.stream):,}. The live loop had {counted(reviews, 'review')} "
        f"and used {counted(versions, 'model version')}."
    )
    _print_scores(truth.tables[0], "phase")
    if truth.notice:
        say(truth.notice)
    waiting = counted(run.overview.status.waiting, "item")
    sentence = f"Waiting for review: {waiting}. List them, or label them yourself:"
    _print_next_steps(folder, flags, {sentence: ["review list", "review"]})


def print_backtest(
    result: Backtest, truth: Truth | None, folder: Path, flags: Sequence[str]
) -> None:
    total = result.total
    span = f", {result.span}" if result.span else ""
    say(f"Back-test of {result.source}: {counted(total.messages, 'message')}{span}.")
    say(" ".join(result.notes))
    say()
    say(f"{backtest_verdict(result, truth)['headline']}.")
    say(f"Inbox {total.inbox:,}, held {total.held:,}, blocked {total.blocked:,}.")
    if truth:
        _print_scores(truth.tables[0], "part")
    elif result.campaigns:
        say()
        print_table(
            [">messages", ">held", ">blocked", ">senders", "top campaigns"],
            (
                (
                    *map(number, (c.tally.messages, c.tally.held, c.tally.blocked, c.senders)),
                    excerpt(c.example, 60),
                )
                for c in result.campaigns
            ),
        )
    steps = {} if truth else {"List the commonest wordings, to label them:": ["templates"]}
    _print_next_steps(folder, flags, steps | {"See what was blocked:": ["review list --in spam"]})


def _print_scores(table: Table, heading: str) -> None:
    say()
    print_table(
        ["", "", ">spam", ">spam", ">ham", ">cost", ">calib."],
        [
            (heading, "filter", "blocked", "held", "blocked", "/1,000", "error"),
            *(
                line
                for part, rows in groupby(table.rows, lambda row: row.part)
                for position, row in enumerate(rows)
                for line in _lines("" if position else part, row)
            ),
        ],
    )
    say()
    say(table.note)


def _lines(heading: str, row: Row) -> list[list[str]]:
    """The means and, if there were several seeds, the half-widths of their intervals below."""
    cells: list[tuple[Mean, Callable[[float | None], str]]] = [
        (row.spam_blocked, percent),
        (row.spam_held, percent),
        (row.ham_blocked, percent),
        (row.cost, lambda value: number(value, 1)),
        (row.calibration_error, lambda value: number(value, 3)),
    ]
    means = [heading, row.arm, *(show(mean.value) for mean, show in cells)]
    if row.cost.low is None:
        return [means]
    return [means, ["", "", *(f"±{show(_half_width(mean))}" for mean, show in cells)]]


def _half_width(mean: Mean) -> float | None:
    if mean.value is None or mean.low is None or mean.high is None:
        return None
    return max(mean.high - mean.value, mean.value - mean.low)


def _print_next_steps(folder: Path, flags: Sequence[str], steps: dict[str, list[str]]) -> None:
    """`steps` has the commands to suggest, under the sentence that introduces them."""
    say()
    say(f"Wrote report.html, summary.json and messages.csv in {folder}.")
    for sentence, commands in steps.items():
        say(sentence)
        for command in commands:
            _command([*_program(), *command.split(), *flags])
    say("Open the report:")
    _command(_opener(folder / "report.html"))


def _command(words: Sequence[str]) -> None:
    say("  " + for_shell(words))


def _program() -> list[str]:
    """By path, because our PATH may be make's or uv's and not that of the user's shell."""
    script = shutil.which("spamloop", path=sysconfig.get_path("scripts"))
    return [_shortest(script)] if script else [_shortest(sys.executable), "-m", "spamloop"]


def _shortest(program: str) -> str:
    path = Path(program)
    return str(path.relative_to(Path.cwd())) if Path.cwd() in path.parent.parents else program


def _opener(page: Path) -> list[str]:
    opener = "open" if sys.platform == "darwin" else "xdg-open"
    if shutil.which(opener):
        return [opener, str(page)]
    return [_shortest(sys.executable), "-m", "webbrowser", page.absolute().as_uri()]
