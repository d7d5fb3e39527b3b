"""What a kind of model must supply. `trained.py` and `training.py` do the rest."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from spamloop.model.calibration import Bools, Floats
from spamloop.records import Reason
from spamloop.text.reader.pipeline import TokenBatch
from spamloop.text.reader.tokens import Array

if TYPE_CHECKING:
    from spamloop.config import ModelSettings


class TrainingTexts(NamedTuple):
    """Labelled texts, read once for all folds."""

    settings: "ModelSettings"
    texts: Sequence[str]
    batch: TokenBatch
    is_spam: Bools
    folds: Array
    seed: int


class LinearModel(Protocol):
    """A linear model. It is stored as its weights and bias alone."""

    weights: Array
    bias: float

    def __init__(self, weights: Array, bias: float) -> None: ...

    def margins(self, texts: Sequence[str], batch: TokenBatch) -> Floats: ...

    def reasons(self, text: str, batch: TokenBatch) -> list[Reason]:
        """They add up to the margin less the bias."""
        ...

    def named_weights(self) -> Mapping[str, float] | None: ...


class Learner(Protocol):
    def __init__(self, examples: TrainingTexts) -> None: ...

    def fit(self, weights: Floats) -> LinearModel:
        """Texts of weight zero leave no trace, if they make up whole folds."""
        ...
