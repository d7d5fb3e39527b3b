"""Stage 3: one calibrated probability for each message."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Floats, sigmoid
from spamloop.model.signals import pack
from spamloop.model.version import Model, flags
from spamloop.stream.history import Signals
from spamloop.stream.read import ReadBatch


@dataclass(frozen=True, slots=True)
class Scores:
    """`flags` holds `Disguise` and `Flag` bits. The last two are stored as they are, if given."""

    p_spam: Floats
    flags: NDArray[np.int64]
    signals: list[bytes | None] | None = None
    categories: NDArray[np.int64] | None = None
    """Positions in `records.CATEGORIES`."""


def score(read: ReadBatch, signals: Signals, model: Model) -> Scores:
    log_odds = model.log_odds(read.text.margins, signals.values)
    stored = pack(signals.history) if signals.history.any() else None
    return Scores(sigmoid(log_odds), flags(read.text, log_odds), stored)
