"""What callers ask of a file: messages to judge, labelled examples, or a log with both."""

import hashlib
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import polars as pl

from spamloop.errors import InputError
from spamloop.files import delimited, keyed, table
from spamloop.files.columns import holds_messages
from spamloop.files.export import restore
from spamloop.files.file import File, Frames, Rejects, Tell, mapped
from spamloop.files.formats import contents
from spamloop.files.names import EXPORT_MARK, LABEL_CODES, NAMES, is_class_name, spelling
from spamloop.files.opening import Stopped, files_in
from spamloop.files.options import NO_OVERRIDES, ReadOptions
from spamloop.files.times import time_for_id, times
from spamloop.inert import MAX_ID_LENGTH, MAX_TEXT_LENGTH, note, runs_of
from spamloop.plural import counted
from spamloop.records import Label, Message

PathOrPipe = str | Path  # a file, a folder, or "-" for standard input

_ROLES = (*NAMES, "direction", "subject")
_BATCH_CHARACTERS = 2_000_000
# With a larger share of labels that mean nothing, the file is refused and not just those rows.
_MOST_UNKNOWN = 0.2
_MEANT = pl.col.meant
_LONG_TEXT = (
    pl.col.text.str.len_chars() > MAX_TEXT_LENGTH,
    f"its text is longer than the limit of {MAX_TEXT_LENGTH:,} characters",
)
_LONG_NAME = (
    pl.max_horizontal(pl.col("id", "sender").str.len_chars()) > MAX_ID_LENGTH,
    f"its id or sender is longer than the limit of {MAX_ID_LENGTH} characters",
)
_LOST = "some characters are lost (U+FFFD), {}. If the encoding above is wrong, give --encoding."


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
    origin: PathOrPipe,
    options: ReadOptions = NO_OVERRIDES,
    *,
    batch_size: int = 2000,
    notify: Tell = note,
    stopped: Callable[[], bool] = bool,
) -> Iterator[list[Message]]:
    """Batches without labels. From a pipe, what has arrived is yielded before waiting for more.

    Once `stopped` is true, a file ends after the current batch and a pipe after its whole lines.
    """
    waiting, count = list[Message](), 0
    with suppress(Stopped), closing(Rejects(origin, options, notify)) as rejects:
        files = files_in(origin, File(_name(origin), options, notify, rejects.add), stopped)
        try:
            for file, block in ((one, each) for one in files for each in _entries(one)):
                count, waiting = count + block.height, waiting + _messages(block, file)
                runs = runs_of([each.text for each in waiting], batch_size, _BATCH_CHARACTERS)
                batches = [waiting[run.start : run.stop] for run in runs]
                waiting = batches.pop() if batches and file.stream else []
                for batch in batches:
                    yield batch
                    if stopped() and file.stream:
                        return
        except InputError:
            # What came before the fault is as good as what was yielded already.
            yield from filter(None, [waiting])
            raise
        yield from filter(None, [waiting])
    if rejects.count and not count and not stopped():
        raise InputError("Every row was rejected. Mend them, or give --format or --text-column.")


def read_log(
    origin: PathOrPipe, options: ReadOptions = NO_OVERRIDES, *, notify: Tell = note
) -> Log:
    messages, labels = list[Message](), list[Any]()
    with closing(Rejects(origin, options, notify)) as rejects:
        for file in files_in(origin, File(_name(origin), options, notify, rejects.add)):
            if blocks := [block.drop("found") for block in _entries(file)]:
                rows = _with_classes(pl.concat(blocks), True, file)
                messages += _messages(rows, file)
                labels += [label and sys.intern(label) for label in rows["meant"].to_list()]
    if not messages:
        raise InputError(f"{_name(origin)} holds no messages.")
    return Log(messages, labels, rejects.count)


