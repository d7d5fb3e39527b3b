"""What each account has sent. Messages without an account count under "".

Each window of `totals` stores running sums for the accounts that sent in it. A period is then the
difference of two rows for each account, however long it is.
"""

from collections.abc import Sequence
from operator import add
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, case, cast, func, literal, select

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
IN_SPAN = _m.seq.between(bindparam("first"), bindparam("last"))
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
_KINDS = _m.route == SPAM, _m.route == REVIEW, _m.cause == IMITATION, _IS_CODE
_COUNTED = (
    select(_NAME, func.min(_m.received_at), func.count(), *map(func.count().filter, _KINDS))
    .add_columns(SCORE_SUM)
    .where(IN_SPAN)
    .group_by(_NAME)
)
_earlier = account_totals.alias("earlier").c
_LATEST = (
    select(_earlier.id)
    .where(_earlier.account == _a.name, _earlier.last_message <= bindparam("last"))
    .order_by(_earlier.last_message.desc())
    .limit(1)
    .correlate(accounts)
)
_RUNNING = select(_a.name, _a.first_seen, *_t[SUMS])
_RUNNING = _RUNNING.join_from(accounts, account_totals, _t.id == _LATEST.scalar_subquery())


def counted(connection: Connection, first: int, last: int) -> list[Sent]:
    """From the messages' own rows."""
    return list(map(Sent._make, connection.execute(_COUNTED, {"first": first, "last": last}).all()))


def running(connection: Connection, last: int) -> Sequence[Any]:
    """The fields of `Sent`, from the first message to the last window that ends by `last`."""
    return connection.execute(_RUNNING, {"last": last}).all()


def carried_on(connection: Connection, first: int, last: int) -> tuple[list[Sent], list[Sent]]:
    """The running sums after the next window, of the accounts in it: the known, and the new."""
    new, known = {one.account: one for one in counted(connection, first, last)}, []
    for name, seen, *sums in rows.among(connection, _RUNNING.params(last=last), _a.name, [*new]):
        known.append(Sent(name, seen, *map(add, sums, new.pop(name)[2:])))
    return known, list(new.values())


def store(connection: Connection, known: list[Sent], new: list[Sent], last: int, at: float) -> None:
    columns = dict(zip(Sent._fields, zip(*new, *known, strict=True), strict=True))
    seen = {"name": columns["account"], "first_seen": columns.pop("first_seen")}
    rows.insert_columns(connection, accounts, {key: seen[key][: len(new)] for key in seen})
    rows.append(connection, account_totals, columns, {"last_message": last, "started_at": at})


def history(connection: Connection, account: str) -> Sequence[Any]:
    """The last message and start of each window it sent in, and the first three running sums."""
    query = select(_t.last_message, _t.started_at, *_t[SUMS[:3]]).where(_t.account == account)
    return connection.execute(query.order_by(_t.last_message)).all()


def arrivals(connection: Connection, account: str, first: int, last: int) -> Sequence[Any]:
    """Each of its messages in the form of `history`, with its campaign."""
    ones = literal(1), *(case((kind, 1), else_=0) for kind in _KINDS[:2])
    query = select(_m.seq, _m.received_at, *ones, _m.campaign).where(_m.account == account)
    return connection.execute(query.where(_m.seq.between(first, last))).all()


def feedback(connection: Connection, first: int, last: int) -> Sequence[Any]:
    """Each account's reports, labels and spam labels, on those of the messages that are stored."""

    def kind(seq: Any, name: Any) -> Any:
        # Not a join, which the database might begin with the messages.
        account = select(_NAME).where(_m.seq == seq).scalar_subquery().label("account")
        return select(account, name.label("kind")).where(seq.between(first, last))

    both = kind(user_reports.c.seq, literal("report")), kind(labels.c.seq, labels.c.label)
    c = both[0].union_all(both[1]).subquery().c
    kinds = c.kind == "report", c.kind != "report", c.kind == "spam"
    query = select(c.account, *(func.count().filter(one) for one in kinds)).group_by(c.account)
    return connection.execute(query).all()


def rules_on(connection: Connection, account: str, now: float) -> list[Rule]:
    """Those in force that name the account, newest first."""
    query = select(rules.c.id).where(rules.c.account == account, rule_store.in_force(now))
    found = rule_store.get(connection, connection.scalars(query).all())
    return [found[id] for id in sorted(found, reverse=True)]
