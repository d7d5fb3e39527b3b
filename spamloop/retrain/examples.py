"""The current labels as arrays, with what each counts for in training and in calibration."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from spamloop.errors import TrainingError
from spamloop.model.calibration import Bools, Floats
from spamloop.model.duplicates import near_duplicate_groups
from spamloop.records import Alarm, Flag
from spamloop.storage import alarms, labels, ledger, traffic
from spamloop.storage.database import Connection

FEWEST_PER_CLASS = 5

# A label from the traffic says more about today than a row of a training file.
_TRAFFIC_WEIGHT = 3.0
# Evidence halves with each so many newer labels, or with each quarter of them if that is more.
_HALF_LIFE_LABELS = 120
_BEFORE_ALARM = 0.3
_RECENT_MESSAGES = 2_000
_MOST_COPIES = 5
_RECENT_ALARMS = 20
_ALARM_GAP_MESSAGES = 2_000
_ALARM_MEMORY_MESSAGES = 5_000


@dataclass(frozen=True, slots=True)
class Examples:
    """`sampling_weight` is 1/chance for labels that the filter asked for, and 0 for the rest."""

    texts: list[str]
    is_spam: Bools
    is_seed: Bools
    first_event: NDArray[np.int64]
    sampling_weight: Floats
    freshness: Floats
    recent_traffic: list[str]
    recent_alarms: set[str]
    last_label_id: int

    @property
    def training_weight(self) -> Floats:
        return np.where(self.is_seed, 1.0, 1.0 + (_TRAFFIC_WEIGHT - 1.0) * self.freshness)

    def groups(self) -> NDArray[np.int64]:
        groups = near_duplicate_groups(self.texts)
        if min(len(np.unique(groups[side])) for side in (self.is_spam, ~self.is_spam)) >= 2:
            return groups
        # One campaign cannot be held out from itself; distinct texts are the next best.
        numbers = {text: number for number, text in enumerate(self.texts)}
        return np.array([numbers[text] for text in self.texts], np.int64)


def require_both_classes(ham: int, spam: int) -> None:
    if min(ham, spam) < FEWEST_PER_CLASS:
        one_class = (ham == 0) != (spam == 0)
        cause = "Only one class is labelled" if one_class else "Too few labels"
        raise TrainingError(
            f"{cause}: {ham} ham and {spam} spam. A model needs at least {FEWEST_PER_CLASS} "
            "of each; give more to `spamloop train`."
        )


def read_examples(connection: Connection) -> Examples:
    rows = labels.examples(connection)
    ham, spam = ([row.text for row in rows if row.label == name] for name in ("ham", "spam"))
    require_both_classes(len(ham), len(spam))
    if min(len(set(ham)), len(set(spam))) < 2:
        raise TrainingError(
            "All the ham, or all the spam, is one text, so none can be held out to calibrate on. "
            "Give more to `spamloop train`."
        )
    seq = np.array([row.seq for row in rows])
    chance = np.array([row.chance or np.inf for row in rows])
    # A repeat of a labelled message goes by that label, so its score needs no calibrating.
    chance[np.array([row.flags for row in rows]) & int(Flag.FOLLOWED_LABEL) != 0] = np.inf
    is_seed = seq < 0

    newer = np.argsort(np.argsort(-seq))
    half_life = max(_HALF_LIFE_LABELS, int((~is_seed).sum()) // 4)
    freshness = 0.5 ** (newer / half_life)
    raised = alarms.latest(connection, _RECENT_ALARMS)
    if raised:
        freshness[seq < _onset(raised)] *= _BEFORE_ALARM

    # Items that nobody answered lower the chance that a label came of a draw.
    held_rate, audit_rate = traffic.response_rates(connection, int(seq[newer <= half_life].min()))
    total = ledger.read(connection).messages
    recent = traffic.texts(connection, max(total - _RECENT_MESSAGES, 0) + 1, total, 1_000)
    return Examples(
        texts=[row.text for row in rows],
        is_spam=np.array([row.label == "spam" for row in rows]),
        is_seed=is_seed,
        first_event=np.array([row.first_event for row in rows], np.int64),
        sampling_weight=1 / (chance * np.where(chance == 1, held_rate, audit_rate)),
        freshness=freshness,
        recent_traffic=_without_floods([message.text for message in recent]),
        recent_alarms={a.signal for a in raised if a.message > total - _ALARM_MEMORY_MESSAGES},
        last_label_id=labels.last_label_id(connection),
    )


def _onset(raised: list[Alarm]) -> int:
    """Where the latest run of alarms began."""
    first, *later = sorted(raised, key=lambda alarm: alarm.message)
    for earlier, alarm in pairwise([first, *later]):
        if alarm.message - earlier.message >= _ALARM_GAP_MESSAGES:
            first = alarm
    return first.since_message


def _without_floods(texts: list[str]) -> list[str]:
    """One loud campaign says nothing about the chance that some other message is spam."""
    copies: Counter[int] = Counter()
    kept = []
    for text, group in zip(texts, near_duplicate_groups(texts).tolist(), strict=True):
        copies[group] += 1
        if copies[group] <= _MOST_COPIES:
            kept.append(text)
    return kept
