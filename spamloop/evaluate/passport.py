"""A classifier's passport: its figures, and the messages and date for which they hold."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from spamloop.clock import Clock, iso
from spamloop.config import Config, ModelKind
from spamloop.errors import InputError
from spamloop.evaluate.classes import Classes, judge_classes
from spamloop.evaluate.comparison import Comparison, compare
from spamloop.evaluate.trial import GroupedTexts, Trial, score, train
from spamloop.evaluate.two_way import TwoWay, judge
from spamloop.model.eight import EightScorer
from spamloop.model.softmax import fit_softmax


@dataclass(frozen=True, slots=True)
class Passport:
    """`rows` and `class_counts` describe the whole file, and all figures the `test_rows`.

    `overlap` counts the test rows that have a near-duplicate among the training rows.
    """

    file: str
    rows: int
    class_counts: dict[str, int]
    date: str
    model: ModelKind
    model_version: int | None
    split: str
    seed: int
    training_rows: int
    test_rows: int
    test_counts: dict[str, int]
    overlap: int
    two_way: TwoWay | None
    weights: dict[str, float] | None
    comparison: Comparison | None
    classes: Classes | None


def issue(
    name: str,
    trial: Trial,
    config: Config,
    clock: Clock,
    against: ModelKind | None,
    abstain_below: float,
) -> Passport:
    candidate, test = trial.candidate, trial.test
    scored = score(candidate, test) if candidate else None
    comparison = None
    if against:
        if not scored:
            raise InputError("--against compares on ham and spam. Map the labels with --label-map.")
        other = train(trial.training, config.updated({"model": {"kind": against}}))
        comparison = compare(scored, score(other, test), against, config.costs)
    scorer = candidate and candidate.scorer
    class_counts = _counts(trial.file)
    many_labels = len(class_counts) > 2 and trial.version is None
    return Passport(
        file=name,
        rows=len(trial.file),
        class_counts=class_counts,
        date=iso(clock.now())[:10],
        model=candidate.kind if candidate else config.model.kind,
        model_version=trial.version,
        split=trial.split,
        seed=config.seed,
        training_rows=len(trial.training),
        test_rows=len(test),
        test_counts=_counts(test),
        overlap=int(np.isin(test.groups, trial.training.groups).sum()),
        two_way=judge(scored, config.costs) if scored else None,
        weights=scorer.named_weights() if isinstance(scorer, EightScorer) else None,
        comparison=comparison,
        classes=_classes(trial, list(class_counts), config, abstain_below) if many_labels else None,
    )


def _counts(sample: GroupedTexts) -> dict[str, int]:
    """Ham first, then spam, then the others by name."""
    counts = Counter(sample.labels.tolist())
    order = sorted(counts, key=lambda label: (label != "ham", label != "spam", label))
    return {label: counts[label] for label in order}


def _classes(trial: Trial, labels: list[str], config: Config, abstain_below: float) -> Classes:
    training, test = trial.training, trial.test
    known, truth = (np.array([*map(labels.index, part.labels)]) for part in (training, test))
    softmax = fit_softmax(config.model, training.texts, known, training.groups, config.seed)
    return judge_classes(labels, truth, softmax.probabilities(test.texts), abstain_below)
