"""Which column holds what: by flag, else by the known export, else by name, else by values."""

import re
from collections.abc import Container, Iterable, Mapping

from spamloop.files.names import (
    LABEL_CODES,
    LABEL_WORDS,
    NAMES,
    is_class_name,
    key,
    named_for,
    spelled,
    spelling,
)
from spamloop.files.options import ReadOptions
from spamloop.files.reading import MAX_COLUMNS, FileReading

SAMPLE_ROWS = 500
_TOKEN = re.compile(r"[\w.:+@/-]*|[\d\s.:/TZ+-]*", re.ASCII)
_MOST = 0.6  # share of known labels that makes a column the label column


def flagged(options: ReadOptions) -> dict[str, str]:
    """The columns that the user named, by role."""
    given = {role: getattr(options, f"{role}_column") for role in NAMES}
    return {role: name for role, name in given.items() if name is not None}


def position(wanted: str | None, names: list[str]) -> int | None:
    if wanted is None:
        return None
    if wanted in names:
        return names.index(wanted)
    if wanted.isdecimal():
        return int(wanted) - 1 if 0 < int(wanted) <= len(names) else None
    return next((at for at, name in enumerate(names) if name and key(name) == key(wanted)), None)


def by_column(sample: list[list[str]]) -> dict[int, list[str]]:
    width = min(max(map(len, sample), default=0), MAX_COLUMNS)
    return {at: [row[at] if at < len(row) else "" for row in sample] for at in range(width)}


def find_columns(
    names: list[str], sample: list[list[str]], reading: FileReading, unlikely: Container[int] = ()
) -> dict[str, int]:
    """Positions by role, which it announces. `names` are empty where the table has no header."""
    every, flags = listed(names, range(len(names))), flagged(reading.options)
    given = {**reading.export.columns, **flags}
    found = {role: at for role, name in given.items() if (at := position(name, names)) is not None}
    for role, wanted in flags.items():
        if role not in found and (wanted != "none" or role == "text"):
            raise reading.error(
                f"--{role}-column {wanted} is not among the columns ({every}). "
                "Give a name or a position from 1."
            )

    def free() -> dict[int, list[str]]:
        left = (at for at in range(min(len(names), MAX_COLUMNS)) if at not in found.values())
        return {at: [r[at] for r in sample if at < len(r)] for at in left if at not in unlikely}

    for role in [r for r in NAMES if r not in {*found, *flags} and given.get(r, True)]:
        named = [at for at in named_for(role, names[:MAX_COLUMNS]) if at not in found.values()]
        if role == "label":
            named = _label_candidates(named, names, free(), reading)
        if len(named) > 1 and (role == "text" or (role == "label" and reading.needs_labels)):
            raise _ambiguous(role, names, named, reading)
        if named:
            found[role] = named[0]
    if "text" not in found:
        wordiest = _wordiest(free())
        if not wordiest:
            raise reading.error(f"found no texts in the columns ({every}). Give --text-column.")
        if wordiest[1:]:
            raise _ambiguous("text", names, wordiest, reading)
        found["text"] = wordiest[0]
    if reading.needs_labels and "label" not in found:
        raise reading.error(
            f"found no labels in the columns ({every}). Give --label-column, and --label-map if "
            "they are not ham/spam, 0/1 or true/false."
        )
    used = [role for role in NAMES if role in found and (reading.needs_labels or role != "label")]
    reading.announce(", ".join(f"{r} from column {listed(names, [found[r]])}" for r in used))
    return found


def listed(names: list[str], positions: Iterable[int]) -> str:
    """Each as a flag would take it."""
    shown = [
        repr(names[at]) if 0 < len(names[at].strip()) < 80 else str(at + 1) for at in positions
    ]
    return ", ".join(shown[:12]) + (", …" if shown[12:] else "")


def label_share(cells: list[str], options: ReadOptions, *, codes: bool) -> float:
    """The share of cells that hold a known label. `codes` admits 0/1 and true/false."""
    known = {*LABEL_WORDS, *spelled(options.label_map), *(LABEL_CODES if codes else ())}
    return sum(spelling(cell) in known for cell in cells) / max(1, len(cells))


def label_columns(values: Mapping[int, list[str]], options: ReadOptions) -> list[int]:
    """Columns whose values are labels: ham and spam, else codes, else a few repeated names."""
    filled = {at: [cell for cell in cells if cell.strip()] for at, cells in values.items()}
    for codes in (False, True):
        if found := [at for at in filled if label_share(filled[at], options, codes=codes) >= _MOST]:
            return found
    return [at for at, cells in filled.items() if _are_classes(cells)]


def _are_classes(cells: list[str]) -> bool:
    distinct = set(map(spelling, cells))
    return 1 < len(distinct) <= min(20, len(cells) / 2 + 1) and all(map(is_class_name, distinct))


def _label_candidates(
    named: list[int], names: list[str], free: dict[int, list[str]], reading: FileReading
) -> list[int]:
    options = reading.options
    if reading.export.annotated:  # tasks may be waiting for their label
        free = {at: list(filter(None, cells)) for at, cells in free.items()}
    in_words = [at for at in free if label_share(free[at], options, codes=False) >= _MOST]
    # Beside its answers, a labelling tool exports the labels that it was given.
    if named and not (reading.export.annotated and in_words):
        fitting = [at for at in named if label_share(free[at], options, codes=True) >= _MOST]
        unused = not any(cell.strip() for at in named for cell in free[at])
        return fitting or (named if unused else in_words) or named
    if in_words or len(free) == 1:
        return in_words
    if not any(names):
        return label_columns(free, options)
    # Under a strange name, 1 may mean "read" or "legitimate" as well as "spam".
    return [
        at
        for at in label_columns(free, options)
        if not any(named_for(role, [names[at]]) for role in ("sender", "account", "recipient"))
        and not re.search("ham|legit|no[nt]", key(names[at]))
        and (len(free) == 2 or re.search("spam|label|class", key(names[at])))
    ]


def _wordiest(free: dict[int, list[str]]) -> list[int]:
    prose = {
        at: sum(len(cell) for cell in cells if not _TOKEN.fullmatch(cell.strip()))
        for at, cells in free.items()
        if any(cells) or not cells
    }
    most = max(prose.values(), default=0)
    return [at for at in prose if 3 * prose[at] >= most and (most or len(prose) == 1)]


def _ambiguous(
    role: str, names: list[str], positions: list[int], reading: FileReading
) -> Exception:
    return reading.error(
        f"the {role} could be in any of the columns {listed(names, positions)}. "
        f"Choose with --{role}-column."
    )
