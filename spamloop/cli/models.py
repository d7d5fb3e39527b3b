"""`spamloop models`: versions, how they came about, and going back."""

from dataclasses import asdict
from typing import Annotated

import typer

from spamloop.cli.options import ConfigFile, Db, Json, hand_down, open_filter
from spamloop.cli.output import print_json, print_result, print_table, say
from spamloop.inert import note
from spamloop.report.formats import counted, moment, percent, probability

app = typer.Typer()


@app.callback(invoke_without_command=True)
def models(
    context: typer.Context, db: Db = None, config: ConfigFile = None, as_json: Json = False
) -> None:
    """List model versions, or go back to one.

    Examples:
      spamloop models
      spamloop models rollback
    """
    if not hand_down(context):
        list_versions(db, config, as_json)


@app.command("list")
def list_versions(db: Db = None, config: ConfigFile = None, as_json: Json = False) -> None:
    """List the versions, oldest first.

    Examples:
      spamloop models list --json
    """
    with open_filter(db, config) as spam_filter:
        versions, active = spam_filter.models(), spam_filter.status(brief=True).model
    if as_json:
        print_json([asdict(version) for version in versions])
    elif not versions:
        starter = "The starter is active, as version 0. Retraining on labels makes version 1."
        say(starter if active else "There is no model yet. Run `spamloop train`.")
    else:
        print_table(
            [">version", "made", "kind", ">labels", ">spam", ">block", "review"],
            [
                (
                    f"{'active ' * model.active}{'pinned ' * model.pinned}"
                    f"{'dropped ' * (not model.kept)}{model.version}",
                    moment(model.created_at).removesuffix(" UTC"),
                    model.kind,
                    f"{model.labels:,}",
                    percent(model.spam_rate),
                    probability(model.block),
                    f"{probability(model.low)}–{probability(model.high)}",
                )
                for model in versions
            ],
        )


@app.command()
def runs(
    limit: Annotated[int, typer.Option(metavar="N", min=0, help="How many to show.")] = 20,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """List retrainings with their verdicts, newest first.

    Examples:
      spamloop models runs --limit 5
    """
    with open_filter(db, config) as spam_filter:
        found = spam_filter.runs(limit)
    if as_json:
        print_json([asdict(run) for run in found])
        return
    print_table(
        ["when", "trigger", "verdict", ">version", "reason"],
        [
            (moment(run.at), run.trigger, run.verdict, run.version or "", run.reason)
            for run in found
        ],
    )


@app.command()
def rollback(
    version: Annotated[
        int | None,
        typer.Argument(
            metavar="[VERSION]",
            min=0,
            max=2**31 - 1,
            help="0 is the starter. Default: the one active before.",
        ),
    ] = None,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Activate an earlier version. Running scorers pick it up.

    No message moves. The labels that came after it do not train, until `spamloop models restore`.

    Examples:
      spamloop models rollback
      spamloop models rollback 3
    """
    with open_filter(db, config) as spam_filter:
        active = spam_filter.rollback(version)
        counts = spam_filter.labels_set_aside()
    summary = f"Version {active} is now active."
    print_result({"version": active}, summary, as_json)
    if counts and not as_json:
        _print_set_aside(counts)
    elif counts:
        note(
            f"Set aside: {counted(sum(counts.values()), 'label')}. See `spamloop models set-aside`."
        )


@app.command("set-aside")
def list_set_aside(db: Db = None, config: ConfigFile = None, as_json: Json = False) -> None:
    """Count the labels that rollbacks have set aside, by reviewer.

    Examples:
      spamloop models set-aside
    """
    with open_filter(db, config) as spam_filter:
        counts = spam_filter.labels_set_aside()
    if counts and not as_json:
        _print_set_aside(counts)
    else:
        print_result(counts, "No labels are set aside.", as_json)


def _print_set_aside(counts: dict[str, int]) -> None:
    total = counted(sum(counts.values()), "label")
    say(f"Set aside: {total}. They do not train the model, but still decide their copies.")
    print_table(["reviewer", ">labels"], [(name, f"{n:,}") for name, n in counts.items()])
    say("To bring back the good ones, run `spamloop models restore --reviewer NAME`.")


@app.command()
def restore(
    reviewer: Annotated[str, typer.Option("--reviewer", metavar="NAME", help="Whose labels.")],
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Bring back a reviewer's labels that a rollback set aside.

    Examples:
      spamloop models restore --reviewer day-shift
    """
    with open_filter(db, config) as spam_filter:
        count = spam_filter.restore_labels(reviewer)
    summary = f"Restored {counted(count, 'label')}. Run `spamloop retrain` to learn from them."
    print_result({"restored": count}, summary, as_json)


@app.command()
def pin(
    version: Annotated[int, typer.Argument(metavar="VERSION", min=1, max=2**31 - 1)],
    remove: Annotated[bool, typer.Option("--remove", help="Take the pin off.")] = False,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Keep a version's weights however old it gets, so that you can roll back to it.

    Examples:
      spamloop models pin 3
      spamloop models pin 3 --remove
    """
    with open_filter(db, config) as spam_filter:
        spam_filter.pin(version, not remove)
    summary = f"Version {version} is {'no longer ' * remove}pinned."
    print_result({"version": version, "pinned": not remove}, summary, as_json)
