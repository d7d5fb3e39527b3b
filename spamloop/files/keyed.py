"""Records that name their own fields: JSON Lines as it arrives, JSON whole, and XML's."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, compress
from operator import not_
from typing import Any

from spamloop.files import columns, known
from spamloop.files.names import EXPORT_MARK, NAMES, named_for, ranked
from spamloop.files.reading import (
    MAX_COLUMNS,
    MAX_JSON_LENGTH,
    MAX_JSON_VALUES,
    MAX_NESTING,
    Block,
    Blocks,
    FileReading,
)

# Line number, the parsed value, and the record as it was found.
Record = tuple[int, Any, object]

TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING}"
_SPELLINGS = 8  # of one role's name, in one block

# Numbers stay as they were written: an id of 1e5 is not 100000.0.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)
_BLOCK = 10_000


def entries(blocks: Iterable[list[Record]], reading: FileReading) -> Blocks:
    """Fields are chosen from the first records. Later ones may use other usual names."""
    reading.keyed = True
    flags = columns.flagged(reading.options)
    chosen: dict[str, str | None] = {}
    for block in filter(None, blocks):
        if not chosen and not reading.export.name and isinstance(block[0][1], dict):
            reading.export = known.recognise(block[0][1])
        if reading.export.unfold or not _are_flat([value for _, value, _ in block]):
            block = list(_flat_records(block, reading))
        if not block:
            continue
        lines, records, found = zip(*block, strict=True)
        chosen = chosen or _choose(records[: columns.SAMPLE_ROWS], reading)
        present = list(set(chain.from_iterable(records)))
        by_role = {}
        for role in chosen.keys() | NAMES.keys():
            is_settled = role in flags or chosen.get(role, True) is None
            usual = [] if is_settled else ranked(role, present)[:_SPELLINGS]
            if names := [n for n in dict.fromkeys([chosen.get(role), *usual]) if n in present]:
                by_role[role] = _first_of(names, records)
        has_text = [text is not None for text in by_role.get("text", [None] * len(lines))]
        for line, row in compress(zip(lines, found, strict=True), map(not_, has_text)):
            reading.reject(line, "it has no text", row)
        filled = {role: [cell or "" for cell in cells] for role, cells in by_role.items()}
        yield Block(lines, found, filled).where(has_text)


def _first_of(names: list[Any], records: Iterable[dict[str, str]]) -> list[str | None]:
    cells = [record.get(names[0]) for record in records]
    for name in names[1:] if None in cells else ():
        pairs = zip(cells, records, strict=True)
        cells = [record.get(name) if cell is None else cell for cell, record in pairs]
    return cells


def _are_flat(values: list[Any]) -> bool:
    if set(map(type, values)) != {dict}:
        return False
    return set(map(type, chain.from_iterable(map(dict.values, values)))) == {str}


def _flat_records(block: list[Record], reading: FileReading) -> Iterator[Record]:
    unfold = reading.export.unfold or (lambda fields: [fields])
    for line, value, found in block:
        if isinstance(value, str):
            yield line, {"text": value}, found
        elif not isinstance(value, dict):
            reading.reject(line, "it is neither an object nor a string", found)
        else:
            try:
                yield from [(line, dict(_flatten(part, "", 1)), found) for part in unfold(value)]
            except RecursionError:
                reading.reject(line, TOO_DEEP, found)
            except (AttributeError, KeyError, TypeError):
                reading.reject(line, f"it is not as {reading.export.name} writes it", found)


def _flatten(value: Any, prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > MAX_NESTING:
        raise RecursionError
    for name, field in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(field, dict | list):
            # Cut, or one long name above many values would be repeated for each.
            yield from _flatten(field, f"{prefix}{name}."[-200:], depth + 1)
        elif field is not None:
            yield f"{prefix}{name}", str(field)


def _choose(sample: tuple[dict[str, str], ...], reading: FileReading) -> dict[str, str | None]:
    flags, given = columns.flagged(reading.options), reading.export.columns
    # The fields at the top come first, so that no limit cuts them off.
    names = sorted(dict.fromkeys(chain.from_iterable(sample)), key=lambda name: "." in name)
    del names[MAX_COLUMNS:]
    if reading.live:
        # The first record may lack an optional field, and on a pipe the first may be all there is.
        names += [name for name in flags.values() if name not in (*names, "none")]
        names += ["text"] * ("text" not in flags and not named_for("text", names))
    reading.ours |= EXPORT_MARK in names
    # Two usual names for the text are no tie if no record has both.
    texts = [names[at] for at in named_for("text", names)]
    if not flags and all(len(fields.keys() & texts) < 2 for fields in sample):
        names = [name for name in names if name not in texts[1:]]
    rows = [[fields.get(name, "") for name in names] for fields in sample]
    found = columns.find_columns(names, rows, reading)
    return {**given, **{role: names[at] for role, at in found.items()}}


def _decode(line: str) -> Any:
    """Twice as fast on a short line as `decode`."""
    text = line.strip()
    value, end = _DECODER.raw_decode(text)
    if end < len(text):
        raise ValueError
    return value


def is_object(line: str) -> bool:
    try:
        return isinstance(_decode(line), dict)
    except (ValueError, RecursionError):
        return False


def line_records(
    blocks: Iterator[list[str]], first: int, reading: FileReading
) -> Iterator[list[Record]]:
    for lines in blocks:
        records: list[Record] = []
        for number, line in enumerate(lines, first):
            try:
                records.append((number, _decode(line), line))
            except (ValueError, RecursionError):
                if line.strip():
                    reading.reject(number, "it is not valid JSON", line)
        first += len(lines)
        yield records


def document_records(chunks: Iterator[str], reading: FileReading) -> Iterator[list[Record]]:
    reading.unit = "record"
    parts, length, count = [], 0, 0
    for chunk in chunks:
        parts.append(chunk)
        length, count = length + len(chunk), count + sum(map(chunk.count, ",[{"))
        if length > MAX_JSON_LENGTH or count > MAX_JSON_VALUES:
            raise reading.error(
                f"a JSON document is over the limit of {MAX_JSON_LENGTH >> 20} MB or "
                f"{MAX_JSON_VALUES:,} values. Write it as JSON Lines, one object on each line."
            )
    try:
        values = _records_in(_DECODER.decode("".join(parts)), reading)
    except RecursionError:
        raise reading.error(f"{TOO_DEEP}. Give an array of flat objects.") from None
    except json.JSONDecodeError as error:
        raise reading.error(
            f"line {error.lineno} is not valid JSON ({error.msg}, at column {error.colno}). "
            "Mend it, or give another --format."
        ) from None
    if values and not any(value and isinstance(value, dict | str) for value in values):
        raise reading.error("it holds neither objects nor strings. Give an array of either.")
    for start in range(0, len(values), _BLOCK):
        block = enumerate(values[start : start + _BLOCK], start + 1)
        yield [(number, value, value) for number, value in block]


def _records_in(document: Any, reading: FileReading) -> list[Any]:
    """An array; an object around one; an object of columns; or one record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    texts = [list(document.values())[at] for at in named_for("text", list(document))]
    if any(isinstance(text, str) for text in texts) or known.recognise(document).name:
        return [document]
    lists = [value for value in document.values() if isinstance(value, list)]
    tables = [rows for rows in lists if any(isinstance(row, dict) for row in rows)]
    if len(tables) > 1:
        raise reading.error(
            f"it holds {len(tables)} arrays of objects. Save the one with the messages by itself."
        )
    if not tables and texts and all(isinstance(value, list | dict) for value in document.values()):
        records: dict[object, dict[str, Any]] = {}
        for name, cells in document.items():
            for row, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
                records.setdefault(row, {})[name] = cell
        return list(records.values())
    return tables[0] if tables else [document]
