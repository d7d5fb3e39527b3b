"""One calibrated probability and one category for each message."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from spamloop.arrays import Bools, Floats, Integers
from spamloop.model.calibration import sigmoid
from spamloop.model.categories import CODE, Categoriser
from spamloop.model.signals import SIGNALS, pack, quantised, signal_values
from spamloop.model.version import Model, flags
from spamloop.records import Reason
from spamloop.storage.categories import Correction
from spamloop.stream.decoys import categorise
from spamloop.stream.read import ReadBatch


@dataclass(frozen=True, slots=True)
class Scored:
    """`p_routed` differs from `p_spam` for a scam behind a code. `signals` are as they are stored,
    and `values` has a column for each of `SIGNALS`."""

    model: Model
    read: ReadBatch
    values: Floats
    log_odds: Floats
    p_spam: Floats
    p_routed: Floats
    flags: Integers
    signals: list[bytearray | None] | None
    categories: Integers
    codes: Bools


def score(
    read: ReadBatch, activity: Floats | None, model: Model, categoriser: Categoriser
) -> Scored:
    reputation = model.reputation.signals(read.senders, read.accounts, read.contacts)
    history = quantised(reputation, activity)
    values = signal_values(read.contacts, read.senders, history)
    log_odds = model.log_odds(read.text.margins, values)
    p_spam, stored = sigmoid(log_odds), pack(history) if history.any() else None
    categories, codes, p_routed = categorise(read, p_spam, values, model, categoriser)
    marks = flags(read.text, log_odds)
    return Scored(model, read, values, log_odds, p_spam, p_routed, marks, stored, categories, codes)


def corrected(scored: Scored, campaigns: Integers, corrections: Mapping[int, Correction]) -> Scored:
    """With the categories that reviewers gave to these campaigns."""
    if not corrections:
        return scored
    given, codes, p_routed = scored.categories.copy(), scored.codes.copy(), scored.p_routed.copy()
    for row in np.flatnonzero(np.isin(campaigns, list(corrections))).tolist():
        correction = corrections[int(campaigns[row])]
        if correction.category != CODE:
            given[row], codes[row] = correction.category, False
        # Anyone can copy a code's wording, so a doubtful copy with another link gains nothing.
        elif p_routed[row] < scored.model.thresholds.low or set(
            scored.read.contacts[row].split()
        ) <= set((correction.contacts or "").split()):
            given[row], codes[row], p_routed[row] = CODE, True, scored.p_spam[row]
    return replace(scored, categories=given, codes=codes, p_routed=p_routed)


def reasons(scored: Scored) -> tuple[float, tuple[Reason, ...]]:
    """For the first message: a baseline, and the reasons that take it to the log-odds."""
    model, line = scored.model, scored.model.calibration
    baseline, found = model.explain(scored.read.batch.texts[0])
    named = zip(SIGNALS.values(), (scored.values[0] * model.signal_weights).tolist(), strict=True)
    found += [Reason(0, 0, "", signal.reason, weight) for signal, weight in named if weight]
    found = _with_endings_of_brands(found)
    found.sort(key=lambda reason: -abs(reason.weight))
    scaled = tuple(replace(reason, weight=line.slope * reason.weight) for reason in found)
    return line.slope * baseline + line.intercept, scaled


def _with_endings_of_brands(found: list[Reason]) -> list[Reason]:
    """The weight of a brand's own domain offsets that of its ".com", so they are one reason."""
    own = SIGNALS["brand_domain"].reason
    if all(reason.reads_as != own for reason in found):
        return found
    joined = [r for r in found if r.reads_as == own or (r.text[:1] == "." and r.text[1:].isalpha())]
    weight = sum(reason.weight for reason in joined)
    return [*(reason for reason in found if reason not in joined), Reason(0, 0, "", own, weight)]
