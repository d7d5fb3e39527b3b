"""Messages with the decision that each got on arrival."""

from collections import deque
from collections.abc import Mapping, Sequence
from itertools import count, repeat
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, or_, select
from sqlalchemy.exc import IntegrityError

from spamloop.errors import NotFoundError
from spamloop.inert import clean
from spamloop.records import CATEGORIES, Cause, Decision, Flag, Route
from spamloop.storage import causes, rows
from spamloop.storage.schema import messages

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
    first = lowest_number(connection) - 1
    seqs, new_ids = range(first, first - len(new), -1), [ids[i] for i in new]
    rows.insert_columns(
        connection,
        messages,
        {"seq": seqs, "id": new_ids, "text": [texts[i] for i in new]},
        {"received_at": now, "flags": 0, "campaign": 0},
    )
    # One that was erased comes back when it is given again.
    erased = select(messages.c.id).where(messages.c.seq < 0, messages.c.text.is_(None))
    text_of = dict(zip(ids, texts, strict=True))
    if again := [
        {"n": known[id], "t": text_of[id]} for id in connection.scalars(erased) if id in text_of
    ]:
        chosen = messages.update().where(messages.c.seq == bindparam("n"))
        connection.execute(chosen.values(text=bindparam("t"), received_at=now), again)
    known.update(zip(new_ids, seqs, strict=True))
    return [known[id] for id in ids]


def matching(search: str) -> ColumnElement[bool]:
    """Part of the text, sender, account or recipient, the start of a contact, or the whole id."""
    m = messages.c
    return or_(
        *(rows.contains(column, search) for column in (m.text, m.sender, m.account, m.recipient)),
        *(rows.contains(m.contacts, before + search) for before in ":."),
        m.id == search,
    )


def without_examples(connection: Connection, seqs: Sequence[int]) -> list[int]:
    """Traffic and kept reports. The reports' numbers are negative too, but they have a score."""
    scored = select(messages.c.seq).where(messages.c.p_spam.is_not(None))
    negative = [seq for seq in seqs if seq < 0]
    kept = {seq for (seq,) in rows.among(connection, scored, messages.c.seq, negative)}
    return [seq for seq in seqs if seq > 0 or seq in kept]


def numbers(connection: Connection, ids: Sequence[str]) -> dict[str, int]:
    query = select(messages.c.id, messages.c.seq)
    return dict(rows.among(connection, query, messages.c.id, ids))


def require(connection: Connection, ids: Sequence[str]) -> list[int]:
    ids = [clean(str(id)) for id in ids]
    known = numbers(connection, ids)
    for id in ids:
        if id not in known:
            raise NotFoundError(
                f"No stored message has the id {id[:80]!r}. See `spamloop review list`."
            )
    return [known[id] for id in ids]


def require_one(connection: Connection, id: str) -> int:
    return require(connection, [id])[0]


def lowest_number(connection: Connection) -> int:
    """Examples and kept reports are numbered downwards from -1. It is 0 while there are none."""
    return min(connection.scalar(select(func.min(messages.c.seq))) or 0, 0)


def decisions(connection: Connection, ids: Sequence[str]) -> dict[str, Decision | None]:
    """The decision stored under each known id, or None for a training example."""
    names = ("id", "route", "flags", "p_spam", "category", "model_version")
    query = select(*(messages.c[name] for name in names), *causes.COLUMNS)
    stored = list(rows.among(connection, query, messages.c.id, ids))
    found: dict[str, Decision | None] = {row.id: None for row in stored}
    if traffic := [row for row in stored if row.route is not None]:
        columns = dict(zip(traffic[0]._fields, zip(*traffic, strict=True), strict=True))
        told = causes.describe(connection, ((row.cause, row.cause_id) for row in traffic))
        made = as_decisions(columns, told)
        found.update(zip(columns["id"], made, strict=True))
    return found


def texts(connection: Connection, ids: Sequence[str]) -> dict[str, str | None]:
    query = select(messages.c.id, messages.c.text)
    return dict(rows.among(connection, query, messages.c.id, ids))


def as_decisions(
    columns: Mapping[str, Sequence[Any]], told: Mapping[causes.Key, Cause]
) -> list[Decision]:
    """The decisions on messages given as stored columns. Built without Python code for each."""
    absent, shadow = repeat(None), map(int(Flag.SHADOW).__and__, columns["flags"])
    optional = (columns.get(name, absent) for name in ("cause", "cause_id", "category"))
    # Each row is known by the first of its kind. A tuple kept for each would wake the collector.
    firsts: dict[tuple[Any, ...], int] = {}
    each = zip(columns["route"], shadow, *optional, strict=False)
    kinds = list(map(firsts.setdefault, each, count()))
    routes = {first: delivered_route(*kind[:2]) for kind, first in firsts.items()}
    attributes = {
        first: {
            "_cause": told.get((cause, cause_id)),
            "shadow_route": ROUTES[route] if flags else None,
            "category": None if category is None else CATEGORIES[category],
        }
        for (route, flags, cause, cause_id, category), first in firsts.items()
    }
    versions = columns["model_version"]
    fields = zip(columns["id"], map(routes.get, kinds), columns["p_spam"], versions, strict=True)
    made = list(map(tuple.__new__, repeat(Decision), fields))
    deque(map(object.__setattr__, made, repeat("__dict__"), map(attributes.get, kinds)), maxlen=0)
    return made
