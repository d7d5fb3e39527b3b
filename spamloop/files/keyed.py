"""Records that name their own fields: JSON Lines as it arrives, JSON whole, and a phone's XML."""

import html
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any
from xml.parsers import expat

import polars as pl

from spamloop.files import programs
from spamloop.files.columns import find_columns
from spamloop.files.file import MAX_COLUMNS, MEGABYTE, SAMPLE_ROWS, File, Frames, Lines
from spamloop.files.names import NAMES, named_for, ranks
from spamloop.inert import clean

# Line number, the parsed value, and the record as it was found.
Record = tuple[int, Any, object]

_MAX_NESTING = 32
_MAX_JSON_LENGTH, _MAX_JSON_VALUES = 100 * MEGABYTE, 8_000_000
_MAX_XML_ELEMENT = 32 * MEGABYTE  # a backup holds whole pictures in its attributes
_TOO_DEEP = f"it is nested deeper than the limit of {_MAX_NESTING}"
_SPELLINGS = 8  # of one role's name, in one block
_BLOCK = 10_000
# Numbers stay as they were written: an id of 1e5 is not 100000.0.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)
# The app writes halves of emoji and control codes, which XML forbids. So references cross the
# parser as plain text, and are resolved here.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(\d{1,6});|&#x([0-9a-fA-F]{1,5});|&(?:amp|lt|gt|quot|apos);")
_WANTED = ("body", "address", "date", "type", "msg_box", "sub", "subject", "label", "ct", "text")
_SENDER = "137"


def entries(blocks: Iterable[list[Record]], file: File) -> Frames:
    """Fields are chosen from the first records. Later ones may use other usual names."""
    file.keyed = True
    chosen: dict[str, str | None] = {}
    for block in filter(None, blocks):
        if not chosen and not file.program.name and isinstance(block[0][1], dict):
            file.program = programs.recognise(block[0][1])
        if not (block := [*_flat_records(block, file)]):
            continue
        lines, records, found = zip(*block, strict=True)
        chosen = chosen or _choose(records[:SAMPLE_ROWS], file)
        present, by_role = sorted(set(chain.from_iterable(records))), {}
        for role in chosen.keys() | NAMES.keys():
            is_settled = role in file.options.columns or chosen.get(role, True) is None
            usual = [] if is_settled else [*ranks(role, present)][:_SPELLINGS]
            names = [name for name in dict.fromkeys([chosen.get(role), *usual]) if name in present]
            cells = [_column(records, name) for name in names]
            by_role[role] = pl.coalesce(*cells, pl.lit(None, pl.String))
        rows = pl.DataFrame({"line": lines, "found": pl.Series(found, dtype=pl.Object)})
        yield file.sifted(rows.with_columns(**by_role), (pl.col.text.is_null(), "it has no text"))


def _column(records: Sequence[dict[str, str]], name: Any) -> pl.Series:
    cells = [record.get(name) for record in records]
    try:
        return pl.Series(cells, dtype=pl.String).str.replace_all("\0", "", literal=True)
    except UnicodeEncodeError:  # JSON and XML can spell half an emoji
        return pl.Series([cell and clean(cell) for cell in cells], dtype=pl.String)


def _flat_records(block: list[Record], file: File) -> Iterator[Record]:
    unfold = file.program.unfold
    for line, value, found in block:
        if isinstance(value, str):
            yield line, {"text": value}, found
        elif not isinstance(value, dict):
            file.reject(line, "it is neither an object nor a string", found)
        elif not unfold and set(map(type, value.values())) == {str}:
            yield line, value, found
        else:
            try:
                parts = unfold(value) if unfold else [value]
                yield from [(line, dict(_flatten(part, "", 1)), found) for part in parts]
            except RecursionError:
                file.reject(line, _TOO_DEEP, found)
            except (AttributeError, KeyError, TypeError):
                file.reject(line, f"it is not as {file.program.name} writes it", found)


