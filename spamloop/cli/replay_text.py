"""The end of a replay, for a terminal."""

import shutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from spamloop.cli.call import for_shell
from spamloop.cli.output import Shown, Table
from spamloop.plural import counted
from spamloop.report.notation import excerpt, listed
from spamloop.report.truth import MEASURES, Backtest, Comparison, Mean, Truth
from spamloop.report.truth_verdict import (
    backtest_verdict,
    imitations_told,
    measured,
    outcomes_told,
    waits_told,
)
from spamloop.simulate.run import Played

_SCORES = ("spam_stopped", "ham_lost", "ham_late", "cost", "calibration_error")


def told(
    run: Played, truth: Truth | None, result: Backtest | None, folder: Path, flags: Sequence[str]
) -> Iterator[Shown]:
    steps, files = {}, ["report.html", "summary.json", "messages.csv"]
    if result:
        yield _backtest(result, truth)
        steps = {} if truth else {"List the largest campaigns, to label them:": ["templates"]}
        steps["See what was blocked:"] = ["review list --in spam"]
    elif truth:
        yield _scenario(run, truth)
        waiting = counted(run.overview.status.waiting, "item")
        sentence = f"Waiting for review: {waiting}. List them, or label them yourself:"
        steps = {sentence: ["review list", "review"]}
    if truth:
        yield "", _scores(truth, "part" if result else "phase"), "", truth.tables[0].note
    if truth and (comparison := truth.comparison):
        yield "", _comparison(comparison), "", comparison.note
        yield (one.verdict for one in comparison.contenders[1:])
        files.append("runs.csv")
    yield "", f"Wrote {listed(files)} in {folder}."
    for sentence, commands in steps.items():
        yield sentence, ["  " + for_shell([*_program(), *c.split(), *flags]) for c in commands]
    yield "Open the report:", "  " + for_shell(_opener(folder / "report.html"))


def _scenario(run: Played, truth: Truth) -> Iterator[Shown]:
    seeds = counted(len(run.plan.traffic.seeds if run.plan.traffic else ()), "message")
    reviews = counted(run.live["answer"].count(), "review")
    versions = counted(run.live["model_version"].n_unique(), "model version")
    yield f"Scenario {truth.scenario}, seed {truth.seed}, on {truth.corpus}."
    used = f"The live loop had {reviews} and used {versions}."
    yield f"Trained on {seeds} and streamed {len(run.live):,}. {used}", truth.notice or None
    if truth.outcomes:
        yield "", f"It {outcomes_told(truth.outcomes)}.", waits_told(truth.outcomes)


def _backtest(result: Backtest, truth: Truth | None) -> Iterator[Shown]:
    total, span = result.total, f", {result.span}" if result.span else ""
    yield f"Back-test of {result.source}: {counted(total.messages, 'message')}{span}."
    yield " ".join(result.notes), "", f"{backtest_verdict(result, truth)['headline']}."
    if truth and truth.outcomes and truth.no_reviewer:
        yield waits_told(truth.outcomes)
        yield f"With no reviewer it would have {outcomes_told(truth.no_reviewer)}."
    yield f"On arrival: inbox {total.inbox:,}, held {total.held:,}, blocked {total.blocked:,}."
    if result.account_count or total.imitations:
        yield imitations_told(result)
    if result.campaigns and not truth:
        rows = (
            (c.tally.messages, c.tally.held, c.tally.blocked, c.senders, excerpt(c.example, 60))
            for c in result.campaigns
        )
        yield "", Table([">messages", ">held", ">blocked", ">senders", "top campaigns"], rows)


def _scores(truth: Truth, heading: str) -> Table:
    lines = [[heading, "filter", "stopped", "lost", "late", "/1,000", "error"]]
    for part, rows in groupby(truth.tables[0].rows, lambda row: row.part):
        for position, row in enumerate(rows):
            means = {name: getattr(row, name) for name in _SCORES}
            lines += _lines(["" if position else part, row.arm], means)
    return Table(["", "", ">spam", ">ham", ">ham", ">cost", ">calib."], lines)


def _comparison(comparison: Comparison) -> Table:
    lines = []
    for one in comparison.contenders:
        lines.append([one.name, *(measured(one.means[name].value, name) for name in MEASURES)])
        if one.differences:
            lines += _lines(["  difference"], one.differences, signed=True)
    return Table(["arm", *(f">{title.lower()}" for title in MEASURES.values())], lines)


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
