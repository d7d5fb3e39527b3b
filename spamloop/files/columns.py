"""Where the header is, and which column holds what: by flag, program, name or else values."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from difflib import get_close_matches
from itertools import zip_longest

from spamloop.files.file import File
from spamloop.files.names import (
    EXPORT_MARK,
    HEADINGS,
    LABEL_CODES,
    LABEL_WORDS,
    NAMES,
    is_class_name,
    key,
    listed,
    named_for,
    position,
    spelling,
)

FirstRows = list[list[str]]
Columns = dict[int, Sequence[str]]

TITLE_ROWS = 30
_TOKEN = re.compile(r"[\w.:+@/-]*|[\d\s.:/TZ+-]*", re.ASCII)
_MOST = 0.6  # share of known labels that makes a column the label column


def by_column(sample: FirstRows) -> Columns:
    return dict(enumerate(zip_longest(*sample, fillvalue="")))


def usual_width(sample: FirstRows) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    return Counter(map(len, sample)).most_common(1)[0]


def label_share(cells: Sequence[str], file: File, *, codes: bool) -> float:
    """The share of cells that hold a known label. `codes` admits 0/1 and true/false."""
    known = {*LABEL_WORDS, *file.options.meanings, *(LABEL_CODES if codes else ())}
    return sum(spelling(cell) in known for cell in cells) / max(1, len(cells))


def holds_messages(sample: FirstRows, file: File) -> bool:
    shares = (label_share(cells, file, codes=False) for cells in by_column(sample).values())
    return named_header(sample, file)[0] > 0 or max(shares) > 0.5


def named_header(sample: FirstRows, file: File) -> tuple[int, int]:
    """How many known names the best header has, and its position. Zero names if there is none."""
    known = HEADINGS | {key(name) for name in file.options.columns.values() if not name.isdecimal()}
    best, width = (0, 0), max(2, usual_width(sample)[0])
    for at, row in enumerate(sample[:TITLE_ROWS]):
        names, below = known.intersection(map(key, row)), sample[at + 1 :]
        has_codes = at > 0 and len(row) > 1 and {"0", "1"}.intersection(map(spelling, row))
        # "spam" is a label and also a good name for a column of 0 and 1.
        is_label = "spam" in names and (
            any(spelling(cell) in LABEL_WORDS for later in below for cell in later)
            or (len(names) == 1 and not below)
        )
        if "ham" in map(key, row) or has_codes or is_label:
            break
        is_wide = len(row) >= width and all(len(cell) <= 40 for cell in row)
        if len(names) > best[0] and (len(names) > 1 or at == 0 or is_wide):
            best = (len(names), at)
    return best


def header_position(sample: FirstRows, file: File) -> int:
    """-1 for none."""
    if file.options.header is False:
        return -1
    count, at = named_header(sample, file)
    if count or file.options.header:
        return at
    # Unknown names: the row of short cells just above the first label.
    values = by_column(sample)
    for column in _label_columns(values, file)[:1]:
        counts = Counter(map(spelling, values[column]))
        for at, cell in enumerate(values[column][:TITLE_ROWS]):
            name = spelling(cell)
            if name and (counts[name] > 1 or label_share([cell], file, codes=True)):
                above = [cell for cell in sample[at - 1] if cell.strip()] if at else []
                short = all(len(cell) <= 30 and len(cell.split()) <= 3 for cell in above)
                slip = get_close_matches(values[column][at - 1].lower(), ("ham", "spam"))
                return at - 1 if len(above) > 1 and short and not slip else -1
    return -1


def find_columns(
    names: list[str], sample: FirstRows, file: File, unlikely: Container[int] = ()
) -> dict[str, int]:
    """Positions by role, which it announces. `names` are empty where the table has no header."""
    file.ours |= key(EXPORT_MARK) in map(key, names)
    every, flags = listed(names, range(len(names))), file.options.columns
    given = {**file.program.columns, **flags}
    found = {role: at for role, name in given.items() if name for at in position(name, names)}
    for role, wanted in flags.items():
        if role not in found and (wanted != "none" or role == "text"):
            raise file.error(
                f"--{role}-column {wanted} is not among the columns ({every}). "
                "Give a name or a position from 1."
            )

    def free() -> Columns:
        left = (at for at in range(len(names)) if at not in found.values() and at not in unlikely)
        return {at: [row[at] for row in sample if at < len(row)] for at in left}

    def choose(role: str, positions: list[int]) -> None:
        if positions[1:] and (role == "text" or (role == "label" and file.needs_labels)):
            raise file.error(
                f"the {role} could be in any of the columns {listed(names, positions)}. "
                f"Choose with --{role}-column."
            )
        found.update(dict.fromkeys([role], positions[0]) if positions else {})

    for role in [r for r in NAMES if r not in {*found, *flags} and given.get(r, True)]:
        named = [at for at in named_for(role, names) if at not in found.values()]
        choose(role, _label_candidates(named, names, free(), file) if role == "label" else named)
    if "text" not in found:
        choose("text", _wordiest(free()))
    if "text" not in found:
        raise file.error(f"found no texts in the columns ({every}). Give --text-column.")
    if file.needs_labels and "label" not in found:
        raise file.error(
            f"found no labels in the columns ({every}). Give --label-column, and --label-map if "
            "they are not ham/spam, 0/1 or true/false."
        )
    used = [role for role in NAMES if role in found and (file.needs_labels or role != "label")]
    file.announce(", ".join(f"{r} from column {listed(names, [found[r]])}" for r in used))
    return found


def _label_columns(values: Columns, file: File) -> list[int]:
    """Columns whose values are labels: ham and spam, else codes, else a few repeated names."""
    filled = {at: [cell for cell in cells if cell.strip()] for at, cells in values.items()}
    for codes in (False, True):
        if found := [at for at in filled if label_share(filled[at], file, codes=codes) >= _MOST]:
            return found
    distinct = {at: set(map(spelling, cells)) for at, cells in filled.items()}
    few = (at for at in filled if 1 < len(distinct[at]) <= min(20, len(filled[at]) / 2 + 1))
    return [at for at in few if all(map(is_class_name, distinct[at]))]


def _label_candidates(named: list[int], names: list[str], free: Columns, file: File) -> list[int]:
    if file.program.annotated:  # tasks may be waiting for their label
        free = {at: list(filter(None, cells)) for at, cells in free.items()}
    in_words = [at for at in free if label_share(free[at], file, codes=False) >= _MOST]
    # Beside its answers, a labelling tool exports the labels that it was given.
    if named and not (file.program.annotated and in_words):
        fitting = [at for at in named if label_share(free[at], file, codes=True) >= _MOST]
        unused = not any(cell.strip() for at in named for cell in free[at])
        return fitting or (named if unused else in_words) or named
    if in_words or len(free) == 1:
        return in_words
    if not any(names):
        return _label_columns(free, file)
    # Under a strange name, 1 may mean "read" or "legitimate" as well as "spam".
    return [
        at
        for at in _label_columns(free, file)
        if not any(named_for(role, [names[at]]) for role in ("sender", "account", "recipient"))
        and not re.search("ham|legit|no[nt]", key(names[at]))
        and (len(free) == 2 or re.search("spam|label|class", key(names[at])))
    ]


def _wordiest(free: Columns) -> list[int]:
    prose = {
        at: sum(len(cell) for cell in cells if not _TOKEN.fullmatch(cell.strip()))
        for at, cells in free.items()
        if any(cells) or not cells
    }
    most = max(prose.values(), default=0)
    return [at for at in prose if 3 * prose[at] >= most and (most or len(prose) == 1)]
