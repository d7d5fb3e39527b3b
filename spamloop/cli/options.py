"""Options that every command shares, and the settings that follow from them.

A command declares `db: Db = None, config: ConfigFile = None, as_json: Json = False`.
"""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from subprocess import list2cmdline
from typing import TYPE_CHECKING, Annotated

import typer

from spamloop.config import Config
from spamloop.errors import NoDatabaseError
from spamloop.inert import note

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
Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="Only messages that arrived from this time.")
]
Until = Annotated[
    str | None, typer.Option(metavar="TIME", help="Only messages that arrived before it.")
]
Reviewer = Annotated[str, typer.Option("--reviewer", metavar="NAME", help="Who gives the labels.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and stop.")]

LOCAL = "local"  # the reviewer or author, where none is named
_PASSWORD = re.compile(r"(://[^:/@]*):[^@]*(?=@)|(?<=[?&])password=[^&]*&?")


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


def same_flags(db: str | None, config: Path | None) -> list[str]:
    """What a suggested command needs to work on the same database, but for a password.

    >>> same_flags("postgresql://me:secret@host/sms?password=secret&sslmode=require", None)
    ['--db', 'postgresql://me@host/sms?sslmode=require']
    """
    flags = ["--db", _PASSWORD.sub(r"\1", db)] if db else []
    return [*flags, "--config", str(config)] if config else flags


def for_shell(words: Sequence[str]) -> str:
    return list2cmdline(words) if os.name == "nt" else shlex.join(words)


def period_of(since: str | None, until: str | None) -> tuple[float | None, float | None]:
    from spamloop.parsing import period

    return period(since, until, ("--since", "--until"))


def open_or_start(db: str | None, config: Path | None, *, stores: bool) -> "Filter":
    """A new database has the starter model. It is kept only for a command that `stores`."""
    from spamloop.filter import Filter

    loaded = settings(db, config)
    try:
        return Filter.open(config=loaded, create=False)
    except NoDatabaseError:
        unsaved = Filter.open(":memory:", loaded)
    unsaved.thresholds()  # without a starter, fail before anything is created
    if not stores:
        note("There is no database yet, so these are the starter model's scores.")
        return unsaved
    unsaved.close()
    started = Filter.open(config=loaded)
    note("Started a new database. It scores with the starter model until it has your labels.")
    return started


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
