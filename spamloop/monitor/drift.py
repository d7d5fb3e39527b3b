"""Drift monitors that can be looked at again and again without crying wolf.

Without labels: a window-limited likelihood ratio test on the share of marked messages, against
earlier traffic, or at first against the seed set. With labels: a CUSUM of surprise.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from spamloop.model.version import CalibrationBounds
from spamloop.records import ANY_DISGUISE, Alarm, Flag
from spamloop.storage import alarms, labels, ledger, models, state, traffic
from spamloop.storage.database import Connection, Database

DISGUISES, SPAM_LIKE, ERRORS = "disguises", "spam-like scores", "errors"
SIGNALS = {
    DISGUISES: ANY_DISGUISE,
    "novel words": int(Flag.NOVEL),
    "long messages": int(Flag.LONG),
    "ambiguous scores": int(Flag.AMBIGUOUS),
    SPAM_LIKE: int(Flag.SPAM_LIKE),
}
# An alarm keeps the loop alert for this many messages.
ALERT_MESSAGES = 1_000

_STATE = "drift"
_BLOCK = 50
_WINDOW_BLOCKS = 16
_BASELINE_MESSAGES = 4_000
# A check reads no more than this, so at high volume the monitors watch a sample.
_MOST_PER_CHECK = 5_000
# One look at one window passes this by chance about once in 100,000.
_LOG_RATIO_LIMIT = 9.0
_SMALLEST_RATIO = 1.5
# With calibrated scores, a false alarm comes on average no sooner than in e^7 = 1,100 labels.
_SURPRISE_LIMIT = 7.0
_LABEL_SLACK = 0.02


@dataclass
class RateChangeDetector:
    """One signal: its baseline, and [first message, hits] for each recent block."""

    hits: float
    size: float
    blocks: list[list[int]] = field(default_factory=list)

    def observe(self, first: int, hits: int, either_way: bool) -> tuple[int, float, float] | None:
        """If the rate has changed: since which message, from what and to what."""
        self.blocks.append([first, hits])
        if len(self.blocks) > _WINDOW_BLOCKS:
            kept = min(1.0, _BASELINE_MESSAGES / self.size)
            self.hits = kept * self.hits + self.blocks.pop(0)[1]
            self.size = kept * self.size + _BLOCK
        total_hits = self.hits + sum(hits for _, hits in self.blocks)
        total = self.size + _BLOCK * len(self.blocks)
        best, change, recent_hits = _LOG_RATIO_LIMIT, None, 0
        for length, (since, block_hits) in enumerate(reversed(self.blocks), 1):
            recent_hits += block_hits
            recent = length * _BLOCK
            before, after = (total_hits - recent_hits) / (total - recent), recent_hits / recent
            rose, fell = after > _SMALLEST_RATIO * before, before > _SMALLEST_RATIO * after
            log_ratio = (
                _log_likelihood(recent_hits, recent)
                + _log_likelihood(total_hits - recent_hits, total - recent)
                - _log_likelihood(total_hits, total)
            )
            if (rose or (fell and either_way)) and log_ratio > best:
                best, change = log_ratio, (since, before, after, recent)
        if change is None:
            return None
        since, before, after, recent = change
        self.hits, self.size, self.blocks = after * recent, recent, []
        return since, before, after


@dataclass
class ErrorCusum:
    """Evidence, since it was last zero, that labels contradict the scores more than they should."""

    total: float = 0.0
    since: int = 0
    labels: int = 0
    expected: float = 0.0
    wrong: int = 0

    def observe(self, seq: int, p_spam: float, is_spam: bool) -> None:
        expected = max(min(p_spam, 1 - p_spam), _LABEL_SLACK)
        drifted = expected + 0.3 * (1 - expected)
        wrong = is_spam != (p_spam >= 0.5)
        self.total += math.log(drifted / expected if wrong else (1 - drifted) / (1 - expected))
        self.since = min(self.since or seq, seq)
        self.labels += 1
        self.expected += expected
        self.wrong += wrong


def rates(flags: NDArray[np.int64]) -> dict[str, float]:
    return {name: float(np.mean(flags & bits != 0)) for name, bits in SIGNALS.items()}


def onset(raised: Sequence[Alarm]) -> int:
    """Where the latest episode began. Alarms less than two alert periods apart make one episode."""
    first, *later = sorted(raised, key=lambda alarm: alarm.message)
    for earlier, alarm in pairwise([first, *later]):
        if alarm.message - earlier.message >= 2 * ALERT_MESSAGES:
            first = alarm
    return first.since_message


def check(database: Database, now: float) -> list[Alarm]:
    """Look at what has come since the last check, and record any alarm."""
    with database.read() as connection:
        totals, stored = ledger.read(connection), state.get(connection, _STATE, {})
        unread = totals.messages - stored.get("message", 0)
        nothing_new = unread < _BLOCK and labels.last_label_id(connection) == stored.get(
            "label_mark"
        )
        if totals.active_version is None or nothing_new:
            return []
        # Not under the write lock, where it would hold up scoring.
        raised, advanced = _advance(connection, totals.active_version, now)
    with database.write() as connection:
        if state.get(connection, _STATE, {}) != stored:
            return []  # Another process has looked meanwhile.
        state.put(connection, _STATE, advanced)
        for alarm in raised:
            alarms.add(connection, alarm)
        if raised:
            ledger.update(connection, alert_until=ledger.read(connection).messages + ALERT_MESSAGES)
        return raised


def _advance(connection: Connection, version: int, now: float) -> tuple[list[Alarm], object]:
    stored, total = state.get(connection, _STATE, {}), ledger.read(connection).messages
    read_to = stored.get("message", 0)
    if read_to:
        watches = {name: RateChangeDetector(**values) for name, values in stored["watches"].items()}
    else:
        try:
            seed = CalibrationBounds.from_json(models.get(connection, version).evidence)
        except (ValueError, KeyError, TypeError):
            return [], stored  # A damaged version must not stop the run that mends it.
        size = min(seed.seed_size, _BASELINE_MESSAGES)
        watches = {
            name: RateChangeDetector(rate * size, size) for name, rate in seed.seed_rates.items()
        }

    raised = []
    arrivals = traffic.arrivals(connection, read_to + 1, total, _MOST_PER_CHECK)
    for end in range(_BLOCK, len(arrivals) + 1, _BLOCK):
        block = arrivals[end - _BLOCK : end]
        first, read_to = read_to + 1, block[-1].seq
        for name, watch in watches.items():
            hits = sum(1 for arrival in block if arrival.flags & SIGNALS[name])
            if change := watch.observe(first, hits, either_way=name == SPAM_LIKE):
                since, before, after = change
                raised.append(Alarm(now, read_to, since, name, before, after))

    surprise, label_mark = (
        ErrorCusum(**stored.get("surprise", {})),
        labels.last_label_id(connection),
    )
    unread_labels = max(stored.get("label_mark", 0), label_mark - _MOST_PER_CHECK)
    for example in labels.examples(connection, unread_labels):
        # A volunteered correction is a mistake by definition, so it says nothing of their rate.
        if example.chance is None or example.p_spam is None:
            continue
        surprise.observe(example.seq, example.p_spam, example.label == "spam")
        if surprise.total > _SURPRISE_LIMIT:
            before, after = surprise.expected / surprise.labels, surprise.wrong / surprise.labels
            raised.append(Alarm(now, total, surprise.since, ERRORS, before, after))
        if not 0 < surprise.total <= _SURPRISE_LIMIT:
            surprise = ErrorCusum()

    return raised, {
        "message": read_to,
        "label_mark": label_mark,
        "watches": {name: asdict(watch) for name, watch in watches.items()},
        "surprise": asdict(surprise),
    }


def _log_likelihood(hits: float, size: float) -> float:
    return sum(part * math.log(part / size) for part in (hits, size - hits) if part > 1e-9)
