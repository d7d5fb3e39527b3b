"""A classifier's passport: its figures, and the messages and date for which they hold.

The attributes of a `Passport` and of its parts are the keys of `evaluate --json`.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from spamloop.arrays import Floats, Integers
from spamloop.clock import SystemClock, iso
from spamloop.config import Config, ModelKind
from spamloop.errors import InputError
from spamloop.evaluate.trial import GroupedTexts, Trial, score, train
from spamloop.evaluate.two_way import TwoModels, TwoWay
from spamloop.model.eight import EightScorer
from spamloop.model.metrics import Rate, calibration_error
from spamloop.model.softmax import ABSTAINED, class_probabilities, decide


class Passport:
    """`rows` and `class_counts` describe the whole file, and all figures the `test_rows`.

    `overlap` counts the test rows that have a near-duplicate among the training rows.
    """

    def __init__(
        self,
        file: str,
        trial: Trial,
        config: Config,
        against: ModelKind | None,
        abstain_below: float,
    ) -> None:
        candidate, training, test = trial.candidate, trial.training, trial.test
        scored = score(candidate, test) if candidate else None
        if against and not scored:
            raise InputError("--against compares on ham and spam. Map the labels with --label-map.")
        self.file, self.rows, self.class_counts = file, len(trial.file), _counts(trial.file)
        self.date = iso(SystemClock().now())[:10]
        self.model = candidate.kind if candidate else config.model.kind
        self.model_version, self.split, self.seed = trial.version, trial.split, config.seed
        self.training_rows, self.test_rows = len(training), len(test)
        self.test_counts = _counts(test)
        self.overlap = int(np.isin(test.groups, training.groups).sum())
        self.two_way = TwoWay(scored, config.costs) if scored else None
        scorer = candidate and candidate.scorer
        self.weights = scorer.named_weights() if isinstance(scorer, EightScorer) else None
        self.comparison: TwoModels | None = None
        self.classes: Classes | None = None
        if against and scored:
            other = train(training, config.updated({"model": {"kind": against}}))
            self.comparison = TwoModels(scored, score(other, test), against, config.costs)
        if len(labels := list(self.class_counts)) > 2 and trial.version is None:
            known, truth = (np.array([*map(labels.index, x.labels)]) for x in (training, test))
            given = training.texts, known, training.groups
            found = class_probabilities(config.model, *given, test.texts, config.seed)
            self.classes = Classes(labels, truth, found, abstain_below)


def _counts(sample: GroupedTexts) -> dict[str, int]:
    """Ham first, then spam, then the others by name."""
    counts = Counter(sample.labels.tolist())
    order = sorted(counts, key=lambda label: (label != "ham", label != "spam", label))
    return {label: counts[label] for label in order}


class OneClass:
    """A row of the K×K matrix: what the messages with this label were called."""

    def __init__(self, label: str, counts: Integers, place: int) -> None:
        row: list[int] = counts[place].tolist()
        self.label, self.called, self.abstained = label, row[:ABSTAINED], row[ABSTAINED]
        self.recall = Rate.of(row[place], sum(row))
        self.precision = Rate.of(row[place], int(counts[:, place].sum()))


class Classes:
    """How well more than two labels are told apart. `truth` and the columns of `p` index `labels`.

    An abstention counts against recall. `answered_right` leaves abstentions out. `baseline` is the
    micro recall of always giving the commonest label.
    """

    def __init__(
        self, labels: Sequence[str], truth: Integers, p: Floats, abstain_below: float
    ) -> None:
        counts = np.zeros((len(labels), len(labels) + 1), np.int64)
        np.add.at(counts, (truth, decide(p, abstain_below)), 1)
        total, right, abstained = len(truth), int(counts.trace()), int(counts[:, ABSTAINED].sum())
        self.abstain_below = abstain_below
        self.matrix = [OneClass(label, counts, place) for place, label in enumerate(labels)]
        recalls = [one.recall.value for one in self.matrix if one.recall.value is not None]
        self.macro_recall, self.micro_recall = float(np.mean(recalls)), Rate.of(right, total)
        self.abstained = Rate.of(abstained, total)
        self.answered_right = Rate.of(right, total - abstained)
        self.baseline = Rate.of(max(one.recall.trials for one in self.matrix), total)
        self.calibration_error = calibration_error(p.max(axis=1), p.argmax(axis=1) == truth)
