"""A model version ready to use: classifier, calibration and thresholds."""

import json
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from spamloop.config import Config
from spamloop.model.calibration import Calibration, logit
from spamloop.model.classifier import Classifier, Reading
from spamloop.model.costs import Thresholds, cost_thresholds, fixed_thresholds
from spamloop.records import FLAG_SIGNALS, Flag

# Where spam abounds, costs alone would risk much of the ham on the word of a few labels. Per ham,
# blocking may put at stake this share of the cost of one missed spam: 0.25% of ham by default.
_MOST_HAM_RISK = 0.05
_WORDS_IN_ONE_SMS = 36
_NOVEL_WORDS = 3
_NOVEL_SHARE = 0.3


@dataclass(frozen=True, slots=True)
class CalibrationBounds:
    """What the labels support, apart from any policy, so that new costs apply without retraining.

    At each of the rising `margins`, `cautious_log_odds` is a lower bound on the log-odds of spam,
    and `ham_above` an upper bound on the share of ham that scores as high or higher.

    It is stored as JSON, so a new field needs a default.
    """

    calibration: Calibration
    margins: list[float]
    cautious_log_odds: list[float]
    ham_above: list[float]
    from_traffic: bool
    # Margins that are high for ham and low for spam, and the monitored rates in the seed set.
    ambiguous: list[float]
    seed_rates: dict[str, float]
    seed_size: int
    seed_auc: float

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, stored: str) -> Self:
        values = json.loads(stored)
        return cls(**{**values, "calibration": Calibration(**values["calibration"])})

    def calibration_for(self, config: Config) -> Calibration:
        prior = config.routing.spam_rate
        return self.calibration.at_spam_rate(prior) if prior else self.calibration

    def thresholds_for(self, config: Config) -> Thresholds:
        routing, by_cost = config.routing, cost_thresholds(config.costs)
        if routing.band:
            return fixed_thresholds(routing.band, config.costs)
        calibration = self.calibration_for(config)
        if routing.max_blocked_ham:
            margin, floor = self._margin_for_cap(routing.max_blocked_ham), 0.0
        else:
            shift = calibration.intercept - self.calibration.intercept
            needed = logit(min(by_cost.block, 1 - 1e-12)) - shift
            risk = _MOST_HAM_RISK * config.costs.missed_spam / config.costs.blocked_ham
            margin = max(
                float(np.interp(needed, self.cautious_log_odds, self.margins, right=np.inf)),
                self._margin_for_cap(risk) if self.from_traffic else -np.inf,
            )
            floor = by_cost.block
        block = max(float(calibration.probabilities(np.array([margin]))[0]), floor)
        if by_cost.low == by_cost.high:
            return Thresholds(block, block, block)
        return Thresholds(min(by_cost.low, block), block, max(by_cost.high, block))

    def _margin_for_cap(self, share_of_ham: float) -> float:
        supported = np.array(self.ham_above) <= share_of_ham
        return self.margins[supported.argmax()] if supported.any() else np.inf


@dataclass(frozen=True, slots=True)
class Model:
    version: int
    classifier: Classifier
    evidence: CalibrationBounds
    calibration: Calibration
    thresholds: Thresholds


def flags(reading: Reading, ambiguous: list[float]) -> NDArray[np.int64]:
    """The `Disguise` and `Flag` bits that the drift monitors count."""
    low, high = ambiguous
    novel = reading.unseen_words >= np.maximum(_NOVEL_WORDS, _NOVEL_SHARE * reading.words)
    bits: NDArray[np.int64] = (
        reading.disguises.astype(np.int64)
        | novel * int(Flag.NOVEL)
        | (reading.words > _WORDS_IN_ONE_SMS) * int(Flag.LONG)
        | ((reading.margins > low) & (reading.margins < high)) * int(Flag.AMBIGUOUS)
        | (reading.margins > (low + high) / 2) * int(Flag.SPAM_LIKE)
    )
    return bits


def signal_rates(flags: NDArray[np.int64]) -> dict[str, float]:
    return {name: float(np.mean(flags & bits != 0)) for name, bits in FLAG_SIGNALS.items()}
