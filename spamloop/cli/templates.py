"""`spamloop templates`: label the wordings that make up most of the traffic."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from spamloop.cli.options import LOCAL, ConfigFile, Db, Json, Reviewer, open_filter
from spamloop.cli.output import print_json, print_table, say
from spamloop.cli.review.keys import actions
from spamloop.cli.review.prompt import NO_MORE, PROMPT, print_text
from spamloop.filter import Filter
from spamloop.records import Template, Templates
from spamloop.report.formats import counted, excerpt, probability


def templates(
    label: Annotated[
        bool | None,
        typer.Option(
            "--label/--list", help="Label with one key each. Default: yes, at a terminal."
        ),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many to list.")] = 20,
    reviewer: Reviewer = LOCAL,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Label the largest and most doubtful templates of your traffic, to start with no labels.

    Says what share of the traffic the labels so far cover. Retrain afterwards.

    Examples:
      spamloop stream log.csv && spamloop templates && spamloop retrain
      spamloop templates --list --limit 50
    """
    if label is None:
        label = sys.stdin.isatty() and sys.stdout.isatty()
    with open_filter(db, config) as spam_filter:
        found = spam_filter.templates(limit)
        if as_json:
            print_json(asdict(found))
        elif not found.messages:
            say("There is no traffic yet. Run `spamloop stream FILE` first.")
        elif label and found.templates:
            _label_each(spam_filter, found, reviewer)
        else:
            _list(found)


def _list(found: Templates) -> None:
    if found.templates:
        columns = [">messages", ">share", ">P(spam)", "id", "sender", "text"]
        print_table(columns, map(_row, found.templates))
    say(_coverage(found))


def _row(template: Template) -> list[str]:
    figures = f"{template.count:,}", f"{template.share:.1%}", probability(template.p_spam)
    return [*figures, template.id, template.sender or "", excerpt(template.text)]


def _label_each(spam_filter: Filter, found: Templates, reviewer: str) -> None:
    done: list[tuple[Template, str]] = []
    offered = _offer(found, done)
    with actions() as asked:
        for action in asked:
            if action == "rest":  # Only the queue offers the rest of a campaign.
                continue
            if action == "undo" and done:
                undone, earlier = done.pop()
                if earlier != "skip":
                    spam_filter.undo(undone.id, reviewer)
                say(f"Undid {earlier}.")
            elif action == "undo":
                say("Nothing to undo.")
            elif offered is None or action == "quit":
                break
            else:
                if action != "skip":
                    spam_filter.label(offered.id, action, reviewer)
                say("Skipped." if action == "skip" else f"Labelled {action}.")
                done.append((offered, action))
            found = spam_filter.templates(len(done) + 1)
            offered = _offer(found, done)
    labelled = sum(action != "skip" for _, action in done)
    advice = " Run `spamloop retrain` to learn from them." if labelled else ""
    say(f"Labelled {counted(labelled, 'template')}. {_coverage(found)}{advice}")


def _offer(found: Templates, done: list[tuple[Template, str]]) -> Template | None:
    seen = {template.id for template, _ in done}
    template = next((each for each in found.templates if each.id not in seen), None)
    say()
    if template is None:
        say(NO_MORE)
    else:
        sender = f" from {template.sender}" if template.sender else ""
        size = f"{counted(template.count, 'message')}, {template.share:.1%}"
        say(f"── {template.id}{sender} ── {size} ── labels cover {found.share:.1%}")
        print_text(template.text)
        say(PROMPT)
    sys.stdout.flush()
    return template


def _coverage(found: Templates) -> str:
    return f"Labels cover {found.share:.1%} of the last {counted(found.messages, 'message')}."
