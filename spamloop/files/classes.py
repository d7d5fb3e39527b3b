"""What the labels of a whole file mean, and where they contradict each other."""

from collections import Counter

from spamloop.files import labels
from spamloop.files.reading import Block, Blocks, FileReading

# With a larger share of labels that mean nothing, the file is refused and not just those rows.
_MOST_UNKNOWN = 0.2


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
