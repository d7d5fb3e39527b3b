"""Data goes to stdout, progress and warnings to stderr, and no control code goes to either."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, is_dataclass
from io import StringIO
from typing import Any, Literal, TypeAlias

from spamloop.inert import for_terminal

_AS_TEXT: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}


@dataclass
class Table:
    """Columns whose name starts with `>` are set flush right. The last one takes spare room.

    A cell that is an integer is a count, and gets commas.
    """

    columns: Sequence[str]
    rows: Iterable[Sequence[object]]


Shown: TypeAlias = "str | Table | Iterable[Shown] | None"


def say(*shown: Shown) -> None:
    """Print results: each string as one line, and None not at all."""
    for part in shown:
        if isinstance(part, str):
            print(for_terminal(part))
        elif isinstance(part, Table):
            _print_table(part)
        elif part:
            say(*part)


def print_json(value: object) -> None:
    """JSON in ASCII, which any terminal and locale can carry. Indented for a person."""
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None, default=_fields), flush=True)


def _fields(record: Any) -> dict[str, Any]:
    return asdict(record) if is_dataclass(type(record)) else vars(record)


def _print_table(given: Table) -> None:
    import rich.console
    import rich.table

    columns, to_person = given.columns, sys.stdout.isatty()
    table = rich.table.Table(box=None, pad_edge=False, show_header=any(columns))
    for position, name in enumerate(columns, 1):
        justify: Literal["left", "right"] = "right" if name.startswith(">") else "left"
        is_last = position == len(columns)
        table.add_column(name.lstrip(">"), justify=justify, no_wrap=not is_last, overflow="fold")
    for row in given.rows:
        cells = (f"{cell:,}" if isinstance(cell, int) else str(cell or "") for cell in row)
        table.add_row(*map(for_terminal, cells))
    # What goes to a file or a pipe is not folded to fit a window.
    drawn, width = StringIO(), None if to_person else 1_000_000
    rich.console.Console(file=drawn, force_terminal=to_person, width=width, **_AS_TEXT).print(table)
    print("\n".join(line.rstrip() for line in drawn.getvalue().splitlines()))


@contextmanager
def progress(title: str, *, shown: bool = True) -> Iterator[Callable[..., None]]:
    """A bar on stderr, if that is a terminal. Yields `update(done, total=None)`."""
    if not shown or not sys.stderr.isatty():
        yield lambda done, total=None: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = title, BarColumn(), "{task.fields[count]}", TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None, count="")

        def update(done: int, total: int | None = None) -> None:
            count = f"{done:,}/{total:,}" if total else f"{done:,}"
            bar.update(task, completed=done, total=total, count=count)

        yield update
