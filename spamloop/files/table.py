"""From rows of cells to entries: passes over the header, and rejoins texts that ran on."""

import re
from collections import Counter
from itertools import chain, takewhile

import polars as pl

from spamloop.files import programs
from spamloop.files.columns import find_columns, header_position, usual_width
from spamloop.files.file import MAX_COLUMNS, File, Frames, sample_of
from spamloop.files.names import LABEL_WORDS, key, listed
from spamloop.plural import counted

# What spreadsheets, pandas, polars and R call a column that had no name.
_UNNAMED = re.compile(r"(unnamed|duplicated|column|field|x)?\d*")
_PART = re.compile(r"text\d+")
_CELLS, _COUNT = pl.col.found.list, pl.col.found.list.len()


def entries(blocks: Frames, file: File, separator: str = ",") -> Frames:
    if (head := next((block for block in blocks if block.height), None)) is None:
        return
    header, head = _header(head, file)
    file.program = programs.recognise(header)
    sample, width = sample_of(head), len(header)
    filled = Counter(at for row in sample for at, cell in enumerate(row) if cell.strip())
    unnamed = (at for at, name in enumerate(header) if _UNNAMED.fullmatch(key(name)))
    sparse = {at for at in unnamed if 2 * filled[at] <= len(sample)}
    found = find_columns(header[:MAX_COLUMNS], sample, file, unlikely=sparse)
    sparse -= set(found.values())
    # Columns after the text with no name and few values hold what spilled from it.
    text = found["text"]
    spill = list(takewhile(sparse.__contains__, range(text + 1, min(width, MAX_COLUMNS))))
    if unread := [at for at in sorted(sparse) if filled[at] and at not in spill]:
        file.note(f"values in the unnamed columns {listed(header, unread)} are not read.")

    by_role = {role: _cell(at) for role, at in found.items()}
    is_last = text + 1 + len(spill) == width
    pieces = _CELLS.slice(text, None if is_last else 1 + len(spill))
    shifted = pl.lit(False) if is_last else _CELLS.slice(width).list.join("").str.contains(r"\S")
    if width == 2 and (text, found.get("label")) == (0, 1):
        closes = _CELLS.last().str.to_lowercase().str.strip_chars(" \t\"'.").is_in(LABEL_WORDS)
        ran_on = pl.when((_COUNT > 2) & closes)
        pieces = ran_on.then(_CELLS.head(_COUNT - 1)).otherwise(pieces)
        by_role["label"] = ran_on.then(_CELLS.last()).otherwise(_cell(1))
        shifted &= ~closes
    by_role["text"] = pieces.list.join("\0")
    if spill or (sample and all(row[-1] == "" for row in sample)):
        by_role["text"] = by_role["text"].str.replace(r"(\x00\s*)+$", "")
    repeats = (_CELLS.join("\0") == "\0".join(header)) & (width > 1)
    too_many = pl.format(f"it has {{}} cells where {width} are expected", _COUNT)
    # Spill columns come from a CSV that was cut at commas, however it is saved now.
    whole = pl.col.text.str.replace_all("\0", "," if spill else separator, literal=True)
    # Where a workbook's cell had no room, our export goes on in "text (2)" and so on.
    parts = [_cell(at) for at, n in enumerate(header) if file.ours and _PART.fullmatch(key(n))]
    rejoined = 0
    for block in chain([head], blocks):
        block = file.sifted(block, (repeats, "it repeats the header"), (shifted, too_many))
        block = block.with_columns(**by_role)
        rejoined += int(block["text"].str.contains("\0", literal=True).sum())
        yield block.with_columns(pl.concat_str(whole, *parts))
    if rejoined:
        texts = counted(rejoined, "text")
        file.note(f"rejoined {texts} that ran on into further columns.")


def _cell(at: int) -> pl.Expr:
    return _CELLS.get(at, null_on_oob=True).fill_null("")


def _header(head: pl.DataFrame, file: File) -> tuple[list[str], pl.DataFrame]:
    """The names, which are empty if there are none, and the rows below them."""
    sample = sample_of(head)
    if head["line"][0] == 0:  # the format itself names its columns
        return sample[0], head[1:]
    if (at := header_position(sample, file)) >= 0:
        titles = f" below {counted(at, 'title row')}" if at else ""
        file.choices.append(f"header on {file.unit} {head['line'][at]}{titles}")
        return head["found"][at].to_list(), head[at + 1 :]
    file.choices.append("no header")
    # Where rows differ, separators inside the texts are the cause, and the shortest is right.
    width, count = usual_width(sample)
    if width > 1 and count < 0.9 * len(sample):
        width = min(len(row) for row in sample if len(row) > 1)
    return [""] * width, head
