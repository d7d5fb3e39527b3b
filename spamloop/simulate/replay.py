"""The one replay that scenarios, back-tests and benchmarks share.

It is delayed progressive validation: each message is judged on arrival, and its truth reaches the
filter later, and only if the filter asks. The clock jumps from one event to the next.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence

import polars as pl

from spamloop.clock import HOUR, MONDAY, ManualClock
from spamloop.filter import Filter
from spamloop.records import Label, Message
from spamloop.retrain.schedule import next_time
from spamloop.review import upkeep
from spamloop.simulate.reviewer import NOBODY, Reviewer, ReviewerSettings
from spamloop.storage import ledger, models, replays

IN_MEMORY = "sqlite://"
PER_HOUR = 200.0
PROMPT_REVIEWER = ReviewerSettings()

# Messages this close in time share a batch, and the loop acts between batches.
_STEP_SECONDS = 360.0
_BATCH, _FEWEST_IF_FROZEN = 250, 50
# A longer log is replayed in coarser steps, so that it takes minutes and not days.
_LONG_LOG = 20_000
_MOST_STEPS = 2_000
_MOST_FULL_BATCHES = 500
_MOST_RETRAININGS = 100
# A drift check reads all that has come since the last, so between these ticks nothing is missed.
_MESSAGES_PER_TICK, _ANSWERS_PER_TICK, _MOST_TICKS = 100, 5, 100
_DECIDED = {
    **dict.fromkeys(("id", "text", "route", "cause", "reason", "category"), pl.String()),
    **dict.fromkeys(("p_spam", "held_until"), pl.Float64()),
    "model_version": pl.Int64(),
}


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
    rewrite: Callable[[Filter, int], Message] | None = None,
    on_progress: Callable[[int], None] = lambda messages: None,
) -> pl.DataFrame:
    """Send `messages` in order through `spam_filter`, which was opened with `clock`.

    Each arrives at its `sent_at`; if none has one, `per_hour` arrive from now on. Ids are
    optional, and must be new. Nobody reviews while the latest message's position is in a range
    of `away`. A `frozen` filter has no reviewer and no scheduler. `rewrite` gives the message
    for a position just before it is sent. `on_progress` is told the size of each batch.

    The replay goes on until the last hold has ended. It gives a row for each message: `id`, `text`,
    `sender`, `account`, `truth`, `at` (seconds), `p_spam`, `route`, the kind of `cause`, its
    `reason` if that is "suspect", `category`, `model_version`, the reviewer's `answer`, `campaign`,
    `taken_for_imitation`, the final `folder`, and `delivered_after`: the seconds until it first
    reached the inbox, null if it never did.
    """
    truths = [None] * len(messages) if truths is None else truths
    times = arrival_times(messages, clock.now(), per_hour)
    # Messages with no times begin as the reviewer's week does.
    is_dated = any(message.sent_at is not None for message in messages)
    monday = MONDAY if is_dated else clock.now() - reviewer.hours[0] * HOUR
    person = Reviewer(spam_filter, NOBODY if frozen else reviewer, monday)
    loop = _Loop(spam_filter, clock, person, away, len(messages), frozen)
    first = spam_filter.database.ask(ledger.read).messages + 1
    spam_filter.database.do(models.mark_replayed, is_over=False)
    decided = []
    # The time matters little to a filter that neither learns nor asks.
    fewest = _FEWEST_IF_FROZEN if frozen and spam_filter.config.review.budget == 0 else 1
    for rows in batches(times, fewest):
        loop.run_until(times[rows.start], rows.start)
        clock.advance(times[rows[-1]] - clock.now())
        batch = [rewrite(spam_filter, row) if rewrite else messages[row] for row in rows]
        for row, message, one in zip(rows, batch, spam_filter.process(batch), strict=True):
            kind = one.other_cause.kind if one.other_cause else "score"
            reason = one.cause.detail if kind == "suspect" else None
            numbers = one.p_spam, one.held_until, one.model_version
            decided.append((one.id, message.text, one.route, kind, reason, one.category, *numbers))
            if not frozen and (truth := truths[row]):
                person.truths[one.id] = row, truth
        on_progress(len(rows))
    table = pl.DataFrame(decided, _DECIDED, orient="row")
    loop.finish(table.select(pl.col("held_until").max()).item() or 0.0, len(messages))

    with spam_filter.database.write() as connection:
        models.mark_replayed(connection, is_over=True)
        replays.date_expiries(connection, first)
        table = table.hstack(replays.fates(connection, first))
    return table.drop("held_until").with_columns(
        sender=pl.Series([message.sender for message in messages], dtype=pl.String),
        account=pl.Series([message.account for message in messages], dtype=pl.String),
        truth=pl.Series(truths, dtype=pl.String),
        at=pl.Series(times, dtype=pl.Float64),
        answer=pl.col("id").replace_strict(person.answers, default=None, return_dtype=pl.String),
        delivered_after=pl.when(route="inbox").then(0.0).otherwise("delivered_after"),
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


def batches(times: Sequence[float], fewest: int = 1) -> list[range]:
    step, ends = _STEP_SECONDS, [0]
    if len(times) > _LONG_LOG:
        # By the middle of the log, so that one stray date does not widen every step.
        middle_half = times[3 * len(times) // 4] - times[len(times) // 4]
        step = max(step, 2 * middle_half / _MOST_STEPS)
    largest = max(_BATCH, len(times) // _MOST_FULL_BATCHES)
    while (start := ends[-1]) < len(times):
        low, high = (min(start + size, len(times)) for size in (fewest, largest))
        ends.append(bisect_left(times, times[start] + step, low, high))
    return list(map(range, ends, ends[1:]))


class _Loop:
    """What happens between batches: holds end, the reviewer answers, and the scheduler ticks.

    The clock does not stop for a deadline. Every batch, answer and tick first ends the holds that
    are overdue, and they are dated afterwards.
    """

    def __init__(
        self,
        spam_filter: Filter,
        clock: ManualClock,
        reviewer: Reviewer,
        away: Sequence[range],
        length: int,
        frozen: bool,
    ) -> None:
        self._filter, self._clock, self._reviewer = spam_filter, clock, reviewer
        self._away, self._gap, self._frozen = away, retraining_gap(length), frozen
        self._messages_per_tick = max(_MESSAGES_PER_TICK, length // _MOST_TICKS)
        self._ticked_at = (0, 0)
        self._last_run, self._answers_learnt, self._rest_until = clock.now(), 0, 0

    def run_until(self, end: float, arrived: int) -> None:
        """Act now, and at each later time before `end` when something falls due."""
        wake = self._clock.now()
        while arrived and wake <= end and not self._frozen:
            # Whatever falls due shortly before the next batch is done once, as it begins.
            is_last = end - wake < _STEP_SECONDS
            self._clock.advance((end if is_last else wake) - self._clock.now())
            wake = self._act(arrived)
            if is_last:
                return

    def finish(self, last_deadline: float, arrived: int) -> None:
        self._rest_until = 0
        end = max(last_deadline, self._clock.now())
        self.run_until(end, arrived)
        self._clock.advance(end - self._clock.now())
        upkeep.expire_overdue(self._filter.database, self._filter.config, end)

    def _act(self, arrived: int) -> float:
        """Returns when there is next something to do."""
        now = self._clock.now()
        is_away = any(arrived - 1 in rows for rows in self._away)
        next_answer = math.inf if is_away else self._reviewer.work(now, arrived)
        answers, (arrived_then, answers_then) = len(self._reviewer.answers), self._ticked_at
        if arrived >= self._rest_until and (
            arrived - arrived_then >= self._messages_per_tick
            or answers - answers_then >= _ANSWERS_PER_TICK
            or self._next_retraining() <= now
        ):
            self._ticked_at = arrived, answers
            if self._filter.tick():
                self._last_run, self._answers_learnt = now, answers
                # Early labels teach the most, so the gap opens gradually.
                self._rest_until = arrived + min(self._gap, arrived // 5)
        retraining = self._next_retraining()
        return min(next_answer, retraining) if retraining > now else next_answer

    def _next_retraining(self) -> float:
        """When the schedule has labels to learn from."""
        if len(self._reviewer.answers) == self._answers_learnt:
            return math.inf
        return next_time(self._filter.config.schedule, self._last_run)
