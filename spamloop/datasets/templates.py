"""Expands the model-written templates in `texts/` into messages."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from random import Random

from spamloop.config import read_toml

Lists = Mapping[str, Sequence[str]]

_SLOT = re.compile(r"\{(\w+)\}|#")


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
