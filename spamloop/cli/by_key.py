"""One reviewer labelling by key."""

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import typer

from spamloop.cli.message_text import campaign_of, stored_reasons, whereabouts
from spamloop.cli.output import Shown, say
from spamloop.filter import Filter
from spamloop.plural import counted
from spamloop.records import SCOPES, QueueItem, Scope, StoredMessage
from spamloop.report.notation import excerpt, probability
from spamloop.review.browsing import imitated, is_blind, masked

_LABELS = ("spam", "ham")
_CHOICES = (None, *SCOPES)
_LONGEST_SHOWN = 2000
_ACTIONS = {word[0]: word for word in ("spam", "ham", "rest", "undo", "quit")}
_ACTIONS |= {"w": "scope", "n": "skip", " ": "skip"}
# Whole words and escape sequences come first: "skip" is not s, nor is the Home key's ESC [ H an h.
_KEY = re.compile(r"spam|ham|rest|scope|skip|undo|quit|\x1b(?:[\[o][0-9;]*)?.?|.")

# A message's id, its heading, and what else the reviewer should know of it.
_Next = tuple[str, str, Shown] | None


class _Step(NamedTuple):
    """`action` is a label, "rest" or "skip". `events` are the label events that it stored."""

    id: str
    action: str
    events: list[int]


_Take = Callable[[list[_Step], str | None], _Next]


def label_queue(spam_filter: Filter, reviewer: str, scope: Scope | None) -> int:
    holder = f"terminal-{os.urandom(8).hex()}"

    def take(done: list[_Step], again: str | None) -> _Next:
        skipped = [step.id for step in done if step.action == "skip"]
        if not (item := spam_filter.claim(holder, skipped, prefer=again)):
            return None
        waiting = spam_filter.status(brief=True).waiting
        return item.id, f"{waiting:,} in the queue", _why_queued(spam_filter, item)

    try:
        return _Session(spam_filter, reviewer, scope, take).run()
    finally:
        spam_filter.release(holder)


def label_campaigns(
    spam_filter: Filter, reviewer: str, scope: Scope | None, account: str | None
) -> int:
    def take(done: list[_Step], _again: str | None) -> _Next:
        seen = {step.id for step in done}
        found = spam_filter.templates(len(seen) + 1, account=account)
        if not (one := next((one for one in found.templates if one.id not in seen), None)):
            return None
        size = f"{counted(one.count, 'message')}, {one.share:.1%}"
        return one.id, f"{size} ── labels cover {found.share:.1%}", None

    return _Session(spam_filter, reviewer, scope, take).run()


class _Session:
    """`take` gives the next message from the steps so far, and an id to prefer if that is free."""

    def __init__(
        self, spam_filter: Filter, reviewer: str, scope: Scope | None, take: _Take
    ) -> None:
        self._filter, self._labels, self._reviewer = spam_filter, spam_filter.labeller, reviewer
        self._scope = self._usual_scope = scope
        self._take, self._as_of = take, 0
        self._done: list[_Step] = []
        self._shown: StoredMessage | None = None

    def run(self) -> int:
        """Returns how many were labelled."""
        with _asked() as asked:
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
        say("")
        if taken := self._take(self._done, again):
            id, heading, more = taken
            self._shown = message = self._filter.message(id)
            parties = {"from": message.sender, "of account": message.account}
            named = "".join(f" {words} {name}" for words, name in parties.items() if name)
            campaign = campaign_of(self._filter, id)
            say(f"── {id}{named} ── {heading}", _text(message))
            say(f"Its campaign: {campaign}." if campaign else None, more)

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


def _why_queued(spam_filter: Filter, item: QueueItem) -> Iterator[Shown]:
    if is_blind(item):
        yield "Queued for audit, at random. Its score stays hidden until you label it."
        return
    message = spam_filter.message(item.id)
    why = f"reported by {counted(item.reporters, 'recipient')}" if item.reporters else "uncertain"
    now = whereabouts(item, message)
    yield f"Queued as {why}, at P(spam) {probability(item.p_spam)}. Now {now}."
    if message.cause and message.cause.kind != "score":
        yield message.cause.detail
    if notice := imitated(message):
        yield _text(spam_filter.message(notice))
    yield stored_reasons(message, spam_filter.explain(item.text, item.sender, item.account))


def _text(message: StoredMessage) -> list[str]:
    width = max(20, shutil.get_terminal_size().columns - 6)
    lines = textwrap.wrap(excerpt(masked(message), _LONGEST_SHOWN), width)
    return ["", *(f"    {line}" for line in lines), ""]


@contextmanager
def _asked() -> Iterator[Iterator[str]]:
    """What the reviewer asks for, until the input ends. Other keys are ignored."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield _actions()
        return
    import termios
    import tty

    # Set once, and without flushing, so that no key typed ahead is echoed or lost.
    earlier = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin, termios.TCSANOW)
    try:
        yield _actions()
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, earlier)


def _actions() -> Iterator[str]:
    at_terminal = sys.stdin.isatty()
    while typed := _read():
        for key in _KEY.findall(typed.lower()):
            if key == "\x04":  # Ctrl-D
                return
            if key in _ACTIONS.values():
                yield key
            elif key in _ACTIONS and (at_terminal or key != " "):
                yield _ACTIONS[key]


def _read() -> str:
    if sys.platform == "win32" and sys.stdin.isatty():
        return typer.getchar()
    return os.read(sys.stdin.fileno(), 2**16).decode(errors="replace")
