"""The one replay that scenarios, back-tests and benchmarks share.

It is delayed progressive validation: each message is judged on arrival, and its truth reaches the
filter later, and only if the filter asks. The clock jumps from one event to the next.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

import polars as pl

from spamloop.clock import ManualClock
from spamloop.config import Config
from spamloop.filter import Filter
from spamloop.records import Decision, Label, Message, StoredMessage
from spamloop.retrain.schedule import next_time
from spamloop.simulate.reviewer import Reviewer, ReviewerSettings
from spamloop.storage import holds

IN_MEMORY = "sqlite://"
PER_HOUR = 200.0
PROMPT_REVIEWER = ReviewerSettings()

# Messages this close in time share a batch, and the loop acts between batches.
_STEP_SECONDS = 360.0
_BATCH = 250
# A longer log is replayed in coarser steps, so that it takes minutes and not days.
_LONG_LOG = 20_000
_MOST_STEPS = 5_000
_MOST_FULL_BATCHES = 500
_MOST_RETRAININGS = 100
_PAGE = 10_000


def replay(
    spam_filter: Filter,
    clock: ManualClock,
    messages: Sequence[Message],
    truths: Sequence[Label | None] | None = None,
    reviewer: ReviewerSettings = PROMPT_REVIEWER,
    *,
    per_hour: float = PER_HOUR,
    away: Sequence[range] = (),
    frozen: bool = False,
    rewrite: Callable[[int, Message], Message] | None = None,
    on_progress: Callable[[int], None] = lambda messages: None,
) -> pl.DataFrame:
    """Send `messages` in order through `spam_filter`, which was opened with `clock`.

    Each arrives at its `sent_at`; if none has one, `per_hour` arrive from now on. Ids are
    optional, and must be new. Nobody reviews while the latest message's position is in a range
    of `away`. A `frozen` filter has no reviewer and no scheduler. `rewrite` may change the
    message at a position just before it is sent. `on_progress` is told the size of each batch.

    Gives a row for each message: `id`, `text`, `sender`, `account`, `truth`, `at` (seconds),
    `p_spam`, `route`, the kind of `cause`, `model_version`, the reviewer's `answer`, and the final
    `folder`, null while it is held.
    """
    truths = [None] * len(messages) if truths is None else truths
    times = arrival_times(messages, clock.now(), per_hour)
    person = Reviewer(spam_filter, reviewer)
    loop = _Loop(spam_filter, clock, person, away, retraining_gap(len(messages)))
    texts: list[str] = []
    decisions: list[Decision] = []
    for rows in _batches(times):
        if not frozen:
            loop.run_until(times[rows.start], rows.start)
        clock.advance(times[rows[-1]] - clock.now())
        batch = [rewrite(row, messages[row]) if rewrite else messages[row] for row in rows]
        decisions += spam_filter.process(batch)
        texts += (message.text for message in batch)
        person.truths.update((decisions[row].id, truth) for row in rows if (truth := truths[row]))
        on_progress(len(rows))
    if not frozen:
        loop.finish(len(messages))

    ids = [decision.id for decision in decisions]
    folders = {stored.id: stored.folder for stored in _newest(spam_filter, len(ids))}
    return pl.DataFrame(
        [
            pl.Series("id", ids, pl.String),
            pl.Series("text", texts, pl.String),
            pl.Series("sender", [message.sender for message in messages], pl.String),
            pl.Series("account", [message.account for message in messages], pl.String),
            pl.Series("truth", truths, pl.String),
            pl.Series("at", times, pl.Float64),
            pl.Series("p_spam", [one.p_spam for one in decisions], pl.Float64),
            pl.Series("route", [one.route for one in decisions], pl.String),
            pl.Series("cause", [one.cause.kind for one in decisions], pl.String),
            pl.Series("model_version", [one.model_version for one in decisions], pl.Int64),
            pl.Series("answer", list(map(person.answers.get, ids)), pl.String),
            pl.Series("folder", [folders[id] for id in ids], pl.String),
        ]
    )


def for_replay(config: Config) -> Config:
    """The user's settings, less those that would hide the result or act outside the replay."""
    return config.updated(
        {"routing": {"shadow": False}, "notify": {"addresses": ()}, "storage": {"keep_days": None}}
    )


