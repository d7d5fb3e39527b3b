"""Adapts a base model to local traffic on a few labels, by Bayesian logistic regression.

The base model is only the prior's mean, so a hundred labels overrule it however much it was
fitted on. The prior's covariance says what labels may change: the trust in the base, each signal,
each text feature, and the directions that the unlabelled traffic suggests. Along those, one label
speaks for a whole kind of message.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamloop.model import unlabelled
from spamloop.model.calibration import Bools, Floats
from spamloop.model.features import DISGUISE_SLOT
from spamloop.model.linear import Linear
from spamloop.model.logistic import fit_kernel, label_noise
from spamloop.model.rows import Rows, has_long_text
from spamloop.model.signals import SIGNALS
from spamloop.model.unlabelled import Directions
from spamloop.text.reader.pipeline import read_batch
from spamloop.text.reader.tokens import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Even a label that looks wrong keeps this weight, so that the first of a new kind is learnt.
_LEAST_WEIGHT, _MOST_REFITS = 0.03, 4
_SIGNAL_PRIORS = np.array([signal.prior for signal in SIGNALS.values()])
_SIGNAL_SPREADS = np.array([signal.spread for signal in SIGNALS.values()])
# The prior: standard deviations of the change in a typical message's log-odds, by its cause.
# `python -m benchmarks.streams` measures them. Results vary little within a factor of 1.5.
_WORDS, _TOPICS, _ASSOCIATIONS, _DISGUISE, _BIAS = 5.0, 5.0, 7.0, 4.0, 1.5
_TRUST = 0.5  # as a share of the base model's log-odds
_TOPIC_COUNT = 12
# Rare features count for more, by this power of their inverse document frequency.
_IDF_POWER = 0.5


class Labels(NamedTuple):
    """The last `reminders` are labels that the first base was fitted on.

    `overfit` is how far that base's log-odds of each text exceed held-out ones.
    """

    texts: Sequence[str]
    signals: Floats
    is_spam: Bools
    weights: Floats
    groups: NDArray[np.int64]
    overfit: Floats
    reminders: int = 0

    def with_reminders(self, others: "Labels | None") -> "Labels":
        if others is None:
            return self
        columns = (np.concatenate(pair) for pair in zip(self[1:-1], others[1:-1], strict=True))
        return Labels._make([[*self.texts, *others.texts], *columns, len(others.texts)])


class Unlabelled(NamedTuple):
    """Unlabelled messages, one of each campaign that has no label."""

    texts: Sequence[str]
    signals: Floats


def adapt(
    bases: Sequence[Linear], labels: Labels, traffic: Unlabelled, seed: int
) -> tuple[Linear, Floats]:
    """The adapted model, and each label's log-odds without its group.

    It starts at the first of `bases`, and may move towards the others.
    """
    count, batch = len(labels.texts), read_batch([*labels.texts, *traffic.texts])
    rows = Rows.of(batch, bases[0].margin_weights())
    scales = unlabelled.feature_scales(rows, _IDF_POWER)
    spreads = np.where(rows.slots >= DISGUISE_SLOT, _DISGUISE, _WORDS * scales)
    problem = _Problem(bases, labels, rows.slots, spreads)
    directions = [(_TOPICS, unlabelled.topics(rows, scales, _TOPIC_COUNT, seed))]
    model, _ = problem.fit(rows.text[:count], directions)

    # The second fit pools long texts as the first would, and draws on how it scores the traffic.
    if has_long_text(batch):
        rows = Rows.of(batch, model.margin_weights())
    scores = model.log_odds(rows.text[count:], rows.slots, traffic.signals)
    directions.append((_ASSOCIATIONS, unlabelled.associations(rows.text[count:], scores)))
    return problem.fit(rows.text[:count], directions)


@dataclass(frozen=True, slots=True)
class _Problem:
    """`spreads` is the prior's standard deviation for the weight of each of `slots`."""

    bases: Sequence[Linear]
    labels: Labels
    slots: Array
    spreads: Floats

    def fit(
        self, text: "csr_array", directions: list[tuple[float, Directions]]
    ) -> tuple[Linear, Floats]:
        labels = self.labels
        base, *others = self.bases
        own = base.log_odds(text, self.slots, labels.signals) - labels.overfit
        theirs = [other.log_odds(text, self.slots, labels.signals) - own for other in others]
        words = text * self.spreads
        dense = [
            _TRUST * np.column_stack([own, *theirs]),
            _SIGNAL_SPREADS * labels.signals,
            np.full((len(own), 1), _BIAS),
            *(spread * each.places(text) for spread, each in directions),
        ]
        covariance = (words @ words.T).toarray() + sum(part @ part.T for part in dense)
        duals, held_out = _fit_robustly(
            covariance,
            own + labels.signals @ _SIGNAL_PRIORS,
            labels,
        )

        trust, signals, bias, *moves = (duals @ part for part in dense)
        more, *shares = _TRUST * trust
        model = Linear.sum([(1 + more - sum(shares), base), *zip(shares, others, strict=True)])
        model = model.plus_signals(_SIGNAL_PRIORS + _SIGNAL_SPREADS * signals)
        weights, shift = self.spreads * (duals @ words), _BIAS * bias[0]
        for (spread, each), move in zip(directions, moves, strict=True):
            weights += spread * (each.weights @ move)
            shift -= spread * (each.centre @ move)
        return model.plus_text(self.slots, weights, shift), held_out


def _fit_robustly(covariance: Floats, offsets: Floats, labels: Labels) -> tuple[Floats, Floats]:
    """A label counts as far as the others bear it out, or a few slips would flatten every score."""
    weights, new = labels.weights, slice(len(offsets) - labels.reminders)
    for _ in range(_MOST_REFITS):
        duals, held_out = fit_kernel(covariance, offsets, labels.is_spam, weights, labels.groups)
        right = np.ones(len(weights))
        right[new] = np.maximum(label_noise(held_out[new], labels.is_spam[new])[1], _LEAST_WEIGHT)
        weights, before = labels.weights * right, weights
        if np.abs(np.log(weights / before)).max() < 0.5:
            break
    return duals, held_out
