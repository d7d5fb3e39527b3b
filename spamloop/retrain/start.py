"""Where adaptation starts: the base, the starter, or between them, by which knows the traffic."""

from dataclasses import dataclass, replace

import numpy as np

from spamloop.model import version
from spamloop.model.calibration import Calibration
from spamloop.model.linear import LOG_ODDS_PER_MARGIN, Linear
from spamloop.model.starter import Starter
from spamloop.model.trained import Trained
from spamloop.records import Flag
from spamloop.retrain.base import Base

FEWEST_MESSAGES = 30
# The base gives way to the starter as its familiarity with the traffic falls over this range.
_FOREIGN, _FAMILIAR = 0.4, 0.75


@dataclass(frozen=True, slots=True)
class Start:
    """`share` is the base's part in it. `familiarity`, from 0 to 1, is how often the base knows a
    message's words, against how often it knew those of its own held-out texts."""

    classifier: Trained
    calibration: Calibration
    alternatives: list[Linear]
    share: float
    familiarity: float


def choose(base: Base | None, starter: Starter | None, traffic: list[str]) -> Start:
    if not base:
        assert starter
        return Start(starter.classifier, starter.evidence.calibration, [], 0.0, 0.0)
    known = usual = max(float(np.mean(base.flags & Flag.NOVEL == 0)), 0.01)
    if len(traffic) >= FEWEST_MESSAGES:
        known = _known_share(base.classifier, traffic)
    familiarity = min(known / usual, 1.0)
    if not starter:
        return Start(base.classifier, base.calibration, [], 1.0, familiarity)
    theirs = Linear.of(starter.classifier, starter.evidence.calibration)
    if familiarity >= _FAMILIAR or _known_share(starter.classifier, traffic) <= known:
        return Start(base.classifier, base.calibration, [theirs], 1.0, familiarity)

    own = Linear.of(base.classifier, base.calibration)
    share = max(familiarity - _FOREIGN, 0.0) / (_FAMILIAR - _FOREIGN)
    vocabulary = base.classifier.vocabulary | starter.classifier.vocabulary
    blend = Linear.sum([(share, own), (1 - share, theirs)]).classifier(vocabulary)
    line = replace(starter.evidence.calibration, slope=LOG_ODDS_PER_MARGIN, intercept=0.0)
    return Start(blend, line, [theirs] if share else [], share, familiarity)


def _known_share(classifier: Trained, texts: list[str]) -> float:
    read = classifier.read(texts)
    return float(np.mean(version.flags(read, read.margins) & Flag.NOVEL == 0))
