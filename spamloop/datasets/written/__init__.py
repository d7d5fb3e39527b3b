"""Texts that a language model wrote and labelled for this project. No real person is in them."""

from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from spamloop.records import Label

_REFERENCE_STEP = 8
_NOTICES = ("code", "transaction")


class Written(NamedTuple):
    """`kind` is a ham's mailbox category, or the kind of a scam."""

    text: str
    label: Label
    kind: str


def read(folder: Path = Path(__file__).parent) -> list[Written]:
    """From files named `ham*.tsv` and `spam*.tsv`, of `kind<TAB>text` with `\\n` for a new line."""
    found = []
    for path in sorted(folder.glob("*.tsv")):
        label: Label = "spam" if path.name.startswith("spam") else "ham"
        for line in path.read_text(encoding="utf-8").rstrip("\n").split("\n"):
            kind, text = line.split("\t", 1)
            found.append(Written(text.replace("\\n", "\n"), label, kind))
    return found


@cache
def reference_texts(label: Label) -> list[str]:
    """Texts whose label holds on anybody's traffic: personal chat and codes, or plain phishing."""
    kinds = (
        ("personal", "code") if label == "ham" else ("account", "parcel", "toll", "prize", "tax")
    )
    return [one.text for one in read() if one.kind in kinds][::_REFERENCE_STEP]


def notices(count: int) -> list[str]:
    """So many honest codes and business notices, always the same."""
    if not count:
        return []
    return Random(0).sample([one.text for one in read() if one.kind in _NOTICES], count)
