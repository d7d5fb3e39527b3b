"""The XML of SMS Backup & Restore: the received SMS, and the text parts of received MMS."""

import re
from collections.abc import Iterator
from itertools import chain
from xml.parsers import expat

from spamloop.files.keyed import Record
from spamloop.files.limits import MAX_NESTING, MAX_XML_ELEMENT, MEGABYTE
from spamloop.files.reading import FileReading

# The app writes halves of emoji and control codes, which XML forbids. They cross the parser
# as a private-use mark and four hexadecimal digits.
_MARK = "\U0010fffd"
_SUSPECT = re.compile(
    r"&#(\d{1,7});|&#x([0-9a-fA-F]{1,6});|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
)
_MARKED = re.compile(_MARK + "([0-9a-f]{4})")
_CUT_REFERENCE = re.compile(r"&#?\w{0,8}\Z")
_RECEIVED = "1"


def backup_records(chunks: Iterator[str], reading: FileReading) -> Iterator[list[Record]]:
    backup = _Backup(reading)
    rest = ""
    for chunk in chain(chunks, [""]):
        text = rest + chunk
        cut = _CUT_REFERENCE.search(text[-10:]) if chunk else None
        rest = cut[0] if cut else ""
        try:
            backup.feed(_SUSPECT.sub(_hide, text.removesuffix(rest)), final=not chunk)
        except expat.ExpatError as error:
            yield backup.take()
            raise reading.error(
                f"line {error.lineno} is not valid XML ({expat.ErrorString(error.code)}), "
                "so reading stopped there. Make the backup again."
            ) from None
        yield backup.take()
    if backup.sent:
        reading.note_once("sent", f"passed over {backup.sent:,} sent messages and drafts.")


def _hide(found: re.Match[str]) -> str:
    code = int(found[1]) if found[1] else int(found[2], 16) if found[2] else ord(found[0])
    forbidden = code < 32 or 0xD800 <= code <= 0xDFFF or code in (0xFFFE, 0xFFFF)
    return f"{_MARK}{code:04x}" if forbidden else found[0]


def _reveal(value: str) -> str:
    return _MARKED.sub(lambda found: chr(int(found[1], 16)), value)


class _Backup:
    def __init__(self, reading: FileReading) -> None:
        self.sent = 0
        self._reading = reading
        self._records: list[Record] = []
        self._open: list[tuple[int, dict[str, str]]] = []
        self._unparsed = 0
        self._parser = expat.ParserCreate("utf-8")
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, text: str, *, final: bool) -> None:
        self._unparsed += len(text)
        if self._unparsed > MAX_XML_ELEMENT:
            raise self._reading.error(
                f"an element is over the limit of {MAX_XML_ELEMENT // MEGABYTE} MB. "
                "Make the backup again without media."
            )
        self._parser.Parse(text, final)

    def take(self) -> list[Record]:
        records, self._records = self._records, []
        return records

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._unparsed = 0
        if not self._open and name not in ("smses", "allsms"):
            raise self._reading.error(
                "this XML is not from SMS Backup & Restore. Convert it to CSV or JSON Lines."
            )
        if len(self._open) == MAX_NESTING:
            raise self._reading.error(
                f"it is nested deeper than the limit of {MAX_NESTING}. Make the backup again."
            )
        if name == "part" and attributes.get("ct") == "text/plain" and len(self._open) > 1:
            message = self._open[1][1]
            parts = message.get("body"), attributes.get("text")
            message["body"] = "\n".join(filter(None, parts))
        self._open.append((self._parser.CurrentLineNumber, attributes))

    def _end(self, name: str) -> None:
        line, attributes = self._open.pop()
        if name not in ("sms", "mms"):
            return
        if attributes.get("type" if name == "sms" else "msg_box", _RECEIVED) != _RECEIVED:
            self.sent += 1
            return
        wanted = ("body", "address", "date", "label", self._reading.options.label_column or "")
        fields = {"body": ""} | {
            key: _reveal(attributes[key]) for key in wanted if key in attributes
        }
        self._records.append((line, fields, fields))

    def _refuse_doctype(self, *_: object) -> None:
        raise self._reading.error(
            "a DOCTYPE can expand without limit, and no backup has one. Remove it."
        )
