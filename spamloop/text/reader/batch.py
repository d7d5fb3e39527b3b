"""Runs the stages over a batch of texts. Training, scoring and explaining all read through it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from spamloop.arrays import Array
from spamloop.background import begin
from spamloop.compiled import kernel, signed, step
from spamloop.inert import runs_of
from spamloop.records import Disguise
from spamloop.text.reader import characters, lexicon, spacing
from spamloop.text.reader import tokens as t
from spamloop.text.reader.cut import UNKNOWN_CHARACTER, cut
from spamloop.text.reader.digits import (
    join_numbers,
    join_prefixes,
    read_glued_digits,
    read_sounded_digits,
)
from spamloop.text.reader.joins import join_words
from spamloop.text.reader.literals import mark_literals
from spamloop.text.reader.pointers import drop_paths, find_pictures, join_links
from spamloop.text.reader.scripts import settle_scripts
from spamloop.text.reader.strays import join_strays
from spamloop.text.reader.texts import Texts
from spamloop.text.reader.tokens import close_gaps

_INVISIBLE, _STYLED = int(Disguise.INVISIBLE), int(Disguise.STYLED)
_UNUSUAL = t.MIMIC | t.FOREIGN | t.FANCY | t.BROKEN
_DIGIT_ROLES = sum(1 << role for role in range(lexicon.ZERO, lexicon.HUNDRED + 1))
_LINK_ROLES = sum(1 << role for role in range(lexicon.DOT, lexicon.WORDY_DOMAIN + 1))
_HIDING_ROLES = _DIGIT_ROLES | _LINK_ROLES | 1 << lexicon.IMAGE
_CHUNK, _CHUNK_CHARACTERS = 2_048, 250_000


class TokenBatch(NamedTuple):
    """Text `i` is `tokens[bounds[i] : bounds[i + 1]]`. Spans count from the batch's start."""

    tokens: Array
    letters: Array
    bounds: Array
    disguises: Array

    def owners(self) -> Array:
        """The text that each token is from."""
        return np.repeat(np.arange(len(self.disguises)), np.diff(self.bounds))


def read_batch(texts: Sequence[str]) -> TokenBatch:
    texts = Texts(texts)
    codes, lengths = texts.codes, texts.lengths
    tokens, letters = np.empty(len(codes), t.TOKEN), np.empty(len(codes), np.uint32)
    bounds, disguises = np.zeros(len(texts) + 1, np.int64), np.zeros(len(texts), np.int64)
    tables = characters.TABLE, lexicon.table()
    longest = int(lengths.max(initial=0))
    scratch = np.empty(longest, t.TOKEN), np.empty((longest + 1, spacing.COLUMNS), np.int64)
    while not _read(codes, lengths, *tables, *scratch, tokens, letters, bounds, disguises):
        characters.learn(codes)
    return TokenBatch(tokens[: bounds[-1]], letters, bounds, disguises)


def read_chunks(texts: Sequence[str]) -> Iterator[tuple[Texts, TokenBatch]]:
    """The texts in order, as at least one chunk, each with its batch. This bounds the memory.

    A second core reads the next chunk while the caller works on this one.
    """
    runs = list(runs_of(texts, _CHUNK, _CHUNK_CHARACTERS)) or [range(0)]
    chunks = (Texts(texts[rows.start : rows.stop]) for rows in runs)
    batch = read_batch(chunk := next(chunks))
    for following in chunks:
        reading = begin(partial(read_batch, following), len(following))
        yield chunk, batch
        chunk, batch = following, reading()
    yield chunk, batch


@kernel
def _read(
    codes: Array,
    lengths: Array,
    table: Array,
    words: Array,
    spare: Array,
    rows: Array,
    tokens: Array,
    letters: Array,
    bounds: Array,
    disguises: Array,
) -> bool:
    """Return False on meeting a character that `table` lacks."""
    start = signed(0)
    for text in range(len(lengths)):
        own = tokens[bounds[text] :]
        count = cut(codes, start, start + lengths[text], table, words, own, letters)
        if count == UNKNOWN_CHARACTER:
            return False
        count, disguises[text] = _see_through(own, count, codes, table, words, letters, spare, rows)
        bounds[text + 1] = bounds[text] + count
        start += lengths[text]
    return True


