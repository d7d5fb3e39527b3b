"""What is put to the test: a calibrated model, and the messages on each side of it."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from spamloop.active import ActiveModel
from spamloop.arrays import Array, Bools, Integers
from spamloop.config import Config
from spamloop.errors import InputError, TrainingError
from spamloop.evaluate.two_way import HeldOut
from spamloop.model import training as learner
from spamloop.model.splits import duplicate_free_split, random_split
from spamloop.model.version import Model
from spamloop.storage import labels as label_store
from spamloop.storage import models
from spamloop.storage.database import Database
from spamloop.text.duplicates import near_duplicate_groups

Split = Literal["duplicate-free", "random", "30/70"]

# The published split of the SMS Spam Collection.
_TRAINING_SHARE = 4000 / 5574
_FEWEST_OF_A_LABEL = 5
_TWO_WAY_LABELS = {"ham", "spam", "smishing"}


@dataclass(frozen=True, slots=True)
class GroupedTexts:
    """Labelled texts. Near-duplicates have the same number in `groups`."""

    texts: list[str]
    labels: Array
    groups: Integers

    @classmethod
    def of(cls, texts: list[str], labels: Sequence[str]) -> "GroupedTexts":
        return cls(texts, np.array(labels, np.str_), near_duplicate_groups(texts))

    @property
    def is_spam(self) -> Bools:
        return np.asarray(self.labels != "ham")

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: Integers) -> "GroupedTexts":
        return GroupedTexts([self.texts[row] for row in rows], self.labels[rows], self.groups[rows])


def _divide(sample: GroupedTexts, split: Split, seed: int) -> tuple[GroupedTexts, GroupedTexts]:
    """The part to train on and the part to test on."""
    size = round(len(sample) * (0.3 if split == "30/70" else _TRAINING_SHARE))
    if split == "duplicate-free":
        training_rows, test_rows = duplicate_free_split(sample.groups, size, seed)
    else:
        training_rows, test_rows = random_split(len(sample), size, seed)
    training = sample[training_rows]
    for label in np.unique(sample.labels).tolist():
        distinct = len(np.unique(training.groups[training.labels == label]))
        if distinct < _FEWEST_OF_A_LABEL:
            raise TrainingError(
                f"Too few distinct messages labelled {label[:30]!r} are left to train on: "
                f"{distinct}, where {_FEWEST_OF_A_LABEL} are needed. Add more, merge that label "
                "into another with --label-map, or test a trained model with --active."
            )
    return training, sample[test_rows]


def score(model: Model, test: GroupedTexts) -> HeldOut:
    return HeldOut(test.texts, test.is_spam, model.text_log_odds(test.texts), model.thresholds)


def train(training: GroupedTexts, config: Config) -> Model:
    """From these texts alone, since the starter may have seen those of the test."""
    labels = learner.Sample.labelled(training.texts, training.is_spam, training.groups, config.seed)
    return replace(learner.train(config.model, labels)[0], config=config)


@dataclass(frozen=True, slots=True)
class Trial:
    """`candidate` is None if the labels do not come down to ham and spam.

    `version` is that of a database's active model, which is tested on the whole file.
    """

    file: GroupedTexts
    training: GroupedTexts
    test: GroupedTexts
    split: Split | Literal["whole file"]
    candidate: Model | None
    version: int | None = None


def fresh_trial(sample: GroupedTexts, split: Split, config: Config) -> Trial:
    labels = set(sample.labels.tolist())
    if len(labels) == 1:
        raise TrainingError(
            f"Every message is labelled {labels.pop()!r}, and training needs both ham and spam. "
            "Add the other kind, or test a trained model with --active."
        )
    two_way = "ham" in labels and labels <= _TWO_WAY_LABELS
    if len(labels) == 2 and not two_way:
        raise InputError(
            "The two labels are not ham and spam. Say which is which with --label-map."
        )
    training, test = _divide(sample, split, config.seed)
    return Trial(sample, training, test, split, train(training, config) if two_way else None)


def active_trial(texts: list[str], labels: list[str], config: Config) -> Trial:
    with closing(Database(config.database, create=False)) as database:
        model = ActiveModel(database, config).current()
        with database.read() as connection:
            last_label_id = model.version and models.get(connection, model.version).last_label_id
            learned = [
                row for row in label_store.examples(connection) if row.first_event <= last_label_id
            ]
    # Grouped together, so that near-duplicates across the two are found.
    both = GroupedTexts.of(
        texts + [row.text for row in learned], labels + [row.label for row in learned]
    )
    file, training = both[np.arange(len(texts))], both[np.arange(len(texts), len(both))]
    return Trial(file, training, file, "whole file", model, model.version)
