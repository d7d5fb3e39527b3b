"""A log of traffic: its messages with their senders and times, and whatever labels it has."""

from dataclasses import dataclass
from pathlib import Path
from typing import cast

from spamloop.errors import InputError
from spamloop.files.intake import Notify, Origin, opened, to_stderr
from spamloop.files.labelled import label_meanings
from spamloop.files.messages import messages_of
from spamloop.files.options import NO_OVERRIDES, ReadOptions
from spamloop.files.times import Times
from spamloop.records import Label, Message


@dataclass(frozen=True)
class Log:
    """In the order of the file. A message without a label has None."""

    messages: list[Message]
    labels: list[Label | None]
    rejected: int


def read_log(
    origin: Origin, options: ReadOptions = NO_OVERRIDES, *, notify: Notify = to_stderr
) -> Log:
    messages: list[Message] = []
    labels: list[Label | None] = []
    with opened(origin, options, notify, needs_labels=False) as (files, rejects):
        for reading, blocks in files:
            times, cells = Times(reading), list[tuple[int, str]]()
            for block in blocks:
                messages += messages_of(block, times)
                cells += zip(block.lines, block.labels, strict=True)
            meanings = label_meanings(cells, True, reading)
            labels += (cast(Label | None, meanings.get(cell)) for _, cell in cells)
    if not messages:
        name = origin if isinstance(origin, str | Path) else "stdin"
        raise InputError(f"{name} holds no messages.")
    return Log(messages, labels, rejects.count)
