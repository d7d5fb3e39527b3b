"""Entries from records that name their own fields, as in JSON and XML."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby
from typing import Any

from spamloop.files import columns
from spamloop.files.limits import MAX_COLUMNS, MAX_NESTING
from spamloop.files.names import EXPORT_MARK, named_for
from spamloop.files.reading import Block, Blocks, FileReading
from spamloop.files.table import SAMPLE_ROWS

# Line number, the parsed value, and the record as it was found.
Record = tuple[int, Any, object]

TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING}"


def keyed_entries(blocks: Iterable[list[Record]], reading: FileReading) -> Blocks:
    """Fields are chosen from the first records. Later ones may add fields with usual names."""
    reading.keyed = True
    chosen: dict[str, str] = {}

    @lru_cache
    def fields_of(shape: tuple[str, ...]) -> list[str | None]:
        return [_field(role, shape, chosen, reading) for role in columns.ROLES]

    for block in blocks:
        if not _are_flat([value for _, value, _ in block]):
            block = list(_flat_records(block, reading))
        if block and not chosen:
            chosen = _choose([fields for _, fields, _ in block[:SAMPLE_ROWS]], reading)
        # Neighbours nearly always have the same fields.
        runs = [
            _block(list(run), fields_of(shape), reading)
            for shape, run in groupby(block, lambda record: tuple(record[1]))
        ]
        if runs:
            yield Block._make(list(chain(*parts)) for parts in zip(*runs, strict=True))


def _block(records: list[Record], names: list[str | None], reading: FileReading) -> Block:
    if names[0] is None:
        for line, _, row in records:
            reading.reject(line, "it has no text", row)
        return Block._make([] for _ in Block._fields)
    lines, values, found = zip(*records, strict=True)
    parts = [[""] * len(lines) if n is None else [fields[n] for fields in values] for n in names]
    return Block(lines, found, *parts)


def _are_flat(values: list[Any]) -> bool:
    if set(map(type, values)) != {dict}:
        return False
    return set(map(type, chain.from_iterable(map(dict.values, values)))) == {str}


def _flat_records(block: list[Record], reading: FileReading) -> Iterator[Record]:
    for line, value, found in block:
        if isinstance(value, str):
            yield line, {"text": value}, found
        elif not isinstance(value, dict):
            reading.reject(line, "it is neither an object nor a string", found)
        else:
            try:
                yield line, dict(_flatten(value, "", 1)), found
            except RecursionError:
                reading.reject(line, TOO_DEEP, found)


def _flatten(value: Any, prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > MAX_NESTING:
        raise RecursionError
    for name, field in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(field, dict | list):
            yield from _flatten(field, f"{prefix}{name}.", depth + 1)
        elif field is not None:
            yield f"{prefix}{name}", str(field)


def _choose(sample: list[dict[str, str]], reading: FileReading) -> dict[str, str]:
    flags = columns.flagged(reading.options)
    names = list(dict.fromkeys(name for fields in sample for name in fields))[:MAX_COLUMNS]
    if reading.live:
        # The first record may lack an optional field, and on a pipe the first may be all there is.
        names += [name for name in flags.values() if name not in (*names, "none")]
    if reading.live and "text" not in flags and not named_for("text", names):
        names.append("text")
    reading.exported |= EXPORT_MARK in names
    # Two usual names for the text are no tie if no record has both.
    texts = [names[at] for at in named_for("text", names)]
    if not flags and all(len(fields.keys() & texts) < 2 for fields in sample):
        names = [name for name in names if name not in texts[1:]]
    rows = [[fields.get(name, "") for name in names] for fields in sample]
    found = columns.find_columns(names, rows, reading)
    reading.announce(columns.describe(found, names, reading))
    return {role: names[at] for role, at in found.items()}


def _field(
    role: str, shape: tuple[str, ...], chosen: dict[str, str], reading: FileReading
) -> str | None:
    if chosen.get(role) in shape:
        return chosen[role]
    if role in columns.flagged(reading.options):
        return None
    return next((shape[at] for at in named_for(role, list(shape))), None)
