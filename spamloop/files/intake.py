"""Opens what the user named, and lets through only entries that can be stored."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import cast

from spamloop.files import sources
from spamloop.files.export import restore
from spamloop.files.formats import entries
from spamloop.files.options import ReadOptions
from spamloop.files.reading import Block, Blocks, FileReading, Notify, Rejects
from spamloop.inert import MAX_ID_LENGTH, MAX_TEXT_LENGTH, clean

Origin = str | Path  # a file, a folder, or "-" for standard input


@contextmanager
def opened(
    origin: Origin,
    options: ReadOptions,
    notify: Notify,
    *,
    needs_labels: bool,
    stopped: Callable[[], bool] = lambda: False,
) -> Iterator[tuple[Iterator[tuple[FileReading, Blocks]], Rejects]]:
    """Each file's reading with its entries, and the rejects that they share."""
    if str(origin) == "-":
        stream = cast(io.BufferedReader, sys.stdin.buffer)
        found, on_disk = sources.of_stream("stdin", stream, notify, stopped), False
    else:
        path = Path(origin).expanduser()
        found, on_disk = sources.of_path(path, notify, stopped), path.is_file() or path.is_dir()
    rejects = Rejects(path if on_disk else None, options.rejects, notify)

    def files() -> Iterator[tuple[FileReading, Blocks]]:
        for source in found:
            live = source.file is None
            reading = FileReading(source.name, options, needs_labels, notify, rejects, live)
            blocks = _received(entries(source, reading), reading)
            yield reading, (_usable(block, reading) for block in blocks)

    with closing(rejects):
        yield files(), rejects


def _received(blocks: Blocks, reading: FileReading) -> Blocks:
    """Without what a known export marks as sent, unless it was labelled to be learnt from."""
    count = 0
    for block in blocks:
        if reading.export.sent and not reading.options.include_sent:
            is_sent = re.compile(rf"\s*({reading.export.sent})\s*", re.I).fullmatch
            labels = block.column("label") if reading.needs_labels else repeat("")
            pairs = zip(block.column("direction"), labels, strict=False)
            keep = [bool(label) or not is_sent(direction) for direction, label in pairs]
            count += keep.count(False)
            block = block.where(keep)
        yield block
    if count:
        messages = f"{count:,} sent message{'s' * (count > 1)}"
        reading.note_once("sent", f"passed over {messages}. --include-sent takes them too.")


def _usable(block: Block, reading: FileReading) -> Block:
    cleaned = {role: _cleaned(cells, reading) for role, cells in block.columns.items()}
    block = block._replace(columns=cleaned)
    if "subject" in block.columns:
        pairs = zip(block.column("subject"), block.column("text"), strict=True)
        block.columns["text"] = ["\n".join(filter(None, pair)) for pair in pairs]
    texts, ids, senders = map(block.column, ("text", "id", "sender"))
    if "\ufffd" in "".join(texts):
        line = next(n for n, text in zip(block.lines, texts, strict=True) if "\ufffd" in text)
        reading.note_once(
            "encoding",
            f"some characters are lost (U+FFFD), first on {reading.unit} {line}. "
            "If the encoding above is wrong, give --encoding.",
        )
    if (
        all(texts)
        and max(map(len, texts), default=0) <= MAX_TEXT_LENGTH
        and max(map(len, ids + senders), default=0) <= MAX_ID_LENGTH
    ):
        return block
    faults = list(map(partial(_fault, reading), texts, ids, senders, block.column("direction")))
    for line, found, fault in zip(block.lines, block.found, faults, strict=True):
        if fault:
            reading.reject(line, fault, found)
    return block.where([fault is None for fault in faults])


def _cleaned(cells: list[str], reading: FileReading) -> list[str]:
    if reading.ours and not reading.keyed:
        cells = list(map(restore, cells))
    joined = "".join(cells)
    # Only JSON and XML can spell half an emoji. Encoding finds one many times faster than a search.
    is_whole = not reading.keyed or len(joined.encode("utf-32-le", "ignore")) == 4 * len(joined)
    return cells if is_whole and "\x00" not in joined else list(map(clean, cells))


def _fault(reading: FileReading, text: str, id: str, sender: str, direction: str) -> str | None:
    if len(text) > MAX_TEXT_LENGTH:
        return f"its text is longer than the limit of {MAX_TEXT_LENGTH:,} characters"
    if max(len(id), len(sender)) > MAX_ID_LENGTH:
        return f"its id or sender is longer than the limit of {MAX_ID_LENGTH} characters"
    # A real message can be empty, a picture for one. In a table it is more likely a broken row.
    may_be_empty = (reading.keyed or direction) and not reading.needs_labels
    return None if text or may_be_empty or (id and reading.ours) else "it has no text"
