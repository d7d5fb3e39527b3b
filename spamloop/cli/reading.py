"""The file reader's flags, declared once for every command that reads a file."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from spamloop.errors import InputError
from spamloop.files import ReadOptions
from spamloop.files.options import Format


def _flag(kind: Any, name: str, metavar: str | None, meaning: str, **more: Any) -> Any:
    return Annotated[kind | None, typer.Option(name, metavar=metavar, help=meaning, **more)]


_FLAGS = {
    "format": _flag(Format, "--format", None, "The kind of file. Default: found from the file."),
    "encoding": _flag(str, "--encoding", "NAME", "Such as utf-8, utf-16 or cp1251."),
    "separator": _flag(str, "--separator", "CHAR", "What stands between columns; 'tab' for a tab."),
    "quotes": _flag(bool, "--quotes/--no-quotes", None, "Whether quotation marks enclose cells."),
    "header": _flag(bool, "--header/--no-header", None, "Whether the first row names the columns."),
    "skip_rows": _flag(int, "--skip-rows", "N", "Lines to pass over at the top.", min=0),
    "sheet": _flag(str, "--sheet", "NAME", "The sheet of a workbook."),
    "text_column": _flag(str, "--text-column", "COLUMN", "A name, or a position from 1."),
    "label_column": _flag(str, "--label-column", "COLUMN", "Likewise."),
    "id_column": _flag(str, "--id-column", "COLUMN", "Likewise, or 'none'."),
    "sender_column": _flag(str, "--sender-column", "COLUMN", "Likewise, or 'none'."),
    "time_column": _flag(str, "--time-column", "COLUMN", "Likewise, or 'none'."),
    "account_column": _flag(str, "--account-column", "COLUMN", "Likewise, or 'none'."),
    "recipient_column": _flag(str, "--recipient-column", "COLUMN", "Likewise, or 'none'."),
    "include_sent": _flag(bool, "--include-sent", None, "Also take what an export marks as sent."),
    "day_first": _flag(bool, "--day-first/--month-first", None, "How to read 01/02/2026."),
    "label_map": _flag(
        list[str], "--label-map", "FROM=TO", "What other labels mean, such as promo=spam,ok=ham."
    ),
    "rejects": _flag(Path, "--rejects", "FILE", "Where to keep rows that cannot be read."),
}


def reader_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reader's flags in place of its parameter `reading: ReadOptions`."""

    @functools.wraps(command)
    def with_flags(**values: Any) -> None:
        flags = {name: values.pop(f"read_{name}") for name in _FLAGS}
        flags["label_map"] = _label_map(flags["label_map"] or [])
        command(**values, reading=ReadOptions(**flags))

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    parameters += [
        inspect.Parameter(
            f"read_{name}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag
        )
        for name, flag in _FLAGS.items()
    ]
    vars(with_flags)["__signature__"] = inspect.Signature(parameters)
    with_flags.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_flags


def _label_map(entries: list[str]) -> dict[str, str]:
    pairs = [pair.rpartition("=") for entry in entries for pair in entry.split(",")]
    if not all(old.strip() and new.strip() for old, _, new in pairs):
        raise InputError("--label-map takes FROM=TO pairs, such as promo=spam,ok=ham.")
    return {old: new for old, _, new in pairs}
