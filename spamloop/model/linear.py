"""A default model as plain weights in log-odds, so that models can be scaled and added."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from spamloop.model.calibration import Calibration, Floats
from spamloop.model.default import DefaultScorer
from spamloop.model.features import SLOTS
from spamloop.model.reputation import Reputation
from spamloop.model.signals import SIGNALS
from spamloop.model.trained import Trained
from spamloop.text.reader.tokens import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The search for a long text's worst passage is tuned to an SVM's margins, which are about this
# many times smaller than log-odds. So every stored model keeps to that scale.
LOG_ODDS_PER_MARGIN = 4.0


@dataclass(frozen=True, slots=True, eq=False)
class Linear:
    """`text` has a weight for each feature slot, and `signals` one for each of `SIGNALS`."""

    text: Array
    signals: Floats
    bias: float

    @classmethod
    def of(cls, classifier: Trained, calibration: Calibration) -> Self:
        slope, scorer = calibration.slope, classifier.scorer
        bias = slope * scorer.bias + calibration.intercept
        return cls(np.float32(slope) * scorer.weights, slope * classifier.signal_weights, bias)

    @classmethod
    def zero(cls) -> Self:
        return cls(np.zeros(SLOTS, np.float32), np.zeros(len(SIGNALS)), 0.0)

    @classmethod
    def sum(cls, terms: Iterable[tuple[float, "Linear"]]) -> Self:
        shares, models = zip(*terms, strict=True)
        text = sum(np.float32(share) * one.text for share, one in zip(shares, models, strict=True))
        signals = np.array(shares) @ np.array([model.signals for model in models])
        return cls(np.asarray(text), signals, float(np.dot(shares, [one.bias for one in models])))

    def plus_signals(self, weights: Floats) -> Self:
        return replace(self, signals=self.signals + weights)

    def plus_text(self, slots: Array, weights: Floats, bias: float) -> Self:
        text = self.text.copy()
        text[slots] += weights
        return replace(self, text=text, bias=self.bias + float(bias))

    def log_odds(self, text: "csr_array", slots: Array, signals: Floats) -> Floats:
        return np.asarray(text @ self.text[slots] + signals @ self.signals + self.bias)

    def margin_weights(self) -> Array:
        return self.text / np.float32(LOG_ODDS_PER_MARGIN)

    def classifier(self, vocabulary: Array, reputation: Reputation | None = None) -> Trained:
        """Its margins are these log-odds over `LOG_ODDS_PER_MARGIN`."""
        weights = self.margin_weights()
        used = np.flatnonzero(weights)
        # Half precision halves a stored model.
        weights[used] = weights[used].astype(np.float16)
        scorer = DefaultScorer(weights, self.bias / LOG_ODDS_PER_MARGIN)
        signals = self.signals / LOG_ODDS_PER_MARGIN
        return Trained("default", scorer, vocabulary, signals, reputation or Reputation())
