"""The end of a simulation, for a terminal."""

import shutil
import sys
import sysconfig
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from spamloop.cli.options import for_shell
from spamloop.cli.output import print_table, say
from spamloop.report.formats import counted, excerpt, listed, number
from spamloop.report.truth import MEASURES, Backtest, Comparison, Mean, Table, Truth
from spamloop.report.truth_verdict import (
    backtest_verdict,
    imitations_told,
    measured,
    outcomes_told,
    waits_told,
)
from spamloop.simulate.run import Run

_SCORES = ("spam_stopped", "ham_lost", "ham_late", "cost", "calibration_error")


def print_run(
    run: Run, truth: Truth | None, result: Backtest | None, folder: Path, flags: Sequence[str]
) -> None:
    steps = {}
    if result:
        _print_backtest(result, truth)
        steps = {} if truth else {"List the commonest wordings, to label them:": ["templates"]}
        steps["See what was blocked:"] = ["review list --in spam"]
    elif truth:
        _print_scenario(run, truth)
        waiting = counted(run.overview.status.waiting, "item")
        sentence = f"Waiting for review: {waiting}. List them, or label them yourself:"
        steps = {sentence: ["review list", "review"]}
    files = ["report.html", "summary.json", "messages.csv"]
    if truth:
        _print_scores(truth.tables[0], "part" if result else "phase")
    if truth and truth.comparison:
        _print_comparison(truth.comparison)
        files.append("runs.csv")
    say()
    say(f"Wrote {listed(files)} in {folder}.")
    for sentence, commands in steps.items():
        say(sentence)
        for command in commands:
            _command([*_program(), *command.split(), *flags])
    say("Open the report:")
    _command(_opener(folder / "report.html"))


def _print_scenario(run: Run, truth: Truth) -> None:
    seeds = counted(len(run.plan.traffic.seed_texts if run.plan.traffic else ()), "message")
    reviews = counted(run.live["answer"].count(), "review")
    versions = counted(run.live["model_version"].n_unique(), "model version")
    say(f"Scenario {truth.scenario}, seed {truth.seed}, on {truth.corpus}.")
    say(
        f"Trained on {seeds} and streamed {len(run.live):,}. "
        f"The live loop had {reviews} and used {versions}."
    )
    if truth.notice:
        say(truth.notice)
    if truth.outcomes:
        say()
        say(f"It {outcomes_told(truth.outcomes)}.")
        say(waits_told(truth.outcomes))


def _print_backtest(result: Backtest, truth: Truth | None) -> None:
    total = result.total
    span = f", {result.span}" if result.span else ""
    say(f"Back-test of {result.source}: {counted(total.messages, 'message')}{span}.")
    say(" ".join(result.notes))
    say()
    say(f"{backtest_verdict(result, truth)['headline']}.")
    if truth and truth.outcomes and truth.no_reviewer:
        say(waits_told(truth.outcomes))
        say(f"With no reviewer it would have {outcomes_told(truth.no_reviewer)}.")
    say(f"On arrival: inbox {total.inbox:,}, held {total.held:,}, blocked {total.blocked:,}.")
    if result.account_count or total.imitations:
        say(imitations_told(result))
    if result.campaigns and not truth:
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


def _print_scores(table: Table, heading: str) -> None:
    lines = [[heading, "filter", "stopped", "lost", "late", "/1,000", "error"]]
    for part, rows in groupby(table.rows, lambda row: row.part):
        for position, row in enumerate(rows):
            means = {name: getattr(row, name) for name in _SCORES}
            lines += _lines(["" if position else part, row.arm], means)
    say()
    print_table(["", "", ">spam", ">ham", ">ham", ">cost", ">calib."], lines)
    say()
    say(table.note)


def _print_comparison(comparison: Comparison) -> None:
    lines = []
    for one in comparison.contenders:
        lines.append([one.name, *(measured(one.means[name].value, name) for name in MEASURES)])
        if one.differences:
            lines += _lines(["  difference"], one.differences, signed=True)
    say()
    print_table(["arm", *(f">{title.lower()}" for title in MEASURES.values())], lines)
    say()
    say(comparison.note)
    for one in comparison.contenders[1:]:
        say(one.verdict)


def _lines(heads: list[str], means: dict[str, Mean], signed: bool = False) -> list[list[str]]:
    """The means and, if there were several seeds, the half-widths of their intervals below."""
    values = [*heads, *(measured(mean.value, name, signed) for name, mean in means.items())]
    if means["cost"].low is None:
        return [values]
    halves = (f"±{measured(_half_width(mean), name)}" for name, mean in means.items())
    return [values, [*("" for _ in heads), *halves]]


def _half_width(mean: Mean) -> float | None:
    if mean.value is None or mean.low is None or mean.high is None:
        return None
    return max(mean.high - mean.value, mean.value - mean.low)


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
