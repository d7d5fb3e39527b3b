"""Giving labels and taking them back, by id."""

from typing import Annotated

import typer

from spamloop.cli.options import ConfigFile, Db, Json, open_filter, time_of
from spamloop.cli.output import print_result
from spamloop.report.formats import counted

LOCAL = "local"
Reviewer = Annotated[str, typer.Option("--reviewer", metavar="NAME", help="Who gives the labels.")]


def label(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Any stored messages.")],
    label: Annotated[str, typer.Argument(metavar="LABEL", help="ham or spam.")],
    reviewer: Reviewer = LOCAL,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Label messages, queued or not. A held one is released.

    Examples:
      spamloop review label m17 ham
      spamloop review label m18 m19 spam --reviewer night-shift
    """
    labels = dict.fromkeys(ids, label.strip().lower())
    with open_filter(db, config) as spam_filter:
        spam_filter.label_many(labels, reviewer)
    result = [{"id": id, "label": name} for id, name in labels.items()]
    print_result(result, f"Labelled {counted(len(labels), 'message')} {label.lower()}.", as_json)


def undo(
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Default: the reviewer's latest.")
    ] = None,
    reviewer: Reviewer = LOCAL,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Take back the latest label.

    Examples:
      spamloop review undo
      spamloop review undo m17
    """
    with open_filter(db, config) as spam_filter:
        message = spam_filter.message(spam_filter.undo(id, reviewer))
    now = f"is {message.label} again" if message.label else "has no label now"
    result = {"id": message.id, "label": message.label}
    print_result(result, f"Undone: {message.id} {now}.", as_json)


def retract(
    reviewer: Annotated[
        str | None,
        typer.Option("--reviewer", metavar="NAME", help="Whose. Training files are by 'import'."),
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="From this time.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time.")] = None,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Take back all labels of a reviewer, a period or both.

    Times are UTC unless they name a zone. A date alone is the start of that day.

    Examples:
      spamloop review retract --reviewer night-shift
      spamloop review retract --since 2026-03-01 --until 2026-03-02T12:00
    """
    period = time_of(since, "--since"), time_of(until, "--until")
    with open_filter(db, config) as spam_filter:
        count = spam_filter.retract(reviewer, *period)
    advice = " Run `spamloop retrain` to unlearn them." if count else ""
    print_result({"retracted": count}, f"Retracted {counted(count, 'label')}.{advice}", as_json)
