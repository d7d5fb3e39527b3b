"""Texts that a language model wrote and labelled for this project. No real person is in them."""

from pathlib import Path
from typing import NamedTuple

from spamloop.records import Label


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
