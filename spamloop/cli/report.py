"""`spamloop report`: the drift report of a database."""

from pathlib import Path
from typing import Annotated

import typer

from spamloop.cli.options import (
    ConfigFile,
    Db,
    Json,
    Since,
    Until,
    for_shell,
    open_filter,
    period_of,
    same_flags,
)
from spamloop.cli.output import print_json, print_table, progress, say
from spamloop.inert import note
from spamloop.report.formats import OLD_LOG, outcome_lines


def report(
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Default: report.html, or with --json no file."),
    ] = None,
    since: Since = None,
    until: Until = None,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Write the drift report as one HTML file, with summary.json beside it.

    Examples:
      spamloop report
      spamloop report --db runs/default/run.db --out drift.html
      spamloop report --since 2026-03-01 --until 2026-03-08
      spamloop report --json
    """
    from spamloop.report.drift import summary, write_report

    period = period_of(since, until)
    flags = for_shell(same_flags(db, config))
    if out is None and not as_json:
        out = Path("report.html")
    if out and out.is_dir():
        out /= "report.html"
    with progress("Reporting"), open_filter(db, config) as spam_filter:
        overview = spam_filter.overview(*period)
        beside = write_report(overview, out, flags=flags) if out else None
    figures = summary(overview, flags=flags)
    if as_json:
        print_json(figures)
    else:
        verdict = figures["verdict"]
        say(verdict["headline"] + ".")
        names = ("What changed", "Since when", "What it cost", "What to do")
        answers = (verdict[key] for key in ("changed", "since", "cost", "action"))
        print_table(
            ["", ""], [*outcome_lines(overview.outcomes), *zip(names, answers, strict=True)]
        )
        if overview.is_old_log:
            note(OLD_LOG)
    if beside:
        note(f"Wrote {out}, and {beside.name} beside it.")
