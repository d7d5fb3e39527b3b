"""From rows of cells to entries, rejoining texts that ran on into further columns."""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from spamloop.files import columns, labels
from spamloop.files.limits import MAX_COLUMNS
from spamloop.files.names import is_unnamed
from spamloop.files.reading import Block, Blocks, FileReading, Rows


class Layout:
    def __init__(
        self,
        header: list[str] | None,
        sample: list[list[str]],
        reading: FileReading,
        separator: str,
    ) -> None:
        self._header = header
        self._reading = reading
        self._separator = separator
        self._width = len(header) if header else _width_without_header(sample)
        names = header or [""] * self._width
        filled = Counter(at for row in sample for at, cell in enumerate(row) if cell.strip())
        unnamed = (at for at, name in enumerate(names[:MAX_COLUMNS]) if is_unnamed(name))
        sparse = {at for at in unnamed if 2 * filled[at] <= len(sample)}
        found = columns.find_columns(names, sample, reading, unlikely=sparse)
        sparse -= set(found.values())
        self._text = found["text"]
        # Columns after the text with no name and few values hold what spilled from it.
        self._spill = len(list(takewhile(sparse.__contains__, range(self._text + 1, self._width))))
        self._positions = [found.get(role) for role in columns.ROLES]
        self._padded = bool(sample) and all(row[-1] == "" for row in sample)
        self._rejoined = 0
        reading.announce(columns.describe(found, names, reading))
        unread = [
            at for at in sorted(sparse) if filled[at] and not 0 < at - self._text <= self._spill
        ]
        if unread:
            where = columns.listed(names, unread)
            reading.note_once("unread", f"values in the unnamed columns {where} are not read.")

    def entries(self, blocks: Iterator[Rows]) -> Blocks:
        regular = None if self._spill else self._width
        for lines, found in blocks:
            rows = [
                cells if len(cells) == regular and cells != self._header else self._fit(line, cells)
                for line, cells in zip(lines, found, strict=True)
            ]
            parts = [
                [""] * len(rows) if at is None else [cells[at] if cells else "" for cells in rows]
                for at in self._positions
            ]
            yield Block(lines, found, *parts).where(rows)
        if count := self._rejoined:
            texts = f"{count:,} text{'s' * (count > 1)}"
            self._reading.note_once("spill", f"rejoined {texts} that ran on into further columns.")

    def _fit(self, line: int, cells: list[str]) -> list[str] | None:
        """The row with one cell for each column, or None if that cannot be done safely."""
        if cells == self._header and len(cells) > 1:
            self._reading.reject(line, "it repeats the header", cells)
            return None
        if len(cells) > 2 and self._is_text_then_label(cells):
            self._rejoined += 1
            return [self._separator.join(cells[:-1]), cells[-1]]
        fitted = cells[: self._width] + [""] * (self._width - len(cells))
        end = self._text + 1 + self._spill
        pieces, extra = fitted[self._text : end], cells[self._width :]
        if end == self._width:
            pieces += extra
        elif "".join(extra).strip():
            reason = f"it has {len(cells)} cells where {self._width} are expected"
            self._reading.reject(line, reason, cells)
            return None
        while (self._spill or self._padded) and len(pieces) > 1 and not pieces[-1].strip():
            pieces.pop()
        if len(pieces) > 1:
            # Spill columns come from a CSV that was cut at commas, however it is saved now.
            fitted[self._text] = ("," if self._spill else self._separator).join(pieces)
            self._rejoined += 1
        return fitted

    def _is_text_then_label(self, cells: list[str]) -> bool:
        is_shape = self._width == 2 and self._positions[:2] == [0, 1]
        return is_shape and labels.spelling(cells[-1]) in labels.WORDS


def usual_width(sample: list[list[str]]) -> int:
    return Counter(map(len, sample)).most_common(1)[0][0] if sample else 0


def _width_without_header(sample: list[list[str]]) -> int:
    """Where rows differ, separators inside the texts are the cause, and the shortest is right."""
    usual = usual_width(sample)
    widths = [len(row) for row in sample]
    if usual == 1 or widths.count(usual) >= 0.9 * len(widths):
        return usual
    return min(width for width in widths if width > 1)
