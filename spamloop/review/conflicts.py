"""Labelling from a screen that may be out of date, without overwriting a label unseen."""

from collections.abc import Sequence
from typing import NamedTuple

from spamloop.clock import Clock
from spamloop.config import Config
from spamloop.review import labelling, moves
from spamloop.storage import label_changes, labels, messages
from spamloop.storage.database import Database
from spamloop.storage.label_changes import CurrentLabel


class LabelsGiven(NamedTuple):
    """The label events that were stored, and the labels that stood in the way of the others."""

    events: list[int]
    conflicts: list[CurrentLabel]


class SharedLabels:
    """Each `as_of` is what `last_event` gave before the screen was drawn."""

    def __init__(self, database: Database, config: Config, clock: Clock) -> None:
        self._database, self._config, self._clock = database, config, clock

    def last_event(self) -> int:
        with self._database.read() as connection:
            return labels.last_label_id(connection)

    def add(self, ids: Sequence[str], label: str, reviewer: str, as_of: int) -> LabelsGiven:
        """Label those that nobody has labelled since."""
        with self._database.write() as connection:
            seqs = messages.require(connection, ids)
            current = label_changes.of_messages(connection, seqs)
            conflicts = [one for one in current if one.event > as_of]
            taken = {one.seq for one in conflicts}
            free = [seq for seq in seqs if seq not in taken]
            names, now = [label] * len(free), self._clock.now()
            events = moves.label(connection, free, names, reviewer, now, self._config)
        return LabelsGiven(events, conflicts)

    def current(self, id: str) -> CurrentLabel | None:
        """A message's own label, not one that it only follows."""
        with self._database.read() as connection:
            found = label_changes.of_messages(connection, messages.require(connection, [id]))
        return found[0] if found else None

    def take_back(self, events: Sequence[int], by: str) -> list[CurrentLabel]:
        """Withdraw those of the events that no later one has replaced."""
        with self._database.write() as connection:
            if found := label_changes.still_current(connection, events):
                standing = [labels.Standing(one.event, one.seq, one.id) for one in found]
                labelling.withdraw(
                    connection, standing, "undo", by, self._clock.now(), self._config
                )
        return found

    def overruled(self, reviewer: str, as_of: int) -> list[CurrentLabel]:
        """The labels with which others have since replaced those of `reviewer`."""
        with self._database.read() as connection:
            return label_changes.overruling(connection, reviewer, as_of)
