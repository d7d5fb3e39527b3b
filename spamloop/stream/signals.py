"""Stage 2: the named numbers that a score is computed from."""

from dataclasses import dataclass

from spamloop.model.calibration import Floats
from spamloop.stream.read import ReadBatch


@dataclass(frozen=True, slots=True)
class Signals:
    text_margin: Floats


def signals(read: ReadBatch) -> Signals:
    return Signals(read.text.margins)
