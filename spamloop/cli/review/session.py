"""One reviewer labelling by key."""

import os
import shutil
import sys
import textwrap
from abc import ABC, abstractmethod
from typing import NamedTuple

from spamloop.cli.output import say
from spamloop.cli.reasons import print_stored_reasons
from spamloop.cli.review.keys import actions
from spamloop.cli.review.listing import hold_in_words, with_hosts
from spamloop.filter import Filter
from spamloop.records import SCOPES, QueueItem, Scope, StoredMessage
from spamloop.report.formats import counted, excerpt, probability
from spamloop.review import browsing
from spamloop.review.browsing import is_blind, masked

_LABELS = ("spam", "ham")
_CHOICES = (None, *SCOPES)
_LONGEST_SHOWN = 2000


class _Step(NamedTuple):
    """`action` is a label, "rest" or "skip". `events` are the label events that it stored."""

    id: str
    action: str
    events: list[int]


class Session(ABC):
    def __init__(self, spam_filter: Filter, reviewer: str, scope: Scope | None) -> None:
        self._filter, self._labels, self._reviewer = spam_filter, spam_filter.labeller, reviewer
        self._scope = self._usual_scope = scope
        self._as_of = 0
        self._done: list[_Step] = []
        self._shown: StoredMessage | None = None

    @abstractmethod
    def _take(self, again: str | None) -> tuple[str, str] | None:
        """The id of the next message, which is `again` if that is free, and its heading."""

    def _explain(self, message: StoredMessage) -> None:  # noqa: B027
        """Say what else the reviewer should know of it."""

    def run(self) -> int:
        """Returns how many were labelled."""
        with actions() as asked:
            self._show_next()
            self._prompt()
            for action in asked:
                if action == "undo":
                    self._undo()
                elif action == "rest":
                    self._label_campaign()
                elif self._shown is None or action == "quit":
                    break
                elif action == "scope":
                    self._scope = _CHOICES[(_CHOICES.index(self._scope) + 1) % len(_CHOICES)]
                else:
                    self._settle(self._shown, action)
                self._prompt()
        return sum(step.action in _LABELS for step in self._done)

    def _show_next(self, again: str | None = None) -> None:
        self._as_of, self._scope, self._shown = self._labels.last_event(), self._usual_scope, None
        say()
        if taken := self._take(again):
            self._shown = message = self._filter.message(taken[0])
            parties = {"from": message.sender, "of account": message.account}
            named = "".join(f" {words} {name}" for words, name in parties.items() if name)
            say(f"── {message.id}{named} ── {taken[1]}")
            _print_text(message)
            with self._filter.database.read() as connection:
                campaign = browsing.spread(connection, message.id, self._filter.config.region)
            if campaign.messages > 1:
                say(f"Its campaign: {with_hosts(campaign)}.")
            self._explain(message)

    def _prompt(self) -> None:
        if self._shown is None:
            say("That was the last one.  [u]ndo  [q]uit")
        else:
            for label in _LABELS:
                effect = self._filter.previews.effect(
                    self._shown.id, label, self._scope, self._reviewer
                )
                say(f"{label.capitalize()} for the {effect.scope} {effect.words}.")
            say("[s]pam  [h]am  [w] scope  [n] skip  [u]ndo  [q]uit")
        sys.stdout.flush()

    def _settle(self, message: StoredMessage, action: str) -> None:
        if action == "skip":
            say("Skipped.")
            self._done.append(_Step(message.id, action, []))
        elif events := self._give(message.id, action, self._scope):
            score = f" The filter gave P(spam) {probability(message.p_spam or 0.0)}."
            say(f"Labelled {action}." + (score if is_blind(message) else ""))
            if rest := self._filter.previews.rest_of_campaign(message.id, action, self._reviewer):
                say(f"[r] labels its whole campaign {action}, which {rest.words}.")
            self._done.append(_Step(message.id, action, events))
        self._show_next()

    def _give(self, id: str, label: str, scope: Scope | None) -> list[int]:
        events, conflicts = self._labels.give({id: label}, self._reviewer, scope, self._as_of)
        for theirs in conflicts.values():
            say(f"Not stored: {theirs.reviewer} has labelled it {theirs.label} meanwhile.")
        return events

    def _label_campaign(self) -> None:
        last = self._done[-1] if self._done else None
        if not (
            last
            and (held := self._labels.current(last.id))
            and held.event in last.events
            and held.scope != "campaign"
        ):
            say("There is no label of yours to give to a campaign.")
        elif events := self._give(last.id, held.label, "campaign"):
            say(f"Labelled its campaign {held.label}.")
            self._done.append(_Step(last.id, "rest", events))
            self._show_next()

    def _undo(self) -> None:
        if not self._done:
            say("Nothing to undo in this session. For earlier labels, use `spamloop review undo`.")
            return
        id, action, events = self._done.pop()
        if events and not self._labels.take_back(events, self._reviewer):
            say(f"Not undone: the label of {id} has been changed since.")
        else:
            say("Undid the campaign's label." if action == "rest" else f"Undid {action}.")
            self._show_next(again=id)


class QueueSession(Session):
    _item: QueueItem | None = None

    def run(self) -> int:
        self._holder = f"terminal-{os.urandom(8).hex()}"
        try:
            return super().run()
        finally:
            self._filter.release(self._holder)

    def _take(self, again: str | None) -> tuple[str, str] | None:
        skipped = [step.id for step in self._done if step.action == "skip"]
        self._item = item = self._filter.claim(self._holder, skipped, prefer=again)
        return (
            (item.id, f"{self._filter.status(brief=True).waiting:,} in the queue") if item else None
        )

    def _explain(self, message: StoredMessage) -> None:
        if not self._item or is_blind(self._item):
            say("Queued for audit, at random. Its score stays hidden until you label it.")
            return
        item, cause, why = self._item, message.cause, "uncertain"
        if item.reporters:
            why = f"reported by {counted(item.reporters, 'recipient')}"
        now = hold_in_words(item, message)
        say(f"Queued as {why}, at P(spam) {probability(item.p_spam)}. Now {now}.")
        if cause and cause.kind != "score":
            say(cause.detail)
        if notice := browsing.imitated(message):
            _print_text(self._filter.message(notice))
        print_stored_reasons(message, self._filter.explain(item.text, item.sender, item.account))


def _print_text(message: StoredMessage) -> None:
    width = max(20, shutil.get_terminal_size().columns - 6)
    say()
    for line in textwrap.wrap(excerpt(masked(message), _LONGEST_SHOWN), width):
        say(f"    {line}")
    say()
