"""Data goes to stdout, progress and warnings to stderr, and no control code goes to either."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from spamloop.inert import for_terminal

if TYPE_CHECKING:
    from rich.console import Console


def say(line: str = "") -> None:
    """One line of results."""
    print(for_terminal(line))


def print_json(value: Any) -> None:
    """JSON in ASCII, which any terminal and locale can carry. Indented for a person."""
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None), flush=True)


def print_result(value: Any, sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        say(sentence)


def _console(*, stderr: bool = False) -> "Console":
    """A Rich console that reads no markup or emoji codes. Pass texts through `for_terminal`."""
    from rich.console import Console

    class Plain(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError

    # What goes to a file or a pipe is not folded to fit a window.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 1_000_000
    return Plain(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns whose name starts with `>` are set flush right. The last one takes spare room."""
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold", show_header=any(columns))
    for position, name in enumerate(columns, 1):
        table.add_column(
            name.removeprefix(">"),
            justify="right" if name.startswith(">") else "left",
            no_wrap=position < len(columns),
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(for_terminal(str(cell)) for cell in row))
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
