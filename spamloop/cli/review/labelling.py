"""Giving labels and taking them back, by id."""

from typing import Annotated

import typer

from spamloop.cli.options import LOCAL, ConfigFile, Db, Json, Reviewer, open_filter, time_of
from spamloop.cli.output import print_result
from spamloop.cli.review.listing import with_hosts
from spamloop.filter import Filter
from spamloop.records import CATEGORIES, Category
from spamloop.report.formats import counted

# Finding a campaign reads much traffic, so only those of the first few ids are offered.
_OFFERS = 5


def label(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Any stored messages.")],
    label: Annotated[str, typer.Argument(metavar="LABEL", help="ham or spam.")],
    campaign: Annotated[
        bool, typer.Option("--campaign", help="Label the rest of each message's campaign too.")
    ] = False,
    reviewer: Reviewer = LOCAL,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Label messages, queued or not. A held one is released.

    Examples:
      spamloop review label m17 ham
      spamloop review label m18 m19 spam --reviewer night-shift
      spamloop review label m17 ham --campaign
    """
    name, ids = label.strip().lower(), list(dict.fromkeys(ids))
    with open_filter(db, config) as spam_filter:
        if campaign:
            rest = _label_campaigns(spam_filter, ids, name, reviewer)
            more = f", and {rest:,} more of the campaign." if rest else "."
        else:
            spam_filter.label_many(dict.fromkeys(ids, name), reviewer)
            more = "." if as_json else "." + _offer(spam_filter, ids[:_OFFERS], name)
    result = [{"id": id, "label": name} for id in ids]
    print_result(result, f"Labelled {counted(len(ids), 'message')} {name}{more}", as_json)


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


def _label_campaigns(spam_filter: Filter, ids: list[str], name: str, reviewer: str) -> int:
    """Returns how many others the labels settle or move."""
    count = 0
    for id in ids:
        count += spam_filter.campaign(id, reviewer).rest(name)
        spam_filter.label_campaign(id, name, reviewer)
    return count


def _offer(spam_filter: Filter, ids: list[str], name: str) -> str:
    for id in ids:
        if rest := (campaign := spam_filter.campaign(id)).rest(name):
            return (
                f" The campaign of {id} has {with_hosts(campaign)}. "
                f"To label {rest:,} more of it {name}, run this again with --campaign."
            )
    return ""


def undo(
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Default: the reviewer's latest.")
    ] = None,
    reviewer: Reviewer = LOCAL,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Take back the latest label, or without an ID the latest on the rest of a campaign.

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
