"""From rows of cells to entries: finds the header, and rejoins texts that ran on."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain, takewhile
from operator import add

from spamloop.files import columns, known
from spamloop.files.columns import SAMPLE_ROWS, by_column
from spamloop.files.names import (
    EXPORT_MARK,
    LABEL_WORDS,
    is_known,
    is_unnamed,
    key,
    spelling,
)
from spamloop.files.options import ReadOptions
from spamloop.files.reading import MAX_COLUMNS, Block, Blocks, CellRows, FileReading

_TITLE_ROWS = 30


def named_header(sample: list[list[str]], options: ReadOptions) -> tuple[int, int]:
    """How many known names the best header has, and its position. Zero names if there is none."""
    wanted = {key(name) for name in columns.flagged(options).values() if not name.isdecimal()}
    best = (0, 0)
    for at, row in enumerate(sample[:_TITLE_ROWS]):
        names = {key(cell) for cell in row if is_known(cell) or key(cell) in wanted}
        spellings = set(map(spelling, row))
        # "spam" is a label and also a good name for a column of 0 and 1.
        is_data = "ham" in map(key, row) or (len(row) > 1 and spellings & {"0", "1"} and at > 0)
        if "spam" in names and any(
            spelling(cell) in LABEL_WORDS for later in sample[at + 1 :] for cell in later
        ):
            is_data = True
        if is_data or (names == {"spam"} and len(sample) == at + 1):
            break
        if len(names) > best[0] and (len(names) > 1 or at == 0 or _is_wide(row, sample)):
            best = (len(names), at)
    return best


def _is_wide(row: list[str], sample: list[list[str]]) -> bool:
    return len(row) >= max(2, _usual_width(sample)) and all(len(cell) <= 40 for cell in row)


def _header_position(sample: list[list[str]], options: ReadOptions) -> int | None:
    if options.header is False:
        return None
    count, at = named_header(sample, options)
    if count or options.header:
        return at
    # Unknown names: the row of short cells just above the first label.
    values = by_column(sample)
    for column in columns.label_columns(values, options)[:1]:
        counts = Counter(map(spelling, values[column]))
        for at, cell in enumerate(values[column][:_TITLE_ROWS]):
            name = spelling(cell)
            if name and (counts[name] > 1 or columns.label_share([cell], options, codes=True)):
                above = [cell for cell in sample[at - 1] if cell.strip()] if at else []
                short = all(len(cell) <= 30 and len(cell.split()) <= 3 for cell in above)
                slip = get_close_matches(values[column][at - 1].lower(), ("ham", "spam"))
                return at - 1 if len(above) > 1 and short and not slip else None
    return None


def _usual_width(sample: list[list[str]]) -> int:
    return Counter(map(len, sample)).most_common(1)[0][0] if sample else 0


def table_entries(blocks: Iterator[CellRows], reading: FileReading, separator: str = ",") -> Blocks:
    """Find the header in the first block, which must hold no blank row."""
    head = next((block for block in blocks if block.cells), None)
    if head is None:
        return
    sample = [row[:MAX_COLUMNS] for row in head.cells[:SAMPLE_ROWS]]
    if (at := _header_position(sample, reading.options)) is None:
        reading.choices.append("no header")
        # Where rows differ, separators inside the texts are the cause, and the shortest is right.
        width, widths = _usual_width(sample), [len(row) for row in sample]
        if width > 1 and widths.count(width) < 0.9 * len(widths):
            width = min(width for width in widths if width > 1)
        header = [""] * width
    else:
        titles = f" below {at} title row{'s' * (at > 1)}" if at else ""
        reading.choices.append(f"header on {reading.unit} {head.lines[at]}{titles}")
        header, head = head.cells[at], CellRows(head.lines[at + 1 :], head.cells[at + 1 :])
    yield from entries_below(header, head, blocks, reading, separator)


def entries_below(
    header: list[str],
    head: CellRows,
    rest: Iterator[CellRows],
    reading: FileReading,
    separator: str = ",",
) -> Blocks:
    reading.export = known.recognise(header[:MAX_COLUMNS])
    reading.ours |= key(EXPORT_MARK) in map(key, header[:MAX_COLUMNS])
    sample, width, rejoined = head.cells[:SAMPLE_ROWS], len(header), 0
    filled = Counter(at for row in sample for at, cell in enumerate(row) if cell.strip())
    unnamed = (at for at, name in enumerate(header[:MAX_COLUMNS]) if is_unnamed(name))
    sparse = {at for at in unnamed if 2 * filled[at] <= len(sample)}
    found = columns.find_columns(header, sample, reading, unlikely=sparse)
    sparse -= set(found.values())
    # Columns after the text with no name and few values hold what spilled from it.
    text = found["text"]
    spill = list(takewhile(sparse.__contains__, range(text + 1, width)))
    end = text + 1 + len(spill)
    is_padded = spill or (sample and all(row[-1] == "" for row in sample))
    ends_in_label = width == 2 and (text, found.get("label")) == (0, 1)
    if unread := [at for at in sorted(sparse) if filled[at] and at not in spill]:
        where = columns.listed(header, unread)
        reading.note_once("unread", f"values in the unnamed columns {where} are not read.")

    def fit(line: int, cells: list[str]) -> list[str] | None:
        """The row with one cell for each column, or None if that cannot be done safely."""
        nonlocal rejoined
        if cells == header and width > 1:
            reading.reject(line, "it repeats the header", cells)
            return None
        fitted = cells[:width] + [""] * (width - len(cells))
        pieces = fitted[text:end] + (cells[width:] if end == width else [])
        if ends_in_label and cells[2:] and spelling(cells[-1]) in LABEL_WORDS:
            pieces, fitted[1] = cells[:-1], cells[-1]
        elif end < width and "".join(cells[width:]).strip():
            reading.reject(line, f"it has {len(cells)} cells where {width} are expected", cells)
            return None
        while is_padded and pieces[1:] and not pieces[-1].strip():
            pieces.pop()
        # Spill columns come from a CSV that was cut at commas, however it is saved now.
        fitted[text] = ("," if spill else separator).join(pieces)
        rejoined += len(pieces) > 1
        return fitted

    # Where a workbook's cell had no room, our export goes on in "text (2)" and so on.
    named = enumerate(header[:MAX_COLUMNS] if reading.ours else ())
    parts = [at for at, name in named if re.fullmatch(r"text\d+", key(name))]
    regular = None if spill else width
    for lines, rows in chain([head], rest):
        pairs = zip(lines, rows, strict=True)
        fitted = [row if len(row) == regular and row != header else fit(n, row) for n, row in pairs]
        by_role = {role: [row[at] if row else "" for row in fitted] for role, at in found.items()}
        for at in parts:
            more = (row[at] if row else "" for row in fitted)
            by_role["text"] = list(map(add, by_role["text"], more))
        yield Block(lines, rows, by_role).where(fitted)
    if rejoined:
        texts = f"{rejoined:,} text{'s' * (rejoined > 1)}"
        reading.note_once("spill", f"rejoined {texts} that ran on into further columns.")
