"""Alarms that rest on labels, and are withdrawn with them."""

from collections.abc import Sequence

from spamloop.monitor.detectors.errors import ErrorCusum
from spamloop.records import Alarm
from spamloop.storage import alarms, traffic
from spamloop.storage.alarms import TrackedAlarm
from spamloop.storage.database import Connection
from spamloop.storage.traffic import Checked

ERRORS = ErrorCusum.signal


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
