"""A simulated person at the queue: the only way by which the truth reaches the filter."""

import math
from random import Random
from typing import Annotated

from pydantic import Field

from spamloop.config import Number, Section, Share
from spamloop.filter import Filter
from spamloop.records import Label
from spamloop.storage import queue

_OPPOSITE: dict[Label, Label] = {"ham": "spam", "spam": "ham"}


class ReviewerSettings(Section):
    """`budget` is the most answers for each message that has arrived."""

    budget: Share = 1.0
    delay_minutes: Annotated[Number, Field(ge=0)] = 15.0
    error_rate: Share = 0.0


def oldest_waiting_at(spam_filter: Filter) -> float:
    """Infinite for an empty queue."""
    with spam_filter.database.read() as connection:
        oldest = queue.oldest(connection)
    return math.inf if oldest is None else oldest


class Reviewer:
    """Answers the queue items whose id is in `truths`, and leaves the others to expire."""

    def __init__(self, spam_filter: Filter, settings: ReviewerSettings) -> None:
        self._filter, self._settings = spam_filter, settings
        self.truths: dict[str, Label] = {}
        self.answers: dict[str, Label] = {}

    def work(self, now: float, arrived: int) -> float:
        """Answer what has waited long enough, most useful first. Returns when more falls due."""
        delay = 60 * self._settings.delay_minutes
        room = int(self._settings.budget * arrived) - len(self.answers)
        if room <= 0 or not self.truths:
            return math.inf
        if (first_due := oldest_waiting_at(self._filter) + delay) > now:
            return first_due
        due = {
            item.id: item.queued_at + delay
            for item in self._filter.queue()
            if item.id in self.truths and item.id not in self.answers
        }
        if ready := [id for id, at in due.items() if at <= now][:room]:
            answers = {id: self._opinion(id) for id in ready}
            self._filter.label_many(answers, reviewer="simulated reviewer")
            self.answers |= answers
        return min((at for at in due.values() if at > now), default=math.inf)

    def _opinion(self, id: str) -> Label:
        # Seeded by the message, so that every arm meets the same mistakes.
        chance = Random(f"reviewer {self._filter.config.seed} {id}").random()
        truth = self.truths[id]
        return _OPPOSITE[truth] if chance < self._settings.error_rate else truth
