"""A trained classifier of any kind: its scorer, the words it has seen, and its stored form."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from spamloop.model.calibration import Floats
from spamloop.model.classifier import Reading
from spamloop.model.reader.pipeline import Chunk, read_batch, read_chunks
from spamloop.model.reader.tokens import Array
from spamloop.model.reputation import Reputation
from spamloop.model.scorer import LinearModel
from spamloop.model.signals import SIGNALS
from spamloop.model.signatures import Signatures, sign
from spamloop.model.vocabulary import count_words
from spamloop.records import Reason

if TYPE_CHECKING:
    from spamloop.config import ModelKind


@dataclass(frozen=True, slots=True, eq=False)
class Trained:
    """Its margins and reasons are those of the text. A model version adds the signals' part."""

    kind: "ModelKind"
    scorer: LinearModel
    vocabulary: Array
    signal_weights: Floats = field(default_factory=lambda: np.zeros(len(SIGNALS)))
    reputation: Reputation = field(default_factory=Reputation)

    def margins(self, texts: Sequence[str]) -> Floats:
        return self.margins_and_disguises(texts)[0]

    def margins_and_disguises(self, texts: Sequence[str]) -> tuple[Floats, Array]:
        parts = [(self.scorer.margins(*chunk), chunk[1].disguises) for chunk in read_chunks(texts)]
        margins, disguises = map(np.concatenate, zip(*parts, strict=True))
        return margins, disguises

    def margins_with(self, texts: Sequence[str], signals: Floats) -> Floats:
        return self.margins(texts) + signals @ self.signal_weights

    def read(self, texts: Sequence[str], chunks: Sequence[Chunk] = ()) -> Reading:
        parts = []
        for chunk, batch in chunks or read_chunks(texts):
            margins, counts = self.scorer.margins(chunk, batch), count_words(batch, self.vocabulary)
            parts.append((margins, batch.disguises, *counts, *sign(batch)))
        margins, disguises, words, unseen, *signed = map(np.concatenate, zip(*parts, strict=True))
        return Reading(margins, disguises, words, unseen, Signatures(*signed))

    def explain(self, text: str) -> tuple[float, list[Reason]]:
        reasons = [r for r in self.scorer.reasons(text, read_batch([text])) if r.weight]
        return self.scorer.bias, sorted(reasons, key=lambda reason: -abs(reason.weight))

    def named_weights(self) -> Mapping[str, float] | None:
        return self.scorer.named_weights()

    def to_bytes(self) -> bytes:
        used = self.scorer.weights != 0
        stored = io.BytesIO()
        np.savez_compressed(
            stored,
            size=len(used),
            used=np.packbits(used),
            # Like bytes side by side compress far better.
            planes=self.scorer.weights[used].astype("<f4").view(np.uint8).reshape(-1, 4).T.copy(),
            bias=self.scorer.bias,
            vocabulary=self.vocabulary,
            signal_names=list(SIGNALS),
            signal_weights=self.signal_weights,
            reputation=self.reputation.counts,
        )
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
