"""What all commands share: the settings, the database, and answering in words or in JSON."""

import os
import re
import shlex
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from subprocess import list2cmdline
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spamloop.cli.declaring import flag, option
from spamloop.cli.output import Shown, print_json, say
from spamloop.config import Config
from spamloop.errors import NoDatabaseError
from spamloop.inert import note
from spamloop.parsing import TimeRange, period

if TYPE_CHECKING:
    from spamloop.filter import Filter

DB = option("PATH|URL", "The database. Default: $SPAMLOOP_DB, else the settings, else spamloop.db.")
CONFIG = option("FILE", "The settings. Default: ./config.toml, if any.")
DRY_RUN = flag("--dry-run", "Say what would change, and stop.")

_PASSWORD = re.compile(r"(://[^:/@]*):[^@]*(?=@)|(?<=[?&])password=[^&]*&?")


def load_settings(db: str | None, config: Path | None) -> Config:
    """Flags beat the environment, which beats the file. `.database` is the one to open."""
    loaded = Config.load(config)
    database = db if db is not None else os.environ.get("SPAMLOOP_DB") or loaded.database
    addresses = os.environ.get("SPAMLOOP_NOTIFY", "").split() or loaded.notify.addresses
    return loaded.updated({"database": database, "notify": {"addresses": addresses}})


def given(**options: object) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@dataclass
class Call:
    """One run of a command. A database that it opens is closed when the command ends."""

    context: typer.Context
    db: str | None = DB
    config: Path | None = CONFIG
    as_json: bool = flag("--json", "Print JSON.")

    @cached_property
    def settings(self) -> Config:
        return load_settings(self.db, self.config)

    @cached_property
    def filter(self) -> "Filter":
        """It must exist, so that a mistyped name leaves nothing behind."""
        return self.open(create=False)

    def open(self, address: str | None = None, *, create: bool = True) -> "Filter":
        from spamloop.filter import Filter

        return self.context.with_resource(Filter.open(address, self.settings, create=create))

    def filter_or_starter(self, *, stores: bool) -> "Filter":
        """Fails without a model, before anything is created or taken from a pipe."""
        try:
            self.filter.thresholds()
            return self.filter
        except NoDatabaseError:
            unsaved = self.open(":memory:")
        unsaved.thresholds()
        if not stores:
            note("There is no database yet, so these are the starter model's scores.")
            return unsaved
        started = self.open()
        note("Started a new database. It scores with the starter model until it has your labels.")
        return started

    def answer(self, value: object, *shown: Shown) -> None:
        if self.as_json:
            print_json(value)
        else:
            say(*shown)


def same_flags(db: str | None, config: Path | None) -> list[str]:
    """What a suggested command needs to work on the same database, but for a password.

    >>> same_flags("postgresql://me:secret@host/sms?password=secret&sslmode=require", None)
    ['--db', 'postgresql://me@host/sms?sslmode=require']
    """
    flags = ["--db", _PASSWORD.sub(r"\1", db)] if db else []
    return [*flags, "--config", str(config)] if config else flags


def for_shell(words: Sequence[str]) -> str:
    return list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _period(
    since: str | None = option("TIME", "From this time, in UTC unless it names a zone."),
    until: str | None = option("TIME", "Up to this time. A date is the start of that day."),
) -> TimeRange:
    return period(since, until, ("--since", "--until"))


RangeOptions = Annotated[TimeRange, _period]


@contextmanager
def graceful_stop() -> Iterator[Callable[[], bool]]:
    """Yields `stopped()`, true after SIGTERM or Ctrl-C. A second signal acts as usual."""
    received: list[int] = []

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def on_signal(number: int, _frame: object) -> None:
        received.append(number)
        restore()

    earlier = {each: signal.signal(each, on_signal) for each in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield lambda: bool(received)
    finally:
        restore()
    if signal.SIGINT in received:
        raise KeyboardInterrupt
