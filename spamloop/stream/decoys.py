"""Tells a one-time code from a decoy, which settles each message's category.

A scam can borrow a code's opening. So a code is also scored without that phrase, and it counts as
one only if the rest is harmless.
"""

from itertools import compress, dropwhile
from typing import NamedTuple

import numpy as np

from spamloop.arrays import Bools, Floats, Integers
from spamloop.model.calibration import sigmoid
from spamloop.model.categories import CODE, Categoriser, code_lead
from spamloop.model.signals import SIGNALS
from spamloop.model.version import Model
from spamloop.stream.read import ReadBatch
from spamloop.text.codes import (
    Evidence,
    clauses,
    evidence,
    is_small_print,
    may_have_cue,
    without_code,
)

# With fewer words than these beside its small print, a code has only a footer. A link has three.
_FEWEST_WORDS = 6
# The least P(spam) that makes a scam of the rest: a pitch with a contact; a pitch, or a link with a
# warning sign; and a footer with a contact.
_EVIDENCE_NEEDED = 0.2, 0.5, 0.95
# How far the logit of "code" may trail for a text to be examined, and must lead for small print.
_NEARLY_A_CODE, _CLEAR_LEAD = 7.0, 1.5
_LONGEST_BARE_CODE = 70
# What a sender's own help link does not have.
_WARNINGS = np.isin(
    list(SIGNALS),
    [
        *("shortener", "chat_link", "free_host", "ip_address", "punycode", "abused_ending"),
        *("brand_in_host", "brand_look_alike", "contact_spam"),
    ],
)
# These open the app and enter the code, so they lead to no stranger.
_LOGIN_LINKS = ("host:t.me/login", "host:v.whatsapp.com")


class Categorised(NamedTuple):
    """`p_spam` is the score to route by: for a scam behind a code, that of the scam alone."""

    categories: Integers
    codes: Bools
    p_spam: Floats


def categorise(
    read: ReadBatch, p_spam: Floats, signals: Floats, model: Model, categoriser: Categoriser
) -> Categorised:
    logits = read.category_logits.copy()
    codes = logits.argmax(axis=1) == CODE
    # A code's words water down a scam's score even where the whole reads as something else.
    near = np.flatnonzero(code_lead(logits) > -_NEARLY_A_CODE).tolist()
    texts, contacts, doubtful = read.batch.texts, read.contacts, p_spam >= model.thresholds.low
    chosen = [
        row
        for row in near
        if (contacts[row] or doubtful[row] or len(texts[row]) > _LONGEST_BARE_CODE)
        and contacts[row] not in _LOGIN_LINKS
        and (codes[row] or (may_have_cue(texts[row]) and evidence(texts[row]) >= Evidence.NAMED))
    ]
    if chosen:
        rows, has_contact = np.array(chosen), np.array([bool(contacts[row]) for row in chosen])
        margins, has_pitch = _rest([texts[row] for row in chosen], model, categoriser)
        # The sender and the links weigh as they did with the whole text.
        p_rest = sigmoid(model.log_odds(margins, signals[rows]))
        p_rest[has_contact] = np.maximum(p_rest, p_spam[rows])[has_contact]
        is_scam = model.thresholds.in_band(p_rest) | model.thresholds.blocks(p_rest)
        is_odd = has_pitch | signals[rows][:, _WARNINGS].any(axis=1)
        cases = [has_pitch & has_contact, is_odd, has_contact]
        is_scam &= p_rest >= np.select(cases, _EVIDENCE_NEEDED, np.inf)
        scams, p_spam = rows[is_scam], p_spam.copy()
        p_spam[scams] = np.maximum(p_spam[scams], p_rest[is_scam])
        codes[scams], logits[scams, CODE] = False, -np.inf
    return Categorised(logits.argmax(axis=1), codes, p_spam)


def _rest(texts: list[str], model: Model, categoriser: Categoriser) -> tuple[Floats, Bools]:
    """The margins of what texts say besides their codes, and which say more than small print."""
    rests = [without_code(text) for text in texts]
    parts = [clauses(rest) for rest in rests]
    flat = list({clause for own in parts for clause in own})
    small_print = set(filter(is_small_print, flat))
    # The model knows the small print of more languages, but a scam's words can pass for it.
    small_print.update(compress(flat, code_lead(categoriser.word_logits(flat)) > _CLEAR_LEAD))
    pitches = [" ".join(one for one in own if one not in small_print) for own in parts]
    trimmed = [" ".join(dropwhile(small_print.__contains__, own)) for own in parts]
    found = model.read(pitches + trimmed + rests)
    has_pitch = found.words[: len(texts)] >= _FEWEST_WORDS
    margins = found.margins.reshape(3, -1)
    return np.where(has_pitch, margins.max(axis=0), margins[-1]), has_pitch
