"""Rules with their history and hits. Each change is numbered, so that scorers can catch up."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, func, or_, select

from spamloop.clock import HOUR
from spamloop.rule import CONDITIONS, Rule, RuleList
from spamloop.storage import ledger, rows
from spamloop.storage.schema import limit_counts, messages, rule_hits, rules

_r, _m, _c = rules.c, messages.c, limit_counts.c
_RULES = select(*(_r[name] for name in Rule.__dataclass_fields__))
_UPDATE = rules.update().where(_r.id == bindparam("rule"))
_ADD_HITS = _UPDATE.values(hits=_r.hits + bindparam("n"))


def store(
    connection: Connection,
    new: Sequence[Rule],
    amended: Sequence[Rule],
    removed: Sequence[int],
    by: str,
    name: str,
    now: float,
) -> range:
    """One change, perhaps for the list `name`. Returns the ids of the `new` rules."""
    change = ledger.read(connection).last_rule_change + 1
    ledger.update(connection, last_rule_change=change)
    given = ("action", *CONDITIONS, "per_hour", "expires", "note", "replaces")
    columns = {field: [getattr(rule, field) for rule in new] for field in given}
    columns["lists"] = [name or None] * len(new)
    constants = {"author": by, "created_at": now, "hits": 0, "change": change}
    ids = rows.append(connection, rules, columns, constants) if new else range(0)
    for id, rule in zip(ids, new, strict=True):
        if rule.replaces and rule.per_hour:  # A changed limit keeps its count.
            connection.execute(limit_counts.update().where(_c.rule == rule.replaces), {"rule": id})
    if amended:
        values = [(r.id, r.expires, "\n".join(r.lists) or None) for r in amended]
        named = [{"rule": id, "expires": end, "lists": lists} for id, end, lists in values]
        connection.execute(_UPDATE.values(change=change), named)
    removal = rules.update().values(removed_at=now, removed_by=by, change=change)
    rows.change(connection, removal, _r.id, removed)
    rows.change(connection, limit_counts.delete(), _c.rule, removed)
    return ids


def add_hits(connection: Connection, hits: Mapping[int, Sequence[int]], first: int) -> None:
    """`hits` has each rule's rows of the batch that begins with message `first`."""
    if hits:
        connection.execute(_ADD_HITS, [{"rule": id, "n": len(own)} for id, own in hits.items()])
        ids = [id for id, own in hits.items() for _ in own]
        seqs = [first + row for own in hits.values() for row in own]
        rows.append(connection, rule_hits, {"rule": ids, "seq": seqs})


def forget_hits(connection: Connection, seqs: Select[Any]) -> None:
    """They tell what a message said and who sent it."""
    connection.execute(rule_hits.delete().where(rule_hits.c.seq.in_(seqs)))


def passed_in_last_hour(connection: Connection, ids: Sequence[int], now: float) -> dict[int, int]:
    """Another worker's clock may be a little ahead. One that was far ahead stops nobody."""
    query = select(_c.rule, func.sum(_c.messages)).group_by(_c.rule)
    query = query.where(_c.at > now - HOUR, _c.at < now + HOUR)
    return {id: int(count) for id, count in rows.among(connection, query, _c.rule, ids)}


def add_passed(connection: Connection, passed: Mapping[int, int], now: float) -> None:
    """Counts of one second are joined, so that a limit has 3,600 rows at most."""
    for ids in rows.chunks(list(passed)):
        counts, own = {id: passed[id] for id in ids}, limit_counts.delete().where(_c.rule.in_(ids))
        same_second = own.where(_c.at.between(now // 1, now)).returning(_c.rule, _c.messages)
        for id, count in connection.execute(same_second).all():
            counts[id] += count
        connection.execute(own.where(_c.at <= now - HOUR))
        columns = {"rule": ids, "messages": list(counts.values())}
        rows.append(connection, limit_counts, columns, {"at": now})


def changed_since(connection: Connection, change: int) -> Sequence[Sequence[Any]]:
    """Rows of id, action, expiry, limit, whether removed, and the conditions. Oldest rule first."""
    query = select(_r.id, _r.action, _r.expires, _r.per_hour, _r.removed_at.is_not(None))
    query = query.add_columns(*(_r[name] for name in CONDITIONS)).where(_r.change > change)
    if not change:
        query = query.where(_r.removed_at.is_(None))
    # Sorted here, because ORDER BY would make SQLite pass over the index.
    return sorted(map(tuple, connection.execute(query)))


def get(connection: Connection, ids: Sequence[int]) -> dict[int, Rule]:
    return {row.id: _rule(row) for row in rows.among(connection, _RULES, _r.id, ids)}


def browse(
    connection: Connection, now: float | None, search: str | None, limit: int | None, offset: int
) -> list[Rule]:
    """Those in force at `now`, or all that there ever were. Newest first."""
    query = _RULES.order_by(_r.id.desc()).limit(limit).offset(offset)
    if now is not None:
        query = query.where(in_force(now))
    if search:
        searched = (*CONDITIONS, "action", "author", "note", "lists")
        query = query.where(or_(*(rows.contains(_r[name], search) for name in searched)))
    return list(map(_rule, connection.execute(query)))


def lists(connection: Connection, now: float) -> list[RuleList]:
    query = select(_r.lists, func.count(), func.sum(_r.hits), func.max(_r.created_at))
    query = query.where(_r.lists.is_not(None), in_force(now)).group_by(_r.lists)
    found: dict[str, tuple[int, int, float]] = {}
    for names, count, hits, added_at in connection.execute(query):
        for name in names.split("\n"):
            before = found.get(name, (0, 0, 0.0))
            found[name] = before[0] + count, before[1] + int(hits), max(before[2], added_at)
    return [RuleList(name, *found[name]) for name in sorted(found)]


def of_list(connection: Connection, name: str, now: float) -> list[Rule]:
    query = _RULES.where(_r.lists.contains(name, autoescape=True), in_force(now))
    return [rule for rule in map(_rule, connection.execute(query)) if name in rule.lists]


def recent_traffic(connection: Connection, count: int) -> Sequence[Row[*tuple[Any, ...]]]:
    """Of the last `count` messages, those that still have their text. Oldest first."""
    names = ("id", "text", "sender", "account", "recipient", "contacts", "received_at")
    query = select(*(_m[name] for name in names), _m.route, _m.category).order_by(_m.seq)
    after = max(ledger.read(connection).messages - count, 0)
    return connection.execute(query.where(_m.seq > after, _m.text.is_not(None))).all()


def in_force(now: float) -> ColumnElement[bool]:
    return _r.removed_at.is_(None) & or_(_r.expires.is_(None), _r.expires > now)


def _rule(row: Row[*tuple[Any, ...]]) -> Rule:
    fields: list[Any] = [*row[:-1], tuple(row.lists.split("\n")) if row.lists else ()]
    return Rule(*fields)
