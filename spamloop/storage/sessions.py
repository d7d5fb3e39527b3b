"""The review page's sessions, each under a hash of its cookie."""

import json
from typing import NamedTuple

from sqlalchemy import Connection, select

from spamloop.clock import DAY
from spamloop.storage.schema import sessions

_s = sessions.c
_KEPT_SECONDS = 30 * DAY


class StoredSession(NamedTuple):
    """`undo_steps` has the label events of each action, latest last."""

    signed_in_until: float
    undo_steps: list[list[int]]


def get(connection: Connection, key: str) -> StoredSession:
    """An unknown key gives a session that is not signed in."""
    row = connection.execute(select(sessions).where(_s.key == key)).first()
    if row is None:
        return StoredSession(0.0, [])
    return StoredSession(row.signed_in_until, json.loads(row.undo_steps))


def put(connection: Connection, key: str, session: StoredSession, now: float) -> None:
    """Also removes the sessions that have long been unused."""
    connection.execute(
        sessions.delete().where((_s.key == key) | (_s.used_at < now - _KEPT_SECONDS))
    )
    connection.execute(
        sessions.insert().values(
            key=key,
            used_at=now,
            signed_in_until=session.signed_in_until,
            undo_steps=json.dumps(session.undo_steps),
        )
    )


def remove(connection: Connection, key: str) -> None:
    connection.execute(sessions.delete().where(_s.key == key))
