"""The queue's way out to a spreadsheet, and the labels' way back."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from spamloop import arguments as check
from spamloop.cli.options import LOCAL, ConfigFile, Db, DryRun, Json, Reviewer, open_filter
from spamloop.cli.output import print_json, print_result
from spamloop.cli.reading import reader_flags
from spamloop.cli.review import listing
from spamloop.cli.review.labelling import LabelScope
from spamloop.clock import iso
from spamloop.errors import InputError
from spamloop.files import ReadOptions, read_labelled
from spamloop.files.export import Cells, write_csv, write_export
from spamloop.files.names import EXPORT_MARK
from spamloop.inert import for_terminal
from spamloop.records import StoredMessage
from spamloop.report.formats import counted
from spamloop.review.browsing import is_blind, masked

_DETAILS = ("sender", "recipient", "account", "sent_at")
_COLUMNS = ("id", "label", "text", "reason", EXPORT_MARK, "count", *_DETAILS)


def export(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help=".csv, .xlsx, .jsonl or .json. Default: print CSV."),
    ] = None,
    place: listing.Place = "queue",
    reason: listing.Why = None,
    search: listing.Search = None,
    sort: listing.Order = None,
    limit: listing.Limit = None,
    category: listing.OfCategory = None,
    account: listing.Account = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file.")] = False,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Write the queue out, to be labelled in a spreadsheet.

    A spreadsheet has one-time codes masked. JSON has the stored texts.

    Examples:
      spamloop review export queue.xlsx
      spamloop review export labelled.jsonl --in labelled
    """
    if file and not force and file.is_file() and file.stat().st_size:
        raise InputError(f"{file} exists, and may hold labels. Choose a new name, or give --force.")
    with open_filter(db, config) as spam_filter:
        found = listing.find(spam_filter, place, reason, search, sort, limit, category, account)
    for_programs = file.suffix.lower() in (".json", ".jsonl", ".ndjson") if file else as_json
    rows = [_row(row, stored, for_programs) for row, stored in found if stored.text is not None]
    if file and str(file) != "-":
        write_export(file, _COLUMNS, rows)
        sentence = (
            f"Wrote {counted(len(rows), 'message')} to {file}. "
            "Fill in its label column, then give it to `spamloop review import`."
        )
        print_result({"file": str(file), "rows": len(rows)}, sentence, as_json)
    elif as_json:
        print_json([dict(zip(_COLUMNS, row, strict=True)) for row in rows])
    else:
        if sys.stdout.isatty():
            rows = [[for_terminal(c) if isinstance(c, str) else c for c in row] for row in rows]
        write_csv(sys.stdout, _COLUMNS, rows)


def _row(found: listing.Found, stored: StoredMessage, for_programs: bool) -> Cells:
    text = stored.text if for_programs else masked(stored)
    label = stored.label if found is stored else None
    p_spam = None if is_blind(found) or found.p_spam is None else round(found.p_spam, 4)
    sent_at = None if stored.sent_at is None else iso(stored.sent_at)
    parties = stored.sender, stored.recipient, stored.account
    return found.id, label, text, found.reason, p_spam, found.count, *parties, sent_at


@reader_flags
def import_labels(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="With id, label and text columns.")],
    scope: LabelScope = None,
    dry_run: DryRun = False,
    reviewer: Reviewer = LOCAL,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Take the labels of an export that was filled in.

    Rows left blank are skipped. If an id is unknown, no label is stored.

    Examples:
      spamloop review import queue.xlsx --reviewer night-shift
    """
    with open_filter(db, config) as spam_filter:
        found = read_labelled(file, reading, exported=True)
        labels: dict[str, str] = {}
        for id, label in zip(found.ids or [None] * len(found.labels), found.labels, strict=True):
            if id is None:
                raise InputError(
                    f"{file} has labels without an id. Give --id-column, or for messages that "
                    "are not stored yet use `spamloop train`."
                )
            if labels.setdefault(id, label) != label:
                raise InputError(f"{file} labels the id {id!r} both ham and spam. Keep one row.")
        new = {id: label for id, label in labels.items() if spam_filter.message(id).label != label}
        preview = spam_filter.labeller.preview(new, check.name(reviewer), scope)
        if dry_run:
            sentence = f"Nothing is labelled yet. The import {preview.in_words()}."
            print_result(asdict(preview), sentence, as_json)
            return
        spam_filter.label_many(new, reviewer, scope=scope)
    counts = {
        "labelled": len(new),
        "unchanged": len(labels) - len(new),
        "skipped": found.unlabelled,
        "rejected": found.rejected,
    }
    sentence = ", ".join(f"{n:,} {what}" for what, n in counts.items())
    print_result(counts, f"{sentence}. That {preview.in_words()}.", as_json)
