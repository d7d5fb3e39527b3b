"""`spamloop train`: a first model, or more examples for the present one."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from spamloop.cli.options import ConfigFile, Db, Json, open_filter, settings
from spamloop.cli.output import print_json, progress, say
from spamloop.cli.reading import reader_flags
from spamloop.files import ReadOptions
from spamloop.inert import note
from spamloop.report.formats import counted


@reader_flags
def train(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]", help="A file, a folder or -. Default: the SMS collection."
        ),
    ] = None,
    reviewer: Annotated[
        str, typer.Option(metavar="NAME", help="Whose labels these are, to retract them by.")
    ] = "import",
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Store labelled messages, train on all stored labels and activate the model.

    Storing the same file twice stores it once. `spamloop review retract --reviewer NAME`
    takes an import back.

    Examples:
      spamloop train
      spamloop train messages.csv --db mine.db
      spamloop train vendor.jsonl --reviewer vendor-march
      spamloop train tickets.xlsx --text-column Body --label-map junk=spam,ok=ham
    """
    from spamloop.datasets.corpus import load_collection

    corpus = load_collection(settings(db, config), file, reading)
    if corpus.notice:
        note(corpus.notice)
    with open_filter(db, config, create=True) as spam_filter, progress("Training"):
        result = spam_filter.train(corpus.texts, corpus.labels, reviewer)
    counts = Counter(corpus.labels)
    if as_json:
        facts = {"corpus": corpus.name, "rows": len(corpus.texts), "class_counts": counts}
        print_json(facts | asdict(result))
        return
    say(
        f"Stored {counted(len(corpus.texts), 'message')} from {corpus.name}: "
        f"{counts['ham']:,} ham, {counts['spam']:,} spam."
    )
    say(f"Model version {result.version} is active.")
