"""The feed of what became of held and corrected messages."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from spamloop.errors import InputError
from spamloop.records import Outcome
from spamloop.storage import rows, state
from spamloop.storage.messages import FOLDERS, REVIEW
from spamloop.storage.schema import messages, outcomes

_PAGE = 1_000
_READ_BY = "outcomes read by "


def add(
    connection: Connection,
    seqs: Sequence[int],
    folder: int,
    cause: str,
    event: int | None,
    at: float,
) -> None:
    constants = {"folder": folder, "cause": cause, "event": event, "at": at}
    rows.append(connection, outcomes, {"seq": seqs}, constants)


def after(connection: Connection, cursor: int, limit: int) -> list[Outcome]:
    _require_within(connection, cursor)
    o = outcomes.c
    query = (
        select(o.id, messages.c.id, o.folder, o.cause, o.at)
        .join_from(outcomes, messages, messages.c.seq == o.seq)
        .where(o.id > cursor)
        .order_by(o.id)
        .limit(limit)
    )
    return [
        Outcome(number, id, FOLDERS.get(folder), cause, at, folder == REVIEW)
        for number, id, folder, cause, at in connection.execute(query)
    ]


def unread(connection: Connection, reader: str) -> list[Outcome]:
    return after(connection, state.get(connection, _READ_BY + reader, 0), _PAGE)


def mark_read(connection: Connection, reader: str, cursor: int) -> None:
    _require_within(connection, cursor)
    name = _READ_BY + reader
    state.put(connection, name, max(cursor, state.get(connection, name, 0)))


def last_id(connection: Connection) -> int:
    return rows.last_key(connection, outcomes.c.id)


def _require_within(connection: Connection, cursor: int) -> None:
    if cursor > (last := last_id(connection)):
        raise InputError(
            f"The cursor {cursor} is beyond the end of the outcomes, which is {last}. If the "
            "database was restored from a backup, read them again from 0."
        )
