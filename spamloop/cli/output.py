"""Data goes to stdout, progress and warnings to stderr, and no control code goes to either."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, is_dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from spamloop.inert import for_terminal

if TYPE_CHECKING:
    from rich.console import Console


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


def _console(*, stderr: bool = False) -> "Console":
    """A Rich console that reads no markup or emoji codes. Pass texts through `for_terminal`."""
    from rich.console import Console

    class Plain(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError

    # What goes to a file or a pipe is not folded to fit a window.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 1_000_000
    return Plain(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def _print_table(given: Table) -> None:
    import rich.table

    columns = given.columns
    table = rich.table.Table(
        box=None, pad_edge=False, header_style="bold", show_header=any(columns)
    )
    for position, name in enumerate(columns, 1):
        table.add_column(
            name.removeprefix(">"),
            justify="right" if name.startswith(">") else "left",
            no_wrap=position < len(columns),
            overflow="fold",
        )
    for row in given.rows:
        cells = (f"{cell:,}" if isinstance(cell, int) else str(cell or "") for cell in row)
        table.add_row(*map(for_terminal, cells))
    screen = _console()
    with screen.capture() as capture:
        screen.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


@contextmanager
def progress(title: str, *, shown: bool = True) -> Iterator[Callable[..., None]]:
    """A bar on stderr, if that is a terminal. Yields `update(done, total=None)`."""
    if not shown or not sys.stderr.isatty():
        yield lambda done, total=None: None
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[count]}"),
        TimeElapsedColumn(),
        console=_console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(for_terminal(title), total=None, count="")

        def update(done: int, total: int | None = None) -> None:
            count = f"{done:,}/{total:,}" if total else f"{done:,}"
            bar.update(task, completed=done, total=total, count=count)

        yield update
