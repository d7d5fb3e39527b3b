"""Options that every command shares, and the settings that follow from them.

A command declares `db: Db = None, config: ConfigFile = None, as_json: Json = False`.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spamloop.config import Config

if TYPE_CHECKING:
    from spamloop.filter import Filter

Db = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="PATH|URL",
        help="The database. Default: $SPAMLOOP_DB, else the settings, else spamloop.db.",
    ),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="The settings. Default: ./config.toml, if any."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def settings(db: str | None, config: Path | None) -> Config:
    """Flags beat the environment, which beats the file. `.database` is the one to open."""
    loaded = Config.load(config)
    database = db if db is not None else os.environ.get("SPAMLOOP_DB") or loaded.database
    addresses = os.environ.get("SPAMLOOP_NOTIFY", "").split() or loaded.notify.addresses
    return loaded.updated({"database": database, "notify": {"addresses": addresses}})


def open_filter(db: str | None, config: Path | None, *, create: bool = False) -> "Filter":
    """Only `create` makes a database, so that a mistyped name leaves nothing behind."""
    from spamloop.filter import Filter

    return Filter.open(config=settings(db, config), create=create)


def hand_down(context: typer.Context) -> bool:
    """Pass the options given to a group on to its sub-command. False if none was named."""
    if context.invoked_subcommand is None:
        return False
    given = {
        name: value
        for name, value in context.params.items()
        if getattr(context.get_parameter_source(name), "name", None) == "COMMANDLINE"
    }
    context.default_map = {context.invoked_subcommand: given}
    return True
