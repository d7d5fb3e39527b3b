"""The entries of a list, from any file that `files` can open: lines, a table or JSON."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain
from typing import Any, NamedTuple

from spamloop.files import columns, delimited, keyed
from spamloop.files.delimited import SEPARATORS, Dialect, given_separator
from spamloop.files.formats import as_text, split_lines
from spamloop.files.names import key
from spamloop.files.reading import CellRows, FileReading
from spamloop.files.sources import Source
from spamloop.rule import CONDITIONS

_NUMBERS = (
    "number phone phonenumber msisdn mobile mobilenumber tel telephone telephonenumber cell "
    "callerid e164 shortcode companyphonenumber blockednumber"
)
_SENDERS = "sender senderid sendername from originator header blockedsender"
# What the column of each condition is usually called, best first.
_NAMES = {
    "domain": "url link phishingurl domain domainname host hostname fqdn website site indicator "
    "ioc iocvalue blockeddomain",
    "number": f"{_NUMBERS} {_SENDERS}",
    "sender": f"{_SENDERS} {_NUMBERS} email emailaddress address",
    "contains": "contains phrase keyword term word text",
    "account": "account accountid customer customerid tenant",
    "recipient": f"recipient destination prefix to {_NUMBERS}",
}
_NARROWING = ("action", "account", "expires", "per_hour")
_COMMENT_SIGNS = ("#", "!", "//", "; ")
_COMMENT = re.compile(r"\s#.*")
# Adblock filters and hosts files.
_OTHER_SYNTAX = re.compile(
    r"(?i)\[adblock|\|\||@@|[\w.~-]*#[@?$]?#|(?:0\.0\.0\.0|127\.0\.0\.1|::1?)\s"
)
_LIKE_A_DOMAIN = re.compile(r"(?i)\w+\[?:\]?//\S+|[\w*.\[\]-]+\.\]?[^\W\d][\w-]+\.?([/:]\S*)?")
_LIKE_A_NUMBER = re.compile(r"(?!\d{4}-\d\d-\d\d)\(?\+?\d[\d ().-]{3,}\d\*?")
# How spreadsheets are kept from reading a cell as a number.
_AS_TEXT = re.compile(r"""="(.*)"|'([+\d].*)""")
_TITLE_ROWS, _SAMPLE = 30, 500


class Entry(NamedTuple):
    """A `line` may hold comments or a filter's syntax. A `cell` is one value, and a `rule` whole.
    `title` rows and `faults`, which have the reason as their value, give no rule."""

    place: str
    form: str
    value: Any


@dataclass
class ListReading(FileReading):
    """`by` is the condition that the values are for."""

    by: str = "domain"

    def __post_init__(self) -> None:
        self.faults: list[Entry] = []

    def reject(self, line: int, reason: str, row: object) -> None:
        self.faults.append(self.entry(line, "fault", f"{reason}."))

    def entry(self, line: int, form: str, value: Any) -> Entry:
        return Entry(f"{self.unit} {line}", form, value)


def entries(source: Source, reading: ListReading) -> Iterator[Entry]:
    yield from _entries(source, reading)
    yield from reading.faults


def is_heading(cell: str, by: str) -> bool:
    return _rank(cell, by) is not None


def _entries(source: Source, reading: ListReading) -> Iterator[Entry]:
    if source.file and source.format == "xlsx":
        from spamloop.files.workbook import workbook_rows

        rows = workbook_rows(source.file, source.allowance, reading, _is_list)
        return _of_table([rows], reading)
    if source.file and source.format == "parquet":
        from spamloop.files.parquet import parquet_rows

        return _of_table([*parquet_rows(source.file, source.allowance, reading)], reading)
    if not (text := as_text(source.chunks, reading)):
        return iter(())
    if text.format in ("xml", "xlsx", "parquet"):
        raise reading.error(f"this is no list in {text.format}. Save it as text, CSV or JSON.")
    if text.format == "json":
        return _of_records([*chain(*keyed.document_records(text.chunks, reading))], reading)
    lines = [*chain(*split_lines(text.chunks, reading))]
    if text.format == "jsonl":
        return _of_records([*chain(*keyed.line_records(iter([lines]), 1, reading))], reading)
    is_table = bool(text.format or reading.options.text_column) or text.suffix in (".csv", ".tsv")
    if text.format != "lines" and (separator := _separator(lines, is_table, reading)):
        kept = [_as_row(line, separator, reading) for line in lines]
        dialect = Dialect(separator, True, True)
        return _of_table([*delimited.rows(iter([kept]), 1, dialect, reading)], reading)
    return _of_lines(lines, is_table, reading)


