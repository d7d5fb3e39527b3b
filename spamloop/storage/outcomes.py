"""The feed of what became of held and corrected messages."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from spamloop.errors import InputError
from spamloop.records import Outcome
from spamloop.storage import rows, state
from spamloop.storage.database import Row
from spamloop.storage.messages import FOLDERS, REVIEW
from spamloop.storage.schema import messages, outcomes

_o, _PAGE, _READ_BY = outcomes.c, 1_000, "outcomes read by "


def add(
    connection: Connection, seqs: Sequence[int], to: int, cause: str, event: int | None, at: float
) -> None:
    constants = {"folder": to, "cause": cause, "event": event, "at": at}
    rows.append(connection, outcomes, {"seq": seqs}, constants)


def of_message(connection: Connection, seq: int) -> Sequence[Row]:
    return connection.execute(select(outcomes).where(_o.seq == seq).order_by(_o.id)).all()


def after(connection: Connection, cursor: int, limit: int) -> list[Outcome]:
    _require_within(connection, cursor)
    query = select(_o.id, messages.c.id, _o.folder, _o.cause, _o.at).order_by(_o.id).limit(limit)
    found = connection.execute(query.where(messages.c.seq == _o.seq, _o.id > cursor))
    return [
        Outcome(number, id, FOLDERS.get(folder), cause, at, folder == REVIEW)
        for number, id, folder, cause, at in found
    ]


def unread(connection: Connection, reader: str) -> list[Outcome]:
    return after(connection, state.get(connection, _READ_BY + reader, 0), _PAGE)


def mark_read(connection: Connection, reader: str, cursor: int) -> None:
    _require_within(connection, cursor)
    name = _READ_BY + reader
    state.put(connection, name, max(cursor, state.get(connection, name, 0)))


def last_id(connection: Connection) -> int:
    return rows.last_key(connection, _o.id)


def _require_within(connection: Connection, cursor: int) -> None:
    if cursor > (last := last_id(connection)):
        raise InputError(
            f"The cursor {cursor} is beyond the end of the outcomes, which is {last}. If the "
            "database was restored from a backup, read them again from 0."
        )
