"""Labels that the base model already gets right, and that adapting it must go on getting right."""

import numpy as np

from spamloop.datasets import written
from spamloop.model.adaptation import Labels
from spamloop.model.calibration import Bools
from spamloop.model.signals import signal_values
from spamloop.retrain.base import Base
from spamloop.retrain.examples import FEWEST_PER_CLASS, Examples, Positions
from spamloop.retrain.start import Start
from spamloop.text.contacts import find_contacts

_PER_CLASS = 100
# Together a base's reminders count as this many labels on familiar traffic. That falls to a
# sixteenth where half of the traffic is worded otherwise.
_WEIGHT = 1_000
_FAMILIARITY_POWER, _LEAST_FAMILIARITY = 4, 0.01
_WRITTEN, _WRITTEN_WEIGHT = 40, 0.5


def of_base(examples: Examples, rows: Positions, base: Base, start: Start) -> Labels | None:
    """Some of the base's own labels, which count as far as the traffic is worded like them.

    So on familiar traffic a few wrong labels undo little, and on other traffic the base's
    thousands of labels do not stand against the local ones.
    """
    familiarity = start.familiarity**_FAMILIARITY_POWER
    if familiarity < _LEAST_FAMILIARITY:
        return None
    firsts = np.unique(examples.groups[rows], return_index=True)[1]
    is_spam = examples.is_spam[rows[firsts]]
    picks, shares = [], []
    for side in (firsts[is_spam], firsts[~is_spam]):
        # Each stands for the rows skipped beside it, or an even sample would shift the spam rate.
        step = max(len(side) // _PER_CLASS, 1)
        picks += side[::step].tolist()
        shares += [step] * len(side[::step])
    chosen, held_out = rows[picks], base.calibration.log_odds(base.margins[picks])
    return Labels(
        examples.texts(chosen),
        examples.signals(chosen),
        examples.is_spam[chosen],
        familiarity * min(_WEIGHT / len(firsts), 1.0) * np.array(shares),
        examples.groups[chosen],
        start.share * (examples.log_odds(base.classifier, base.calibration, chosen) - held_out),
    )


def of_starter(is_spam: Bools) -> Labels | None:
    """Written texts stand in for a class with next to no labels, or all scores would shift."""
    scarce = bool(is_spam.mean() < 0.5)
    lack = 1 - int((is_spam == scarce).sum()) / FEWEST_PER_CLASS
    if lack <= 0:
        return None
    # `wrong_labels` tests the candidate on the other half.
    texts = written.reference_texts("spam" if scarce else "ham")[1::2]
    texts = texts[:: max(len(texts) // _WRITTEN, 1)]
    count = len(texts)
    return Labels(
        texts,
        signal_values(find_contacts(texts)),
        np.full(count, scarce),
        np.full(count, lack * _WRITTEN_WEIGHT),
        -1 - np.arange(count),
        np.zeros(count),
    )