def _as_row(line: str, separator: str, reading: ListReading) -> str:
    """A feed may give its header as a comment. No other comment is a row."""
    if reading.by == "contains" or not line.startswith(_COMMENT_SIGNS):
        return line
    return line.lstrip("# ") if _is_header(line.split(separator), reading) else "\n"


def _of_lines(lines: list[str], is_table: bool, reading: ListReading) -> Iterator[Entry]:
    rows = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    top = [[line] * (line[0] not in '#"' or is_table) for _, line in rows[:_TITLE_ROWS]]
    header = _header_position(top, reading)
    reading.announce(f"one {reading.by} on each line".replace("contains", "phrase"))
    for at, (number, line) in enumerate(rows):
        if at < header and line[0] != "#":
            yield reading.entry(number, "title", line)
        elif at > header and len(line) > 1 and line[0] == line[-1] == '"':
            cell = line[1:-1].replace('""', '"') if is_table else line[1:-1]
            yield reading.entry(number, "cell", cell)
        elif at > header:
            yield reading.entry(number, "line", _plain(line))


def _separator(lines: list[str], is_table: bool, reading: ListReading) -> str | None:
    """The one that gives a known header or, failing that, parts nearly every line alike."""
    if given := given_separator(reading):
        return given
    data = [
        _COMMENT.sub("", line) for line in lines[:_SAMPLE] if not line.startswith(_COMMENT_SIGNS)
    ]
    if not (data := [*filter(str.strip, data)]) or any(map(_OTHER_SYNTAX.match, data)):
        return None
    best: tuple[bool, float, str | None] = (False, 0.8, None)
    for separator in SEPARATORS:
        with suppress(csv.Error):
            rows = list(csv.reader(data, delimiter=separator, skipinitialspace=True))
            width, count = Counter(map(len, rows)).most_common(1)[0]
            named = any(_is_header(row, reading) for row in rows[:_TITLE_ROWS])
            # A phrase may hold any sign.
            may_part = named or is_table or reading.by != "contains"
            even = count / len(rows) if width > 1 and may_part else 0.0
            if (named, even) > best[:2]:
                best = named, even, separator
    return best[2]


def _of_table(blocks: Sequence[CellRows], reading: ListReading) -> Iterator[Entry]:
    lines = [line for block in blocks for line in block.lines]
    rows = [[_plain(cell.strip()) for cell in row] for block in blocks for row in block.cells]
    if not rows:
        return
    at = _header_position(rows[:_TITLE_ROWS], reading)
    names = rows[at] if at >= 0 else [""] * max(map(len, rows[:_SAMPLE]))
    yield from (reading.entry(line, "title", "") for line in lines[: max(at, 0)])
    below = zip(lines[at + 1 :], rows[at + 1 :], strict=True)
    body = [(line, row) for line, row in below if row != names]
    fields = [re.sub(r"[ -]", "_", name.lower()) for name in names]
    if _are_rules(fields, reading, near=False):
        reading.announce("a whole rule in each row")
        for line, row in body:
            named = zip(chain(fields, ["unnamed column"] * len(row)), row, strict=False)
            yield reading.entry(line, "rule", {name: cell for name, cell in named if cell})
        return
    column = _column(names, [row for _, row in body[:_SAMPLE]], reading)
    cells = ((line, row[column] if column < len(row) else "") for line, row in body)
    found = [reading.entry(line, "cell", cell) for line, cell in cells if cell]
    like = [_is_like(entry.value, reading.by) for entry in found[:_SAMPLE]]
    if at < 0 and len(names) > 1 and like[1:] and not like[0] and all(like[1:]):
        found[0] = found[0]._replace(form="title")  # A header that we do not know.
    yield from found


def _of_records(
    records: Sequence[tuple[int, Any, object]], reading: ListReading
) -> Iterator[Entry]:
    objects = [value for _, value, _ in records if isinstance(value, dict)]
    names = list(dict.fromkeys(chain(*objects)))
    whole, name = _are_rules(names, reading, near=True), ""
    if objects and not whole:
        sample = [[str(value.get(name) or "") for name in names] for value in objects[:_SAMPLE]]
        name = names[_column(names, sample, reading)]
    for line, value, _ in records:
        if whole and isinstance(value, dict):
            yield reading.entry(line, "rule", value)
            continue
        cells = value.get(name, "") if isinstance(value, dict) else value
        for cell in cells if isinstance(cells, list) else [cells]:
            yield reading.entry(line, "cell", cell)


