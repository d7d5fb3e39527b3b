"""Which model version judged which messages, rollbacks included."""

from collections.abc import Sequence
from dataclasses import dataclass

from spamloop.records import ModelSummary, Run
from spamloop.storage import totals
from spamloop.storage.database import Connection


@dataclass(frozen=True, slots=True)
class Activation:
    first_message: int
    version: int
    at: float
    rollback: bool


def activations(
    connection: Connection, versions: Sequence[ModelSummary], runs: Sequence[Run]
) -> list[Activation]:
    """In order. `runs` are oldest first."""
    found = [Activation(one.first_message, one.version, one.created_at, False) for one in versions]
    began = {one.version: one.first_message for one in versions}
    newest = 0
    for run in runs:
        newest = max(newest, run.version or 0)
        if run.verdict == "rolled back":
            # A run has only a time, and a batch of messages may share it.
            first = max(totals.first_from(connection, run.at), began.get(newest, 1))
            found.append(Activation(first, run.version or 0, run.at, True))
    return sorted(found, key=lambda one: (one.first_message, one.at))
