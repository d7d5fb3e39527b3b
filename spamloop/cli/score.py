"""`spamloop score`: what the filter thinks of a text, and why."""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from spamloop.cli.options import ConfigFile, Db, Json, open_or_start
from spamloop.cli.output import print_json, say
from spamloop.cli.reasons import print_reasons, reasons_as_json
from spamloop.inert import clean, note
from spamloop.records import Cause
from spamloop.report.formats import excerpt, probability
from spamloop.text.codes import mask_codes


def score(
    texts: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TEXT]...", help="Default: each line of standard input."),
    ] = None,
    sender: Annotated[str | None, typer.Option(metavar="NAME", help="Who sent them.")] = None,
    account: Annotated[str | None, typer.Option(metavar="NAME", help="Whose they are.")] = None,
    recipient: Annotated[str | None, typer.Option(metavar="NUMBER", help="Who gets them.")] = None,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Give the route that each text would take, its cause and its reasons. Nothing is stored.

    The route is inbox, spam, or review where a person's look would pay. Without a database, it
    is the starter model's.

    Examples:
      spamloop score "Claim your fr33 prize now" "See you at six"
      spamloop score --json < texts.txt
      spamloop score -- "-50% today only"
    """
    results = []
    with open_or_start(db, config, stores=False) as spam_filter:
        spam_filter.thresholds()  # with no model, fail before taking anything from a pipe
        for text in map(clean, texts) if texts and texts != ["-"] else _lines():
            explanation = spam_filter.explain(text, sender, account, recipient)
            route, p = explanation.route, explanation.p_spam
            if as_json:
                cause = asdict(explanation.cause or Cause.of_score(p))
                verdict = {"text": text, "route": route, "p_spam": p, "cause": cause}
                results.append(
                    verdict | {"category": explanation.category, **reasons_as_json(explanation)}
                )
            else:
                shown = mask_codes(text, explanation.category == "code")
                say(f"{route}  P(spam) {probability(p)}  {excerpt(shown)}")
                if explanation.cause:
                    say(explanation.cause.detail)
                print_reasons(shown, explanation)
                print(flush=True)
    if as_json:
        print_json(results)


def _lines() -> Iterator[str]:
    from spamloop.files import ReadOptions, read_messages

    if sys.stdin.isatty():
        note("Type one message on each line. Ctrl-D ends.")
    for batch in read_messages("-", ReadOptions(format="lines")):
        yield from (message.text for message in batch)
