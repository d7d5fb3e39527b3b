"""Expands the model-written templates in `texts/` into messages."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

from spamloop.config import read_toml

_SLOT = re.compile(r"\{(\w+)\}|#")


def write_texts(file: str, kind: str, count: int) -> list[str]:
    """`count` expansions of the list `kind` in `texts/FILE.toml`, the same on every call."""
    lists = read_toml(Path(__file__).parent / "texts" / f"{file}.toml")
    rng = Random(f"{file} {kind}")
    return [_expand(kind, lists, rng) for _ in range(count)]


def _expand(name: str, lists: Mapping[str, Sequence[str]], rng: Random) -> str:
    def fill(slot: re.Match[str]) -> str:
        return _expand(slot[1], lists, rng) if slot[1] else str(rng.randrange(10))

    return _SLOT.sub(fill, rng.choice(lists[name]))
