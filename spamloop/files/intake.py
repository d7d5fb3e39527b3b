"""Opens what the user named, and lets through only entries that can be stored."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import cast

from spamloop.files.decoding import has_surrogates
from spamloop.files.export import restore
from spamloop.files.formats import entries
from spamloop.files.options import ReadOptions
from spamloop.files.reading import Block, Blocks, FileReading
from spamloop.files.rejects import Rejects
from spamloop.files.unpack import sources, unpacked
from spamloop.text import MAX_ID_LENGTH, MAX_TEXT_LENGTH, clean, for_terminal

# A file, a folder, "-" for standard input, or an open stream.
Origin = str | Path | io.BufferedReader
Notify = Callable[[str], None]


def to_stderr(line: str) -> None:
    print(for_terminal(line), file=sys.stderr, flush=True)


def never() -> bool:
    return False


@contextmanager
def opened(
    origin: Origin,
    options: ReadOptions,
    notify: Notify,
    *,
    needs_labels: bool,
    stopped: Callable[[], bool] = never,
) -> Iterator[tuple[Iterator[tuple[FileReading, Blocks]], Rejects]]:
    """Each file's reading with its entries, and the rejects that they share."""
    if isinstance(origin, str | Path) and str(origin) != "-":
        path = Path(origin).expanduser()
        found, is_pipe = sources(path, notify, stopped), not (path.is_file() or path.is_dir())
    else:
        stream = sys.stdin.buffer if isinstance(origin, str | Path) else origin
        found, is_pipe = unpacked("stdin", cast(io.BufferedReader, stream), notify, stopped), True
    rejects = Rejects(None if is_pipe else path, options.rejects, notify)

    def files() -> Iterator[tuple[FileReading, Blocks]]:
        for source in found:
            live = not source.stream.seekable()
            reading = FileReading(source.name, options, needs_labels, notify, rejects, live)
            yield reading, (_usable(block, reading) for block in entries(source, reading))

    with closing(rejects):
        yield files(), rejects


def _usable(block: Block, reading: FileReading) -> Block:
    parts = block.texts, block.labels, block.ids, block.senders, block.times, *block[7:]
    block = Block(block.lines, block.found, *(_cleaned(cells, reading) for cells in parts))
    if (
        all(block.texts)
        and max(map(len, block.texts), default=0) <= MAX_TEXT_LENGTH
        and max(map(len, block.ids + block.senders), default=0) <= MAX_ID_LENGTH
    ):
        return block
    faults = list(map(partial(_fault, reading), block.texts, block.ids, block.senders))
    for line, found, fault in zip(block.lines, block.found, faults, strict=True):
        if fault:
            reading.reject(line, fault, found)
    return block.where([fault is None for fault in faults])


def _cleaned(cells: list[str], reading: FileReading) -> list[str]:
    if reading.protected:
        cells = list(map(restore, cells))
    joined = "".join(cells)
    return list(map(clean, cells)) if "\x00" in joined or has_surrogates(joined) else cells


def _fault(reading: FileReading, text: str, id: str, sender: str) -> str | None:
    if len(text) > MAX_TEXT_LENGTH:
        return f"its text is longer than the limit of {MAX_TEXT_LENGTH:,} characters"
    if max(len(id), len(sender)) > MAX_ID_LENGTH:
        return f"its id or sender is longer than the limit of {MAX_ID_LENGTH} characters"
    # A real message can be empty, a picture for one. In a table it is more likely a broken row.
    if not text and not ((id and reading.exported) or (reading.keyed and not reading.needs_labels)):
        return "it has no text"
    return None
