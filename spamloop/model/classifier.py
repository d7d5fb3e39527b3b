"""What every kind of classifier offers. Margins are uncalibrated, and higher means spam."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Floats
from spamloop.model.reader.pipeline import Chunk
from spamloop.model.signatures import Signatures
from spamloop.records import Reason

if TYPE_CHECKING:
    from spamloop.config import ModelKind


@dataclass(frozen=True, slots=True)
class Reading:
    """All that one pass over a batch finds, with one entry per text."""

    margins: Floats
    disguises: NDArray[np.int64]
    """Bit masks of `records.Disguise`."""
    words: NDArray[np.int64]
    unseen_words: NDArray[np.int64]
    """How many of the words were in none of the model's training texts."""
    signatures: Signatures


class Classifier(Protocol):
    @property
    def kind(self) -> "ModelKind": ...

    def margins(self, texts: Sequence[str]) -> Floats: ...

    def read(self, texts: Sequence[str], chunks: Sequence[Chunk] = ()) -> Reading:
        """`chunks` are the texts' tokens, if they have been read already."""
        ...

    def explain(self, text: str) -> tuple[float, list[Reason]]:
        """A baseline, and reasons (strongest first) whose weights take it to the margin."""
        ...

    def named_weights(self) -> Mapping[str, float] | None:
        """Every weight by name, for a model that has few enough to read."""
        ...

    def to_bytes(self) -> bytes:
        """What `training.load` reads."""
        ...
