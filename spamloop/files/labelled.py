"""Messages with their labels, to train on, to measure with, or to bring back from an export."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from spamloop.errors import InputError
from spamloop.files import labels
from spamloop.files.intake import Notify, Origin, opened, to_stderr
from spamloop.files.options import NO_OVERRIDES, ReadOptions
from spamloop.files.reading import FileReading

_SLIPS = 0.2


@dataclass(frozen=True)
class Labelled:
    """`ids` is None if no row has one. `unlabelled` counts an export's rows left blank."""

    texts: list[str]
    labels: list[str]
    ids: list[str | None] | None
    rejected: int
    unlabelled: int = 0


def read_labelled(
    origin: Origin,
    options: ReadOptions = NO_OVERRIDES,
    *,
    two_way: bool = True,
    exported: bool = False,
    notify: Notify = to_stderr,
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
            reading.exported = exported
            rows = [row for block in blocks for row in zip(*block, strict=True)]
            meanings = label_meanings([(row[0], row[3]) for row in rows], two_way, reading)
            for line, found, text, cell, id, *_ in rows:
                if cell in meanings:
                    texts.append(text)
                    classes.append(meanings[cell])
                    ids.append(id or None)
                elif labels.spelling(cell):
                    reading.reject(line, "its label is not known (see --label-map)", found)
                elif reading.exported:
                    unlabelled += 1
                else:
                    reading.reject(line, "it has no label", found)
    if not texts:
        name = origin if isinstance(origin, str | Path) else "stdin"
        raise InputError(
            f"{name} holds no labelled messages. Each row needs a text and a label, ham or spam."
        )
    if unlabelled:
        notify(f"Skipped {unlabelled:,} row{'s' * (unlabelled > 1)} left without a label.")
    return Labelled(texts, classes, ids if any(ids) else None, rejects.count, unlabelled)


def label_meanings(
    rows: list[tuple[int, str]], two_way: bool, reading: FileReading
) -> dict[str, str]:
    """The class for each way of writing one. A slip is left out; a further class is refused."""
    cells = Counter(cell for _, cell in rows)
    mapping = labels.spelled(reading.options.label_map)
    names = {cell: mapping.get(name, name) for cell in cells if (name := labels.spelling(cell))}
    numbered = any(name.isdecimal() and name not in labels.CODES for name in names.values())
    if two_way or not numbered:
        known = labels.CODES | ({"smishing": "spam"} if two_way else {})
        names = {cell: known.get(name, name) for cell, name in names.items()}
    usable = {
        cell: name
        for cell, name in names.items()
        if name in ("ham", "spam") or (not two_way and labels.is_name(name))
    }
    others: Counter[str] = Counter()
    for cell in names.keys() - usable.keys():
        others[names[cell]] += cells[cell]
    classes = sorted(filter(labels.is_name, others), key=lambda name: (-others[name], name))
    if others.total() > max(_SLIPS * len(rows), not classes) or (
        classes and others[classes[0]] > 1
    ):
        if not classes:
            raise reading.error("the label column holds no labels. Choose with --label-column.")
        line = next(line for line, cell in rows if names.get(cell) == classes[0])
        counts = ", ".join(f"{name!r} ({others[name]:,})" for name in classes[:5])
        raise reading.error(
            f"labels other than ham and spam, first on {reading.unit} {line}: {counts}. "
            f"Say what each means, as in --label-map '{classes[0]}=ham' or '{classes[0]}=spam'."
        )
    return usable
