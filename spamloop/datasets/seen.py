"""Recognises the texts that the packaged starter was fitted on, in whatever file they come."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from pathlib import Path

import numpy as np
import polars as pl

from spamloop.arrays import Array
from spamloop.atomic import replacing

# One hash of each whole text, by corpus. It can confirm a text, and cannot give one back.
DIGESTS = Path(__file__).with_name("starter_digests.npz")
WRITTEN = "written"


def write_digests(corpora: Mapping[str, Iterable[str]]) -> None:
    arrays = {name: np.unique(_digests(texts)) for name, texts in corpora.items()}
    with replacing(DIGESTS) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def seen_by_starter(texts: Iterable[str]) -> dict[str, list[int]]:
    """For each of the starter's corpora that has any of `texts`, their positions."""
    digests = pl.Series(_digests(texts))
    with np.load(DIGESTS) as corpora:
        found = {name: digests.is_in(known.tolist()).arg_true() for name, known in corpora.items()}
    return {name: rows.to_list() for name, rows in found.items() if len(rows)}


def _digests(texts: Iterable[str]) -> Array:
    """Case and spacing are ignored, because exports change them."""
    plain = ("".join(text.casefold().split()).encode(errors="replace") for text in texts)
    return np.frombuffer(b"".join(blake2b(text, digest_size=8).digest() for text in plain), "<u8")
