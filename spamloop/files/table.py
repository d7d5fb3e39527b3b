"""Finds a table's header, and the title rows above it."""

from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain

from spamloop.files import columns, labels
from spamloop.files.layout import Layout, usual_width
from spamloop.files.limits import MAX_COLUMNS
from spamloop.files.names import EXPORT_MARK, is_known, key
from spamloop.files.options import ReadOptions
from spamloop.files.reading import Blocks, FileReading, Rows

SAMPLE_ROWS = 500
_TITLE_ROWS = 30


def by_column(sample: list[list[str]]) -> dict[int, list[str]]:
    width = min(max(map(len, sample), default=0), MAX_COLUMNS)
    return {at: [row[at] if at < len(row) else "" for row in sample] for at in range(width)}


def named_header(sample: list[list[str]], options: ReadOptions) -> tuple[int, int]:
    """How many known names the best header has, and its position. Zero names if there is none."""
    wanted = {key(name) for name in columns.flagged(options).values() if not name.isdecimal()}
    best = (0, 0)
    for at, row in enumerate(sample[:_TITLE_ROWS]):
        names = {key(cell) for cell in row if is_known(cell) or key(cell) in wanted}
        spellings = set(map(labels.spelling, row))
        # "spam" is a label and also a good name for a column of 0 and 1.
        is_data = "ham" in spellings or (len(row) > 1 and spellings & {"0", "1"} and at > 0)
        if "spam" in names and any(
            labels.spelling(cell) in labels.WORDS for later in sample[at + 1 :] for cell in later
        ):
            is_data = True
        if is_data or (names == {"spam"} and len(sample) == at + 1):
            break
        if len(names) > best[0] and (len(names) > 1 or at == 0 or _is_wide(row, sample)):
            best = (len(names), at)
    return best


def _is_wide(row: list[str], sample: list[list[str]]) -> bool:
    return len(row) >= max(2, usual_width(sample)) and all(len(cell) <= 40 for cell in row)


def _header_position(sample: list[list[str]], options: ReadOptions) -> int | None:
    if options.header is False:
        return None
    known, at = named_header(sample, options)
    if known or options.header:
        return at
    # Unknown names: the row of short cells just above the first label.
    values = by_column(sample)
    for column in columns.label_columns(values, options)[:1]:
        counts = Counter(map(labels.spelling, values[column]))
        for at, cell in enumerate(values[column][:_TITLE_ROWS]):
            name = labels.spelling(cell)
            if name and (counts[name] > 1 or columns.label_share([cell], options, codes=True)):
                above = [cell for cell in sample[at - 1] if cell.strip()] if at else []
                short = all(len(cell) <= 30 and len(cell.split()) <= 3 for cell in above)
                slip = get_close_matches(values[column][at - 1].lower(), ("ham", "spam"))
                return at - 1 if len(above) > 1 and short and not slip else None
    return None


def table_entries(blocks: Iterator[Rows], reading: FileReading, separator: str = ",") -> Blocks:
    """Find the layout in the first block, which must hold no blank row, and apply it to all."""
    head = next((block for block in blocks if block.cells), None)
    if head is None:
        return
    header = None
    at = _header_position([row[:MAX_COLUMNS] for row in head.cells[:SAMPLE_ROWS]], reading.options)
    if at is None:
        reading.choices.append("no header")
    else:
        titles = f" below {at} title row{'s' * (at > 1)}" if at else ""
        reading.choices.append(f"header on {reading.unit} {head.lines[at]}{titles}")
        header, head = head.cells[at], Rows(head.lines[at + 1 :], head.cells[at + 1 :])
    reading.exported |= EXPORT_MARK in (header or ())
    reading.protected = reading.exported
    layout = Layout(header, head.cells[:SAMPLE_ROWS], reading, separator)
    yield from layout.entries(chain([head], blocks))
