"""The exports of other programs. To read one more, add a row to PROGRAMS."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from spamloop.files.names import LABEL_WORDS, key, spelling

Fields = dict[str, Any]


class Program(NamedTuple):
    name: str
    marks: str  # the columns by which it is known, spelled as `key` gives them
    # By role, where the usual names would mislead. None says that it has no such column.
    columns: Mapping[str, str | None]
    sent: str | None = None  # a pattern for the direction of what was not received
    unfold: Callable[[Fields], list[Fields]] | None = None  # brings up what is nested
    annotated: bool = False  # it has a row for each annotation, and some have no label


def _phone_message(record: Fields) -> list[Fields]:
    """An MMS in the shape of an SMS. The address of a sent message is its recipient."""
    if "msg_box" in record:
        parts = [part for part in record.get("__parts", ()) if part.get("ct") == "text/plain"]
        sender = record.get("__sender_address") if record["msg_box"] == "1" else None
        record = record | {
            "body": "\n".join(filter(None, (part.get("text") for part in parts))),
            "address": (sender or record).get("address"),
            "subject": record.get("sub"),
            "type": record["msg_box"],
        }
    if record.get("type", "1") != "1":
        record = record | {"address": None, "recipient": record.get("address")}
    if "~" in (record.get("address") or ""):  # a group's members, with no word on who wrote
        record = record | {"address": None}
    return [record]


def _labelled_task(task: Fields) -> list[Fields]:
    """A record for each answer. A label that was imported counts only if there is none."""
    answers = [
        choice
        for annotation in task["annotations"]
        if not annotation.get("was_cancelled")
        for result in annotation["result"]
        for choice in result.get("value", {}).get("choices", ())
    ]
    known = [answer for answer in answers if spelling(answer) in LABEL_WORDS]
    chosen = dict.fromkeys(known or answers or [task["data"].get("label")])
    return [task | task["data"] | {"label": "" if label is None else label} for label in chosen]


_PHONE = {"text": "body", "id": None, "time": "date", "direction": "type", "subject": "subject"}
_IMAZING = {"id": None, "time": "Message Date", "direction": "Type", "subject": "Subject"}
_TWILIO = {"id": "Sid", "time": "SentDate", "direction": "Direction"}
_TASKS = {"label": "label", "time": None}

UNKNOWN = Program("", "", {})
PHONE_BACKUP = Program("SMS Backup & Restore", "", _PHONE, "[02-9]", _phone_message)
PROGRAMS = (
    Program("Twilio log", "sid direction body", _TWILIO, "outbound.*|outgoing"),
    Program("iMazing", "chatsession messagedate type", _IMAZING, "outgoing|notification"),
    Program("SMS Import / Export", "id threadid datesent read", _PHONE, "[02-9]", _phone_message),
    Program("Label Studio", "annotations data", _TASKS, unfold=_labelled_task, annotated=True),
    Program("Label Studio", "annotationid annotator", {"time": None}, annotated=True),
)

# How files begin that are not read, since their lines would pass for messages.
REFUSED = {
    rb"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d (Log begins\s|[\w ]{1,40} \[SMSC:)": (
        "a Kannel access log, which cuts and encodes texts. Post the messages to `spamloop serve`"
    ),
    rb"\xd0\xcf\x11\xe0": "an old or locked Office file. Save it as CSV or xlsx",
    rb"SQLite format 3\x00": "an SQLite database. Export its messages as CSV",
    rb"%PDF-|\x89PNG|\xff\xd8\xff": "a PDF or a picture, not text. Save the messages as CSV",
    rb"(?s).{257}ustar[\x00 ]": "a tar archive. Unpack it",
}


def recognise(names: Iterable[str]) -> Program:
    present = set(map(key, names))
    return next((each for each in PROGRAMS if present >= set(each.marks.split())), UNKNOWN)