def _are_rules(names: Sequence[str], reading: ListReading, near: bool) -> bool:
    """To read one column of these would drop what narrows them, also if that is misspelt."""
    others = [name for name in names if name != reading.by]
    narrows = any(
        get_close_matches(name, _NARROWING, cutoff=0.75 if near else 1) for name in others
    )
    conditions = set(names).intersection(CONDITIONS)
    is_narrowed = narrows or (near and len(conditions) > 1) or (near and conditions - {reading.by})
    return bool(is_narrowed and not reading.options.text_column)


def _is_list(rows: list[list[str]], reading: ListReading) -> bool:
    like = (any(_is_like(cell, reading.by) for cell in row) for row in rows)
    return _header_position(rows[:_TITLE_ROWS], reading) >= 0 or 2 * sum(like) > len(rows)


def _header_position(rows: list[list[str]], reading: ListReading) -> int:
    """-1 for none. Only a title may stand above it."""
    for at, row in enumerate(rows):
        filled = [cell for cell in row if cell]
        if _is_header(filled, reading) or (
            len(filled) == 1 and _is_named(filled[0], reading) and _is_alone(rows, at, reading)
        ):
            return at
        if any(_is_like(cell, reading.by) for cell in filled[:2]) and len(filled) == len(rows[-1]):
            break
    return -1


def _is_alone(rows: list[list[str]], at: int, reading: ListReading) -> bool:
    """Whether a single name heads the rows. Below a first phrase, it is one more."""
    is_one_column = not any(any(row[1:]) for row in rows[at:]) or not rows[at][0]
    return is_one_column and (at == 0 or (reading.by != "contains" and at < 4))


def _is_header(row: list[str], reading: ListReading) -> bool:
    if len(row) < 2 or any(len(cell) > 60 or _is_like(cell.strip(), reading.by) for cell in row):
        return False
    names = set(map(key, row))
    is_of_rules = "action" in names and not names.isdisjoint(CONDITIONS)
    return is_of_rules or any(_is_named(cell, reading) for cell in row)


def _is_named(cell: str, reading: ListReading) -> bool:
    wanted = reading.options.text_column or ""
    return is_heading(cell, reading.by) or (
        not wanted.isdecimal() and key(wanted) == key(cell) != ""
    )


def _column(names: list[str], sample: list[list[str]], reading: ListReading) -> int:
    """By flag, else by name, else by values."""
    values = {at: [*filter(None, cells)] for at, cells in columns.by_column(sample).items()}
    filled = [at for at in range(len(names)) if values.get(at)]
    ranks = {
        at: rank for at, name in enumerate(names) if (rank := _rank(name, reading.by)) is not None
    }
    if (wanted := reading.options.text_column) is not None:
        found = [at for at in [columns.position(wanted, names)] if at is not None]
    elif ranks:
        found = [min(ranks, key=lambda at: (at not in filled, ranks[at]))]
    elif len(filled) > 1:
        like = {at: sum(_is_like(cell, reading.by) for cell in values[at]) for at in filled}
        found = [at for at in filled if 2 * like[at] >= len(values[at])]
    else:
        found = filled
    if len(found) != 1:
        raise reading.error(
            f"it is not clear which of the columns ({columns.listed(names, range(len(names)))}) "
            f"has the rules' {reading.by}. Give --column, --by or --format lines."
        )
    reading.announce(f"{reading.by} from column {columns.listed(names, found)}")
    return found[0]


def _rank(name: str, by: str) -> int | None:
    """A domain is no name, though "url.s" has the letters of one."""
    usual, plain = _NAMES[by].split(), key(name) if len(name) < 40 and "." not in name else ""
    return next((at for at, each in enumerate(usual) if plain in (each, f"{each}s")), None)


def _is_like(cell: str, by: str) -> bool:
    if by == "domain":
        return bool(_LIKE_A_DOMAIN.fullmatch(cell))
    return by in ("sender", "number", "recipient") and bool(_LIKE_A_NUMBER.fullmatch(cell))


def _plain(cell: str) -> str:
    return marked[1] or marked[2] or "" if (marked := _AS_TEXT.fullmatch(cell)) else cell
