"""`spamloop simulate`: a scenario through the whole loop."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from spamloop.cli.backtest import Compare, folders_near, play, spare_inputs
from spamloop.cli.options import ConfigFile, Json, for_shell, same_flags
from spamloop.cli.output import print_json, print_table, progress
from spamloop.cli.reading import reader_flags
from spamloop.config import Config
from spamloop.datasets.corpus import load_collection
from spamloop.datasets.gateway import gateway_log, load_texts
from spamloop.datasets.inbox import INBOX_NAME, load_inbox
from spamloop.files import ReadOptions, read_log
from spamloop.inert import note
from spamloop.simulate.backtest import Plan
from spamloop.simulate.reviewer import one_person
from spamloop.simulate.run import run_seeds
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
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=10**9, help="The same seed gives the same run."),
    ] = None,
    seeds: Annotated[
        int, typer.Option(metavar="N", min=1, help="Pool this many runs, with intervals.")
    ] = 1,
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
      spamloop simulate inbox
      spamloop simulate stacked --compare --seeds 5
      spamloop simulate my-scenario.toml --corpus messages.csv --out runs/mine
    """
    if list_only:
        _list_scenarios(as_json)
        return
    folder = out.expanduser() if out else Path("runs", Path(scenario).stem)
    spare_inputs(folder, corpus)
    settings = Config.load(config)
    if scenario in (INBOX, GATEWAY):
        settings = settings if seed is None else settings.updated({"seed": seed})
        play(
            _inbox(settings, corpus, reading) if scenario == INBOX else _gateway(settings),
            settings,
            folder,
            config,
            compare=compare,
            as_json=as_json,
            seeds=seeds,
            database=db,
        )
        return

    from spamloop.cli.simulation_text import print_results
    from spamloop.report.drift import write_report
    from spamloop.simulate import outputs
    from spamloop.simulate.results import sheet_of, truth_of

    plan = load_scenario(scenario)
    if seed is not None:
        plan = plan.model_copy(update={"settings": {**plan.settings, "seed": seed}})
    database = db or str(folder / "run.db")
    outputs.check_messages_file(folder / "messages.csv")
    messages = load_collection(settings, corpus, reading)
    if messages.notice:
        note(messages.notice)

    with progress(f"Simulating {plan.name}") as update:
        with outputs.run_database(database) as address:
            folder.mkdir(parents=True, exist_ok=True)
            runs = run_seeds(plan, messages, settings, seeds, address, compare, update)
            first = next(runs)
            truth = truth_of(first, [sheet_of(first), *map(sheet_of, runs)], messages.notice)
        outputs.write_messages(first, folder / "messages.csv")
        flags = same_flags(database, config)
        write_report(first.overview, folder / "report.html", truth, None, for_shell(flags))

    if as_json:
        print_json({**asdict(truth), "out": str(folder)})
    else:
        print_results(truth, first, folder, flags)


def _inbox(settings: Config, file: Path | None, reading: ReadOptions) -> Plan:
    if file:
        return Plan(file.name, read_log(file, reading), folders=folders_near(file))
    return Plan(INBOX_NAME, load_inbox(settings))


def _gateway(settings: Config) -> Plan:
    texts = load_texts(settings)
    log, _ = gateway_log(texts, settings.seed)
    source = f"a gateway assembled from {', '.join(texts.sources)}"
    return Plan(source, log, reviewer=one_person(settings), originals=texts.all())


def _list_scenarios(as_json: bool) -> None:
    rows = describe_scenarios().items()
    if as_json:
        print_json([{"name": name, "description": description} for name, description in rows])
    else:
        print_table(["scenario", "what happens"], rows)
