"""Each message's mailbox category, and which are one-time codes to the policy.

A scam can borrow a code's opening. So a code is also scored without that phrase, and it counts as
one only if the rest is harmless.
"""

import re
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Bools, Floats, sigmoid
from spamloop.model.categories import CODE, Categoriser, packaged
from spamloop.model.version import Model
from spamloop.storage import categories, ledger
from spamloop.storage.database import Database
from spamloop.stream.read import ReadBatch
from spamloop.text.codes import Evidence, evidence, is_small_print, without_code

# A link alone has about three words.
_FEWEST_WORDS = 6
_WITH_SMALL_PRINT, _WITHOUT_CONTACT, _CONTACT_ALONE = 0.3, 0.5, 0.85
_NEARLY_A_CODE = 3.0
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！\n])")
# These open the app and enter the code, so they lead to no stranger.
_LOGIN_LINK = re.compile(r"host:(?:t\.me/login/\d+|v\.whatsapp\.com)")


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
    logits = read.category_logits.copy()
    codes = logits.argmax(axis=1) == CODE
    # A code's words water down a scam's score even where the whole reads as something else.
    near = np.flatnonzero(logits[:, CODE] > logits.max(axis=1) - _NEARLY_A_CODE).tolist()
    texts, contacts, doubtful = read.batch.texts, read.contacts, p_spam >= model.thresholds.low
    unnamed = [row for row in near if contacts[row] and not codes[row]]
    named = {row for row in unnamed if evidence(texts[row]) == Evidence.NAMED}
    chosen = [
        row
        for row in near
        if row in named
        or (
            codes[row]
            and (contacts[row] or doubtful[row])
            and not _LOGIN_LINK.fullmatch(contacts[row])
        )
    ]
    if chosen:
        rows, has_contact = np.array(chosen), np.array([bool(contacts[row]) for row in chosen])
        rest = _Rest.of([texts[row] for row in chosen], model, categoriser)
        # The sender and the links weigh as they did with the whole text.
        change = model.calibration.slope * (rest.margins - read.text.margins[rows])
        p_whole = np.clip(p_spam[rows], 1e-12, 1 - 1e-12)
        p_rest = sigmoid(np.log(p_whole / (1 - p_whole)) + change)
        p_rest[has_contact] = np.maximum(p_rest, p_whole)[has_contact]
        stopped = model.thresholds.in_band(p_rest) | model.thresholds.blocks(p_rest)
        is_scam = stopped & (p_rest >= rest.evidence_needed(has_contact))
        scams, p_spam = rows[is_scam], p_spam.copy()
        p_spam[scams] = np.maximum(p_spam[scams], p_rest[is_scam])
        codes[scams], logits[scams, CODE] = False, -np.inf
    return Categorised(logits.argmax(axis=1), codes, p_spam)


class _Rest(NamedTuple):
    """What texts say besides their codes. Small print is a sentence such as "Do not share it"."""

    margins: Floats
    has_small_print: Bools
    says_more: Bools

    @classmethod
    def of(cls, texts: list[str], model: Model, categoriser: Categoriser) -> Self:
        rests = [without_code(text) for text in texts]
        sentences = [_SENTENCE_END.split(rest) for rest in rests]
        flat = [sentence for own in sentences for sentence in own]
        read_as_code = categoriser.word_logits(flat).argmax(axis=1) == CODE
        small_print = {*compress(flat, read_as_code), *filter(is_small_print, flat)} - {""}
        cores = [" ".join(one for one in own if one not in small_print) for own in sentences]
        # Small print waters a scam down, but a scam's own words can pass for small print.
        found, count = model.classifier.read(cores + rests), len(texts)
        says_more = found.words[:count] >= _FEWEST_WORDS
        margins = np.maximum(
            np.where(says_more, found.margins[:count], -np.inf), found.margins[count:]
        )
        return cls(
            margins, np.array([not small_print.isdisjoint(own) for own in sentences]), says_more
        )

    def evidence_needed(self, has_contact: Bools) -> Floats:
        """The least P(spam) that makes a scam of it. Real codes often end in a help line."""
        beside_contact = np.where(self.has_small_print, _WITH_SMALL_PRINT, 0.0)
        with_pitch = np.where(has_contact, beside_contact, _WITHOUT_CONTACT)
        return np.where(self.says_more, with_pitch, np.where(has_contact, _CONTACT_ALONE, np.inf))
