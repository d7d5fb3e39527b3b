"""The `Model`: weights, the words that it has seen, its calibration and its thresholds."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import NamedTuple, Self
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
from numpy.typing import ArrayLike

from spamloop.arrays import Array, Floats, Integers
from spamloop.config import Config, ModelKind
from spamloop.model import bayes, eight, features, parameters
from spamloop.model.calibration import Calibration, sigmoid
from spamloop.model.costs import Thresholds, cost_thresholds, fixed_thresholds
from spamloop.model.default import LOG_ODDS_PER_MARGIN, DefaultScorer
from spamloop.model.reputation import Reputation
from spamloop.model.signals import SIGNALS, quantised, signal_values
from spamloop.model.vocabulary import count_words
from spamloop.records import FLAG_SIGNALS, Flag, Reason
from spamloop.text.column import Column
from spamloop.text.contacts.find import as_written, undisguised
from spamloop.text.reader.batch import TokenBatch, read_batch, read_chunks
from spamloop.text.reader.texts import Texts

Scorer = DefaultScorer | eight.EightScorer | bayes.BayesScorer
_SCORERS: dict[ModelKind, type[Scorer]] = {
    "default": DefaultScorer,
    "eight": eight.EightScorer,
    "bayes": bayes.BayesScorer,
}
# Weights stored under another version mean nothing, and are fitted again.
FEATURE_VERSIONS = {"default": features.VERSION, "eight": eight.VERSION, "bayes": bayes.VERSION}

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
    margins: list[float] = field(default_factory=list)
    ham_above: list[float] = field(default_factory=list)
    from_traffic: bool = False
    seed_rates: dict[str, float] = field(default_factory=dict)
    seed_size: int = 0

    @classmethod
    def of(
        cls,
        calibration: Calibration,
        margins: Floats,
        ham_margins: Floats,
        from_traffic: bool = False,
    ) -> Self:
        """`ham_above` is the larger of what the calibration expects among `margins`, and of what
        the held-out `ham_margins` show."""
        grid = (_LOG_ODDS_GRID - calibration.intercept) / calibration.slope
        ham = sigmoid(-calibration.log_odds(margins))
        expected = (margins >= grid[:, None]) @ ham / max(ham.sum(), 1.0)
        shown = (ham_margins >= grid[:, None]).sum(axis=1) / max(len(ham_margins), 1)
        above = np.maximum(expected, shown)
        return cls(calibration, grid.tolist(), above.tolist(), from_traffic)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, stored: str | bytes) -> Self:
        values = json.loads(stored)
        values["calibration"] = Calibration(**values["calibration"])
        # Earlier releases stored more.
        return cls(**{one.name: values[one.name] for one in fields(cls)})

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
            risk = parameters.MOST_HAM_RISK * config.costs.missed_spam / config.costs.blocked_ham
            block = max(block, self._threshold_for_cap(risk, calibration))
        if by_cost.low == by_cost.high:
            return Thresholds(block, block, block)
        return Thresholds(min(by_cost.low, block), block, max(by_cost.high, block))

    def _threshold_for_cap(self, share_of_ham: float, calibration: Calibration) -> float:
        supported = np.array(self.margins)[np.array(self.ham_above) <= share_of_ham]
        return float(calibration.probabilities(supported).min(initial=1.0))


class Reading(NamedTuple):
    """For each text: its margin, its `Disguise` bits, its words, and those new to the model."""

    margins: Floats
    disguises: Integers
    words: Integers
    unseen_words: Integers


@dataclass(frozen=True, eq=False)
class Model:
    """A linear model of any kind. A margin is the text's part plus the signals', and higher means
    spam. `evidence` and `config` turn it into a probability and a route."""

    scorer: Scorer
    vocabulary: Array
    evidence: CalibrationBounds
    signal_weights: Floats = field(default_factory=lambda: np.zeros(len(SIGNALS)))
    reputation: Reputation = field(default_factory=Reputation)
    version: int = 0
    config: Config = field(default_factory=Config)

    @classmethod
    def of_log_odds(
        cls, text: Array, signals: Floats, bias: float, vocabulary: Array, spam_rate: float = 0.5
    ) -> Self:
        """The default kind, from a weight for each feature slot and for each of `SIGNALS`."""
        weights = text / np.float32(LOG_ODDS_PER_MARGIN)
        # Half precision halves a stored model.
        used = np.flatnonzero(weights != 0)
        weights[used] = weights[used].astype(np.float16)
        scorer = DefaultScorer(weights, bias / LOG_ODDS_PER_MARGIN)
        line = Calibration(LOG_ODDS_PER_MARGIN, 0.0, spam_rate)
        return cls(scorer, vocabulary, CalibrationBounds(line), signals / LOG_ODDS_PER_MARGIN)

    @property
    def kind(self) -> ModelKind:
        return next(kind for kind, scorer in _SCORERS.items() if isinstance(self.scorer, scorer))

    @cached_property
    def calibration(self) -> Calibration:
        return self.evidence.calibration_for(self.config)

    @cached_property
    def thresholds(self) -> Thresholds:
        return self.evidence.thresholds_for(self.config)

    def margins(self, texts: Sequence[str], signals: Floats | None = None) -> Floats:
        found = np.concatenate([self.scorer.margins(*chunk) for chunk in read_chunks(texts)])
        return found if signals is None else found + signals @ self.signal_weights

    def read(self, texts: Sequence[str], batch: TokenBatch | None = None) -> Reading:
        """`batch` has the texts' tokens, if they have been read already."""
        parts = [
            (self.scorer.margins(chunk, own), own.disguises, *count_words(own, self.vocabulary))
            for chunk, own in ([(texts, batch)] if batch else read_chunks(texts))
        ]
        return Reading(*map(np.concatenate, zip(*parts, strict=True)))

    def explain(self, text: str) -> tuple[float, list[Reason]]:
        """A baseline, and reasons (strongest first) whose weights take it to the text's margin."""
        reasons = [r for r in self.scorer.reasons(text, read_batch([text])) if r.weight]
        return self.scorer.bias, sorted(reasons, key=lambda reason: -abs(reason.weight))

    def log_odds(self, text_margins: Floats, signals: Floats) -> Floats:
        return self.calibration.log_odds(text_margins + signals @ self.signal_weights)

    def text_log_odds(self, texts: Sequence[str]) -> Floats:
        """For texts that come with no sender and no account."""
        margins = [self._bare_margins(*chunk) for chunk in read_chunks(texts)]
        return self.calibration.log_odds(np.concatenate(margins))

    def _bare_margins(self, texts: Texts, batch: TokenBatch) -> Floats:
        known, weights = self.reputation, self.signal_weights
        margins = self.scorer.margins(texts, batch)
        if weights.any():
            # A number or a handle counts only by its record.
            wanted = self.config.region, not len(known.counts)
            found = as_written(texts, *wanted) | undisguised(texts, batch, *wanted)
            contacts = Column(found.values())
            history = quantised(known.signals((), (), contacts))
            margins[list(found)] += signal_values(contacts, (), history) @ weights
        return margins

    def to_bytes(self) -> bytes:
        """All but the evidence, the version and the settings."""
        used = self.scorer.weights != 0
        weights = self.scorer.weights[np.flatnonzero(used)]
        halves = weights.astype("<f2")
        weights = halves if (halves == weights).all() else weights.astype("<f4")
        arrays: dict[str, ArrayLike] = {
            "size": len(used),
            "used": np.packbits(used),
            "planes": weights.view(np.uint8).reshape(-1, weights.itemsize).T.copy(),
            "bias": self.scorer.bias,
            "vocabulary": self.vocabulary,
            "signal_names": list(SIGNALS),
            "signal_weights": self.signal_weights,
            "reputation": self.reputation.counts,
        }
        # As `np.savez_compressed`, which would spend most of a retraining on the weights' noise.
        with ZipFile(stored := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, array in arrays.items():
                is_noise = name in ("used", "planes") and len(weights) > len(used) // 10
                archive.compression = ZIP_STORED if is_noise else ZIP_DEFLATED
                with archive.open(f"{name}.npy", "w") as file:
                    np.save(file, array, allow_pickle=False)
        return stored.getvalue()

    @classmethod
    def from_bytes(cls, kind: ModelKind, blob: bytes, evidence: str | bytes) -> Self:
        with np.load(io.BytesIO(blob), allow_pickle=False) as stored:
            used = np.unpackbits(stored["used"], count=int(stored["size"])).astype(np.bool_)
            weights = np.zeros(len(used), np.float32)
            planes = stored["planes"]
            weights[np.flatnonzero(used)] = planes.T.ravel().view(f"<f{len(planes)}")
            names, values = stored.get("signal_names", ()), stored.get("signal_weights", ())
            by_name = dict(zip(names, values, strict=True))
            return cls(
                _SCORERS[kind](weights, float(stored["bias"])),
                stored["vocabulary"],
                CalibrationBounds.from_json(evidence),
                np.array([by_name.get(name, 0.0) for name in SIGNALS]),
                Reputation(stored.get("reputation")),
            )


def flags(reading: Reading, log_odds: Floats) -> Integers:
    """The `Disguise` and `Flag` bits that the drift monitors count."""
    low, high = _AMBIGUOUS_LOG_ODDS
    novel = reading.unseen_words >= np.maximum(_NOVEL_WORDS, _NOVEL_SHARE * reading.words)
    bits: Integers = (
        reading.disguises.astype(np.int64)
        | novel * int(Flag.NOVEL)
        | (reading.words > _WORDS_IN_ONE_SMS) * int(Flag.LONG)
        | ((log_odds > low) & (log_odds < high)) * int(Flag.AMBIGUOUS)
        | (log_odds > 0) * int(Flag.SPAM_LIKE)
    )
    return bits


def signal_rates(flags: Integers) -> dict[str, float]:
    return {name: float(np.mean(flags & bits != 0)) for name, bits in FLAG_SIGNALS.items()}
