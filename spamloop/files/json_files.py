"""JSON Lines, read as it arrives, and JSON documents, read whole."""

import json
from collections.abc import Iterator
from typing import Any

from spamloop.files import known
from spamloop.files.keyed import TOO_DEEP, Record
from spamloop.files.limits import MAX_JSON_LENGTH, MAX_JSON_VALUES
from spamloop.files.names import named_for
from spamloop.files.reading import FileReading

# Numbers stay as they were written: an id of 1e5 is not 100000.0.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)
_BLOCK = 10_000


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
