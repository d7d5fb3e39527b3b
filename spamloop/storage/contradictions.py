"""Rules whose messages reviewers labelled the other way."""

from sqlalchemy import Connection, func, select

from spamloop.rule import Contradiction
from spamloop.storage.causes import RULE
from spamloop.storage.rules import get, in_force
from spamloop.storage.schema import labels, messages, rules

_r, _m = rules.c, messages.c


def contradicted_rules(connection: Connection, now: float) -> list[Contradiction]:
    """Rules in force that blocked what a reviewer calls ham, or allowed spam. Worst first."""
    label = labels.c.label
    against = (_r.action.in_(("block", "limit")) & (label == "ham")) | (
        (_r.action == "allow") & (label == "spam")
    )
    count = func.count().filter(against)
    query = (
        select(_r.id, func.count(), count)
        .join_from(labels, messages, _m.seq == labels.c.seq)
        .join(rules, _r.id == _m.cause_id)
        .where(_m.seq.in_(select(labels.c.seq).correlate(None)), _m.cause == RULE, in_force(now))
        .group_by(_r.id)
        .having(count > 0)
        .order_by(count.desc(), _r.id)
    )
    found = connection.execute(query).all()
    named = get(connection, [id for id, _, _ in found])
    return [Contradiction(named[id], reviewed, wrong) for id, reviewed, wrong in found]
