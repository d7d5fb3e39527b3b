"""The one fit: Bayesian logistic regression, with an earlier model as the prior's mean.

The prior's covariance says what labels may change: each text feature, each signal, the trust in
the earlier model, and the directions that unlabelled traffic suggests. Anchors are texts whose
scores should stay as they were, so that the earlier model stands wherever the labels say nothing.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from spamloop.arrays import Array, Bools, Floats, Integers
from spamloop.config import ModelSettings
from spamloop.model import bayes, eight, parameters, unlabelled
from spamloop.model.calibration import Calibration, calibrate, sigmoid
from spamloop.model.default import LOG_ODDS_PER_MARGIN, disguise_priors
from spamloop.model.features import DISGUISE_SLOT, SLOTS
from spamloop.model.matrix import Rows, frequencies, presence
from spamloop.model.parameters import Stage
from spamloop.model.signals import SIGNALS, signal_values
from spamloop.model.solver import solve
from spamloop.model.splits import assign_folds
from spamloop.model.version import CalibrationBounds, Model
from spamloop.model.vocabulary import vocabulary_of
from spamloop.text.contacts.find import find_contacts
from spamloop.text.reader.batch import read_batch

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SIGNAL_SPREADS = np.array([signal.spread for signal in SIGNALS.values()])
_SMOOTHING = 0.2
# The folds are fitted side by side. More threads would take the scorers' cores.
_THREADS = 2
_KEPT_WORDS, _MOST_COPIED, _LONGEST_OPENING = 0.7, 4_000, 12
_DECOYS = "{} {}", "{} 07{}", "{} +1{}0", "{} call me on 07{}", "{} my number is 0{}", "STOP {1:.5}"


class Sample(NamedTuple):
    """Messages as columns. The rows of one of the `folds` are held out together; -1 is none."""

    texts: Sequence[str]
    signals: Floats
    is_spam: Bools
    weights: Floats
    folds: Integers

    @classmethod
    def unlabelled(cls, texts: Sequence[str], signals: Floats) -> Self:
        count = len(texts)
        return cls(texts, signals, np.zeros(count, np.bool_), np.zeros(count), np.full(count, -1))

    @classmethod
    def labelled(
        cls,
        texts: Sequence[str],
        is_spam: Bools,
        groups: Integers,
        seed: int = 0,
        signals: Floats | None = None,
    ) -> Self:
        """The like labels of one group of near-duplicates count as the root of their number."""
        _, each, sizes = np.unique(2 * groups + is_spam, return_inverse=True, return_counts=True)
        signals = signal_values(find_contacts(texts)) if signals is None else signals
        folds = assign_folds(texts, groups, is_spam, seed)
        return cls(texts, signals, is_spam, 1 / np.sqrt(sizes[each]), folds)

    def as_anchors(self, weight: float, spam_share: float) -> Self:
        weights = weight * self.weights * np.where(self.is_spam, spam_share, 1)
        return self._replace(weights=weights, folds=np.full(len(self.texts), -1))

    def plus(self, other: "Sample") -> Self:
        columns: Iterable[Any] = map(np.concatenate, zip(self[1:], other[1:], strict=True))
        return type(self)([*self.texts, *other.texts], *columns)

    def take(self, rows: Integers) -> Self:
        columns: Iterable[Any] = (np.take(column, rows, axis=0) for column in self[1:])
        return type(self)([self.texts[row] for row in rows.tolist()], *columns)


NOTHING = Sample.unlabelled([], signal_values([]))


def fit(
    prior: Model, labels: Sample, stage: Stage, anchors: Sample = NOTHING, traffic: Sample = NOTHING
) -> tuple[Model, Floats]:
    """The model, and each label's margin as it would be without the labels of its fold."""
    taught = labels.plus(harder_copies(labels, stage.copies, anchored=bool(anchors.texts)))
    everything = taught.plus(anchors).plus(traffic)
    count, anchored = len(labels.texts), slice(len(taught.texts), None)
    size = len(everything.texts) - len(traffic.texts)
    batch, line = read_batch(everything.texts), prior.evidence.calibration
    table = prior.scorer.weights.copy()
    table[DISGUISE_SLOT:] += stage.disguises / line.slope * disguise_priors()
    text, slots, margins = Rows.of(batch, table)
    margins += text @ table[slots] + prior.scorer.bias
    before = line.log_odds(margins + everything.signals @ prior.signal_weights)

    # The traffic is anchored too, on the side where the prior puts it.
    is_spam, weights = everything.is_spam, everything.weights
    is_spam[size:], weights[size:] = before[size:] > 0, traffic_weights(before[size:], labels)
    signs, targets = np.where(is_spam, 1.0, -1.0), is_spam.astype(np.float64)
    offsets = before - signs * np.take(stage.margins, is_spam)
    offsets[anchored] = signs[anchored] * parameters.ANCHOR_LOG_ODDS
    targets[anchored] = sigmoid(offsets[anchored])

    # Only the labels' features, which come first, and the disguises have weights of their own.
    last, scales = text[:count].indices.max(initial=-1), feature_scales(text, stage.rarity)
    free = np.flatnonzero((np.arange(len(slots)) <= last) | (slots >= DISGUISE_SLOT))
    matrix, is_word, ones = text[:, free], slots[free] < DISGUISE_SLOT, np.ones(len(before))
    present, spreads = presence(matrix[:count]), (stage.words * scales[free]) ** 2
    always = stage.trust * before, parameters.BIAS * ones, _SIGNAL_SPREADS * everything.signals
    dense, duals = np.column_stack(always), None
    directions: list[tuple[Array, Floats]] = []  # with the traffic's centre along them

    def along(spread: float, found: Floats) -> Floats:
        """`dense` with a further column for each direction `found`."""
        scaled = (stage.directions * spread * found).astype(np.float32)
        places = text @ scaled
        directions.append((scaled, centre := places[size:].mean(axis=0, dtype=np.float64)))
        return np.column_stack([dense, places - centre])

    def solved(weights: Floats) -> tuple[Floats, Floats, Floats]:
        evidence = feature_evidence(present, labels.is_spam, weights[:count])
        variances = np.where(is_word, spreads * evidence, parameters.DISGUISE**2)
        return solve(matrix, dense, variances, offsets, targets, weights, duals)

    def log_odds(words: Floats, general: Floats) -> Floats:
        return np.asarray(before + matrix @ words.astype(np.float32) + dense @ general)

    if traffic.texts:
        topics = unlabelled.topics(text[np.r_[:count, size : len(ones)]], scales)
        dense = along(parameters.TOPICS, topics)
    if len(traffic.texts) >= parameters.FEWEST_MESSAGES:
        # A first fit scores the traffic, which then shows the words that go with spam.
        words, general, duals = solved(weights)
        learnt = unlabelled.associations(text[size:], log_odds(words, general)[size:])
        dense = along(parameters.ASSOCIATIONS, learnt)
    words, general, duals = solved(weights)

    held_out, folds = np.empty(count), np.unique(labels.folds)
    with ThreadPoolExecutor(_THREADS) as pool:
        fits = pool.map(solved, [weights * (everything.folds != fold) for fold in folds])
        for fold, without in zip(folds, fits, strict=True):
            np.copyto(held_out, log_odds(*without[:2])[:count], where=labels.folds == fold)

    (trust, bias), signals, moves = np.split(general, [2, 2 + len(SIGNALS)])
    kept = 1 + stage.trust * trust
    table *= np.float32(kept * line.slope)
    signals = kept * line.slope * prior.signal_weights + _SIGNAL_SPREADS * signals
    change, bias = np.bincount(free, words, len(slots)).astype(float), parameters.BIAS * bias
    for scaled, centre in directions:
        own, moves = np.split(moves, [len(centre)])
        change, bias = change + scaled @ own, bias - centre @ own
    table[slots] += change
    bias += kept * (line.slope * prior.scorer.bias + line.intercept)
    vocabulary = vocabulary_of(batch, np.arange(len(ones)) < count)
    model = Model.of_log_odds(table, signals, bias, vocabulary, line.spam_rate)
    return model, held_out / LOG_ODDS_PER_MARGIN


