"""`spamloop erase`: forget what a message said."""

from typing import Annotated

import typer

from spamloop.cli.options import ConfigFile, Db, Json, open_filter
from spamloop.cli.output import print_result
from spamloop.report.formats import counted


def erase(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Stored messages.")],
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Erase text, sender, recipient and contacts for good. Scores, routes and labels stay.

    Examples:
      spamloop review list --in all --search "account 4471"
      spamloop erase m17 m18
    """
    ids = list(dict.fromkeys(ids))
    with open_filter(db, config) as spam_filter:
        for id in ids:
            spam_filter.message(id)  # one wrong id, and nothing is erased
        for id in ids:
            spam_filter.erase(id)
    print_result({"erased": ids}, f"Erased {counted(len(ids), 'message')}.", as_json)
