"""`spamloop simulate`: a scenario through the whole loop."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from spamloop.cli.backtest import Compare, Seed, Seeds, Vary, folders_near, play, spare_inputs
from spamloop.cli.options import ConfigFile, Json
from spamloop.cli.output import print_json, print_table
from spamloop.cli.reading import reader_flags
from spamloop.config import Config
from spamloop.datasets.corpus import load_collection
from spamloop.datasets.gateway import load_texts
from spamloop.datasets.inbox import INBOX_NAME, load_inbox
from spamloop.errors import InputError
from spamloop.files import ReadOptions, read_log
from spamloop.inert import note
from spamloop.simulate.plan import Plan, gateway_plan, log_plan, scenario_plan
from spamloop.simulate.scenario import GATEWAY, INBOX, describe_scenarios, load_scenario


@reader_flags
def simulate(
    scenario: Annotated[
        str, typer.Argument(metavar="[SCENARIO]", help="A name from --list, or a TOML file.")
    ] = "default",
    corpus: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Labelled messages. Default: the SMS Spam Collection."),
    ] = None,
    seed: Seed = None,
    seeds: Seeds = None,
    vary: Vary = None,
    compare: Compare = False,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="Where the files go. Default: runs/SCENARIO."),
    ] = None,
    list_only: Annotated[bool, typer.Option("--list", help="List the scenarios.")] = False,
    db: Annotated[
        str | None,
        typer.Option(metavar="PATH|URL", help="An empty database to use in place of DIR/run.db."),
    ] = None,
    config: ConfigFile = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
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
        _list_scenarios(as_json)
        return
    folder = out.expanduser() if out else Path("runs", Path(scenario).stem)
    spare_inputs(folder, corpus)
    settings = Config.load(config)
    plan_for: Callable[[Config], Plan]
    if scenario == GATEWAY:
        if corpus:
            raise InputError(
                "The gateway takes no --corpus. Replay a log with `spamloop backtest`."
            )
        plan_for = partial(gateway_plan, load_texts(settings))
    elif scenario == INBOX:
        log = read_log(corpus, reading) if corpus else load_inbox(settings)
        name, near = (corpus.name, folders_near(corpus)) if corpus else (INBOX_NAME, ())
        plan_for = partial(log_plan, name, log, start=None, scratch=folder, folders=near)
    else:
        phases = load_scenario(scenario)
        messages = load_collection(settings, corpus, reading)
        if messages.notice:
            note(messages.notice)
        plan_for, settings = partial(scenario_plan, phases, messages), phases.configure(settings)
    play(plan_for, settings, folder, config, vary or [], compare, seed, seeds, as_json, db)


def _list_scenarios(as_json: bool) -> None:
    rows = describe_scenarios().items()
    if as_json:
        print_json([{"name": name, "description": description} for name, description in rows])
    else:
        print_table(["scenario", "what happens"], rows)
