"""What callers ask of a file: messages to judge, labelled examples, or a log with both."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import cast

from spamloop.errors import InputError
from spamloop.files import labels
from spamloop.files.classes import with_labels
from spamloop.files.intake import Origin, opened
from spamloop.files.limits import MAX_BATCH_CHARACTERS
from spamloop.files.options import NO_OVERRIDES, ReadOptions
from spamloop.files.reading import Block, FileReading
from spamloop.files.rejects import Notify
from spamloop.files.sources import Stopped
from spamloop.files.times import time_for_id, times
from spamloop.inert import note, runs_of
from spamloop.parsing import party
from spamloop.records import Label, Message


@dataclass(frozen=True)
class Labelled:
    """`ids` is None if no row has one. `unlabelled` counts an export's rows left blank."""

    texts: list[str]
    labels: list[str]
    ids: list[str | None] | None
    rejected: int
    unlabelled: int


@dataclass(frozen=True)
class Log:
    """In the order of the file. A message without a label has None."""

    messages: list[Message]
    labels: list[Label | None]
    rejected: int


def read_messages(
    origin: Origin,
    options: ReadOptions = NO_OVERRIDES,
    *,
    batch_size: int = 2000,
    notify: Notify = note,
    stopped: Callable[[], bool] = lambda: False,
) -> Iterator[list[Message]]:
    """Batches without labels. From a pipe, what has arrived is yielded before waiting for more.

    Once `stopped` is true, a file ends after the current batch and a pipe after its whole lines.
    """
    waiting: list[Message] = []
    count = 0
    with opened(origin, options, notify, needs_labels=False, stopped=stopped) as (files, rejects):
        try:
            for reading, block in ((r, block) for r, blocks in files for block in blocks):
                count += len(block.lines)
                *batches, waiting = _batches(waiting + _messages(block, reading), batch_size)
                if reading.live and waiting:
                    batches, waiting = [*batches, waiting], []
                for batch in batches:
                    yield batch
                    if stopped() and not reading.live:
                        return
        except Stopped:
            return
        except InputError:
            # What came before the fault is as good as what was yielded already.
            if waiting:
                yield waiting
            raise
        if waiting:
            yield waiting
    if rejects.count and not count:
        raise InputError("Every row was rejected. Mend them, or give --format or --text-column.")


def _batches(messages: list[Message], size: int) -> list[list[Message]]:
    """Full batches, by count or by characters, and then the rest, which may be empty."""
    runs = runs_of([message.text for message in messages], size, MAX_BATCH_CHARACTERS)
    return [messages[run.start : run.stop] for run in runs] or [[]]


def _messages(block: Block, reading: FileReading) -> list[Message]:
    texts, moments = block.column("text"), times(block, reading)
    ids, senders = ([cell or None for cell in block.column(role)] for role in ("id", "sender"))
    if reading.export.columns.get("id", True) is None and reading.options.id_column is None:
        ids = list(map(_id_from_content, texts, senders, block.column("time")))
    accounts, recipients = (
        map(party, block.column(role)) if role in block.columns else repeat(None)
        for role in ("account", "recipient")
    )
    fields = zip(texts, ids, senders, moments, accounts, recipients, strict=False)
    return list(map(tuple.__new__, repeat(Message), fields))  # a third of the cost of Message(...)


def _id_from_content(text: str, sender: str | None, time: str) -> str | None:
    """Phones number their messages alike. This id is the same in every backup of one message."""
    digest = hashlib.blake2b(f"{sender}\n{time_for_id(time)}\n{text}".encode(), digest_size=8)
    return f"sms-{digest.hexdigest()}" if time.strip() else None


def read_log(origin: Origin, options: ReadOptions = NO_OVERRIDES, *, notify: Notify = note) -> Log:
    messages: list[Message] = []
    classes: list[str | None] = []
    with opened(origin, options, notify, needs_labels=False) as (files, rejects):
        for reading, blocks in files:
            block, meanings = with_labels(blocks, True, reading)
            messages += _messages(block, reading)
            classes += map(meanings.get, block.column("label"))
    if not messages:
        raise InputError(f"{_name(origin)} holds no messages.")
    return Log(messages, cast(list[Label | None], classes), rejects.count)


def read_labelled(
    origin: Origin,
    options: ReadOptions = NO_OVERRIDES,
    *,
    two_way: bool = True,
    exported: bool = False,
    notify: Notify = note,
) -> Labelled:
    """Read a file, or all files of a folder. `two_way` allows only ham and spam.

    An export is known by its columns. `exported` vouches for one whose columns were changed.
    """
    texts: list[str] = []
    classes: list[str] = []
    ids: list[str | None] = []
    unlabelled = 0
    with opened(origin, options, notify, needs_labels=True) as (files, rejects):
        for reading, blocks in files:
            reading.ours = exported
            block, meanings = with_labels(blocks, two_way, reading)
            cells = map(block.column, ("text", "label", "id"))
            for line, found, text, cell, id in zip(block.lines, block.found, *cells, strict=True):
                if cell in meanings:
                    texts.append(text)
                    classes.append(meanings[cell])
                    ids.append(id or None)
                elif labels.spelling(cell):
                    reading.reject(line, "its label is not known (see --label-map)", found)
                elif reading.ours or reading.export.annotated:
                    unlabelled += 1
                else:
                    reading.reject(line, "it has no label", found)
    if not texts:
        raise InputError(
            f"{_name(origin)} holds no labelled messages. Each row needs a text and a label, "
            "ham or spam."
        )
    if unlabelled:
        notify(f"Skipped {unlabelled:,} row{'s' * (unlabelled > 1)} left without a label.")
    return Labelled(texts, classes, ids if any(ids) else None, rejects.count, unlabelled)


def _name(origin: Origin) -> object:
    return "stdin" if str(origin) == "-" else origin
