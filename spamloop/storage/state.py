"""Small JSON values by name."""

import json
from typing import Any

from sqlalchemy import Connection, bindparam, select

from spamloop.storage.schema import state

_NAMED = state.c.name == bindparam("name")
_GET, _PUT, _REMOVE = (
    select(state.c.value).where(_NAMED),
    state.insert(),
    state.delete().where(_NAMED),
)


def get(connection: Connection, name: str, default: Any = None) -> Any:
    value = connection.scalar(_GET, {"name": name})
    return default if value is None else json.loads(value)


def put(connection: Connection, name: str, value: Any) -> None:
    remove(connection, name)
    connection.execute(_PUT, {"name": name, "value": json.dumps(value)})


def remove(connection: Connection, name: str) -> None:
    connection.execute(_REMOVE, {"name": name})
