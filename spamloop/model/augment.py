"""Harder examples, made from the training texts' tokens.

Spam comes again with tokens dropped, and padded with ham. Ham comes again with a made-up number
or link, since a seed set may have none, and a friend's phone number would then be spam by itself.
So would a bare "STOP 12345", which is only a reply to spam.
"""

from collections.abc import Iterator
from functools import cache
from random import Random
from string import ascii_lowercase, digits
from typing import NamedTuple

import numpy as np

from spamloop.text.reader.pipeline import TokenBatch, read_batch
from spamloop.text.reader.tokens import Array

_THINNED_WEIGHT, _PADDED_WEIGHT, _DECOY_WEIGHT = 0.08, 0.05, 0.06
_KEPT_SHARE = 0.7
_MOST_TOKENS_BEFORE_DECOY = 12
_MOST_SPAM_COPIED = 4000
_DECOYS, _REPLIES = 400, 50
_KEYWORDS = ("STOP", "Stop", "stop", "HELP", "YES", "END", "CANCEL", "UNSUBSCRIBE")
_OFFERS = ("call me on", "call me at", "ring me on", "text me on", "my number is", "her no is")


class AugmentedRows(NamedTuple):
    """Row `i` is `batch.tokens[picks[bounds[i] : bounds[i + 1]]]`. It has the label and the
    disguises of text `sources[i]`, and `shares[i]` of its weight. The texts come first."""

    batch: TokenBatch
    picks: Array
    bounds: Array
    sources: Array
    shares: Array


def augment(texts: TokenBatch, is_spam: Array, folds: Array, seed: int) -> AugmentedRows:
    count, batch = len(is_spam), texts.followed_by(_decoys())
    copies = list(_copies(batch.bounds, is_spam, folds, np.random.default_rng(seed)))
    picks, sources, shares = zip(*copies, strict=True) if copies else ((), (), ())
    ends = texts.bounds[-1] + np.cumsum([len(own) for own in picks], dtype=np.int64)
    return AugmentedRows(
        batch,
        np.concatenate([np.arange(len(texts.tokens)), *picks]),
        np.append(texts.bounds, ends),
        np.append(np.arange(count), np.array(sources, np.int64)),
        np.append(np.ones(count), shares),
    )


def _copies(
    bounds: Array, is_spam: Array, folds: Array, generator: np.random.Generator
) -> Iterator[tuple[Array, int, float]]:
    """Padding comes from the spam's own fold, so that a fold is held out whole."""
    ham_of = {fold: np.flatnonzero(~is_spam & (folds == fold)) for fold in np.unique(folds)}

    def tokens_of(text: int) -> Array:
        return np.arange(bounds[text], bounds[text + 1])

    for text in generator.permutation(np.flatnonzero(is_spam))[:_MOST_SPAM_COPIED]:
        own, ham = tokens_of(text), ham_of[folds[text]]
        yield own[generator.random(len(own)) < _KEPT_SHARE], text, _THINNED_WEIGHT
        if len(ham):
            before, after, sharer = ham[generator.integers(len(ham), size=3)]
            yield np.concatenate([tokens_of(before), own, tokens_of(after)]), text, _PADDED_WEIGHT
            opening = tokens_of(sharer)[: generator.integers(_MOST_TOKENS_BEFORE_DECOY + 1)]
            drawn = int(generator.integers(_DECOYS + _REPLIES))
            parts = [opening] * (drawn < _DECOYS) + [tokens_of(len(is_spam) + drawn)]
            yield np.concatenate(parts), sharer, _DECOY_WEIGHT


@cache
def _decoys() -> TokenBatch:
    """Phone numbers, reference codes and links, none as long as a short code, and then replies."""
    rng = Random(0)

    def draw(alphabet: str, size: int) -> str:
        return "".join(rng.choices(alphabet, k=size))

    def phone() -> str:
        return rng.choice(["", "0", "1", "01", "02", "07", "07", "44"]) + draw(
            digits, rng.randint(9, 10)
        )

    def code() -> str:
        return draw(digits, rng.randint(6, 8))

    def link() -> str:
        start = rng.choice(["https://", "https://www.", "www."]) + draw(ascii_lowercase, 6)
        return start + rng.choice([".com/", ".org/", ".co.uk/"]) + draw(ascii_lowercase, 6)

    def offer() -> str:
        return f"{rng.choice(_OFFERS)} {phone()}"

    decoys = [rng.choice([phone, offer, code, link])() for _ in range(_DECOYS)]
    replies = [f"{rng.choice(_KEYWORDS)} {draw(digits, 5)}" for _ in range(_REPLIES)]
    return read_batch(decoys + replies)
