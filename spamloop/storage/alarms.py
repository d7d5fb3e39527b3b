"""Drift alarms, and how far the change behind each has lasted."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Literal

from sqlalchemy import Connection, or_, select

from spamloop.records import Alarm
from spamloop.storage import rows
from spamloop.storage.schema import alarms

# A change is "over" when traffic is as before, and "settled" when it has stayed for good.
AlarmStatus = Literal["open", "over", "settled", "withdrawn"]

# The signal of the alarms on labels. All others are on traffic.
ERRORS = "errors"

_a = alarms.c
_FIELDS = [_a[field.name] for field in fields(Alarm)]
_STANDING = select(*_FIELDS).where(_a.status != "withdrawn")
_NEWEST_FIRST = _STANDING.order_by(_a.id.desc())
_TRACKED = _STANDING.add_columns(_a.status, _a.until_message, _a.size, _a.marker, _a.id)


@dataclass(slots=True)
class TrackedAlarm:
    """The change reaches to `until_message`, and has brought `size` more messages than usual."""

    alarm: Alarm
    status: AlarmStatus
    until_message: int
    size: int
    marker: list[int]
    id: int | None = None


def save(connection: Connection, one: TrackedAlarm) -> None:
    values = {
        "status": one.status,
        "until_message": one.until_message,
        "size": one.size,
        "marker": json.dumps(one.marker),
    }
    if one.id is None:
        one.id = rows.append_one(connection, alarms, {**asdict(one.alarm), **values})
    else:
        connection.execute(alarms.update().where(_a.id == one.id), values)


def latest(connection: Connection, limit: int) -> list[Alarm]:
    """Newest first."""
    return [Alarm(*row) for row in connection.execute(_NEWEST_FIRST.limit(limit))]


def tracked(connection: Connection, since: int = 0) -> list[TrackedAlarm]:
    """Those that are open or reach to message `since`, oldest first."""
    query = _TRACKED.where(or_(_a.status == "open", _a.until_message >= since, _a.message >= since))
    return [
        TrackedAlarm(Alarm(*alarm), status, until, size, json.loads(marker), id)
        for *alarm, status, until, size, marker, id in connection.execute(query.order_by(_a.id))
    ]


def last_id(connection: Connection) -> int:
    return rows.last_key(connection, _a.id)
