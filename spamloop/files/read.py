"""What callers ask of a file: messages to judge, labelled examples, or a log with both."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import cast

from spamloop.errors import InputError
from spamloop.files.intake import Origin, opened
from spamloop.files.names import LABEL_CODES, is_class_name, spelled, spelling
from spamloop.files.options import NO_OVERRIDES, ReadOptions
from spamloop.files.reading import MAX_BATCH_CHARACTERS, Block, Blocks, FileReading, Notify
from spamloop.files.sources import Stopped
from spamloop.files.times import time_for_id, times
from spamloop.inert import note, runs_of
from spamloop.parsing import party
from spamloop.records import Label, Message

# With a larger share of labels that mean nothing, the file is refused and not just those rows.
_MOST_UNKNOWN = 0.2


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
                elif spelling(cell):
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


def with_labels(
    blocks: Blocks, two_way: bool, reading: FileReading
) -> tuple[Block, dict[str, str]]:
    """The file as one block, and the class for each way in which it writes one."""
    parts = list(blocks)
    roles = {role for part in parts for role in part.columns}
    block = Block(
        [line for part in parts for line in part.lines],
        [row for part in parts for row in part.found],
        {role: [cell for part in parts for cell in part.column(role)] for role in roles},
    )
    meanings = _meanings(block, two_way, reading)
    is_annotated = reading.export.annotated
    texts = block.column("text")
    tasks = list(zip(block.column("id"), texts, strict=True)) if is_annotated else texts
    first: dict[object, tuple[int, str]] = {}
    conflicts: dict[object, int] = {}
    for at, (task, cell) in enumerate(zip(tasks, block.column("label"), strict=True)):
        if cell in meanings and first.setdefault(task, (at, meanings[cell]))[1] != meanings[cell]:
            conflicts.setdefault(task, block.lines[at])
    if count := len(conflicts):
        reading.note_once(
            "conflicts",
            f"{count:,} conflict{'s' * (count > 1)}, where one text has different labels, first on "
            f"{reading.unit} {min(conflicts.values())}. "
            + ("Such tasks are left out." if is_annotated else "All those rows are kept."),
        )
    if is_annotated:  # one row for each task
        keep = [t not in conflicts and first.get(t, (at,))[0] == at for at, t in enumerate(tasks)]
        block = block.where(keep)
    return block, meanings


def _meanings(block: Block, two_way: bool, reading: FileReading) -> dict[str, str]:
    """The class for each way of writing one. A slip is left out; a further class is refused."""
    cells = Counter(block.column("label"))
    mapping = spelled(reading.options.label_map)
    names = {cell: mapping.get(name, name) for cell in cells if (name := spelling(cell))}
    numbered = any(name.isdecimal() and name not in LABEL_CODES for name in names.values())
    if two_way or not numbered:
        known = LABEL_CODES | ({"smishing": "spam"} if two_way else {})
        names = {cell: known.get(name, name) for cell, name in names.items()}
    usable = {
        cell: name
        for cell, name in names.items()
        if name in ("ham", "spam") or (not two_way and is_class_name(name))
    }
    others: Counter[str] = Counter()
    for cell in names.keys() - usable.keys():
        others[names[cell]] += cells[cell]
    classes = sorted(filter(is_class_name, others), key=lambda name: (-others[name], name))
    if others.total() > max(_MOST_UNKNOWN * len(block.lines), not classes) or (
        classes and others[classes[0]] > 1
    ):
        if not classes:
            raise reading.error("the label column holds no labels. Choose with --label-column.")
        rows = zip(block.lines, block.column("label"), strict=True)
        line = next(line for line, cell in rows if names.get(cell) == classes[0])
        counts = ", ".join(f"{name!r} ({others[name]:,})" for name in classes[:5])
        raise reading.error(
            f"labels other than ham and spam, first on {reading.unit} {line}: {counts}. "
            f"Say what each means, as in --label-map '{classes[0]}=ham' or '{classes[0]}=spam'."
        )
    return usable
