"""Rules with their history and hits. Each change is numbered, so that scorers can catch up."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, or_, select

from spamloop.rule import CONDITIONS, Rule
from spamloop.storage import ledger, rows
from spamloop.storage.schema import messages, rules

_r, _m = rules.c, messages.c
_RULES = select(*(_r[name] for name in Rule.__dataclass_fields__))
_ADD_HITS = rules.update().where(_r.id == bindparam("rule")).values(hits=_r.hits + bindparam("n"))


class Recent(NamedTuple):
    """What a preview needs of a stored message."""

    id: str
    text: str
    sender: str | None
    account: str | None
    contacts: str | None
    route: int
    category: int | None


def add(
    connection: Connection, columns: Mapping[str, Sequence[Any]], author: str, now: float
) -> range:
    constants = {"author": author, "created_at": now, "hits": 0, "change": _next_change(connection)}
    return rows.append(connection, rules, columns, constants)


def remove(connection: Connection, ids: Sequence[int], by: str, now: float) -> None:
    removal = rules.update().values(removed_at=now, removed_by=by, change=_next_change(connection))
    for chunk in rows.chunks(ids):
        connection.execute(removal.where(_r.id.in_(chunk)))


def add_hits(connection: Connection, hits: Mapping[int, int]) -> None:
    if hits:
        connection.execute(_ADD_HITS, [{"rule": rule, "n": n} for rule, n in hits.items()])


def changed_since(connection: Connection, change: int) -> Sequence[Sequence[Any]]:
    """Rows of id, action, expiry, whether removed, and the conditions. Oldest rule first."""
    query = select(_r.id, _r.action, _r.expires, _r.removed_at.is_not(None))
    query = query.add_columns(*(_r[name] for name in CONDITIONS)).where(_r.change > change)
    if not change:
        query = query.where(_r.removed_at.is_(None))
    # Sorted here, because ORDER BY would make SQLite pass over the index.
    return sorted(map(tuple, connection.execute(query)))


def get(connection: Connection, ids: Sequence[int]) -> dict[int, Rule]:
    return {row.id: Rule(*row) for row in rows.among(connection, _RULES, _r.id, ids)}


def browse(
    connection: Connection, now: float | None, search: str | None, limit: int | None, offset: int
) -> list[Rule]:
    """Those in force at `now`, or all that there ever were. Newest first."""
    query = _RULES.order_by(_r.id.desc()).limit(limit).offset(offset)
    if now is not None:
        query = query.where(in_force(now))
    if search:
        searched = (*CONDITIONS, "action", "author", "note")
        query = query.where(or_(*(rows.contains(_r[name], search) for name in searched)))
    return [Rule(*row) for row in connection.execute(query)]


def recent_traffic(connection: Connection, count: int) -> list[Recent]:
    """Of the last `count` messages, those that still have their text. Newest first."""
    after = max(ledger.read(connection).messages - count, 0)
    query = select(*(_m[name] for name in Recent._fields)).order_by(_m.seq.desc())
    found = connection.execute(query.where(_m.seq > after, _m.text.is_not(None)))
    return list(map(Recent._make, found.all()))


def in_force(now: float) -> ColumnElement[bool]:
    return _r.removed_at.is_(None) & or_(_r.expires.is_(None), _r.expires > now)


def _next_change(connection: Connection) -> int:
    change = ledger.read(connection).last_rule_change + 1
    ledger.update(connection, last_rule_change=change)
    return change
