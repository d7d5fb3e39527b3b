"""The labels that the last retraining found to disagree strongly with all the others."""

from collections.abc import Sequence

from sqlalchemy import Connection, exists, select

from spamloop.storage import state
from spamloop.storage.schema import label_events, labels

_NAME, _MOST = "second look", 200
_earlier = label_events.alias("earlier").c


def ask(connection: Connection, events: Sequence[int]) -> None:
    state.put(connection, _NAME, list(events[:_MOST]))


def waiting(connection: Connection) -> list[int]:
    """The messages that still have such a label, worst first. Giving it again settles it."""
    if not (events := state.get(connection, _NAME, [])):
        return []  # SQLite would read every label to find none.
    repeated = exists().where(
        _earlier.seq == labels.c.seq, _earlier.label == labels.c.label, _earlier.id < labels.c.event
    )
    query = select(labels.c.event, labels.c.seq).where(labels.c.event.in_(events), ~repeated)
    found = {row.event: row.seq for row in connection.execute(query)}
    return [found[event] for event in events if event in found]
