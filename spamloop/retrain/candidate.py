"""Builds the next model from the labels: a base, its adaptation, and their calibration."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from spamloop.config import Config
from spamloop.model import adaptation, training
from spamloop.model.calibration import Calibration, Floats
from spamloop.model.linear import LOG_ODDS_PER_MARGIN, Linear
from spamloop.model.reputation import Reputation
from spamloop.model.starter import Starter, configured
from spamloop.model.trained import Trained
from spamloop.model.version import CalibrationBounds, Model
from spamloop.model.vocabulary import vocabulary_of
from spamloop.records import Flag
from spamloop.retrain import calibrate, reminders
from spamloop.retrain.base import Base, fit_base
from spamloop.retrain.examples import Examples, Positions, require_enough_to_train
from spamloop.retrain.start import FEWEST_MESSAGES, Start, choose
from spamloop.storage.models import ModelRecord
from spamloop.text.contacts import canonical_sender
from spamloop.text.reader.pipeline import read_batch

# At least this many of the newest labels adapt the base, and at most twice as many. Older ones
# pass into the base in steps of this size, so it is seldom refitted.
_RECENT_LABELS = 500
# A campaign counts by its newest labels, which share the weight of about two.
_LABELS_PER_CAMPAIGN = 3
_REPUTATION_LABELS = 20_000


@dataclass(frozen=True, slots=True)
class Candidate:
    """`held_out` has the log-odds of the examples at `scored`, each without its campaign."""

    model: Model
    scored: Positions
    held_out: Floats
    base: Base | None
    base_rows: Positions

    def record(self, examples: Examples) -> ModelRecord:
        model, kind = self.model, self.model.classifier.kind
        return ModelRecord(
            kind=kind,
            feature_version=training.feature_version(kind),
            labels=len(examples.rows),
            last_label_id=examples.last_label_id,
            spam_rate=model.calibration.spam_rate,
            low=model.thresholds.low,
            block=model.thresholds.block,
            high=model.thresholds.high,
            evidence=model.evidence.to_json(),
            weights=model.classifier.to_bytes(),
        )


def build(examples: Examples, config: Config, as_trained: bool = False) -> Candidate:
    """With `as_trained` the base stands, however unlike the traffic its texts are."""
    starter = configured(config.model)
    older, recent = _divide(examples, config, starter)
    base = fit_base(examples, older, config, starter) if len(older) else None
    start = choose(base, starter, [] if as_trained else examples.traffic_texts)
    classifier, calibration, on_base = start.classifier, start.calibration, start.share == 1

    scored, held_out = (older, base.margins) if base and on_base else (older[:0], np.empty(0))
    if len(recent):
        if base and start.share:
            known = reminders.of_base(examples, older, base, start)
        else:
            known = reminders.of_starter(examples.is_spam[recent])
        scored, (classifier, held_out) = recent, _adapt(examples, recent, known, start, config.seed)
        calibration = replace(calibration, slope=LOG_ODDS_PER_MARGIN, intercept=0.0)
    from_traffic = False
    if config.model.recalibrate:
        calibration, from_traffic = _calibrated(
            examples, scored, held_out, calibration, not on_base
        )

    if from_traffic and len(examples.traffic_texts) >= FEWEST_MESSAGES:
        margins = classifier.margins_with(examples.traffic_texts, examples.traffic_signals)
        spam_rate = float(np.clip(calibration.probabilities(margins).mean(), 1e-4, 1 - 1e-4))
        calibration, ham = replace(calibration, spam_rate=spam_rate), np.empty(0)
    else:
        margins, ham, from_traffic = held_out, held_out[~examples.is_spam[scored]], False
    seed = examples.imported[older]
    seed_flags = base.flags[seed] if base and on_base and seed.any() else None
    evidence = CalibrationBounds.of(calibration, margins, ham, from_traffic, seed_flags)
    if starter and not (on_base or from_traffic):
        # So few labels show nothing of ham's highest scores, which a cap on blocked ham rests on.
        above = np.maximum(evidence.ham_above, starter.evidence.ham_above)
        evidence = replace(evidence, ham_above=above.tolist())
    model = Model.of(0, classifier, evidence, config)
    return Candidate(model, scored, model.calibration.log_odds(held_out), base, older)


def _divide(
    examples: Examples, config: Config, starter: Starter | None
) -> tuple[Positions, Positions]:
    """The labels that the base is fitted on, and those that adapt it."""
    everything, local = np.arange(len(examples.rows)), np.flatnonzero(~examples.imported)
    if not starter:
        require_enough_to_train(examples)
    if config.model.kind != "default":
        return everything, everything[:0]
    local = _few_per_campaign(examples, local)
    cut = max(len(local) // _RECENT_LABELS - 1, 0) * _RECENT_LABELS
    older = np.append(np.flatnonzero(examples.imported), local[:cut])
    if examples.has_both_classes(older):
        return older, local[cut:]
    if starter:
        return everything[:0], _few_per_campaign(examples, everything)[-2 * _RECENT_LABELS :]
    return everything, everything[:0]


def _few_per_campaign(examples: Examples, positions: Positions) -> Positions:
    seen: Counter[tuple[int, bool]] = Counter()
    kept = []
    for position in positions[::-1]:
        seen[key := (examples.groups[position], examples.is_spam[position])] += 1
        if seen[key] <= _LABELS_PER_CAMPAIGN:
            kept.append(position)
    return np.array(kept[::-1], np.intp)


def _adapt(
    examples: Examples,
    recent: Positions,
    known: adaptation.Labels | None,
    start: Start,
    seed: int,
) -> tuple[Trained, Floats]:
    campaigns = 2 * examples.groups[recent] + examples.is_spam[recent]
    _, campaign, sizes = np.unique(campaigns, return_inverse=True, return_counts=True)
    labels = adaptation.Labels(
        examples.texts(recent),
        examples.signals(recent),
        examples.is_spam[recent],
        np.power(sizes[campaign], -0.5, dtype=np.float64),
        examples.groups[recent],
        np.zeros(len(recent)),
    ).with_reminders(known)
    # A copy of a labelled text would hand its label to the directions that are tested on it.
    unlabelled = ~np.isin(examples.traffic_groups, labels.groups)
    texts = list(compress(examples.traffic_texts, unlabelled))
    traffic = adaptation.Unlabelled(texts, examples.traffic_signals[unlabelled])
    starts = [Linear.of(start.classifier, start.calibration), *start.alternatives]
    model, held_out = adaptation.adapt(starts, labels, traffic, seed)
    words = vocabulary_of(read_batch(labels.texts), np.ones(len(labels.texts), np.bool_))
    classifier = model.classifier(words | start.classifier.vocabulary, _reputation(examples))
    return classifier, held_out[: len(recent)] / LOG_ODDS_PER_MARGIN


def _reputation(examples: Examples) -> Reputation:
    rows = [examples.rows[at] for at in np.flatnonzero(~examples.imported)[-_REPUTATION_LABELS:]]
    return Reputation.of(
        (
            canonical_sender(row.sender, examples.region),
            row.account or "",
            row.contacts or "",
            row.label == "spam",
        )
        for row in rows
    )


def _calibrated(
    examples: Examples, scored: Positions, held_out: Floats, start: Calibration, adapted: bool
) -> tuple[Calibration, bool]:
    """The calibration, and whether any label from the traffic has moved it."""
    rows = [examples.rows[position] for position in scored]
    # Volunteered labels have no known chance, and a copy that followed a label needs no score.
    usable = [bool(row.chance) and not row.flags & Flag.FOLLOWED_LABEL for row in rows]
    asked = np.flatnonzero(usable)[-calibrate.MEMORY :]
    if not len(asked):
        return start, False
    weights = calibrate.sampling_weights(np.array([rows[at].chance for at in asked]))
    prior = calibrate.ADAPTED if adapted else calibrate.UNADAPTED
    is_spam = examples.is_spam[scored[asked]]
    return calibrate.recalibrate(start, held_out[asked], is_spam, weights, prior), True
