"""`spamloop templates`: label the campaigns that make up most of the traffic."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from spamloop.cli.options import LOCAL, ConfigFile, Db, Json, Reviewer, open_filter
from spamloop.cli.output import print_json, print_table, say
from spamloop.cli.review.labelling import LabelScope
from spamloop.cli.review.listing import Account
from spamloop.cli.review.session import Session
from spamloop.filter import Filter
from spamloop.records import Scope, StoredMessage, Template, Templates
from spamloop.report.formats import counted, excerpt, probability
from spamloop.review.browsing import masked


def templates(
    label: Annotated[
        bool | None,
        typer.Option(
            "--label/--list", help="Label with one key each. Default: yes, at a terminal."
        ),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many to list.")] = 20,
    account: Account = None,
    scope: LabelScope = None,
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
        found = spam_filter.templates(limit, account=account)
        if as_json:
            print_json(asdict(found))
        elif not found.messages:
            say(
                "That account has no recent traffic."
                if account
                else "There is no traffic yet. Run `spamloop stream FILE` first."
            )
        elif label and found.templates:
            labelled = _TemplateSession(spam_filter, reviewer, scope, account).run()
            advice = " Run `spamloop retrain` to learn from them." if labelled else ""
            coverage = _coverage(spam_filter.templates(0, account=account))
            say(f"Labelled {counted(labelled, 'template')}. {coverage}{advice}")
        else:
            if found.templates:
                columns = [">messages", ">share", ">P(spam)", "id", "sender", "text"]
                print_table(columns, (_row(t, spam_filter.message(t.id)) for t in found.templates))
            say(_coverage(found))


def _row(template: Template, message: StoredMessage) -> list[str]:
    figures = f"{template.count:,}", f"{template.share:.1%}", probability(template.p_spam)
    return [*figures, template.id, template.sender or "", excerpt(masked(message))]


class _TemplateSession(Session):
    def __init__(
        self, spam_filter: Filter, reviewer: str, scope: Scope | None, account: str | None
    ) -> None:
        super().__init__(spam_filter, reviewer, scope)
        self._account = account

    def _take(self, again: str | None) -> tuple[str, str] | None:
        seen = {step.id for step in self._done}
        found = self._filter.templates(len(seen) + 1, account=self._account)
        for one in found.templates:
            if one.id not in seen:
                size = f"{counted(one.count, 'message')}, {one.share:.1%}"
                return one.id, f"{size} ── labels cover {found.share:.1%}"
        return None


def _coverage(found: Templates) -> str:
    return f"Labels cover {found.share:.1%} of the last {counted(found.messages, 'message')}."
