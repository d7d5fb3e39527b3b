"""Commands that look after the database: `erase`, `backup` and `copy`."""

from contextlib import closing
from pathlib import Path

from spamloop.cli.call import DRY_RUN, Call, load_settings
from spamloop.cli.declaring import argument, command
from spamloop.cli.output import progress
from spamloop.errors import InputError
from spamloop.plural import counted


@command("erase")
def erase(
    call: Call, ids: list[str] = argument("ID...", "Stored messages."), dry_run: bool = DRY_RUN
) -> None:
    """Erase text, sender, recipient and contacts for good. Scores, routes and labels stay.

    With them go the reports and training examples that were kept with that text, and who reported
    it. A held message goes its way. The other messages of its campaign stay.

    Examples:
      spamloop review list --in all --search "account 4471"
      spamloop erase m17 m18 --dry-run
    """
    from spamloop.review.browsing import what_erasure_takes

    with call.filter.database.read() as connection:  # One wrong id, and nothing is erased.
        taken = {id: what_erasure_takes(connection, id) for id in ids}
    for id in [] if dry_run else taken:
        call.filter.erase(id)
    call.answer(
        {"would_erase" if dry_run else "erased": list(taken)},
        (f"{id}: {what}." for id, what in taken.items()),
        f"{'Would erase' if dry_run else 'Erased'} {counted(len(taken), 'message')}.",
    )


@command("backup")
def backup(call: Call, file: Path = argument("FILE", "The copy. It must not exist yet.")) -> None:
    """Copy an SQLite database while other commands go on using it.

    The copy is a whole database: to restore it, name it with --db.

    Examples:
      spamloop backup backups/monday.db
    """
    with progress("Copying"):
        call.filter.backup(file)
    size = file.stat().st_size
    call.answer({"file": str(file), "bytes": size}, f"Wrote {file}, {size / 1e6:,.1f} MB.")


@command("copy")
def copy(call: Call, databases: list[str] = argument("[SOURCE] TARGET", "Paths or URLs.")) -> None:
    """Copy an installation whole into an empty database: messages, queue, labels and models.

    SOURCE is by default the configured database, and is only read. Every row is read back and
    compared, and on any fault nothing is copied. Stop what writes to SOURCE first: anything stored
    after the copy begins stays behind.

    Examples:
      spamloop copy spamloop.db postgresql://spamloop@db.example.com/spamloop
    """
    from spamloop.storage.copy import copy_installation
    from spamloop.storage.database import Database

    *named, target_address = databases
    if len(named) + (call.db is not None) > 1:
        raise InputError("Name one source and one target: spamloop copy SOURCE TARGET.")
    source_address = load_settings(named[0] if named else call.db, call.config).database
    with (
        closing(Database(source_address, create=False)) as source,
        closing(Database(target_address)) as target,
        progress("Copying rows") as update,
    ):
        counts = copy_installation(source, target, update)
    call.answer(
        {"source": source.name, "target": target.name, "rows": counts},
        f"Copied and verified {counts['messages']:,} messages and training examples, "
        f"{counts['labels']:,} labels and {counts['model_versions']:,} model versions.",
        f"To use the copy, set --db, SPAMLOOP_DB or `database` in the settings to {target.name}",
    )