@step
def _see_through(
    room: Array,
    count: int,
    codes: Array,
    table: Array,
    words: Array,
    letters: Array,
    spare: Array,
    rows: Array,
) -> tuple[int, int]:
    """Run the stages that have something to work on. Return the tokens left and the disguises."""
    tokens = room[:count]
    traits, roles, numbers = _survey(tokens)
    if traits & (t.MIMIC | t.FOREIGN):
        settle_scripts(tokens, codes, table, letters)
    if mark_literals(tokens, codes, table, letters, words):
        tokens = tokens[: close_gaps(tokens)]
        roles |= 1 << lexicon.DOMAIN
    if join_words(tokens, letters, words):
        tokens = tokens[: close_gaps(tokens)]
        _, roles, numbers = _survey(tokens)
    if read_glued_digits(tokens, letters, words):
        numbers, roles = numbers + 1, roles | 1 << lexicon.ZERO
    if roles >> lexicon.SOUND and read_sounded_digits(tokens):
        roles |= 1 << lexicon.ZERO
    if (numbers or roles & _DIGIT_ROLES) and join_numbers(tokens, letters):
        tokens = tokens[: close_gaps(tokens)]
    if (numbers or roles & _DIGIT_ROLES) and join_prefixes(tokens, letters):
        tokens = tokens[: close_gaps(tokens)]
    respaced = spacing.respace(room, len(tokens), letters, words, spare, rows)
    if respaced:
        tokens = room[:respaced]
        _, roles, _ = _survey(tokens)
    if join_strays(tokens, letters):
        tokens = tokens[: close_gaps(tokens)]
    if roles & (1 << lexicon.IMAGE):
        find_pictures(tokens, letters)
    if (roles & _LINK_ROLES or traits & t.LINKING) and join_links(tokens, letters, words):
        tokens = tokens[: close_gaps(tokens)]
    if (roles & _LINK_ROLES or traits & t.LINKING) and drop_paths(tokens, letters):
        tokens = tokens[: close_gaps(tokens)]
    if traits & (t.FANCY | t.BROKEN):
        _note_styles(tokens)
    ordinary = len(tokens) == count and not (traits & _UNUSUAL or roles & _HIDING_ROLES)
    return len(tokens), 0 if ordinary and not respaced else _sum_up_disguises(tokens)


@step
def _survey(tokens: Array) -> tuple[int, int, int]:
    """All traits, a bit for each role, and the count of numbers."""
    traits = roles = numbers = 0
    for index in range(len(tokens)):
        token = tokens[index]
        traits |= token["traits"]
        roles |= 1 << (token["entry"] & lexicon.ROLE_BITS)
        numbers += token["kind"] == t.NUMBER
    return traits, roles, numbers


@step
def _note_styles(tokens: Array) -> None:
    """Full-width and zero-width characters are ordinary among ideographs, as is "m²" anywhere."""
    among_ideographs = False
    for index in range(len(tokens)):
        among_ideographs |= tokens[index]["kind"] == t.IDEOGRAPH
    for index in range(len(tokens)):
        token = tokens[index]
        shortest = t.SHORT_CODE_DIGITS if token["kind"] == t.NUMBER else 3
        if token["traits"] & t.FANCY and token["size"] >= shortest and not among_ideographs:
            token["disguises"] |= _STYLED
        if token["traits"] & t.BROKEN and not among_ideographs:
            token["disguises"] |= _INVISIBLE


@step
def _sum_up_disguises(tokens: Array) -> int:
    """The text's disguises. A faint one that stands alone is taken back."""
    found = count = last = 0
    for index in range(len(tokens)):
        if tokens[index]["disguises"]:
            found, count, last = found | tokens[index]["disguises"], count + 1, index
    if count == 1 and tokens[last]["traits"] & t.FAINT:
        found &= _INVISIBLE | _STYLED
        tokens[last]["disguises"] = found
    return found