def traffic_weights(log_odds: Floats, labels: Sample) -> Floats:
    """The traffic that scores surely as a class stands in for its labels, until there are some."""
    sides, sure = (log_odds > 0).astype(np.intp), np.tanh(np.abs(log_odds) / 2) ** 2
    totals = np.maximum(np.bincount(sides, sure, 2), parameters.FEWEST_MESSAGES)
    lack = np.maximum(1 - np.bincount(labels.is_spam, labels.weights, 2) / parameters.FEW_LABELS, 0)
    return np.asarray(sure * (parameters.TRAFFIC_WEIGHT * lack / totals)[sides])


def feature_scales(text: "csr_array", rarity: float) -> Floats:
    """A factor for each column, larger for rare ones, that gives rows a mean square length of 1."""
    count = text.shape[0]
    scales: Floats = (np.log((count + 1) / (frequencies(text) + 1)) + 0.5) ** rarity
    squares = np.bincount(text.indices, text.data**2, len(scales))
    return scales / (np.sqrt(squares @ scales**2 / count) or 1.0)


def feature_evidence(present: "csr_array", is_spam: Bools, weights: Floats) -> Floats:
    """How far each feature's weight may grow: by its naive Bayes log-ratio, and less for ham.

    One that no label has stays as it is, so the anchors can be kept only by restraint.
    """
    sides = np.array([weights * ~is_spam, weights * is_spam], np.float32)
    counts = np.array([side @ present for side in sides], np.float64)
    ham, spam = counts + _SMOOTHING
    used = counts.any(axis=0)
    ratios = np.log(spam / ham * (ham @ used + _SMOOTHING) / (spam @ used + _SMOOTHING))
    shares = np.where(ratios < 0, parameters.HAM_SHARE, 1) * used
    return np.asarray((np.abs(ratios) + parameters.LEAST_RATIO) * shares)


