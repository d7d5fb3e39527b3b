"""The XML of SMS Backup & Restore, as records shaped like those of SMS Import / Export."""

import html
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any
from xml.parsers import expat

from spamloop.files.columns import flagged
from spamloop.files.keyed import TOO_DEEP, Record
from spamloop.files.reading import MAX_NESTING, MAX_XML_ELEMENT, FileReading

# The app writes halves of emoji and control codes, which XML forbids. So references cross the
# parser as plain text, and are resolved here.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(\d{1,6});|&#x([0-9a-fA-F]{1,5});|&(?:amp|lt|gt|quot|apos);")
_WANTED = ("body", "address", "date", "type", "msg_box", "sub", "subject", "label", "ct", "text")
_SENDER = "137"


def backup_records(chunks: Iterator[str], reading: FileReading) -> Iterator[list[Record]]:
    wanted = {*_WANTED, *flagged(reading.options).values()}
    records: list[Record] = []
    around: list[tuple[int, dict[str, Any]]] = []
    unparsed = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal unparsed
        unparsed = 0
        if not around and name not in ("smses", "allsms"):
            raise reading.error("this XML is not from SMS Backup & Restore. Convert it to CSV.")
        if len(around) == MAX_NESTING:
            raise reading.error(f"{TOO_DEEP}. Make the backup again.")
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
        if name in ("sms", "mms"):
            records.append(
                (line, ({"body": ""} if name == "sms" else {"msg_box": "1"}) | fields, fields)
            )

    def refuse_doctype(*_: object) -> None:
        raise reading.error("a DOCTYPE can expand without limit, and no backup has one. Remove it.")

    parser = expat.ParserCreate("utf-8")
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.StartDoctypeDeclHandler = refuse_doctype
    for chunk in chain(chunks, [""]):
        if (unparsed := unparsed + len(chunk)) > MAX_XML_ELEMENT:
            raise reading.error(
                f"an element is over the limit of {MAX_XML_ELEMENT >> 20} MB. "
                "Make the backup again without media."
            )
        text = _FORBIDDEN.sub(lambda found: f"&#{ord(found[0])};", chunk).replace("&", "&amp;")
        try:
            parser.Parse(text, not chunk)
        except expat.ExpatError as error:
            yield records
            raise reading.error(
                f"line {error.lineno} is not valid XML ({expat.ErrorString(error.code)}), "
                "so reading stopped there. Make the backup again."
            ) from None
        yield records
        records = []


def _character(found: re.Match[str]) -> str:
    if found[1] or found[2]:
        return chr(int(found[1]) if found[1] else int(found[2], 16))
    return html.unescape(found[0])
