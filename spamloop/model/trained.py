"""A trained classifier of any kind: its scorer, the words it has seen, and its stored form."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamloop.model.calibration import Floats
from spamloop.model.reputation import Reputation
from spamloop.model.scorer import LinearModel
from spamloop.model.signals import SIGNALS
from spamloop.model.vocabulary import count_words
from spamloop.records import Reason
from spamloop.text.reader.pipeline import TokenBatch, read_batch, read_chunks
from spamloop.text.reader.tokens import Array

if TYPE_CHECKING:
    from spamloop.config import ModelKind


@dataclass(frozen=True, slots=True)
class Reading:
    """What a classifier finds in a batch, with one entry per text."""

    margins: Floats
    disguises: NDArray[np.int64]
    """Bit masks of `records.Disguise`."""
    words: NDArray[np.int64]
    unseen_words: NDArray[np.int64]
    """How many of the words were in none of the model's training texts."""


@dataclass(frozen=True, slots=True, eq=False)
class Trained:
    """Its margins and reasons are those of the text. A model version adds the signals' part.

    Margins are uncalibrated, and higher means spam.
    """

    kind: "ModelKind"
    scorer: LinearModel
    vocabulary: Array
    signal_weights: Floats = field(default_factory=lambda: np.zeros(len(SIGNALS)))
    reputation: Reputation = field(default_factory=Reputation)

    def margins(self, texts: Sequence[str]) -> Floats:
        return np.concatenate([self.scorer.margins(*chunk) for chunk in read_chunks(texts)])

    def margins_with(self, texts: Sequence[str], signals: Floats) -> Floats:
        return self.margins(texts) + signals @ self.signal_weights

    def read(self, texts: Sequence[str], batch: TokenBatch | None = None) -> Reading:
        """`batch` has the texts' tokens, if they have been read already."""
        parts = [
            (self.scorer.margins(chunk, own), own.disguises, *count_words(own, self.vocabulary))
            for chunk, own in ([(texts, batch)] if batch else read_chunks(texts))
        ]
        return Reading(*map(np.concatenate, zip(*parts, strict=True)))

    def explain(self, text: str) -> tuple[float, list[Reason]]:
        """A baseline, and reasons (strongest first) whose weights take it to the margin."""
        reasons = [r for r in self.scorer.reasons(text, read_batch([text])) if r.weight]
        return self.scorer.bias, sorted(reasons, key=lambda reason: -abs(reason.weight))

    def named_weights(self) -> Mapping[str, float] | None:
        """Every weight by name, for a model that has few enough to read."""
        return self.scorer.named_weights()

    def to_bytes(self) -> bytes:
        used = self.scorer.weights != 0
        weights = self.scorer.weights[used].astype("<f4")
        arrays: dict[str, ArrayLike] = {
            "size": len(used),
            "used": np.packbits(used),
            # Like bytes side by side compress far better.
            "planes": weights.view(np.uint8).reshape(-1, 4).T.copy(),
            "bias": self.scorer.bias,
            "vocabulary": self.vocabulary,
            "signal_names": list(SIGNALS),
            "signal_weights": self.signal_weights,
            "reputation": self.reputation.counts,
        }
        # As `np.savez_compressed`, whose fixed level takes six times as long to save 7%.
        with ZipFile(stored := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as file:
                    np.save(file, array, allow_pickle=False)
        return stored.getvalue()

    @classmethod
    def from_bytes(cls, kind: "ModelKind", scorer: type[LinearModel], blob: bytes) -> "Trained":
        with np.load(io.BytesIO(blob), allow_pickle=False) as stored:
            used = np.unpackbits(stored["used"], count=int(stored["size"])).astype(np.bool_)
            weights = np.zeros(len(used), np.float32)
            weights[used] = stored["planes"].T.ravel().view("<f4")
            names, values = stored.get("signal_names", ()), stored.get("signal_weights", ())
            by_name = dict(zip(names, values, strict=True))
            return cls(
                kind,
                scorer(weights, float(stored["bias"])),
                stored["vocabulary"],
                np.array([by_name.get(name, 0.0) for name in SIGNALS]),
                Reputation(stored.get("reputation")),
            )
