"""Decides whether a candidate replaces the active model.

It does unless it is shown to be worse. Demanding proof that it is better would hold up recovery,
because an attack must be answered on a few dozen labels.
"""

import numpy as np

from spamloop.model.calibration import Bools, Floats
from spamloop.model.version import Model
from spamloop.retrain.calibrate import sampling_weights
from spamloop.retrain.candidate import Candidate
from spamloop.retrain.examples import Examples

# Log loss per label that a candidate may be worse by: its held-out scores come from models that
# learnt from less than it did.
_TOLERANCE = 0.02
_STANDARD_ERRORS = 2.5
# Losses are bounded, so that one wrong label cannot decide the comparison.
_LARGEST_LOSS = 4.6


def compare(
    candidate: Candidate, active: Model, active_label_id: int, examples: Examples
) -> tuple[bool, str]:
    """Paired, on the labels of campaigns that the active model has not learnt from."""
    older = np.array([row.first_event <= active_label_id for row in examples.rows], np.bool_)
    unseen = ~np.isin(examples.groups[candidate.scored], examples.groups[older])
    rows, count = candidate.scored[unseen], int(unseen.sum())
    if count < 2:
        return True, "No sign of wrong labels, and too few new campaigns to compare on."
    is_spam = examples.is_spam[rows]
    weights = sampling_weights(np.array([examples.rows[row].chance or 1.0 for row in rows]))
    new = _log_loss(candidate.held_out[unseen], is_spam)
    old = _log_loss(examples.log_odds(active.classifier, active.calibration, rows), is_spam)
    figures = (
        f"log loss {np.average(new, weights=weights):.3f} against "
        f"{np.average(old, weights=weights):.3f} on {count:,} held-out labels"
    )
    excess = np.average(new - old, weights=weights)
    spread = np.sqrt(np.average((new - old - excess) ** 2, weights=weights))
    uncertainty = _STANDARD_ERRORS * spread / np.sqrt(max(weights.sum() - 1, 0.01))
    if excess - uncertainty > _TOLERANCE:
        return False, f"Worse than the active model: {figures}."
    verdict = "Better than" if excess + uncertainty < 0 else "Not shown to be worse than"
    return True, f"{verdict} the active model: {figures}."


def _log_loss(log_odds: Floats, is_spam: Bools) -> Floats:
    return np.minimum(np.logaddexp(0.0, np.where(is_spam, -log_odds, log_odds)), _LARGEST_LOSS)
