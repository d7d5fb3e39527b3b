"""Adapts a base model to local traffic on a few labels, by Bayesian logistic regression.

The base model is only the prior's mean, so a hundred labels overrule it however much it was
fitted on. The prior's covariance says what labels may change: the trust in the base, each signal,
each text feature, and above all the directions in which the unlabelled traffic itself varies most
(latent semantic analysis). Along those, one label speaks for a whole kind of message.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamloop.model.calibration import Bools, Floats
from spamloop.model.linear import Linear
from spamloop.model.logistic import fit_kernel, label_noise
from spamloop.model.reader.pipeline import read_batch
from spamloop.model.rows import Rows, has_long_text
from spamloop.model.signals import SIGNALS

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FEWEST_TEXTS_PER_TOPIC = 5
# Even a label that looks wrong keeps this weight, so that the first of a new kind is learnt.
_LEAST_WEIGHT, _MOST_REFITS = 0.03, 4


@dataclass(frozen=True, slots=True)
class Prior:
    """Standard deviations of the change in a typical message's log-odds, by its cause.

    `python -m benchmarks.streams` measures them. Results vary little within a factor of two.
    """

    words: float = 5.0
    topics: float = 7.0
    topic_count: int = 12
    bias: float = 1.5
    # As a share of the base model's log-odds.
    trust: float = 0.5
    # Rare features count for more, by this power of their inverse document frequency.
    idf_power: float = 0.5


class Labels(NamedTuple):
    """The last `reminders` are labels that the first base was fitted on. `overfit` is how far its
    log-odds of each text exceed held-out ones."""

    texts: Sequence[str]
    signals: Floats
    is_spam: Bools
    weights: Floats
    groups: NDArray[np.int64]
    overfit: Floats | float = 0.0
    reminders: int = 0


def adapt(
    bases: Sequence[Linear], labels: Labels, traffic: Sequence[str], prior: Prior, seed: int
) -> tuple[Linear, Floats]:
    """The adapted model, and each label's log-odds without its group.

    It starts at the first of `bases`, and may move towards the others. `traffic` is a sample of
    unlabelled texts, one of each campaign.
    """
    start = bases[0].plus_signals(np.array([signal.prior for signal in SIGNALS.values()]))
    directions = [bases[0], *(Linear.sum([(1, other), (-1, bases[0])]) for other in bases[1:])]
    spreads = np.array([signal.spread for signal in SIGNALS.values()])
    count, batch = len(labels.texts), read_batch([*labels.texts, *traffic])

    rows = Rows.of(batch, start.margin_weights())
    scales = _feature_scales(rows, prior.idf_power)
    topics, centre = _topics(rows, scales, prior, seed)
    model = start
    for is_second in range(1 + has_long_text(batch, slice(count))):
        text = (Rows.of(batch, model.margin_weights()) if is_second else rows).text[:count]
        words = text * (prior.words * scales)
        own, *others = (each.log_odds(text, rows.slots, labels.signals) for each in directions)
        trusts = [own - labels.overfit, *(other + labels.overfit for other in others)]
        dense = [
            prior.trust * np.column_stack(trusts),
            spreads * labels.signals,
            np.full((count, 1), prior.bias),
            text @ topics - centre,
        ]
        duals, held_out = _fit_robustly(
            (words @ words.T).toarray() + sum(part @ part.T for part in dense),
            start.log_odds(text, rows.slots, labels.signals) - labels.overfit,
            labels,
        )
        trust, signals, bias, topic = (duals @ part for part in dense)
        model = Linear.sum([(1, start), *zip(prior.trust * trust, directions, strict=True)])
        model = model.plus_signals(spreads * signals).plus_text(
            rows.slots,
            prior.words * scales * (duals @ words) + topics @ topic,
            prior.bias * bias[0] - centre @ topic,
        )
    return model, held_out


def _fit_robustly(covariance: Floats, offsets: Floats, labels: Labels) -> tuple[Floats, Floats]:
    """A label counts as far as the others bear it out, or a few slips would flatten every score."""
    weights = labels.weights
    for _ in range(_MOST_REFITS):
        duals, held_out = fit_kernel(covariance, offsets, labels.is_spam, weights, labels.groups)
        right = np.ones(len(weights))
        new = np.arange(len(weights)) < len(weights) - labels.reminders
        right[new] = np.maximum(label_noise(held_out[new], labels.is_spam[new])[1], _LEAST_WEIGHT)
        weights, before = labels.weights * right, weights
        if np.abs(np.log(weights / before)).max() < 0.5:
            break
    return duals, held_out


def _feature_scales(rows: Rows, idf_power: float) -> Floats:
    """A factor for each column that gives the rows a mean squared length of 1."""
    count = rows.text.shape[0]
    scales: Floats = (np.log((count + 1) / (rows.frequencies() + 1)) + 0.5) ** idf_power
    return scales / (np.sqrt(_squared_lengths(rows.text * scales).mean()) or 1.0)


def _topics(rows: Rows, scales: Floats, prior: Prior, seed: int) -> tuple[Floats, Floats]:
    """Weights (columns, topics) for the main directions of the texts, and the texts' mean there."""
    from sklearn.utils.extmath import randomized_svd

    # A feature of one text alone links it to nothing, and must leave no trace of it in the model.
    shared = np.flatnonzero(rows.frequencies() > 1)
    count = min(prior.topic_count, min(rows.text.shape[0], len(shared)) // _FEWEST_TEXTS_PER_TOPIC)
    topics = np.zeros((len(rows.slots), count + 1))
    if not count:
        return topics, np.zeros(1)
    texts = (rows.text[:, shared] * scales[shared]).tocsr()
    texts = (texts / np.maximum(np.sqrt(_squared_lengths(texts)), 1e-9)[:, None]).tocsr()
    # The first direction is mostly the mean, which the centring below takes out.
    directions = randomized_svd(texts, count + 1, n_oversamples=5, n_iter=2, random_state=seed)[2].T
    places = texts @ directions
    unit = prior.topics / max(np.sqrt(places.var(axis=0).sum()), 0.1)
    topics[shared] = unit * scales[shared, None] * directions
    return topics, (rows.text @ topics).mean(axis=0)


def _squared_lengths(matrix: "csr_array") -> Floats:
    return np.asarray((matrix * matrix).sum(axis=1), np.float64)
