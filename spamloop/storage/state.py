"""Small JSON values by name, and the review page's sessions under a hash of their cookies."""

import json
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from spamloop.clock import DAY
from spamloop.storage import rows
from spamloop.storage.schema import sessions, state

_s, _NAMED = sessions.c, state.c.name == bindparam("name")
_GET, _PUT = select(state.c.value).where(_NAMED), state.insert()
_REMOVE = state.delete().where(_NAMED)
_SESSION_KEPT = 30 * DAY


class StoredSession(NamedTuple):
    """`undo_steps` has the label events of each action, latest last."""

    signed_in_until: float
    undo_steps: list[list[int]]


def get(connection: Connection, name: str, default: Any = None) -> Any:
    found = rows.quickly(connection, _GET, name=name)
    return json.loads(found[0][0]) if found else default


def put(connection: Connection, name: str, value: Any) -> None:
    remove(connection, name)
    connection.execute(_PUT, {"name": name, "value": json.dumps(value)})


def remove(connection: Connection, name: str) -> None:
    connection.execute(_REMOVE, {"name": name})


def session(connection: Connection, key: str) -> StoredSession:
    """An unknown key gives a session that is not signed in."""
    query = select(_s.signed_in_until, _s.undo_steps).where(_s.key == key)
    until, steps = connection.execute(query).first() or (0.0, "[]")
    return StoredSession(until, json.loads(steps))


def put_session(connection: Connection, key: str, new: StoredSession | None, now: float) -> None:
    """None ends it. Sessions that have long been unused end too."""
    ended = (_s.key == key) | (_s.used_at < now - _SESSION_KEPT)
    connection.execute(sessions.delete().where(ended))
    if new:
        values = {"signed_in_until": new.signed_in_until, "undo_steps": json.dumps(new.undo_steps)}
        connection.execute(sessions.insert(), {"key": key, "used_at": now, **values})
