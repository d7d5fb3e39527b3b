"""A simulated person at the queue: the only way by which the truth reaches the filter."""

import math
from collections.abc import Mapping
from random import Random
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from spamloop.clock import DAY, HOUR
from spamloop.config import Config, Number, Section, Share, WholeNumber, validate
from spamloop.filter import Filter
from spamloop.records import Label
from spamloop.review import upkeep
from spamloop.storage import queue

NAME = "simulated reviewer"
_ONE_PERSON_PER_DAY = 40
_OPPOSITE: dict[Label, Label] = {"ham": "spam", "spam": "ham"}

Hour = Annotated[WholeNumber, Field(le=24)]


class ReviewerSettings(Section):
    """`budget` is the most answers for each message that has arrived, and `per_day` for each day
    of work. `hours` are in UTC and may span midnight. The week's `days` begin on Monday."""

    budget: Share = 1.0
    per_day: Annotated[Number, Field(ge=0)] | None = None
    hours: tuple[Hour, Hour] = (0, 24)
    days: Annotated[WholeNumber, Field(ge=1, le=7)] = 7
    delay_minutes: Annotated[Number, Field(ge=0)] = 15.0
    error_rate: Share = 0.0

    @model_validator(mode="after")
    def _has_hours(self) -> Self:
        if self.hours[0] == self.hours[1]:
            raise ValueError("hours must be [first, end], such as [9, 17] or [0, 24]")
        return self

    def in_words(self) -> str:
        """
        >>> ReviewerSettings(per_day=40, hours=(9, 17), days=5).in_words()
        'on weekdays from 9:00 to 17:00 UTC with time for 40 labels a day'
        """
        days = {5: "on weekdays", 7: "every day"}.get(self.days, f"on {self.days} of 7 days")
        hours = " from {}:00 to {}:00 UTC".format(*self.hours) * (self.hours != (0, 24))
        capacity = "" if self.per_day is None else f" with time for {self.per_day:,g} labels a day"
        return days + hours + capacity


NOBODY = ReviewerSettings(per_day=0)


def one_person(config: Config, changes: Mapping[str, Any]) -> ReviewerSettings:
    """On weekdays from nine to five, with the capacity that the settings state, if they do."""
    is_stated = config.review.per_day is not None or config.review.budget is not None
    usual = {"per_day": config.review.per_day if is_stated else _ONE_PERSON_PER_DAY, "days": 5}
    return validate(ReviewerSettings, {**usual, "hours": (9, 17), **changes}, "reviewer")


class Reviewer:
    """Answers the queue items that are in `truths`, with their position. The others expire.

    A day's capacity is spread evenly over its hours, and an idle hour is not made up for.
    `monday` is the start of any week.
    """

    def __init__(self, spam_filter: Filter, settings: ReviewerSettings, monday: float) -> None:
        self._filter, self._settings, (first, end) = spam_filter, settings, settings.hours
        self._first_shift, self._shift_hours = monday + first * HOUR, (end - first) % 24 or 24
        self._hour, self._hour_limit = -math.inf, math.inf
        self.truths: dict[str, tuple[int, Label]] = {}
        self.answers: dict[str, Label] = {}

    def work(self, now: float, arrived: int) -> float:
        """Answer what has waited long enough, most useful first. Returns when to come again."""
        settings = self._settings
        delay, limit = 60 * settings.delay_minutes, int(settings.budget * arrived)
        if limit <= len(self.answers) or not self.truths or settings.per_day == 0:
            return math.inf
        if (at_work := self._next_at_work(now)) > now:
            return at_work
        hour = (now - self._first_shift) // HOUR
        next_hour = self._first_shift + (hour + 1) * HOUR
        if hour != self._hour:
            self._hour, self._hour_limit = hour, len(self.answers) + self._capacity(hour % 24)
        oldest = self._filter.database.ask(queue.oldest)
        if (first_due := math.inf if oldest is None else oldest + delay) > now:
            return first_due
        if (room := int(min(limit, self._hour_limit)) - len(self.answers)) <= 0:
            return next_hour
        upkeep.expire_overdue(self._filter.database, self._filter.config, now)
        due = {
            item.id: item.queued_at + delay
            for item in self._filter.queue()
            if item.id in self.truths and item.id not in self.answers
        }
        if answers := {id: self._opinion(id) for id in [i for i in due if due[i] <= now][:room]}:
            self._filter.label_many(answers, reviewer=NAME)
            self.answers |= answers
        left = (at if at > now else next_hour for id, at in due.items() if id not in answers)
        # A label can put copies under a new item.
        return min([*left, now + max(delay, 60) if answers else math.inf])

    def _next_at_work(self, now: float) -> float:
        day, time = divmod(now - self._first_shift, DAY)
        if day % 7 < self._settings.days and time < self._shift_hours * HOUR:
            return now
        day += 1 if (day + 1) % 7 < self._settings.days else 7 - day % 7
        return self._first_shift + day * DAY

    def _capacity(self, hour_of_shift: float) -> float:
        if (per_day := self._settings.per_day) is None:
            return math.inf
        done, before = (per_day * (hour_of_shift + n) / self._shift_hours for n in (1, 0))
        return math.ceil(done) - math.ceil(before)

    def _opinion(self, id: str) -> Label:
        # Seeded by the message, so that every arm meets the same mistakes.
        row, truth = self.truths[id]
        chance = Random(f"reviewer {self._filter.config.seed} {row}").random()
        return _OPPOSITE[truth] if chance < self._settings.error_rate else truth