def read_labelled(
    origin: PathOrPipe,
    options: ReadOptions = NO_OVERRIDES,
    *,
    two_way: bool = True,
    exported: bool = False,
    notify: Tell = note,
) -> Labelled:
    """Read a file, or all files of a folder. `two_way` allows only ham and spam.

    An export is known by its columns. `exported` vouches for one whose columns were changed.
    """
    found = pl.DataFrame(schema=dict.fromkeys(("text", "meant", "id"), pl.String))
    unknown = _MEANT.is_null() & (pl.col.label != ""), "its label is not known (see --label-map)"
    with closing(Rejects(origin, options, notify)) as rejects:
        first = File(_name(origin), options, notify, rejects.add, needs_labels=True, ours=exported)
        for file in files_in(origin, first):
            if blocks := [*_entries(file)]:
                rows = _with_classes(pl.concat(blocks), two_way, file)
                is_missing = _MEANT.is_null() & (not (file.ours or file.program.annotated))
                rows = file.sifted(rows, unknown, (is_missing, "it has no label"))
                found = found.vstack(rows.select(found.columns))
    texts, labels, ids = (column.to_list() for column in found.drop_nulls("meant"))
    if not texts:
        raise InputError(
            f"{first.name} holds no labelled messages. Each row needs a text and a label, "
            "ham or spam."
        )
    if unlabelled := found.height - len(texts):
        notify(f"Skipped {counted(unlabelled, 'row')} left without a label.")
    given = [id or None for id in ids] if any(ids) else None
    return Labelled(texts, labels, given, rejects.count, unlabelled)


def _name(origin: PathOrPipe) -> str:
    return "stdin" if str(origin) == "-" else str(origin)


def _entries(file: File) -> Frames:
    """Those that can be stored, with a string for every role.

    What a program marks as sent is passed over, unless it was labelled to be learnt from.
    """
    sent = 0
    for rows in _as_written(file):
        cells = [pl.col(r).fill_null("") if r in rows else pl.lit("").alias(r) for r in _ROLES]
        rows = rows.select("line", "found", *cells)
        if file.program.sent and not file.options.include_sent:
            is_sent = pl.col.direction.str.contains(rf"(?i)^\s*({file.program.sent})\s*$")
            kept = rows.filter(~is_sent | ((pl.col.label != "") & file.needs_labels))
            sent, rows = sent + rows.height - kept.height, kept
        if file.ours and not file.keyed:
            rows = rows.with_columns(mapped(rows[role], restore) for role in _ROLES)
        if "subject" in file.program.columns:
            both = pl.col("subject", "text").replace("", None)
            rows = rows.with_columns(text=pl.concat_str(both, separator="\n", ignore_nulls=True))
        file.note_first(rows.filter(pl.col.text.str.contains("\ufffd", literal=True)), _LOST)
        # A real message can be empty, a picture for one. In a table it is more likely a broken row.
        is_real = ((pl.col.direction != "") | file.keyed) & (not file.needs_labels)
        is_empty = (pl.col.text == "") & ~is_real & ~((pl.col.id != "") & file.ours)
        yield file.sifted(rows, _LONG_TEXT, _LONG_NAME, (is_empty, "it has no text"))
    if sent:
        messages = counted(sent, "sent message")
        file.note(f"passed over {messages}. --include-sent takes them too.")


def _as_written(file: File) -> Frames:
    blocks, rows, records = contents(file, holds_messages)
    if rows:
        return table.entries(rows, file)
    if not (blocks and (head := next(blocks, None))):
        return keyed.entries(records or (), file)
    blocks = chain([head], blocks)
    if file.options.format != "lines" and (dialect := delimited.find_dialect(head[1], file)):
        name = delimited.SEPARATORS.get(dialect.separator, repr(dialect.separator))
        file.choices.append(f"{name}-separated" + " with quotes as text" * (not dialect.quotes))
        file.ours |= EXPORT_MARK in head[1][0]
        return table.entries(delimited.rows(blocks, dialect, file), file, dialect.separator)
    if file.needs_labels:
        raise file.error(
            "found one column and no labels. Write a label, a tab and the text on each line, "
            "or give --separator and --label-column."
        )
    file.choices.append("plain lines")
    file.announce("one message on each")
    lines, text = delimited.rows(blocks, delimited.Dialect("\0", False), file), pl.col.found.list[0]
    return (block.with_columns(found=text, text=text) for block in lines)


