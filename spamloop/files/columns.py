"""Which column holds what: by the user's flag, else by its name, else by its values."""

import re
from collections.abc import Container, Mapping, Sequence

from spamloop.files import labels
from spamloop.files.limits import MAX_COLUMNS
from spamloop.files.names import NAMES, key, named_for
from spamloop.files.options import ReadOptions
from spamloop.files.reading import FileReading

ROLES = tuple(NAMES)
_TOKEN = re.compile(r"[\w.:+@/-]*|[\d\s.:/TZ+-]*", re.ASCII)
_MOST = 0.6


def flagged(options: ReadOptions) -> dict[str, str]:
    """The columns that the user named, by role."""
    given = {role: getattr(options, f"{role}_column") for role in ROLES}
    return {role: name for role, name in given.items() if name is not None}


def position(wanted: str, names: list[str]) -> int | None:
    if wanted in names:
        return names.index(wanted)
    if wanted.isdecimal():
        return int(wanted) - 1 if 0 < int(wanted) <= len(names) else None
    return next((at for at, name in enumerate(names) if name and key(name) == key(wanted)), None)


def find_columns(
    names: list[str], sample: list[list[str]], reading: FileReading, unlikely: Container[int] = ()
) -> dict[str, int]:
    """Positions by role. `names` are all empty where the table has no header."""
    values = {
        at: [row[at] for row in sample if at < len(row)]
        for at in range(min(len(names), MAX_COLUMNS))
        if at not in unlikely
    }
    flags = flagged(reading.options)
    found: dict[str, int] = {}
    for role, wanted in flags.items():
        if (at := position(wanted, names)) is not None:
            found[role] = at
        elif wanted != "none" or role == "text":
            raise reading.error(
                f"--{role}-column {wanted} is not among the columns "
                f"({listed(names, range(len(names)))}). Give a name or a position from 1."
            )
    for role in (role for role in ROLES if role not in flags):
        named = [at for at in named_for(role, names[:MAX_COLUMNS]) if at not in found.values()]
        if role == "label":
            free = {at: cells for at, cells in values.items() if at not in found.values()}
            named = _label_candidates(named, names, free, reading)
        if len(named) > 1 and (role == "text" or (role == "label" and reading.needs_labels)):
            raise _ambiguous(role, names, named, reading)
        if named:
            found[role] = named[0]
    if "text" not in found:
        free = {at: cells for at, cells in values.items() if at not in found.values()}
        found["text"] = _wordiest(names, free, reading)
    if reading.needs_labels and "label" not in found:
        raise reading.error(
            f"found no labels in the columns ({listed(names, range(len(names)))}). Give "
            "--label-column, and --label-map if they are not ham/spam, 0/1 or true/false."
        )
    return found


def describe(found: Mapping[str, int], names: list[str], reading: FileReading) -> str:
    unused = () if reading.needs_labels else ("label",)
    return ", ".join(
        f"{role} from column {listed(names, [found[role]])}"
        for role in ROLES
        if role in found and role not in unused
    )


def listed(names: list[str], positions: Sequence[int]) -> str:
    shown = [repr(names[at].strip()[:30]) if names[at].strip() else str(at + 1) for at in positions]
    return ", ".join(shown[:12]) + (", …" if shown[12:] else "")


def label_share(cells: list[str], options: ReadOptions, *, codes: bool) -> float:
    """The share of cells that hold a known label. `codes` admits 0/1 and true/false."""
    known = {*labels.WORDS, *labels.spelled(options.label_map), *(labels.CODES if codes else ())}
    return sum(labels.spelling(cell) in known for cell in cells) / max(1, len(cells))


def label_columns(values: Mapping[int, list[str]], options: ReadOptions) -> list[int]:
    """Columns whose values are labels: ham and spam, else codes, else a few repeated names."""
    filled = {at: [cell for cell in cells if cell.strip()] for at, cells in values.items()}
    for codes in (False, True):
        if found := [at for at in filled if label_share(filled[at], options, codes=codes) >= _MOST]:
            return found
    return [at for at, cells in filled.items() if _are_classes(cells)]


def _are_classes(cells: list[str]) -> bool:
    distinct = set(map(labels.spelling, cells))
    return 1 < len(distinct) <= min(20, len(cells) / 2 + 1) and all(map(labels.is_name, distinct))


def _label_candidates(
    named: list[int], names: list[str], free: dict[int, list[str]], reading: FileReading
) -> list[int]:
    options = reading.options
    in_words = [at for at in free if label_share(free[at], options, codes=False) >= _MOST]
    if named:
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
        if not re.search("ham|legit|no[nt]", key(names[at]))
        and (len(free) == 2 or re.search("spam|label|class", key(names[at])))
    ]


def _wordiest(names: list[str], free: dict[int, list[str]], reading: FileReading) -> int:
    free = {at: cells for at, cells in free.items() if any(cells) or not cells}
    prose = {
        at: sum(len(cell) for cell in cells if not _TOKEN.fullmatch(cell.strip()))
        for at, cells in free.items()
    }
    best = [at for at in prose if 3 * prose[at] >= max(prose.values())]
    if len(best) == 1:
        return best[0]
    if best and any(prose.values()):
        raise _ambiguous("text", names, best, reading)
    raise reading.error(
        f"found no texts in the columns ({listed(names, range(len(names)))}). Give --text-column."
    )


def _ambiguous(
    role: str, names: list[str], positions: list[int], reading: FileReading
) -> Exception:
    return reading.error(
        f"the {role} could be in any of the columns {listed(names, positions)}. "
        f"Choose with --{role}-column."
    )
