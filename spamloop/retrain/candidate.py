"""Builds the next model: the starter, fitted to the older labels and then to the recent ones."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from random import Random
from typing import NamedTuple

import numpy as np

from spamloop.arrays import Floats, Integers
from spamloop.config import Config
from spamloop.datasets import written
from spamloop.model import parameters, starter, training
from spamloop.model.calibration import calibrate, sampling_weights
from spamloop.model.signals import SIGNALS
from spamloop.model.training import Sample
from spamloop.model.version import CalibrationBounds, Model, flags, signal_rates
from spamloop.model.vocabulary import count_words, vocabulary_of
from spamloop.records import Flag
from spamloop.retrain.examples import Examples, require_enough_to_train
from spamloop.text.reader.batch import read_batch

_SIGNAL_PRIORS = np.array([signal.prior for signal in SIGNALS.values()])

# Most retrainings change only the recent labels, so the last fits of the older ones are kept.
KEPT_FITS = 2
_kept: dict[int, tuple[Model, Floats]] = {}


class Candidate(NamedTuple):
    """`held_out` has the margins of the examples at `scored`, each without its campaign."""

    model: Model
    scored: Integers
    held_out: Floats


def build(examples: Examples, config: Config) -> Candidate:
    if model := starter.configured(config.model):
        priors = _SIGNAL_PRIORS / model.evidence.calibration.slope
        model = replace(model, signal_weights=model.signal_weights + priors)
    else:
        require_enough_to_train(examples)
    older, recent = _divide(examples, config, has_starter := bool(model))
    scored, held_out = older, np.empty(0)
    if len(older) or not model:
        model, held_out = _fit_older(examples, older, model, config)
    earlier = model.evidence
    if len(recent):
        stage = parameters.RECENT_AFTER_OLDER if len(older) else parameters.RECENT
        some = examples.sample(older[:: len(older) // parameters.OLDER_ANCHORS + 1])
        anchors = some.as_anchors(parameters.OLDER_ANCHOR_WEIGHT, stage.spam_anchors)
        anchors = _starter_anchors(stage).plus(anchors) if has_starter else anchors
        # A copy of a labelled text would hand its label to the directions that are tested on it.
        traffic = examples.unlabelled(recent)
        labels, scored, words = examples.sample(recent, config.seed), recent, model.vocabulary
        model, held_out = training.fit(model, labels, stage, anchors, traffic)
        words = words | model.vocabulary
        model = replace(model, vocabulary=words, reputation=examples.reputation())
    fitted = Candidate(replace(model, config=config), scored, held_out)
    evidence = _calibrated(fitted, examples, earlier)
    evidence = replace(evidence, seed_rates=earlier.seed_rates, seed_size=earlier.seed_size)
    return fitted._replace(model=replace(fitted.model, evidence=evidence))


def _calibrated(
    fitted: Candidate, examples: Examples, earlier: CalibrationBounds
) -> CalibrationBounds:
    """On the labels that the filter asked for, weighted to the true traffic."""
    (model, scored, held_out), traffic = fitted, examples.traffic
    line, is_spam = model.evidence.calibration, examples.is_spam[scored]
    # Volunteered labels have no known chance, and a copy that followed a label needs no score.
    rows = examples.at(scored)
    chances = np.array([0 if row.flags & Flag.FOLLOWED_LABEL else row.chance or 0 for row in rows])
    asked = np.flatnonzero(chances)[-parameters.CALIBRATION_LABELS :]
    if model.config.model.recalibrate and len(asked):
        weights = sampling_weights(chances[asked])
        line = calibrate(line, held_out[asked], is_spam[asked], weights, parameters.ON_TRAFFIC)
        if len(traffic.texts) >= parameters.FEWEST_MESSAGES:
            margins = model.margins(traffic.texts, traffic.signals)
            rate = float(np.clip(line.probabilities(margins).mean(), 1e-4, 1 - 1e-4))
            return CalibrationBounds.of(replace(line, spam_rate=rate), margins, np.empty(0), True)
    # A few labels show nothing of ham's highest scores, which a cap on blocked ham rests on.
    evidence = CalibrationBounds.of(line, held_out, held_out[~is_spam])
    return replace(evidence, ham_above=np.maximum(evidence.ham_above, earlier.ham_above).tolist())


def _divide(examples: Examples, config: Config, has_starter: bool) -> tuple[Integers, Integers]:
    """The imports with the older labels, and the recent labels."""
    everything, step = np.arange(len(examples.rows)), parameters.RECENT_LABELS
    seen, newest = Counter[tuple[int, bool]](), []
    for at in np.flatnonzero(~examples.imported)[::-1]:
        seen[key := (examples.groups[at], examples.is_spam[at])] += 1
        if seen[key] <= parameters.LABELS_PER_CAMPAIGN:
            newest.append(at)
    local, cut = np.array(newest[::-1], np.intp), max(len(newest) // step - 1, 0) * step
    older = np.append(np.flatnonzero(examples.imported), local[:cut])
    if has_starter or (config.model.kind == "default" and examples.has_both_classes(older)):
        return older, local[cut:]
    return everything, everything[:0]


def _fit_older(
    examples: Examples, older: Integers, prior: Model | None, config: Config
) -> tuple[Model, Floats]:
    given = map(attrgetter("text", "label", "sender", "signals", "origin"), examples.at(older))
    settings = config.model, config.seed, config.region, prior and prior.evidence.to_json()
    if found := _kept.get(key := hash((*given, settings))):
        return found
    labels = examples.sample(older, config.seed)
    if prior:
        stage = parameters.OLDER
        model, held_out = training.fit(prior, labels, stage, _starter_anchors(stage))
        rate = float(np.clip(labels.is_spam.mean(), 0.01, 0.99))
        line = replace(model.evidence.calibration, spam_rate=rate)
        evidence = CalibrationBounds.of(line, held_out, held_out[~labels.is_spam])
        model = replace(model, evidence=evidence)
    else:
        model, held_out = training.train(config.model, labels)
    if (imported := examples.imported[older]).any():
        rates = signal_rates(_held_out_flags(model, labels, held_out)[imported])
        evidence = replace(model.evidence, seed_rates=rates, seed_size=int(imported.sum()))
        model = replace(model, evidence=evidence)
    for old in list(_kept)[: 1 - KEPT_FITS]:
        _kept.pop(old, None)
    return _kept.setdefault(key, (model, held_out))


def _held_out_flags(model: Model, labels: Sample, held_out: Floats) -> Integers:
    """What the drift monitors would have counted in these texts, had they come as traffic."""
    batch = read_batch(labels.texts)
    reading = model.read(labels.texts, batch)
    for fold in np.unique(labels.folds):
        out = labels.folds == fold
        reading.unseen_words[out] = count_words(batch, vocabulary_of(batch, ~out))[1][out]
    return flags(reading, model.evidence.calibration.log_odds(held_out))


@lru_cache(maxsize=3)
def starter_texts(count: int) -> Sample:
    """Some of the written texts that the starter was fitted on, always the same."""
    chosen = Random(0).sample(written.read(), count)
    is_spam = np.array([one.label == "spam" for one in chosen], np.bool_)
    return Sample.labelled([one.text for one in chosen], is_spam, np.arange(count))


def _starter_anchors(stage: parameters.Stage) -> Sample:
    return starter_texts(stage.anchors).as_anchors(stage.anchor_weight, stage.spam_anchors)
