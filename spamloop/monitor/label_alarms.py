"""Alarms on labels that contradict the scores too often. They are withdrawn with the labels."""

import math
from collections.abc import Sequence

from spamloop.records import Alarm
from spamloop.storage import alarms, traffic
from spamloop.storage.alarms import TrackedAlarm
from spamloop.storage.database import Connection
from spamloop.storage.traffic import Checked

ERRORS = "errors"


class ErrorCusum:
    """Page's CUSUM (1954) of the log-likelihood ratio of "drifted" against "calibrated".

    >>> cusum = ErrorCusum()
    >>> [cusum.update(p_spam=0.01, is_spam=True) for _ in range(3)]
    [False, False, True]
    """

    def __init__(self, *, limit: float = 7.0, slack: float = 0.02, drift: float = 0.3) -> None:
        """
        limit: With calibrated scores a false alarm takes at least e^limit labels on average.
        slack: The share of mistakes allowed to any score, since reviewers slip too.
        drift: The share of right answers that the alternative turns wrong.
        """
        self.limit, self.slack, self.drift = limit, slack, drift
        self.total = 0.0

    def expected(self, p_spam: float) -> float:
        """The chance of a mistake at this score."""
        return max(min(p_spam, 1 - p_spam), self.slack)

    def update(self, p_spam: float, is_spam: bool) -> bool:
        """Take one label, and tell whether the evidence has passed the limit."""
        expected = self.expected(p_spam)
        drifted = expected + self.drift * (1 - expected)
        wrong = is_spam != (p_spam >= 0.5)
        step = math.log(drifted / expected if wrong else 1 - self.drift)
        self.total = max(self.total + step, 0.0)
        return self.total > self.limit


def surprises(checked: Sequence[Checked]) -> tuple[list[list[Checked]], list[Checked]]:
    """The runs of labels that passed the limit, and the run that is still undecided."""
    cusum, passed = ErrorCusum(), []
    run: dict[object, Checked] = {}
    for label in checked:
        # One mistake about one campaign is evidence once.
        campaign = label.campaign or ("alone", label.seq)
        if campaign in run:
            continue
        run[campaign] = label
        if alarmed := cusum.update(label.p_spam, label.is_spam):
            passed.append(list(run.values()))
        if alarmed or not cusum.total:
            cusum, run = ErrorCusum(), {}
    return passed, list(run.values())


def alarm_for(run: Sequence[Checked], total: int, now: float) -> TrackedAlarm:
    wrong = [label.seq for label in run if label.is_spam != (label.p_spam >= 0.5)]
    expected = sum(ErrorCusum().expected(label.p_spam) for label in run)
    alarm = Alarm(now, total, min(wrong), ERRORS, expected / len(run), len(wrong) / len(run))
    return TrackedAlarm(alarm, "open", max(wrong), len(wrong), [label.seq for label in run])


def unfounded(connection: Connection, after_event: int) -> list[TrackedAlarm]:
    """The alarms that have lost labels since that event, and would not be raised without them."""
    cancelled = traffic.cancelled_after(connection, after_event)
    return [
        tracked
        for tracked in (alarms.tracked(connection, signal=ERRORS) if cancelled else ())
        if cancelled.intersection(tracked.marker)
        and not surprises(traffic.checked_among(connection, tracked.marker))[0]
    ]
