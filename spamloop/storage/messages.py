"""Messages with the decision that each got on arrival."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, func, select
from sqlalchemy.exc import IntegrityError

from spamloop.errors import NotFoundError
from spamloop.inert import clean
from spamloop.records import CATEGORIES, Cause, Decision, Flag, Folder, Route
from spamloop.storage import causes, rows
from spamloop.storage.schema import messages

INBOX, SPAM, REVIEW = 0, 1, 2
ROUTES: tuple[Route, ...] = ("inbox", "spam", "review")
FOLDERS: dict[int | None, Folder] = {INBOX: "inbox", SPAM: "spam"}
_ROUTE_NAMES, _CATEGORY_NAMES = np.array([*ROUTES, None]), dict(enumerate(CATEGORIES))
_NUMBERS, _LOWEST = select(messages.c.id, messages.c.seq), select(func.min(messages.c.seq))
_BLANKS: dict[str, object] = {"contacts": "", "cause": causes.SCORE}
_ZERO_IS_NULL = frozenset(["cause_id", "cause_count", "label_event", "held_until"])


class FirstDecision(NamedTuple):
    """What is stored under an id. A training example or a kept report has no `decision`."""

    decision: Decision | None
    text: str | None
    account: str | None


class DuplicateIdError(Exception):
    """An id is stored already. The transaction must be rolled back."""


def delivered_route(route: int, flags: int) -> Route:
    """The stored route is the one the filter chose; in shadow mode it was not acted on."""
    return "inbox" if flags & Flag.SHADOW else ROUTES[route]


def add(
    connection: Connection, columns: Mapping[str, Sequence[Any]], now: float, model_version: int
) -> None:
    """Binding a column costs time, so one that is blank throughout is bound once or not at all."""
    blank = {name for name in (*_BLANKS, *_ZERO_IS_NULL) if not any(columns[name])}
    constants = {name: _BLANKS[name] for name in sorted(blank & _BLANKS.keys())}
    constants |= {"received_at": now, "model_version": model_version}
    bound = {name: each for name, each in columns.items() if name not in blank}
    try:
        rows.insert_columns(connection, messages, bound, constants, _ZERO_IS_NULL - blank)
    except IntegrityError:
        raise DuplicateIdError from None


def store_examples(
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


def numbers(connection: Connection, ids: Sequence[str]) -> dict[str, int]:
    return dict(rows.among(connection, _NUMBERS, messages.c.id, ids))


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
    return min(int(rows.value(connection, _LOWEST) or 0), 0)


def first_decisions(connection: Connection, ids: Sequence[str]) -> dict[str, FirstDecision]:
    m = messages.c
    names = "id", "route", "flags", "p_spam", "category", "model_version", "held_until"
    query = select(*m[names], *causes.COLUMNS, m.text, m.account)
    stored = list(rows.among(connection, query, m.id, ids))
    traffic = [row for row in stored if row.route is not None]
    columns = {
        key: [row[at] for row in traffic] for at, key in enumerate(query.selected_columns.keys())
    }
    made = {one.id: one for one in as_decisions(columns, causes.describe(connection, columns))}
    return {row.id: FirstDecision(made.get(row.id), row.text, row.account) for row in stored}


def as_decisions(
    columns: Mapping[str, Sequence[Any]], told: Iterable[Cause | None]
) -> list[Decision]:
    """The decisions on messages given as stored columns. Built without Python code for each."""
    route = np.array(columns["route"], np.intp)
    shadow = np.array(columns["flags"], np.int64) & int(Flag.SHADOW) != 0
    fields = zip(
        columns["id"],
        _ROUTE_NAMES[np.where(shadow, INBOX, route)].tolist(),
        columns["p_spam"],
        columns["model_version"],
        map(_CATEGORY_NAMES.get, columns["category"]),
        _ROUTE_NAMES[np.where(shadow, route, -1)].tolist(),
        [until or None for until in columns["held_until"]],
        told,
        repeat(False),
    )
    return list(map(tuple.__new__, repeat(Decision), fields))
