"""A model version ready to use: classifier, calibration and thresholds."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from spamloop.config import Config
from spamloop.model.calibration import Calibration, Floats, sigmoid
from spamloop.model.costs import Thresholds, cost_thresholds, fixed_thresholds
from spamloop.model.signals import quantised, signal_values
from spamloop.model.trained import Reading, Trained
from spamloop.records import FLAG_SIGNALS, Flag
from spamloop.text.column import Column
from spamloop.text.contacts import contacts_in
from spamloop.text.reader.pipeline import TokenBatch, read_chunks
from spamloop.text.reader.texts import Texts

# Where spam abounds, costs alone would risk much of the ham on the word of a few labels. Per ham,
# blocking may put at stake this share of the cost of one missed spam: 0.35% of ham by default.
_MOST_HAM_RISK = 0.07
_LOG_ODDS_GRID = np.linspace(-10.0, 20.0, 121)
_AMBIGUOUS_LOG_ODDS = (-2.5, 4.0)
_WORDS_IN_ONE_SMS = 36
_NOVEL_WORDS = 3
_NOVEL_SHARE = 0.3


@dataclass(frozen=True, slots=True)
class CalibrationBounds:
    """What the labels support, apart from any policy, so that new costs apply without retraining.

    At each of the rising `margins`, `ham_above` is the share of ham that scores as high or higher.
    `seed_rates` are the monitored rates in the `seed_size` imported texts.

    It is stored as JSON, so a new field needs a default.
    """

    calibration: Calibration
    margins: list[float]
    ham_above: list[float]
    from_traffic: bool
    seed_rates: dict[str, float]
    seed_size: int

    @classmethod
    def of(
        cls,
        calibration: Calibration,
        margins: Floats,
        ham_margins: Floats,
        from_traffic: bool = False,
        seed_flags: NDArray[np.int64] | None = None,
    ) -> Self:
        """`ham_above` is the larger of what the calibration expects among `margins`, and of what
        the held-out `ham_margins` show."""
        grid = (_LOG_ODDS_GRID - calibration.intercept) / calibration.slope
        ham = sigmoid(-calibration.log_odds(margins))
        expected = (margins >= grid[:, None]) @ ham / max(ham.sum(), 1.0)
        shown = (ham_margins >= grid[:, None]).sum(axis=1) / max(len(ham_margins), 1)
        rates, size = ({}, 0) if seed_flags is None else (signal_rates(seed_flags), len(seed_flags))
        above = np.maximum(expected, shown)
        return cls(calibration, grid.tolist(), above.tolist(), from_traffic, rates, size)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, stored: str | bytes) -> Self:
        values = json.loads(stored)
        values["calibration"] = Calibration(**values["calibration"])
        # Earlier releases stored more.
        return cls(**{field.name: values[field.name] for field in fields(cls)})

    def calibration_for(self, config: Config) -> Calibration:
        prior = config.routing.spam_rate
        return self.calibration.at_spam_rate(prior) if prior else self.calibration

    def thresholds_for(self, config: Config) -> Thresholds:
        routing, by_cost = config.routing, cost_thresholds(config.costs)
        if routing.band:
            return fixed_thresholds(routing.band, config.costs)
        block, calibration = by_cost.block, self.calibration_for(config)
        if routing.max_blocked_ham:
            block = self._threshold_for_cap(routing.max_blocked_ham, calibration)
        elif self.from_traffic:
            risk = _MOST_HAM_RISK * config.costs.missed_spam / config.costs.blocked_ham
            block = max(block, self._threshold_for_cap(risk, calibration))
        if by_cost.low == by_cost.high:
            return Thresholds(block, block, block)
        return Thresholds(min(by_cost.low, block), block, max(by_cost.high, block))

    def _threshold_for_cap(self, share_of_ham: float, calibration: Calibration) -> float:
        supported = np.array(self.margins)[np.array(self.ham_above) <= share_of_ham]
        return float(calibration.probabilities(supported).min(initial=1.0))


@dataclass(frozen=True, slots=True)
class Model:
    version: int
    classifier: Trained
    evidence: CalibrationBounds
    calibration: Calibration
    thresholds: Thresholds

    @classmethod
    def of(
        cls, version: int, classifier: Trained, evidence: CalibrationBounds, config: Config
    ) -> Self:
        calibration, thresholds = evidence.calibration_for(config), evidence.thresholds_for(config)
        return cls(version, classifier, evidence, calibration, thresholds)

    def log_odds(self, text_margins: Floats, signals: Floats) -> Floats:
        return self.calibration.log_odds(text_margins + signals @ self.classifier.signal_weights)

    def text_log_odds(self, texts: Sequence[str], region: str | None) -> Floats:
        """For texts that come with no sender and no account."""
        margins = [self._bare_margins(*chunk, region) for chunk in read_chunks(texts)]
        return self.calibration.log_odds(np.concatenate(margins))

    def _bare_margins(self, texts: Texts, batch: TokenBatch, region: str | None) -> Floats:
        known, weights = self.classifier.reputation, self.classifier.signal_weights
        margins = self.classifier.scorer.margins(texts, batch)
        if weights.any():
            # A number or a handle counts only by its record.
            found = contacts_in(texts, batch, region, links_only=not len(known.counts))
            contacts = Column(found.values())
            history = quantised(known.signals((), (), contacts))
            margins[list(found)] += signal_values(contacts, (), history) @ weights
        return margins


def flags(reading: Reading, log_odds: Floats) -> NDArray[np.int64]:
    """The `Disguise` and `Flag` bits that the drift monitors count."""
    low, high = _AMBIGUOUS_LOG_ODDS
    novel = reading.unseen_words >= np.maximum(_NOVEL_WORDS, _NOVEL_SHARE * reading.words)
    bits: NDArray[np.int64] = (
        reading.disguises.astype(np.int64)
        | novel * int(Flag.NOVEL)
        | (reading.words > _WORDS_IN_ONE_SMS) * int(Flag.LONG)
        | ((log_odds > low) & (log_odds < high)) * int(Flag.AMBIGUOUS)
        | (log_odds > 0) * int(Flag.SPAM_LIKE)
    )
    return bits


def signal_rates(flags: NDArray[np.int64]) -> dict[str, float]:
    return {name: float(np.mean(flags & bits != 0)) for name, bits in FLAG_SIGNALS.items()}