def _messages(rows: pl.DataFrame, file: File) -> list[Message]:
    names = pl.col("id", "sender", "account", "recipient")
    is_usable = names.str.len_chars().is_between(1, MAX_ID_LENGTH)
    sent_at = times(rows, file) if rows["time"].max() else None
    fields = rows.select("text", pl.when(is_usable).then(names), sent_at=sent_at)
    if file.program.columns.get("id", True) is None and file.options.id_column is None:
        ids = map(_id_from_content, fields["text"], fields["sender"], rows["time"])
        fields = fields.with_columns(id=pl.Series([*ids], dtype=pl.String))
    values = zip(*(fields[name].to_list() for name in Message._fields), strict=True)
    return list(map(tuple.__new__, repeat(Message), values))  # a third of the cost of Message()


def _id_from_content(text: str, sender: str | None, time: str) -> str | None:
    """Phones number their messages alike. This id is the same in every backup of one message."""
    digest = hashlib.blake2b(f"{sender}\n{time_for_id(time)}\n{text}".encode(), digest_size=8)
    return f"sms-{digest.hexdigest()}" if time.strip() else None


def _with_classes(rows: pl.DataFrame, two_way: bool, file: File) -> pl.DataFrame:
    """With each `label` in its one spelling, and the class that is `meant`, if any."""
    rows = rows.with_columns(label=mapped(rows["label"], spelling))
    rows = rows.with_columns(meant=mapped(rows["label"], _classes(rows, two_way, file).get))
    task = ["id", "text"] if (annotated := file.program.annotated) else ["text"]
    conflicts = rows.filter(_MEANT.ne(_MEANT.first(ignore_nulls=True).over(task)))
    if count := conflicts.n_unique(task):
        kept = "Such tasks are left out." if annotated else "All those rows are kept."
        what = f"{counted(count, 'conflict')}, where one text has different labels"
        file.note_first(conflicts, f"{what}, {{}}. {kept}")
    answers = _MEANT.drop_nulls().n_unique().over(task)
    is_first = _MEANT.is_not_null() & pl.struct(*task, _MEANT).is_first_distinct()
    # A task counts once, however many have annotated it.
    return rows.filter((answers == 0) | ((answers == 1) & is_first)) if annotated else rows


def _classes(rows: pl.DataFrame, two_way: bool, file: File) -> dict[str, str]:
    """The class for each label. A slip is left out; a further class is refused."""
    counts: dict[str, int] = dict(rows["label"].value_counts().rows())
    names = {label: file.options.meanings.get(label, label) for label in counts if label}
    if two_way or not any(name.isdecimal() and name not in LABEL_CODES for name in names.values()):
        known = LABEL_CODES | ({"smishing": "spam"} if two_way else {})
        names = {label: known.get(name, name) for label, name in names.items()}
    others: Counter[str] = Counter()
    for label, name in names.items():
        if name not in ("ham", "spam") and (two_way or not is_class_name(name)):
            others[name] += counts[label]
    classes = sorted(filter(is_class_name, others), key=lambda name: (-others[name], name))
    are_many = others.total() > max(_MOST_UNKNOWN * rows.height, not classes)
    if classes and (are_many or others[classes[0]] > 1):
        line = rows["line"].filter(mapped(rows["label"], names.get) == classes[0])[0]
        shown = ", ".join(f"{name!r} ({others[name]:,})" for name in classes[:5])
        raise file.error(
            f"labels other than ham and spam, first on {file.unit} {line}: {shown}. "
            f"Say what each means, as in --label-map '{classes[0]}=ham' or '{classes[0]}=spam'."
        )
    if are_many:
        raise file.error("the label column holds no labels. Choose with --label-column.")
    return {label: name for label, name in names.items() if name not in others}
