"""The base model: what imports and old labels teach, before recent labels adapt it."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spamloop.config import Config
from spamloop.datasets import written
from spamloop.model import training, version
from spamloop.model.calibration import Bools, Calibration, Floats, fit_calibration
from spamloop.model.linear import LOG_ODDS_PER_MARGIN, Linear
from spamloop.model.logistic import fit_logistic
from spamloop.model.starter import Starter
from spamloop.model.trained import Trained
from spamloop.retrain.examples import Examples, Positions

# The prior of a blend: the factor on the starter's log-odds, that on the margin learnt from the
# labels, and the bias. It decides while labels are few.
_BLEND_MEANS, _BLEND_SPREADS = np.array([0.8, 3.0, 0.0]), np.array([0.4, 2.0, 2.0])
# Labels with no business texts would teach that digits, links and formal words mean spam. So a few
# of the starter's codes and notices join them as ham: too few to outvote labels that disagree.
_LABELS_PER_NOTICE, _MOST_NOTICES = 20, 300

_last: dict[bytes, "Base"] = {}


@dataclass(frozen=True, slots=True)
class Base:
    """`margins` and `flags` are of each text that it was fitted on, held out."""

    classifier: Trained
    calibration: Calibration
    margins: Floats
    flags: NDArray[np.int64]


def fit_base(examples: Examples, rows: Positions, config: Config, starter: Starter | None) -> Base:
    """The last result is kept, since most retrainings change only the recent labels."""
    texts, is_spam = examples.texts(rows), examples.is_spam[rows]
    settings = config.model, config.seed, config.region, starter and starter.evidence
    inputs = texts, [examples.rows[at].sender for at in rows], is_spam.tolist(), settings
    key = hashlib.blake2b(ascii(inputs).encode()).digest()
    if (base := _last.get(key)) is None:
        base = _fit(examples, rows, config, starter)
        _last.clear()
        _last[key] = base
    return base


def _fit(examples: Examples, rows: Positions, config: Config, starter: Starter | None) -> Base:
    texts, is_spam = examples.texts(rows), examples.is_spam[rows]
    groups = _splittable(examples.groups[rows], texts, is_spam)
    count = min(len(rows) // _LABELS_PER_NOTICE, _MOST_NOTICES) if starter else 0
    fit = training.fit_out_of_fold(
        config.model,
        [*texts, *written.notices(count)],
        np.append(is_spam, np.zeros(count, np.bool_)),
        np.append(groups, groups.max() + 1 + np.arange(count)),
        seed=config.seed,
    )
    classifier, margins = fit.classifier, fit.held_out.margins[: len(rows)]
    if starter:
        theirs, line = starter.classifier, starter.evidence.calibration
        prior = line.log_odds(theirs.margins_with(texts, examples.signals(rows)))
        columns, ones = np.column_stack([prior, margins, np.ones(len(rows))]), np.ones(len(rows))
        change = fit_logistic(columns * _BLEND_SPREADS, columns @ _BLEND_MEANS, is_spam, ones)
        share, slope, bias = np.maximum(_BLEND_MEANS + _BLEND_SPREADS * change, [0, 0, -np.inf])
        own = Linear.of(classifier, Calibration(slope, bias, 0.5))
        blend = Linear.sum([(share, Linear.of(theirs, line)), (1, own)])
        classifier = blend.classifier(classifier.vocabulary)
        margins = columns @ [share, slope, bias] / LOG_ODDS_PER_MARGIN
        calibration = Calibration(LOG_ODDS_PER_MARGIN, 0.0, float(is_spam.mean()))
    else:
        calibration = fit_calibration(margins, is_spam)
    flags = version.flags(fit.held_out, np.pad(calibration.log_odds(margins), (0, count)))
    return Base(classifier, calibration, margins, flags[: len(rows)])


def _splittable(groups: NDArray[np.int64], texts: list[str], is_spam: Bools) -> NDArray[np.int64]:
    if min(len(np.unique(groups[side])) for side in (is_spam, ~is_spam)) >= 2:
        return groups
    # One campaign cannot be held out from itself; distinct texts are the next best.
    numbers = {text: number for number, text in enumerate(texts)}
    return np.array([numbers[text] for text in texts], np.int64)