def arrival_times(messages: Sequence[Message], start: float, per_hour: float) -> list[float]:
    """Time never runs backwards: a message with no time or an earlier one follows the last.

    >>> arrival_times([Message("a", sent_at=at) for at in (5.0, None, 3.0, 9.0)], 0.0, 200)
    [5.0, 5.0, 5.0, 9.0]
    >>> arrival_times([Message("a")] * 3, 100.0, 60)
    [100.0, 160.0, 220.0]
    """
    if all(message.sent_at is None for message in messages):
        return [start + 3600 * row / per_hour for row in range(len(messages))]
    return [start := max(start, message.sent_at or start) for message in messages]


def retraining_gap(length: int) -> int:
    """The fewest messages between two retrainings, late in a log of `length` messages."""
    return length // _MOST_RETRAININGS if length > _LONG_LOG else 0


def _batches(times: Sequence[float]) -> Iterator[range]:
    step, start = _STEP_SECONDS, 0
    if len(times) > _LONG_LOG:
        # By the middle of the log, so that one stray date does not widen every step.
        middle_half = times[3 * len(times) // 4] - times[len(times) // 4]
        step = max(step, 2 * middle_half / _MOST_STEPS)
    largest = max(_BATCH, len(times) // _MOST_FULL_BATCHES)
    while start < len(times):
        stop = bisect_left(times, times[start] + step, start, min(start + largest, len(times)))
        yield range(start, stop)
        start = stop


class _Loop:
    """What happens between batches: the reviewer answers, and the scheduler ticks."""

    def __init__(
        self,
        spam_filter: Filter,
        clock: ManualClock,
        reviewer: Reviewer,
        away: Sequence[range],
        gap: int,
    ) -> None:
        self._filter, self._clock, self._reviewer = spam_filter, clock, reviewer
        self._away, self._gap = away, gap
        self._last_run, self._answers_learnt, self._rest_until = clock.now(), 0, 0

    def run_until(self, end: float, arrived: int) -> None:
        """Act now, and at each later time before `end` when something falls due."""
        wake = self._clock.now()
        while arrived and wake <= end:
            # Whatever falls due shortly before the next batch is done once, as it begins.
            is_last = end - wake < _STEP_SECONDS
            self._clock.advance((end if is_last else wake) - self._clock.now())
            next_answer = self._act(arrived)
            if is_last:
                return
            wake = min(next_answer, self._next_tick())

    def finish(self, arrived: int) -> None:
        self._rest_until = 0
        self._act(arrived)

    def _act(self, arrived: int) -> float:
        """Returns when the reviewer next has something to answer."""
        now = self._clock.now()
        is_away = any(arrived - 1 in rows for rows in self._away)
        next_answer = math.inf if is_away else self._reviewer.work(now, arrived)
        if arrived >= self._rest_until and self._filter.tick(report_missed=False):
            self._last_run, self._answers_learnt = now, len(self._reviewer.answers)
            # Early labels teach the most, so the gap opens gradually.
            self._rest_until = arrived + min(self._gap, arrived // 5)
        return next_answer

    def _next_tick(self) -> float:
        """When a hold ends, or the schedule has labels to learn from."""
        config = self._filter.config
        with self._filter.database.read() as connection:
            times = [holds.next_deadline(connection) or math.inf]
        if len(self._reviewer.answers) > self._answers_learnt:
            times.append(next_time(config.schedule, self._last_run))
        return min((at for at in times if at > self._clock.now()), default=math.inf)


def _newest(spam_filter: Filter, count: int) -> Iterator[StoredMessage]:
    before = None
    for done in range(0, count, _PAGE):
        page = spam_filter.messages(before=before, limit=min(_PAGE, count - done))
        yield from page
        before = page[-1].id
