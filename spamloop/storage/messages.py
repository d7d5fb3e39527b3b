"""Messages with the decision that each got on arrival."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import IntegrityError

from spamloop.errors import NotFoundError
from spamloop.records import Decision, Flag, Route
from spamloop.storage import rows
from spamloop.storage.schema import messages
from spamloop.text import clean

INBOX, SPAM, REVIEW = 0, 1, 2
ROUTES: tuple[Route, ...] = ("inbox", "spam", "review")


class DuplicateIdError(Exception):
    """An id is stored already. The transaction must be rolled back."""


def delivered_route(route: int, flags: int) -> Route:
    """The stored route is the one the filter chose; in shadow mode it was not acted on."""
    return "inbox" if flags & Flag.SHADOW else ROUTES[route]


def add(
    connection: Connection, columns: Mapping[str, Sequence[Any]], now: float, model_version: int
) -> None:
    try:
        constants = {"received_at": now, "model_version": model_version}
        rows.insert_columns(connection, messages, columns, constants)
    except IntegrityError:
        raise DuplicateIdError from None


def add_examples(
    connection: Connection, ids: Sequence[str], texts: Sequence[str], now: float
) -> list[int]:
    """Store the training examples that are not stored yet. Returns the numbers of all."""
    known = numbers(connection, ids)
    new = [position for position, id in enumerate(ids) if id not in known]
    first = min(connection.scalar(select(func.min(messages.c.seq))) or 0, 0) - 1
    seqs, new_ids = range(first, first - len(new), -1), [ids[i] for i in new]
    rows.insert_columns(
        connection,
        messages,
        {"seq": seqs, "id": new_ids, "text": [texts[i] for i in new]},
        {"received_at": now, "flags": 0, "campaign": 0},
    )
    known.update(zip(new_ids, seqs, strict=True))
    return [known[id] for id in ids]


def numbers(connection: Connection, ids: Sequence[str]) -> dict[str, int]:
    query = select(messages.c.id, messages.c.seq)
    return {
        id: seq
        for chunk in rows.chunks(ids)
        for id, seq in connection.execute(query.where(messages.c.id.in_(chunk)))
    }


def require(connection: Connection, ids: Sequence[str]) -> list[int]:
    ids = [clean(str(id)) for id in ids]
    known = numbers(connection, ids)
    for id in ids:
        if id not in known:
            raise NotFoundError(
                f"No stored message has the id {id[:80]!r}. See `spamloop review list`."
            )
    return [known[id] for id in ids]


def decisions(connection: Connection, ids: Sequence[str]) -> dict[str, Decision | None]:
    """The decision stored under each known id, or None for a training example."""
    m = messages.c
    query = select(m.id, m.route, m.flags, m.p_spam, m.model_version)
    return {
        id: None if route is None else Decision(id, delivered_route(route, flags), p, version)
        for chunk in rows.chunks(ids)
        for id, route, flags, p, version in connection.execute(query.where(m.id.in_(chunk)))
    }
