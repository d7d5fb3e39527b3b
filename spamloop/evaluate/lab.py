"""The scores that the page's threshold lab plays with. No text goes into them."""

from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from spamloop.evaluate.trial import GroupedTexts
from spamloop.model.calibration import Floats
from spamloop.model.version import Model
from spamloop.simulate.attacks import ATTACKS, apply_attacks

_STACKED = ("no_small_print", "rewording", "picture", "cover_story")
_MOST_ATTACKED = 1000
_MOST_EXACT = 20_000


def lab_scores(candidate: Model, test: GroupedTexts, seed: int) -> dict[str, Any]:
    """Tallies of log-odds for the ham, the spam, and the same spam under each attack."""
    ham, spam = (test[np.flatnonzero(side)].texts for side in (~test.is_spam, test.is_spam))
    targets = Random(seed).sample(spam, min(len(spam), _MOST_ATTACKED))

    def attacked(names: Sequence[str]) -> list[tuple[float, int]]:
        random = Random(seed)
        return _tally(
            candidate.text_log_odds([apply_attacks(names, t, random, ham) for t in targets])
        )

    return {
        "calibrated_rate": candidate.calibration.spam_rate,
        "ham": _tally(candidate.text_log_odds(ham)),
        "spam": _tally(candidate.text_log_odds(spam)),
        "attacks": [
            {"name": " + ".join(names).replace("_", " "), "spam": attacked(names)}
            for names in (_STACKED, *((name,) for name in ATTACKS))
        ],
    }


def _tally(log_odds: Floats) -> list[tuple[float, int]]:
    # Coarser scores keep the page of a large file small.
    rounded = log_odds.clip(-30, 30).round(5 if len(log_odds) <= _MOST_EXACT else 2)
    values, counts = np.unique(rounded, return_counts=True)
    return list(zip(values.tolist(), counts.tolist(), strict=True))
