"""Builds the next model from the labels, and holds it against the active one."""

from dataclasses import dataclass

import numpy as np

from spamloop.config import Config
from spamloop.model import training
from spamloop.model.version import CalibrationBounds
from spamloop.retrain import promotion
from spamloop.retrain.calibrate import Calibrator
from spamloop.retrain.examples import Examples
from spamloop.storage.models import ModelRecord


@dataclass(frozen=True, slots=True)
class Candidate:
    record: ModelRecord
    wins: bool
    reason: str


def build(examples: Examples, config: Config, active_model: ModelRecord | None) -> Candidate:
    """Without a `active_model` the candidate wins."""
    groups = examples.groups()
    fit = training.fit_out_of_fold(
        config.model,
        examples.texts,
        examples.is_spam,
        groups,
        examples.training_weight,
        config.seed,
    )
    calibrator = Calibrator.of(examples, fit)
    evidence = calibrator.evidence()
    thresholds = evidence.thresholds_for(config)
    record = ModelRecord(
        kind=config.model.kind,
        feature_version=training.feature_version(config.model.kind),
        labels=len(examples.texts),
        last_label_id=examples.last_label_id,
        spam_rate=evidence.calibration_for(config).spam_rate,
        low=thresholds.low,
        block=thresholds.block,
        high=thresholds.high,
        evidence=evidence.to_json(),
        weights=fit.classifier.to_bytes(),
    )
    if active_model is None:
        spam = int(examples.is_spam.sum())
        return Candidate(
            record, True, f"Trained on {record.labels - spam:,} ham and {spam:,} spam."
        )

    older = examples.first_event <= active_model.last_label_id
    unseen = ~np.isin(groups, groups[older])
    active_bounds = CalibrationBounds.from_json(active_model.evidence)
    active_margins = training.load(active_model.kind, active_model.weights).margins(
        [examples.texts[row] for row in np.flatnonzero(unseen)]
    )
    wins, reason = promotion.judge(
        calibrator.calibration(older).probabilities(fit.held_out.margins[unseen]),
        active_bounds.calibration.probabilities(active_margins),
        examples.is_spam[unseen],
        evidence.seed_auc,
        active_bounds.seed_auc,
    )
    return Candidate(record, wins, reason)
