"""Each message's mailbox category, and which are one-time codes to the policy.

A scam can borrow a code's opening. So a code is also scored without that phrase, and it counts as
one only if the rest is harmless.
"""

import re
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Bools, Floats, sigmoid
from spamloop.model.categories import CODE, Categoriser, packaged
from spamloop.model.codes import without_code
from spamloop.model.reader.pipeline import Chunk, read_chunks
from spamloop.model.version import Model
from spamloop.storage import categories, ledger
from spamloop.storage.database import Database
from spamloop.stream.read import ReadBatch

# A link alone has about three words.
_FEWEST_WORDS_OF_A_LURE = 6
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！\n])")
_MAY_BE_A_CONTACT = re.compile(r"\w\.\w|\d{3}|[/@]")


class Categorised(NamedTuple):
    """`p_spam` is the score to route by: for a scam behind a code, that of the scam alone."""

    categories: NDArray[np.int64]
    codes: Bools
    p_spam: Floats


class ActiveCategoriser:
    """The packaged model, or what retraining has made of it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._loaded: tuple[int, Categoriser | None] = 0, None

    @property
    def loaded(self) -> tuple[int, Categoriser]:
        """The version last read from the database, and its model."""
        version, learnt = self._loaded
        return version, learnt or packaged()

    def current(self) -> Categoriser:
        with self._database.read() as connection:
            version = ledger.read(connection).category_version
            if version != self._loaded[0]:
                weights = categories.weights(connection)
                self._loaded = version, Categoriser.from_bytes(weights) if weights else None
        return self.loaded[1]


def categorise(
    read: ReadBatch, p_spam: Floats, model: Model, categoriser: Categoriser
) -> Categorised:
    logits = categoriser.logits(read.chunks)
    codes = logits.argmax(axis=1) == CODE
    rows = np.flatnonzero(codes)
    has_contact = np.array([bool(read.contacts[row]) for row in rows.tolist()], np.bool_)
    doubtful = has_contact | (p_spam[rows] >= model.thresholds.low)
    if doubtful.any():
        rows, has_contact = rows[doubtful], has_contact[doubtful]
        p_rest, is_lure = _judge_rest(read, rows, p_spam[rows], model, categoriser)
        held = model.thresholds.in_band(p_rest)
        blocked = model.thresholds.blocks(p_rest)
        strong, weak = blocked & ~held, blocked | held
        is_scam = np.where(has_contact & is_lure, weak, strong & (has_contact | is_lure))
        scams, p_spam = rows[is_scam], p_spam.copy()
        p_spam[scams] = np.maximum(p_spam[scams], p_rest[is_scam])
        codes[scams], logits[scams, CODE] = False, -np.inf
    return Categorised(logits.argmax(axis=1), codes, p_spam)


def _judge_rest(
    read: ReadBatch, rows: NDArray[np.intp], p_spam: Floats, model: Model, categoriser: Categoriser
) -> tuple[Floats, Bools]:
    """P(spam) without the code, and whether what is left is more than a code's small print."""
    texts = _without_small_print([read.batch.texts[row] for row in rows.tolist()], categoriser)
    chunks = list(read_chunks(texts))
    rest = model.classifier.read(texts, chunks)
    # The sender and the links weigh as they did with the whole text.
    p_spam = np.clip(p_spam, 1e-12, 1 - 1e-12)
    change = model.calibration.slope * (rest.margins - read.text.margins[rows])
    is_lure = (rest.words >= _FEWEST_WORDS_OF_A_LURE) & ~_read_as_code(chunks, categoriser)
    return sigmoid(np.log(p_spam / (1 - p_spam)) + change), is_lure


def _without_small_print(texts: list[str], categoriser: Categoriser) -> list[str]:
    """Leaves out the code, and sentences such as "Do not share it" unless they hold a contact."""
    sentences = [_SENTENCE_END.split(without_code(text)) for text in texts]
    flat = [sentence for own in sentences for sentence in own]
    about_codes = compress(flat, _read_as_code(read_chunks(flat), categoriser))
    dropped = {sentence for sentence in about_codes if not _MAY_BE_A_CONTACT.search(sentence)}
    return [" ".join(one for one in own if one not in dropped) for own in sentences]


def _read_as_code(chunks: Iterable[Chunk], categoriser: Categoriser) -> Bools:
    return np.asarray(categoriser.word_logits(chunks).argmax(axis=1) == CODE)
