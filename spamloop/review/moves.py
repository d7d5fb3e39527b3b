"""Moves the stored messages of a campaign when its labels change. Each move is an outcome."""

from collections import defaultdict
from collections.abc import Sequence

from spamloop.campaigns.reach import FOLDER_OF, Reach, folder_of
from spamloop.config import Config
from spamloop.review import items
from spamloop.storage import campaigns, holds, labels, outcomes, tallies
from spamloop.storage.campaigns import Copy
from spamloop.storage.database import Connection, Row
from spamloop.storage.labels import Given
from spamloop.storage.messages import REVIEW


class Shift:
    """Of `every` label of a campaign, some are newly `given` and some `withdrawn`.

    That concerns their `own` messages, and maybe `others`.
    """

    def __init__(
        self, every: Sequence[Given], given: Sequence[Given], withdrawn: Sequence[Given]
    ) -> None:
        new, self._gone = {one.event for one in given}, {one.event for one in withdrawn}
        self.before = Reach(one for one in every if one.event not in new)
        self.after = Reach(one for one in every if one.event not in self._gone)
        self.own, self.others = [*{one.seq for one in (*given, *withdrawn)}], None
        if any(one.scope != "message" for one in (*given, *withdrawn)):
            # Other sources can follow a spam label, and so are freed if it is overruled.
            spreads = withdrawn or any(one.label == "spam" for one in self.before.in_force)
            sources = {None if one.scope == "campaign" else one.source for one in given}
            source = sources.pop() if len(sources) == 1 and not spreads else None
            names = {one.label for one in given}
            there = FOLDER_OF[names.pop()] if len(names) == 1 and not withdrawn else None
            self.others = tallies.Others(every[0].campaign, source, self.own, there)

    def reaches(self, copy: Copy) -> bool:
        """Whether it changes the label that the copy follows."""
        was, becomes = self.before.of_copy(copy), self.after.of_copy(copy)
        return copy.label_event in self._gone or was != becomes


def advance(
    connection: Connection,
    changes: Sequence[Row],
    steps: list[list[int]],
    config: Config,
    now: float,
) -> list[list[int]]:
    """Take the last of `steps`, since the newest messages matter most. Returns those left.

    With none, begin: move the labelled messages, and all others if they are few.
    """
    campaign, gone = changes[0].campaign, {one.given for one in changes if not one.label}
    every, new = labels.reaching(connection, [campaign], [*gone]), {one.event for one in changes}
    given = [one for one in every if one.event in new]
    withdrawn = [one for one in every if one.event in gone]
    shift = Shift(every, given, withdrawn)
    copies, has_begun = campaigns.these(connection, shift.own), bool(steps)
    if shift.others:
        steps = steps or campaigns.steps(connection, campaign, shift.others.source)
        if has_begun or len(steps) == 1:
            copies += tallies.copies(connection, shift.others, steps.pop(), now)
    steps = steps if shift.others else []
    _move(connection, shift, copies, "undo" if withdrawn else "label", changes[-1].event, now)
    tallies.drop(connection, [*shift.own, *(n for one in copies for n in one.seqs)], [campaign])
    if not steps:
        items.reopen(connection, campaign, shift.after, withdrawn, now)
        standing = [one for one in given if one.event in shift.after.labels]
        items.answer(connection, campaign, shift.after, standing, config, now)
    return steps


def _move(
    connection: Connection, shift: Shift, copies: list[Copy], cause: str, event: int, now: float
) -> None:
    groups: dict[tuple[int, int | None], list[Copy]] = defaultdict(list)
    for copy in filter(shift.reaches, copies):
        label, shown = shift.after.of_copy(copy), shift.after.labels.get(copy.label_event or 0)
        is_outdated = copy.label_event and not (label and shown and shown.label == label.label)
        if (folder := folder_of(copy, label, now)) != copy.folder or is_outdated:
            groups[folder, label and label.event].append(copy)
    for (folder, label_event), alike in groups.items():
        campaigns.move(
            connection, sorted(n for one in alike for n in one.seqs), folder, label_event
        )
        seqs = sorted(n for one in alike if one.folder != folder for n in one.seqs)
        if folder == REVIEW:
            holds.renew(connection, seqs)
        elif any(one.folder == REVIEW for one in alike):
            holds.remove(connection, seqs)
        by = label_event if label_event and cause == "label" else event
        outcomes.add(connection, seqs, folder, cause, by, now)
