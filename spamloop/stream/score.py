"""Stage 3: one calibrated probability for each message."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Floats
from spamloop.model.version import Model, flags
from spamloop.stream.read import ReadBatch
from spamloop.stream.signals import Signals


@dataclass(frozen=True, slots=True)
class Scores:
    """`flags` holds `Disguise` and `Flag` bits. The last two are stored as they are, if given."""

    p_spam: Floats
    flags: NDArray[np.int64]
    signals: list[bytes] | None = None
    categories: NDArray[np.int64] | None = None
    """Positions in `records.CATEGORIES`."""


def score(read: ReadBatch, signals: Signals, model: Model) -> Scores:
    p_spam = model.calibration.probabilities(signals.text_margin)
    return Scores(p_spam, flags(read.text, model.evidence.ambiguous))
