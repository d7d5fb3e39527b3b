"""The label events whose messages have not all been moved yet, so that a crash loses no move."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from spamloop.storage import rows
from spamloop.storage.schema import unsettled


def add(connection: Connection, events: Sequence[int]) -> None:
    rows.insert_columns(connection, unsettled, {"event": events})


def events(connection: Connection) -> Sequence[int]:
    return connection.scalars(select(unsettled.c.event).order_by(unsettled.c.event)).all()


def remove(connection: Connection, done: Sequence[int]) -> None:
    for chunk in rows.chunks(done):
        connection.execute(unsettled.delete().where(rows.listed(unsettled.c.event, chunk)))
