"""`spamloop erase`: forget what a message said."""

from typing import Annotated

import typer

from spamloop.cli.options import ConfigFile, Db, DryRun, Json, open_filter
from spamloop.cli.output import print_result, say
from spamloop.report.formats import counted
from spamloop.review.browsing import what_erasure_takes


def erase(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Stored messages.")],
    dry_run: DryRun = False,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Erase text, sender, recipient and contacts for good. Scores, routes and labels stay.

    With them go the reports and training examples that were kept with that text, and who reported
    it. A held message goes its way. The other messages of its campaign stay.

    Examples:
      spamloop review list --in all --search "account 4471"
      spamloop erase m17 m18 --dry-run
    """
    with open_filter(db, config) as spam_filter:
        with spam_filter.database.read() as connection:  # One wrong id, and nothing is erased.
            taken = {id: what_erasure_takes(connection, id) for id in ids}
        for id, what in taken.items():
            if not dry_run:
                spam_filter.erase(id)
            if not as_json:
                say(f"{id}: {what}.")
    done = "Would erase" if dry_run else "Erased"
    result = {"would_erase" if dry_run else "erased": list(taken)}
    print_result(result, f"{done} {counted(len(taken), 'message')}.", as_json)
