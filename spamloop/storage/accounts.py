"""What each account has sent. Messages without an account count under "".

Each window of `totals` stores running sums for the accounts that sent in it. A period is then the
difference of two rows for each account, however long it is.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, Select, cast, func, literal, select, union_all

from spamloop.records import CATEGORIES
from spamloop.rule import Rule
from spamloop.storage import rows
from spamloop.storage import rules as rule_store
from spamloop.storage.causes import IMITATION
from spamloop.storage.messages import REVIEW, SPAM
from spamloop.storage.schema import account_totals, accounts, labels, messages, rules, user_reports

# Scores are summed as whole millionths, so that a sum does not depend on its order.
MILLION = 1_000_000

_m, _a, _t = messages.c, accounts.c, account_totals.c
SCORE_SUM = cast(func.sum(cast(func.round(_m.p_spam * MILLION), BigInteger)), BigInteger)
_NAME = func.coalesce(_m.account, "").label("name")
_IS_CODE = _m.category == CATEGORIES.index("code")


class Sent(NamedTuple):
    """`blocked` and `held` are routes on arrival."""

    account: str
    first_seen: float
    messages: int
    blocked: int
    held: int
    imitations: int
    codes: int
    score_sum: int


SUMS = Sent._fields[2:]


def counted(connection: Connection, first: int, last: int) -> list[Sent]:
    """From the messages' own rows."""
    kinds = _m.route == SPAM, _m.route == REVIEW, _m.cause == IMITATION, _IS_CODE
    sums = func.count(), *(func.count().filter(kind) for kind in kinds), SCORE_SUM
    query = select(_NAME, func.min(_m.received_at), *sums).where(_m.seq.between(first, last))
    return list(map(Sent._make, connection.execute(query.group_by(_NAME)).all()))


def running(connection: Connection, last: int, names: Sequence[str] | None = None) -> list[Sent]:
    """From the first message to the end of the last window that ends by message `last`."""
    earlier = account_totals.alias("earlier").c
    latest = select(earlier.id).where(earlier.account == _a.name, earlier.last_message <= last)
    chosen = latest.order_by(earlier.last_message.desc()).limit(1).correlate(accounts)
    query = select(_a.name, _a.first_seen, *_t[SUMS])
    query = query.join_from(accounts, account_totals, _t.id == chosen.scalar_subquery())
    if names is None:
        return list(map(Sent._make, connection.execute(query).all()))
    return list(map(Sent._make, rows.among(connection, query, _a.name, names)))


def carried_on(connection: Connection, first: int, last: int) -> list[Sent]:
    """The running sums, after the next window, of the accounts that sent in it."""
    found = {one.account: one for one in counted(connection, first, last)}
    for old in running(connection, first - 1, list(found)):
        sums = (a + b for a, b in zip(old[2:], found[old.account][2:], strict=True))
        found[old.account] = Sent(old.account, old.first_seen, *sums)
    return list(found.values())


def store(connection: Connection, sums: Sequence[Sent], last: int, started_at: float) -> None:
    columns = dict(zip(Sent._fields, zip(*sums, strict=True), strict=True))
    first_seen = dict(zip(columns["account"], columns.pop("first_seen"), strict=True))
    for (known,) in rows.among(connection, select(_a.name), _a.name, columns["account"]):
        del first_seen[known]
    new = {"name": list(first_seen), "first_seen": list(first_seen.values())}
    rows.insert_columns(connection, accounts, new)
    constants = {"last_message": last, "started_at": started_at}
    rows.append(connection, account_totals, columns, constants)


def history(connection: Connection, account: str) -> list[tuple[Any, ...]]:
    """The last message and start of each window it sent in, and the first three running sums."""
    query = select(_t.last_message, _t.started_at, *_t[SUMS[:3]]).where(_t.account == account)
    return list(map(tuple, connection.execute(query.order_by(_t.last_message))))


def arrivals(connection: Connection, account: str, first: int, last: int) -> list[tuple[Any, ...]]:
    """The number, time, route and campaign of each of its messages."""
    query = select(_m.seq, _m.received_at, _m.route, _m.campaign)
    query = query.where(_m.seq.between(first, last), _m.account == account)
    return list(map(tuple, connection.execute(query).all()))


def feedback(connection: Connection, first: int, last: int) -> list[tuple[Any, ...]]:
    """Each account's reports, labels and spam labels, on those of the messages that are stored."""

    def kind(seq: Any, name: Any) -> Select[Any]:
        # Not a join, which the database might begin with the messages.
        account = select(_NAME).where(_m.seq == seq).scalar_subquery().label("account")
        return select(account, name.label("kind")).where(seq.between(first, last))

    both = kind(user_reports.c.seq, literal("report")), kind(labels.c.seq, labels.c.label)
    c = union_all(*both).subquery().c
    kinds = c.kind == "report", c.kind != "report", c.kind == "spam"
    query = select(c.account, *(func.count().filter(one) for one in kinds)).group_by(c.account)
    return list(map(tuple, connection.execute(query)))


def rules_on(connection: Connection, account: str, now: float) -> list[Rule]:
    """Those in force that name the account, newest first."""
    query = select(rules.c.id).where(rules.c.account == account, rule_store.in_force(now))
    found = rule_store.get(connection, connection.scalars(query).all())
    return [found[id] for id in sorted(found, reverse=True)]
