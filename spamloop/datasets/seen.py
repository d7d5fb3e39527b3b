"""Recognises the texts that the packaged starter was fitted on, in whatever file they come."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spamloop.atomic import replacing

# One hash of each whole text, by corpus. It can confirm a text, and cannot give one back.
DIGESTS = Path(__file__).with_name("starter_digests.npz")
WRITTEN = "written"


def write_digests(corpora: Mapping[str, Iterable[str]]) -> None:
    arrays = {name: np.unique(_digests(texts)) for name, texts in corpora.items()}
    with replacing(DIGESTS) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def seen_by_starter(texts: Iterable[str]) -> dict[str, int]:
    """For each of the starter's corpora that has any of `texts`, how many. Repeats count."""
    digests = _digests(texts)
    with np.load(DIGESTS) as corpora:
        counts = {name: int(np.isin(digests, known).sum()) for name, known in corpora.items()}
    return {name: count for name, count in counts.items() if count}


def corpora_with(texts: Iterable[str]) -> list[set[str]]:
    """For each of `texts`, the starter's corpora that have it."""
    digests = _digests(texts)
    with np.load(DIGESTS) as corpora:
        has = {name: np.isin(digests, known) for name, known in corpora.items()}
    return [{name for name in has if has[name][row]} for row in range(len(digests))]


def _digests(texts: Iterable[str]) -> NDArray[np.uint64]:
    """Case and spacing are ignored, because exports change them."""
    plain = ("".join(text.casefold().split()).encode(errors="replace") for text in texts)
    return np.frombuffer(b"".join(blake2b(text, digest_size=8).digest() for text in plain), "<u8")
