"""Fits, cross-validates and loads a classifier of any kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamloop.model import bayes, default, eight, features
from spamloop.model.calibration import Bools, Floats
from spamloop.model.scorer import Learner, LinearModel, TrainingTexts
from spamloop.model.splits import assign_folds
from spamloop.model.trained import Reading, Trained
from spamloop.model.vocabulary import count_words, vocabulary_of
from spamloop.text.reader.pipeline import read_batch
from spamloop.text.signatures import sign

if TYPE_CHECKING:
    from spamloop.config import ModelKind, ModelSettings


class _Kind(NamedTuple):
    learner: type[Learner]
    scorer: type[LinearModel]
    feature_version: int


_KINDS = {
    "default": _Kind(default.DefaultLearner, default.DefaultScorer, features.VERSION),
    "eight": _Kind(eight.EightLearner, eight.EightScorer, eight.VERSION),
    "bayes": _Kind(bayes.BayesLearner, bayes.BayesScorer, bayes.VERSION),
}


@dataclass(frozen=True, slots=True)
class Fit:
    classifier: Trained
    held_out: Reading
    """Each text as read by a model that saw nothing of its group."""


def fit(
    settings: "ModelSettings",
    texts: Sequence[str],
    is_spam: Bools,
    weights: Floats | None = None,
    seed: int = 0,
) -> Trained:
    is_spam, weights = _as_arrays(is_spam, weights)
    batch = read_batch(texts)
    # Texts of weight zero are a fold of their own, so that they pad no other text.
    examples = TrainingTexts(settings, texts, batch, is_spam, weights > 0, seed)
    scorer = _KINDS[settings.kind].learner(examples).fit(weights)
    return Trained(settings.kind, scorer, vocabulary_of(batch, weights > 0))


def fit_out_of_fold(
    settings: "ModelSettings",
    texts: Sequence[str],
    is_spam: Bools,
    groups: NDArray[np.int64],
    weights: Floats | None = None,
    seed: int = 0,
) -> Fit:
    is_spam, weights = _as_arrays(is_spam, weights)
    batch = read_batch(texts)
    folds = assign_folds(groups, sign(batch).fingerprints, is_spam, seed)
    examples = TrainingTexts(
        settings, texts, batch, is_spam, np.where(weights > 0, folds, -1), seed
    )
    learner = _KINDS[settings.kind].learner(examples)
    vocabulary = vocabulary_of(batch, weights > 0)
    margins, (words, unseen) = np.zeros(len(texts)), count_words(batch, vocabulary)
    for fold in np.unique(folds):
        out = folds == fold
        margins[out] = learner.fit(weights * ~out).margins(texts, batch)[out]
        unseen[out] = count_words(batch, vocabulary_of(batch, weights * ~out > 0))[1][out]
    classifier = Trained(settings.kind, learner.fit(weights), vocabulary)
    return Fit(classifier, Reading(margins, batch.disguises, words, unseen))


def load(kind: "ModelKind", blob: bytes) -> Trained:
    return Trained.from_bytes(kind, _KINDS[kind].scorer, blob)


def feature_version(kind: "ModelKind") -> int:
    """A stored model of another version cannot be used, and must be trained again."""
    return _KINDS[kind].feature_version


def _as_arrays(is_spam: Bools, weights: Floats | None) -> tuple[Bools, Floats]:
    """Writable copies of one type each, since any other would compile the kernels again."""
    weights = np.ones(len(is_spam)) if weights is None else np.array(weights, np.float64)
    return np.array(is_spam, np.bool_), weights
