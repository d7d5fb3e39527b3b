"""One reviewer working through the queue."""

import os
import shutil
import sys
import textwrap
from typing import TYPE_CHECKING

from spamloop.cli.output import say
from spamloop.cli.reasons import print_reasons
from spamloop.cli.review.keys import actions
from spamloop.records import QueueItem
from spamloop.report.formats import counted, excerpt, probability

if TYPE_CHECKING:
    from spamloop.filter import Filter

_KEYS = "[s]pam  [h]am  [n] skip  [u]ndo  [q]uit"
_LONGEST_SHOWN = 2000


class ReviewSession:
    def __init__(self, spam_filter: "Filter", reviewer: str) -> None:
        self._filter = spam_filter
        self._reviewer = reviewer
        self._holder = f"terminal-{os.urandom(8).hex()}"
        self._done: list[tuple[QueueItem, str]] = []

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
                    elif item is None or action == "quit":
                        break
                    else:
                        item = self._settle(item, action)
                    self._show(item)
        finally:
            self._filter.release(self._holder)
        labelled = counted(len(self._done) - len(self._skipped()), "message")
        say(f"Labelled {labelled}; {self._filter.status().waiting:,} still waiting.")

    def _skipped(self) -> list[str]:
        return [item.id for item, action in self._done if action == "skip"]

    def _next(self) -> QueueItem | None:
        return self._filter.claim(self._holder, self._skipped())

    def _settle(self, item: QueueItem, action: str) -> QueueItem | None:
        if action == "skip":
            say("Skipped.")
        else:
            self._filter.label(item.id, action, self._reviewer)
            score = f" The filter gave P(spam) {probability(item.p_spam)}."
            say(f"Labelled {action}." + (score if item.reason == "audit" else ""))
        self._done.append((item, action))
        return self._next()

    def _undo(self, current: QueueItem | None) -> QueueItem | None:
        if not self._done:
            say("Nothing to undo in this session. For earlier labels, use `spamloop review undo`.")
            return current
        item, action = self._done.pop()
        if action != "skip":
            self._filter.undo(item.id, self._reviewer)
        say(f"Undid {action}.")
        waiting = [other.id for other in self._filter.queue()]
        if item.id in waiting:  # claim it again, by passing over those ahead of it
            self._filter.claim(self._holder, waiting[: waiting.index(item.id)])
        return item

    def _show(self, item: QueueItem | None) -> None:
        say()
        if item is None:
            say("That was the last one.  [u]ndo  [q]uit")
        else:
            sender = f" from {item.sender}" if item.sender else ""
            copies = f", one of {item.count:,} alike" if item.count > 1 else ""
            say(f"── {item.id}{sender}{copies} ── {self._filter.status().waiting:,} waiting")
            say()
            width = max(20, shutil.get_terminal_size().columns - 6)
            for line in textwrap.wrap(excerpt(item.text, _LONGEST_SHOWN), width):
                say(f"    {line}")
            say()
            if item.reason == "audit":
                say("Queued for audit, at random. Its score stays hidden until you label it.")
            else:
                why = "uncertain"
                if item.reporters:
                    why = f"reported by {counted(item.reporters, 'recipient')}"
                say(f"Queued as {why}: P(spam) {probability(item.p_spam)} on arrival.")
                print_reasons(self._filter.explain(item.text))
            say(_KEYS)
        sys.stdout.flush()
