"""What is watched without labels, and the detector for each."""

from spamloop.monitor.detectors.base import Detector
from spamloop.monitor.detectors.burst import BurstDetector
from spamloop.monitor.detectors.rate import RateChangeDetector
from spamloop.monitor.detectors.variety import VarietyDetector
from spamloop.monitor.detectors.words import WordWaveDetector

# A host or sender is new if none of this many earlier messages had it.
_MEMORY = 2_000


def _flagged(signal: str) -> Detector:
    return RateChangeDetector(signal, lambda sample: sample.flagged[signal])


_ALL: tuple[Detector, ...] = (
    _flagged("disguises"),
    _flagged("long messages"),
    _flagged("novel words"),
    _flagged("ambiguous scores"),
    _flagged("spam-like scores"),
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
# These change with the model, so a window is compared with the same version's messages only.
FROM_MODEL = frozenset({"novel words", "ambiguous scores", "spam-like scores"})