def harder_copies(labels: Sample, weight: float, anchored: bool) -> Sample:
    """Each spam with words dropped, and between two hams of its own fold. One of those hams comes
    again with a made-up number, or in a file of chat a friend's number would be spam by itself."""
    rng, texts, sources = Random(0), [], []
    ham = {
        fold: np.flatnonzero(~labels.is_spam & (labels.folds == fold)) for fold in set(labels.folds)
    }
    for row in np.flatnonzero(labels.is_spam)[-_MOST_COPIED:] if weight else ():
        words, padding = labels.texts[row].split(), ham[labels.folds[row]]
        texts.append(" ".join(word for word in words if rng.random() < _KEPT_WORDS))
        sources.append(row)
        if len(padding):
            first, last = rng.choice(padding), rng.choice(padding)
            texts.append(f"{labels.texts[first]} {labels.texts[row]} {labels.texts[last]}")
            opening = " ".join(labels.texts[first].split()[: rng.randrange(_LONGEST_OPENING)])
            number = f"{rng.randrange(10**9):09}"[: rng.choice([6, 9, 9, 9])]
            texts.append(rng.choice(_DECOYS).format(opening, number))
            sources += [row, first]
    copies = labels.take(np.array(sources, np.intp))
    shares = weight * np.where(copies.is_spam, 1, parameters.DECOY_SHARES[anchored])
    return copies._replace(texts=texts, weights=shares * copies.weights)


def train(settings: ModelSettings, labels: Sample) -> tuple[Model, Floats]:
    """A model of any kind from labels alone, and the held-out margins that it is calibrated on."""
    if settings.kind == "default":
        zeros = np.zeros(SLOTS, np.float32), np.zeros(len(SIGNALS))
        model, held_out = fit(Model.of_log_odds(*zeros, 0, np.zeros(0)), labels, parameters.OLDER)
    else:
        model, held_out = textbook(settings, labels.texts, labels.is_spam), 0 * labels.weights
        for fold in np.unique(labels.folds):
            out, rest = labels.folds == fold, labels.take(np.flatnonzero(labels.folds != fold))
            without = textbook(settings, rest.texts, rest.is_spam)
            held_out[out] = without.margins(labels.take(np.flatnonzero(out)).texts)
    line = replace(model.evidence.calibration, spam_rate=float(labels.is_spam.mean()))
    line = calibrate(line, held_out, labels.is_spam, np.ones(len(held_out)), parameters.ON_FILES)
    evidence = CalibrationBounds.of(line, held_out, held_out[~labels.is_spam])
    return replace(model, evidence=evidence), held_out


def textbook(settings: ModelSettings, texts: Sequence[str], is_spam: Bools) -> Model:
    """The kinds `eight` and `bayes`, whose margins are their own uncalibrated log-odds."""
    is_eight = settings.kind == "eight"
    scorer = eight.fit(texts, is_spam) if is_eight else bayes.fit(texts, is_spam, settings)
    vocabulary = vocabulary_of(read_batch(texts), np.ones(len(texts), np.bool_))
    return Model(scorer, vocabulary, CalibrationBounds(Calibration(1.0, 0.0, 0.5)))
