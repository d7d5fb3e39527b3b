"""The current labels as columns, and a sample of the traffic that the next model will meet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from spamloop.arrays import Bools, Floats, Integers
from spamloop.errors import TrainingError
from spamloop.model import parameters
from spamloop.model.reputation import Reputation
from spamloop.model.signals import signal_values, unpack
from spamloop.model.training import Sample
from spamloop.storage import labels, ledger
from spamloop.storage.database import Connection
from spamloop.storage.traffic import Arrival, arrivals, spread
from spamloop.text.contacts.find import find_contacts
from spamloop.text.contacts.senders import canonical_sender
from spamloop.text.duplicates import near_duplicate_groups

FEWEST_PER_CLASS = 5


@dataclass(frozen=True)
class Examples:
    """`rows` are in the order labelled. Near-duplicates have the same number in `groups`."""

    rows: list[labels.Example]
    groups: Integers
    traffic: Sample
    traffic_groups: Integers
    last_label_id: int
    region: str | None

    @cached_property
    def is_spam(self) -> Bools:
        return np.array([row.label == "spam" for row in self.rows], np.bool_)

    @cached_property
    def imported(self) -> Bools:
        return np.array([row.origin == "import" for row in self.rows], np.bool_)

    def at(self, positions: Integers) -> list[labels.Example]:
        return [self.rows[position] for position in positions.tolist()]

    def sample(self, positions: Integers, seed: int = 0) -> Sample:
        texts = [row.text for row in self.at(positions)]
        signals = _signals(self.at(positions), find_contacts(texts, self.region), self.region)
        return Sample.labelled(
            texts, self.is_spam[positions], self.groups[positions], seed, signals
        )

    def unlabelled(self, positions: Integers) -> Sample:
        """The `traffic` whose campaigns have none of these labels."""
        is_labelled = np.isin(self.traffic_groups, self.groups[positions])
        return self.traffic.take(np.flatnonzero(~is_labelled))

    def reputation(self) -> Reputation:
        rows = self.at(np.flatnonzero(~self.imported)[-parameters.REPUTATION_LABELS :])
        senders = (canonical_sender(row.sender, self.region) for row in rows)
        return Reputation.of(
            (sender, row.account or "", row.contacts or "", row.label == "spam")
            for sender, row in zip(senders, rows, strict=True)
        )

    def only(self, kept: Bools) -> Self:
        return replace(self, rows=list(compress(self.rows, kept)), groups=self.groups[kept])

    def has_both_classes(self, positions: Integers) -> bool:
        """Whether there is enough of each, and enough distinct, to hold some out."""
        is_spam = self.is_spam[positions]
        return all(
            len(side) >= FEWEST_PER_CLASS and len({row.text for row in self.at(side)}) >= 2
            for side in (positions[is_spam], positions[~is_spam])
        )


def _signals(
    rows: list[labels.Example] | list[Arrival], contacts: Sequence[str], region: str | None
) -> Floats:
    """History is read as it was stored. The other signals follow from the message alone."""
    senders = [canonical_sender(row.sender, region) for row in rows]
    return signal_values(contacts, senders, unpack([row.signals for row in rows]))


def require_both_classes(ham: int, spam: int) -> None:
    if min(ham, spam) < FEWEST_PER_CLASS:
        one_class = (ham == 0) != (spam == 0)
        cause = "Only one class is labelled" if one_class else "Too few labels"
        raise TrainingError(
            f"{cause}: {ham} ham and {spam} spam. A model needs at least {FEWEST_PER_CLASS} "
            "of each; give more to `spamloop train`."
        )


def require_enough_to_train(examples: Examples) -> None:
    spam = int(examples.is_spam.sum())
    require_both_classes(len(examples.rows) - spam, spam)
    if not examples.has_both_classes(np.arange(len(examples.rows))):
        raise TrainingError(
            "All the ham, or all the spam, is one text, so none can be held out to calibrate on. "
            "Give more to `spamloop train`."
        )


def read_examples(connection: Connection, region: str | None, known_at: int = 0) -> Examples:
    """With `known_at`, the labels that a version built after that label event learnt from."""
    rows, total = labels.examples(connection, known_at=known_at), ledger.read(connection).messages
    first = max(total - parameters.TRAFFIC_SPAN, 0) + 1
    spaced = arrivals(connection, spread(first, total, parameters.TRAFFIC_SAMPLE))
    sample = [one for one in spaced if one.text is not None]
    # One of each campaign, since a flood says nothing about the other messages.
    groups = near_duplicate_groups([row.text for row in rows] + [one.text or "" for one in sample])
    traffic_groups, firsts = np.unique(groups[len(rows) :], return_index=True)
    sample = [sample[first] for first in firsts]
    signals = _signals(sample, [one.contacts or "" for one in sample], region)
    traffic = Sample.unlabelled([one.text or "" for one in sample], signals)
    last_label_id = known_at or labels.last_label_id(connection)
    return Examples(rows, groups[: len(rows)], traffic, traffic_groups, last_label_id, region)
