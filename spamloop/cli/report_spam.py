"""`spamloop report-spam`: a text that a recipient forwarded as spam."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from spamloop.cli.options import ConfigFile, Db, Json, open_filter
from spamloop.cli.output import print_result
from spamloop.report.formats import counted

_STATES = {
    "queued": "It waits for review",
    "pending": "It joins the queue when the review budget has room",
    "labelled": "Its campaign has a label already",
}


def report_spam(
    text: Annotated[str, typer.Argument(help="The forwarded text, or - for standard input.")],
    reporter: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Who forwarded it.")
    ] = None,
    sender: Annotated[
        str | None, typer.Option(metavar="NAME|NUMBER", help="Who sent it to them, if known.")
    ] = None,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Take a recipient's report of spam, and put its campaign in the review queue.

    A report is not a label, and blocks nothing. Each distinct reporter moves the campaign up.

    Examples:
      spamloop report-spam "Your parcel is held, pay at bad.example" --reporter +447700900555
    """
    if text == "-":
        text = sys.stdin.buffer.read().decode(errors="replace")
    with open_filter(db, config, create=True) as spam_filter:
        report = spam_filter.report_spam(text, reporter, sender)
    found = "It matches" if report.matched else "No traffic matches it, so it is kept as"
    people = counted(report.reporters, "reporter")
    print_result(
        asdict(report), f"{found} {report.id}. {_STATES[report.state]}, with {people}.", as_json
    )
