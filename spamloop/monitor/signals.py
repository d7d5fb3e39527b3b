"""What is watched without labels, and the detector for each."""

from spamloop.monitor.detectors.base import Detector
from spamloop.monitor.detectors.burst import BurstDetector
from spamloop.monitor.detectors.rate import RateChangeDetector
from spamloop.monitor.detectors.variety import VarietyDetector
from spamloop.monitor.detectors.words import WordWaveDetector
from spamloop.records import FLAG_SIGNALS

# A host or sender is new if none of this many earlier messages had it.
_MEMORY = 2_000


def _flagged(signal: str, from_model: bool = False) -> Detector:
    bits = FLAG_SIGNALS[signal]
    return RateChangeDetector(
        signal, lambda sample: sample.flags & bits != 0, from_model=from_model
    )


_ALL: tuple[Detector, ...] = (
    _flagged("disguises"),
    _flagged("long messages"),
    _flagged("novel words", from_model=True),
    _flagged("ambiguous scores", from_model=True),
    _flagged("spam-like scores", from_model=True),
    WordWaveDetector(),
    VarietyDetector(),
    RateChangeDetector("new hosts", lambda sample: sample.new("host", _MEMORY)),
    RateChangeDetector("new senders", lambda sample: sample.new("sender", _MEMORY)),
    BurstDetector("campaign"),
    BurstDetector("host"),
    BurstDetector("sender"),
    BurstDetector("account"),
)
DETECTORS = {detector.signal: detector for detector in _ALL}
