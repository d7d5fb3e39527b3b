"""The default kind's scorer: hashed features, and a weight for each disguise."""

from collections.abc import Sequence

import numpy as np

from spamloop.arrays import Array, Floats
from spamloop.model import features as f
from spamloop.model.weighing import new_memo, weigh
from spamloop.records import Disguise, Reason
from spamloop.text.reader.batch import TokenBatch
from spamloop.text.words import token_reasons

# The search for a long text's worst passage is tuned to margins this many times smaller than
# log-odds. So every stored model keeps to that scale.
LOG_ODDS_PER_MARGIN = 4.0

# A seed set has next to no disguises, so each starts out as evidence. Labels can overrule that.
_ANY_DISGUISE_PRIOR = 0.25
_DISGUISES = {
    Disguise.LEET: ("digits or signs for letters", 0.1),
    Disguise.LOOK_ALIKE: ("look-alike letters", 0.1),
    Disguise.INVISIBLE: ("invisible characters", 0.1),
    Disguise.STYLED: ("styled letters", 0.0),
    Disguise.SPLIT_WORD: ("split words", 0.1),
    Disguise.HIDDEN_NUMBER: ("a disguised number", 0.15),
    Disguise.HIDDEN_LINK: ("a disguised link", 0.15),
    Disguise.PICTURE: ("a pointer to a picture", 0.15),
}


def disguise_priors() -> Floats:
    """The starting weights of the slots from `DISGUISE_SLOT` on."""
    return np.array([*(_DISGUISES[disguise][1] for disguise in Disguise), _ANY_DISGUISE_PRIOR])


class DefaultScorer:
    def __init__(self, weights: Array, bias: float) -> None:
        self.weights, self.bias = weights, bias
        self._memo = new_memo()

    def margins(self, texts: Sequence[str], batch: TokenBatch) -> Floats:
        return self.bias + weigh(batch, self.weights, self._memo)[0]

    def reasons(self, text: str, batch: TokenBatch) -> list[Reason]:
        parts = weigh(batch, self.weights, self._memo, itemise=True)[1]
        found = list(Disguise(int(batch.disguises[0])))
        reasons = token_reasons(text, batch, parts)
        for disguise in found:
            own = float(self.weights[f.DISGUISE_SLOT + disguise.bit_length() - 1])
            shared = float(self.weights[f.ANY_DISGUISE_SLOT]) / len(found)
            reasons.append(Reason(0, 0, "", _DISGUISES[disguise][0], own + shared))
        return reasons