def _flatten(value: Any, prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > _MAX_NESTING:
        raise RecursionError
    for name, field in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(field, dict | list):
            # Cut, or one long name above many values would be repeated for each.
            yield from _flatten(field, f"{prefix}{name}."[-200:], depth + 1)
        elif field is not None:
            yield f"{prefix}{name}", str(field)


def _choose(sample: Sequence[dict[str, str]], file: File) -> dict[str, str | None]:
    flags = file.options.columns
    # The fields at the top come first, so that no limit cuts them off.
    names = sorted(dict.fromkeys(chain(*sample)), key=lambda name: "." in name)[:MAX_COLUMNS]
    if not file.stream:
        # The first record may lack an optional field, and on a pipe the first may be all there is.
        names += [name for name in flags.values() if name not in (*names, "none")]
        names += ["text"] * ("text" not in flags and not named_for("text", names))
    # Two usual names for the text are no tie if no record has both.
    texts = [names[at] for at in named_for("text", names)]
    if not flags and all(len(fields.keys() & texts) < 2 for fields in sample):
        names = [name for name in names if name not in texts[1:]]
    found = find_columns(names, [[each.get(name, "") for name in names] for each in sample], file)
    return {**file.program.columns, **{role: names[at] for role, at in found.items()}}


def is_object(line: str) -> bool:
    try:
        return isinstance(_DECODER.decode(line), dict)
    except (ValueError, RecursionError):
        return False


def line_records(blocks: Iterator[Lines], file: File) -> Iterator[list[Record]]:
    file.choices.append("JSON Lines")
    for first, lines in blocks:
        records: list[Record] = []
        for number, line in enumerate(lines, first):
            try:
                records.append((number, _DECODER.decode(line.strip()), line))
            except (ValueError, RecursionError):
                if line.strip():
                    file.reject(number, "it is not valid JSON", line)
        yield records


def document_records(chunks: Iterator[str], file: File) -> Iterator[list[Record]]:
    file.choices.append("JSON")
    file.unit, parts, length, count = "record", [], 0, 0
    for chunk in chunks:
        parts.append(chunk)
        length, count = length + len(chunk), count + sum(map(chunk.count, ",[{"))
        if length > _MAX_JSON_LENGTH or count > _MAX_JSON_VALUES:
            raise file.error(
                f"a JSON document is over the limit of {_MAX_JSON_LENGTH >> 20} MB or "
                f"{_MAX_JSON_VALUES:,} values. Write it as JSON Lines, one object on each line."
            )
    try:
        values = _records_in(_DECODER.decode("".join(parts)), file)
    except RecursionError:
        raise file.error(f"{_TOO_DEEP}. Give an array of flat objects.") from None
    except json.JSONDecodeError as error:
        raise file.error(
            f"line {error.lineno} is not valid JSON ({error.msg}, at column {error.colno}). "
            "Mend it, or give another --format."
        ) from None
    if values and not any(value and isinstance(value, dict | str) for value in values):
        raise file.error("it holds neither objects nor strings. Give an array of either.")
    for at in range(0, len(values), _BLOCK):
        yield [(n, value, value) for n, value in enumerate(values[at : at + _BLOCK], at + 1)]


def _records_in(document: Any, file: File) -> list[Any]:
    """An array; an object around one; an object of columns; or one record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    fields = list(document.values())
    texts = [fields[at] for at in named_for("text", list(document))]
    if any(isinstance(text, str) for text in texts) or programs.recognise(document).name:
        return [document]
    tables = [rows for rows in fields if isinstance(rows, list) and dict in map(type, rows)]
    if len(tables) > 1:
        raise file.error(
            f"it holds {len(tables)} arrays of objects. Save the one with the messages by itself."
        )
    if not tables and texts and all(isinstance(value, list | dict) for value in fields):
        records: dict[object, dict[str, Any]] = {}
        for name, cells in document.items():
            for row, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
                records.setdefault(row, {})[name] = cell
        return list(records.values())
    return tables[0] if tables else [document]


def backup_records(chunks: Iterator[str], file: File) -> Iterator[list[Record]]:
    """The XML of SMS Backup & Restore, as records shaped like those of SMS Import / Export."""
    file.choices.append("XML")
    file.program, wanted = programs.PHONE_BACKUP, {*_WANTED, *file.options.columns.values()}
    records: list[Record] = []
    around: list[tuple[int, dict[str, Any]]] = []
    unparsed = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal unparsed
        unparsed = 0
        if not around and name not in ("smses", "allsms"):
            raise file.error("this XML is not from SMS Backup & Restore. Convert it to CSV.")
        if len(around) == _MAX_NESTING:
            raise file.error(f"{_TOO_DEEP}. Make the backup again.")
        fields = {
            key: _REFERENCE.sub(_character, value)
            for key, value in attributes.items()
            if key in wanted and (value != "null" or key == "body")
        }
        if name == "part" and around[1:]:
            around[1][1].setdefault("__parts", []).append(fields)
        elif name == "addr" and around[1:] and fields.get("type") == _SENDER:
            around[1][1]["__sender_address"] = fields
        around.append((parser.CurrentLineNumber, fields))

    def end(name: str) -> None:
        line, fields = around.pop()
        if usual := {"sms": {"body": ""}, "mms": {"msg_box": "1"}}.get(name):
            records.append((line, usual | fields, fields))

    def refuse_doctype(*_: object) -> None:
        raise file.error("a DOCTYPE can expand without limit, and no backup has one. Remove it.")

    parser = expat.ParserCreate("utf-8")
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.StartDoctypeDeclHandler = refuse_doctype
    for chunk in chain(chunks, [""]):
        if (unparsed := unparsed + len(chunk)) > _MAX_XML_ELEMENT:
            raise file.error(
                f"an element is over the limit of {_MAX_XML_ELEMENT >> 20} MB. "
                "Make the backup again without media."
            )
        text = _FORBIDDEN.sub(lambda found: f"&#{ord(found[0])};", chunk).replace("&", "&amp;")
        try:
            parser.Parse(text, not chunk)
        except expat.ExpatError as error:
            yield records
            raise file.error(
                f"line {error.lineno} is not valid XML ({expat.ErrorString(error.code)}), "
                "so reading stopped there. Make the backup again."
            ) from None
        yield records
        records = []


def _character(found: re.Match[str]) -> str:
    if found[1] or found[2]:
        return chr(int(found[1]) if found[1] else int(found[2], 16))
    return html.unescape(found[0])
