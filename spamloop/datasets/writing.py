"""Expands the model-written templates in `texts/` into messages."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from spamloop.config import read_toml

Lists = Mapping[str, Sequence[str]]

_SLOT = re.compile(r"\{(\w+)\}|#")
_LOOK_ALIKES = {"o": "0", "l": "1", "i": "l", "m": "rn", "w": "vv", "e": "3"}


@cache
def read_lists(file: str) -> Lists:
    """The named lists of templates in `texts/FILE.toml`."""
    return read_toml(Path(__file__).parent / "texts" / f"{file}.toml")


def write_texts(file: str, kind: str, count: int) -> list[str]:
    """`count` expansions of the list `kind` in `texts/FILE.toml`, the same on every call."""
    rng = Random(f"{file} {kind}")
    return [expand(kind, read_lists(file), rng) for _ in range(count)]


def expand(name: str, lists: Lists, rng: Random) -> str:
    """One entry of the list `name`, with `{other}` expanded in turn and `#` made a digit."""

    def fill(slot: re.Match[str]) -> str:
        return expand(slot[1], lists, rng) if slot[1] else str(rng.randrange(10))

    return _SLOT.sub(fill, rng.choice(lists[name]))


def firm_lists() -> Lists:
    return {**read_lists("business"), **read_lists("brands")}


class Firm(NamedTuple):
    """An invented one."""

    name: str
    trade: str

    @property
    def slug(self) -> str:
        return self.name.lower().replace(" ", "")

    @property
    def sender(self) -> str:
        return self.name.replace(" ", "")[:11]

    def write(self, template: str, rng: Random, **slots: str) -> str:
        slots |= {"text": template, "brand": self.name, "name": self.slug}
        return expand("text", {**firm_lists(), **{key: [one] for key, one in slots.items()}}, rng)


def misspelt(name: str, rng: Random) -> str:
    at = rng.randrange(len(name))
    return name[:at] + _LOOK_ALIKES.get(name[at], 2 * name[at]) + name[at + 1 :]
