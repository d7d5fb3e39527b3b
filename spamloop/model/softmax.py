"""More than two classes: a softmax over one margin per class, which may abstain."""

from collections.abc import Sequence

import numpy as np

from spamloop.arrays import Floats, Integers
from spamloop.config import ModelSettings
from spamloop.model.training import Sample, train

ABSTAINED = -1


def class_probabilities(
    settings: ModelSettings,
    texts: Sequence[str],
    classes: Integers,
    groups: Integers,
    asked: Sequence[str],
    seed: int = 0,
) -> Floats:
    """For each text `asked`, the probability of each class, as learnt from `texts`.

    `classes` run from 0 to K - 1, with K of 3 or more. Class 0 is the innocent one, if any.
    The softmax is fitted to out-of-fold margins, so it calibrates any kind of classifier.
    """
    from sklearn.linear_model import LogisticRegression

    # Training hardens the positive side against disguises, so class 0 is never that side.
    sides = [classes != 0, *(classes == one for one in range(1, classes.max() + 1))]
    fits = [train(settings, Sample.labelled(texts, side, groups, seed)) for side in sides]
    margins = np.column_stack([held_out for _, held_out in fits])
    scale = np.maximum(margins.std(axis=0), 1e-9)
    top = LogisticRegression(C=10.0, max_iter=1000).fit(margins / scale, classes)
    margins = np.column_stack([model.margins(asked) for model, _ in fits])
    return np.asarray(top.predict_proba(margins / scale))


def decide(probabilities: Floats, abstain_below: float) -> Integers:
    """The likeliest class of each row, or `ABSTAINED` where even that is too unlikely.

    >>> decide(np.array([[0.1, 0.8, 0.1], [0.4, 0.3, 0.3]]), abstain_below=0.6).tolist()
    [1, -1]
    """
    sure = probabilities.max(axis=1) >= abstain_below
    return np.where(sure, probabilities.argmax(axis=1), ABSTAINED)
