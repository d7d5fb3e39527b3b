"""One reviewer working through the queue."""

import os
import sys
from typing import NamedTuple

from spamloop.cli.output import say
from spamloop.cli.reasons import print_reasons
from spamloop.cli.review.keys import actions
from spamloop.cli.review.listing import with_hosts
from spamloop.cli.review.prompt import NO_MORE, PROMPT, print_text
from spamloop.filter import Filter
from spamloop.records import QueueItem
from spamloop.report.formats import counted, probability

_LABELS = ("spam", "ham")


class _Step(NamedTuple):
    """`action` is a label, "rest" or "skip". `events` are the label events that it stored."""

    item: QueueItem
    action: str
    events: list[int]


class ReviewSession:
    def __init__(self, spam_filter: Filter, reviewer: str) -> None:
        self._filter = spam_filter
        self._reviewer = reviewer
        self._holder = f"terminal-{os.urandom(8).hex()}"
        self._labels = spam_filter.labeller
        self._as_of = self._labels.last_event()
        self._done: list[_Step] = []

    def run(self) -> None:
        try:
            item = self._next()
            if item is None:
                say("Nothing waits for review.")
                return
            with actions() as asked:
                self._show(item)
                for action in asked:
                    if action == "undo":
                        item = self._undo(item)
                    elif action == "rest":
                        item = self._label_rest(item)
                    elif item is None or action == "quit":
                        break
                    else:
                        item = self._settle(item, action)
                    self._show(item)
        finally:
            self._filter.release(self._holder)
        labelled = counted(sum(step.action in _LABELS for step in self._done), "message")
        say(f"Labelled {labelled}; {self._filter.status().waiting:,} still waiting.")

    def _skipped(self) -> list[str]:
        return [item.id for item, action, _ in self._done if action == "skip"]

    def _next(self) -> QueueItem | None:
        self._as_of = self._labels.last_event()
        return self._filter.claim(self._holder, self._skipped())

    def _settle(self, item: QueueItem, action: str) -> QueueItem | None:
        if action == "skip":
            say("Skipped.")
            self._done.append(_Step(item, action, []))
            return self._next()
        events, conflicts = self._labels.give({item.id: action}, self._reviewer, as_of=self._as_of)
        for theirs in conflicts.values():
            say(f"Not stored: {theirs.reviewer} has labelled it {theirs.label} meanwhile.")
        if events:
            score = f" The filter gave P(spam) {probability(item.p_spam)}."
            say(f"Labelled {action}." + (score if item.reason == "audit" else ""))
            if rest := self._filter.campaign(item.id).rest(action):
                say(f"[r] labels the rest of its campaign {action} too: {rest:,} more.")
            self._done.append(_Step(item, action, events))
        return self._next()

    def _label_rest(self, current: QueueItem | None) -> QueueItem | None:
        events = []
        if self._done and self._done[-1].action in _LABELS:
            item, label, _ = self._done[-1]
            if (held := self._labels.current(item.id)) and held.label == label:
                events = self._labels.give({item.id: label}, self._reviewer, "campaign").events
        if not events:
            say("The last label has no rest of a campaign to settle.")
            return current
        say(f"Labelled the rest of its campaign {label}.")
        self._done.append(_Step(item, "rest", events))
        return self._next()

    def _undo(self, current: QueueItem | None) -> QueueItem | None:
        if not self._done:
            say("Nothing to undo in this session. For earlier labels, use `spamloop review undo`.")
            return current
        item, action, events = self._done.pop()
        if events and not self._labels.take_back(events, self._reviewer):
            say(f"Not undone: the label of {item.id} has been changed since.")
            return current
        if action == "rest":
            say("Undid the labels on the rest of the campaign.")
            return self._next()
        say(f"Undid {action}.")
        self._as_of = self._labels.last_event()
        waiting = [other.id for other in self._filter.queue()]
        if item.id in waiting:  # claim it again, by passing over those ahead of it
            self._filter.claim(self._holder, waiting[: waiting.index(item.id)])
        return item

    def _show(self, item: QueueItem | None) -> None:
        say()
        if item is None:
            say(NO_MORE)
        else:
            sender = f" from {item.sender}" if item.sender else ""
            copies = f", one of {item.count:,} alike" if item.count > 1 else ""
            say(f"── {item.id}{sender}{copies} ── {self._filter.status().waiting:,} waiting")
            print_text(item.text)
            if (campaign := self._filter.campaign(item.id)).messages > 1:
                say(f"Its campaign: {with_hosts(campaign)}.")
            if item.reason == "audit":
                say("Queued for audit, at random. Its score stays hidden until you label it.")
            else:
                why = "uncertain"
                if item.reporters:
                    why = f"reported by {counted(item.reporters, 'recipient')}"
                say(f"Queued as {why}: P(spam) {probability(item.p_spam)} on arrival.")
                stored = self._filter.message(item.id)
                if stored.cause and stored.cause.kind != "score":
                    say(stored.cause.detail)
                print_reasons(self._filter.explain(item.text, stored.sender, stored.account))
            say(PROMPT)
        sys.stdout.flush()
