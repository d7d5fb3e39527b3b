"""Which label reaches a message. This is the only place that decides it."""

from collections import defaultdict
from collections.abc import Iterable

from spamloop.model.categories import CODE
from spamloop.records import SCOPES, Flag, Scope
from spamloop.storage.campaigns import Copy, Origin
from spamloop.storage.causes import IMITATION, LABEL, ROTATED, RULE, SCORE
from spamloop.storage.database import Connection
from spamloop.storage.labels import Given, reaching
from spamloop.storage.messages import INBOX, REVIEW, SPAM

FOLDER_OF = {"ham": INBOX, "spam": SPAM}
_MESSAGE, _SOURCE, _CAMPAIGN = range(3)
_SHADOW, _FALLS_TO_SPAM = int(Flag.SHADOW), int(Flag.FALLS_TO_SPAM)
_FEW_CHARACTERS = 50


def default_scope(message: Origin, label: str) -> Scope:
    """Spam on what anyone might send says nothing of the next copy: a one-time code, or a few
    harmless words that nothing ties to a sender."""
    anonymous = not (message.account or message.sender or message.contacts)
    harmless = len(message.text or "") < _FEW_CHARACTERS and (message.p_spam or 0.0) < 0.5
    is_common = (message.category == CODE and message.cause != IMITATION) or (
        anonymous and harmless
    )
    return "message" if label == "spam" and is_common else "source"


class Reach:
    """The standing labels of one campaign, oldest first.

    Of those that reach a message the latest holds, but it overrules no narrower label of a
    colleague. An erased message's label reaches nothing else.
    """

    def __init__(self, labels: Iterable[Given]) -> None:
        self.labels = {label.event: label for label in labels}
        self._own: dict[int, list[Given]] = defaultdict(list)
        self._of_source: dict[int | None, list[Given]] = defaultdict(list)
        self._wide: list[Given] = []
        for label in self.labels.values():
            self._own[label.seq].append(label)
            if label.source is not None and label.scope != "message":
                (self._wide if label.scope == "campaign" else self._of_source[label.source]).append(
                    label
                )
        self._known: dict[int | None, Given | None] = {}
        self.in_force = [
            label
            for label in self.labels.values()
            if label.scope != "message" and self.of_source(label.source) is label
        ]

    def of_source(self, source: int | None) -> Given | None:
        """The label that a copy follows if it arrives now."""
        key = source if source in self._of_source or self._wide else None
        if key not in self._known:
            self._known[key] = _latest(self._candidates(key), 0, key)
        return self._known[key]

    def of_message(self, seq: int, source: int | None) -> Given | None:
        if seq not in self._own:
            return self.of_source(source)
        return _latest({*self._own[seq], *self._candidates(source)}, seq, source)

    def of_copy(self, copy: Copy) -> Given | None:
        """The label that decides a stored message's folder.

        A rule, like shadow mode, overrules the labels that it found. Of later ones, what a rule
        blocked or allowed follows only its own and the whole campaign's.
        """
        seq, source = copy.seq, copy.source
        if copy.cause == RULE or copy.flags & _SHADOW:
            is_final = copy.cause == RULE and copy.route != REVIEW
            found = [
                *self._own.get(seq, ()),
                *(self._wide if is_final else self._candidates(source)),
            ]
            return _latest({label for label in found if label.last_message >= seq}, seq, source)
        label = self.of_message(seq, source)
        if label is None and copy.cause in (LABEL, ROTATED, SCORE):
            followed = self.labels.get(copy.cause_id or 0)
            return followed if followed and self.of_source(followed.source) is followed else None
        return label

    def _candidates(self, source: int | None) -> list[Given]:
        return [] if source is None else [*self._of_source.get(source, ()), *self._wide]


def read_reach(connection: Connection, campaigns: Iterable[int]) -> dict[int, Reach]:
    found: dict[int, list[Given]] = {campaign: [] for campaign in campaigns}
    for label in reaching(connection, list(found)):
        found[label.campaign].append(label)
    return {campaign: Reach(labels) for campaign, labels in found.items()}


def folder_of(copy: Copy, label: Given | None, now: float) -> int:
    if label:
        return FOLDER_OF[label.label]
    if copy.flags & _SHADOW:
        return INBOX
    if copy.held_until is not None and now < copy.held_until and copy.source is not None:
        return REVIEW
    return SPAM if copy.flags & _FALLS_TO_SPAM else INBOX


def _latest(labels: Iterable[Given], seq: int, source: int | None) -> Given | None:
    holds = None
    for label in sorted(labels):
        aim = _MESSAGE if label.seq == seq else _SOURCE if label.source == source else _CAMPAIGN
        if not holds or holds.reviewer == label.reviewer or aim <= SCOPES.index(holds.scope):
            holds = label
    return holds
