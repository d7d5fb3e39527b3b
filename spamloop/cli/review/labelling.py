"""Giving labels and taking them back, by id."""

from dataclasses import asdict
from typing import Annotated

import typer

from spamloop import arguments as check
from spamloop.cli.options import (
    LOCAL,
    ConfigFile,
    Db,
    DryRun,
    Json,
    Reviewer,
    open_filter,
    period_of,
)
from spamloop.cli.output import print_result
from spamloop.errors import InputError
from spamloop.records import CATEGORIES, Category, Scope
from spamloop.report.formats import counted
from spamloop.stream.intake import checked_label

LabelScope = Annotated[Scope | None, typer.Option(help="What a label reaches. Usually: source.")]

_OFFERS = 5


def label(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Any stored messages.")],
    label: Annotated[str, typer.Argument(metavar="LABEL", help="ham or spam.")],
    scope: LabelScope = None,
    campaign: Annotated[bool, typer.Option("--campaign", help="As --scope campaign.")] = False,
    dry_run: DryRun = False,
    reviewer: Reviewer = LOCAL,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Label messages, queued or not, and with them the stored and future ones in their scope.

    Examples:
      spamloop review label m17 ham
      spamloop review label m18 m19 spam --reviewer night-shift
      spamloop review label m17 spam --scope campaign --dry-run
    """
    if campaign and scope not in (None, "campaign"):
        raise InputError(f"--campaign contradicts --scope {scope}. Give one of them.")
    name, scope = checked_label(label.strip().lower()), "campaign" if campaign else scope
    labels, offer = dict.fromkeys(ids, name), ""
    with open_filter(db, config) as spam_filter:
        preview = spam_filter.labeller.preview(labels, check.name(reviewer), scope)
        effect = f"For the {preview.scope}, that {preview.in_words()}."
        if dry_run:
            print_result(asdict(preview), f"Nothing is labelled yet. {effect}", as_json)
            return
        spam_filter.label_many(labels, reviewer, scope=scope)
        for id in [] if as_json or scope else ids[:_OFFERS]:
            if rest := spam_filter.previews.rest_of_campaign(id, name, reviewer):
                offer = f" With --campaign, the label on {id} {rest.words}."
                break
    result = [{"id": id, "label": name} for id in labels]
    done = f"Labelled {counted(len(labels), 'message')} {name}."
    print_result(result, f"{done} {effect}{offer}", as_json)


def category(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Any stored messages.")],
    name: Annotated[Category, typer.Argument(metavar="CATEGORY", help=", ".join(CATEGORIES))],
    reviewer: Reviewer = LOCAL,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Correct the mailbox category of messages. Retraining learns from it; no route changes.

    Examples:
      spamloop review category m17 m18 promotion
    """
    ids = list(dict.fromkeys(ids))
    with open_filter(db, config) as spam_filter:
        spam_filter.set_categories(dict.fromkeys(ids, name), reviewer)
    result = [{"id": id, "category": name} for id in ids]
    print_result(result, f"Filed {counted(len(ids), 'message')} under {name}.", as_json)


def undo(
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Default: the reviewer's latest.")
    ] = None,
    reviewer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take back only a label of this reviewer.")
    ] = None,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Take back a message's latest label, or the reviewer's, and what it moved.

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
    period = period_of(since, until)
    with open_filter(db, config) as spam_filter:
        count = spam_filter.retract(reviewer, *period)
    advice = " Run `spamloop retrain` to unlearn them." if count else ""
    print_result({"retracted": count}, f"Retracted {counted(count, 'label')}.{advice}", as_json)
