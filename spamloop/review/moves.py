"""Moves the stored messages of a campaign when its labels change. Each move is an outcome."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from spamloop.campaigns.reach import FOLDER_OF, Reach, folder_of
from spamloop.config import Config
from spamloop.review import items
from spamloop.storage import campaigns, holds, labels, outcomes
from spamloop.storage.campaigns import Copy
from spamloop.storage.database import Connection
from spamloop.storage.labels import Given
from spamloop.storage.messages import REVIEW


@dataclass(frozen=True)
class Shift:
    """A campaign's labels `before` and `after` some were `given` and others `withdrawn`."""

    campaign: int
    before: Reach
    after: Reach
    given: Sequence[Given]
    withdrawn: Sequence[Given]

    @classmethod
    def of(cls, connection: Connection, changes: Sequence[labels.Change]) -> "Shift":
        campaign = changes[0].campaign
        new, gone = (
            {one.given for one in changes if bool(one.label) is side} for side in (True, False)
        )
        every = labels.reaching(connection, [campaign], list(gone))
        return cls(
            campaign,
            Reach(label for label in every if label.event not in new),
            Reach(label for label in every if label.event not in gone),
            [label for label in every if label.event in new - gone],
            [label for label in every if label.event in gone],
        )

    def steps(self, connection: Connection) -> list[list[int]]:
        """The runs of segments in which it may move others than the labelled messages."""
        if all(label.scope == "message" for label in (*self.given, *self.withdrawn)):
            return []
        return campaigns.steps(connection, self.campaign, self._only_source())

    def moves(
        self, connection: Connection, segments: Sequence[int], now: float, with_own: bool = True
    ) -> Iterator[tuple[Copy, Given | None, int]]:
        """The copies whose label it changes, each with its label and folder afterwards.

        They are those in `segments`, and `with_own` the labelled messages themselves.
        """
        own = {label.seq for label in (*self.given, *self.withdrawn)}
        copies = campaigns.these(connection, list(own)) if with_own else []
        if segments:
            names = {label.label for label in self.given}
            there = FOLDER_OF[names.pop()] if len(names) == 1 and not self.withdrawn else None
            chosen = campaigns.within(segments, self.campaign, self._only_source())
            labelled = [
                one.seq for reach in (self.before, self.after) for one in reach.labels.values()
            ]
            found = campaigns.copies(connection, chosen, labelled, now, there)
            copies += [one for one in found if one.seq not in own]
        gone = {label.event for label in self.withdrawn}
        for copy in copies:
            label = self.after.of_copy(copy)
            if copy.label_event in gone or label != self.before.of_copy(copy):
                yield copy, label, folder_of(copy, label, now)

    def _only_source(self) -> int | None:
        """Others can follow a spam label, and so are freed if it is overruled."""
        sources = {None if one.scope == "campaign" else one.source for one in self.given}
        spreads = self.withdrawn or any(one.label == "spam" for one in self.before.in_force)
        return sources.pop() if len(sources) == 1 and not spreads else None


def settle(
    connection: Connection, changes: Sequence[labels.Change], config: Config, now: float
) -> list[list[int]]:
    """Move the labelled messages, and all others if they are few. Returns the steps left."""
    shift = Shift.of(connection, changes)
    steps = shift.steps(connection)
    if len(steps) > 1:
        _move(connection, shift, (), changes[-1].event, now)
        return steps
    _finish(connection, shift, steps[0] if steps else (), changes[-1].event, config, now)
    return []


def take_step(
    connection: Connection,
    changes: Sequence[labels.Change],
    steps: list[list[int]],
    config: Config,
    now: float,
) -> None:
    """Take the last of `steps` off, since the newest messages matter most."""
    shift, segments = Shift.of(connection, changes), steps.pop()
    if steps:
        _move(connection, shift, segments, changes[-1].event, now)
    else:
        _finish(connection, shift, segments, changes[-1].event, config, now)


def _finish(
    connection: Connection,
    shift: Shift,
    segments: Sequence[int],
    event: int,
    config: Config,
    now: float,
) -> None:
    _move(connection, shift, segments, event, now)
    items.reopen(connection, shift.campaign, shift.after, shift.withdrawn, now)
    items.answer(connection, shift.campaign, shift.after, shift.given, config, now)


def _move(
    connection: Connection, shift: Shift, segments: Sequence[int], event: int, now: float
) -> None:
    groups: dict[tuple[int, int | None], list[Copy]] = defaultdict(list)
    for copy, label, folder in shift.moves(connection, segments, now):
        shown = shift.after.labels.get(copy.label_event or 0)
        is_outdated = copy.label_event and not (label and shown and shown.label == label.label)
        if folder != copy.folder or is_outdated:
            groups[folder, label and label.event].append(copy)
    for (folder, label_event), copies in groups.items():
        every = sorted(seq for copy in copies for seq in copy.seqs)
        campaigns.move(connection, every, folder, label_event)
        stayed = {seq for copy in copies if copy.folder == folder for seq in copy.seqs}
        seqs = [seq for seq in every if seq not in stayed]
        if folder == REVIEW:
            holds.renew(connection, seqs)
        elif any(copy.folder == REVIEW for copy in copies):
            holds.remove(connection, seqs)
        if shift.withdrawn:
            outcomes.add(connection, seqs, folder, "undo", event, now)
        else:
            outcomes.add(connection, seqs, folder, "label", label_event or event, now)
