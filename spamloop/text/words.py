"""A text's words as the model reads them, and the disguises it saw through."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np

from spamloop.arrays import Array, Integers
from spamloop.records import Reason
from spamloop.text.reader import lexicon
from spamloop.text.reader import tokens as t
from spamloop.text.reader.batch import TokenBatch, read_batch, read_chunks


def words(text: str) -> list[str]:
    """Words and numbers in lower case, without punctuation.

    >>> words("Cl41m your f r e e prize!")
    ['claim', 'your', 'free', 'prize']
    """
    batch = read_batch([text])
    return [
        _reads_as(text, each, batch.letters) for each in batch.tokens if each["kind"] != t.SYMBOL
    ]


def disguises(texts: Sequence[str]) -> Integers:
    """A bit mask of `records.Disguise` for each text."""
    return np.concatenate([batch.disguises for _, batch in read_chunks(texts)])


def lowered(text: str) -> str:
    """In lower case, at the same length. Patterns search it far faster than by ignoring case.

    >>> lowered("ŞİFRE, Kırmızı")
    'şifre, kirmizi'
    """
    return text.replace("İ", "i").replace("ı", "i").lower()


def is_word(spelling: str) -> bool:
    """Whether it is a common English word, in lower case."""
    return spelling in _lexicon_words()


def token_reasons(text: str, batch: TokenBatch, weights: Array) -> list[Reason]:
    """A reason for each token of the one-text batch `text`."""
    reasons = []
    for token, weight in zip(batch.tokens, weights.tolist(), strict=True):
        start, end = int(token["start"]), int(token["end"])
        reading = _reads_as(text, token, batch.letters)
        reasons.append(Reason(start, end, text[start:end], reading, weight))
    return reasons


def _reads_as(text: str, token: t.Token, letters: Array) -> str:
    """A token of the one-text batch `text`, in ordinary spelling."""
    start, end, size = int(token["start"]), int(token["end"]), int(token["size"])
    written = unicodedata.normalize("NFKC", text[start:end]).lower()
    codes = letters[start : start + size].tolist()
    if any(code & t.NATIVE for code in codes):
        return "".join(c for c in written if unicodedata.category(c)[0] in "LMS") or written
    skeleton = "".join(map(chr, codes))
    if token["kind"] == t.SYMBOL and not token["disguises"]:
        return text[start:end]
    if token["kind"] in (t.NUMBER, t.SYMBOL, t.IDEOGRAPH):
        return skeleton
    # The skeleton has "i" for "l". What was written, or else the lexicon, tells which it is.
    plain = "".join(c for c in unicodedata.normalize("NFD", written) if c.isalnum())
    if plain.replace("l", "i") == skeleton and (
        plain in _lexicon_words() or not _capital_i(text[start:end])
    ):
        return written.strip("'") if written.replace("'", "").isalpha() else plain
    if skeleton in _spelling_of():
        return _spelling_of()[skeleton]
    if len(plain) != size:
        return skeleton
    return "".join("l" if p == "l" else s for p, s in zip(plain, skeleton, strict=True))


def _capital_i(written: str) -> bool:
    """Whether an "I" inside a lower-case word may stand for "l"."""
    return "I" in written[1:] and not written.isupper()


@cache
def _lexicon_words() -> frozenset[str]:
    return frozenset(lexicon.spellings())


@cache
def _spelling_of() -> dict[str, str]:
    return {word.replace("l", "i"): word for word in reversed(lexicon.spellings())}
