"""Recent traffic, counted by campaign and source."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from spamloop.storage import ledger, rows
from spamloop.storage.schema import messages, queue_items, selections

_m, _q = messages.c, queue_items.c


class Source(NamedTuple):
    """`doubt` sums 4p(1-p) over its messages. `seq` is the one to show."""

    campaign: int
    source: int
    size: int
    p_spam_sum: float
    doubt: float
    seq: int


class Shown(NamedTuple):
    id: str
    text: str
    sender: str | None


def sources(connection: Connection, count: int, account: str | None) -> list[Source]:
    """Of the last `count` messages, those that have a text."""
    after = max(ledger.read(connection).messages - count, 0)
    # An audited message is for the queue to offer.
    shown = func.coalesce(
        func.max(case((_q.waiting & (_q.reason != "audit"), _m.seq))),
        func.max(case((selections.c.seq.is_(None), _m.seq))),
        func.max(_m.seq),
    )
    query = (
        select(_m.campaign, _m.source, func.count(), func.sum(_m.p_spam))
        .add_columns(func.sum(4 * _m.p_spam * (1 - _m.p_spam)), shown)
        .outerjoin_from(messages, selections, selections.c.seq == _m.seq)
        .outerjoin(queue_items, _q.seq == _m.seq)
        .where(_m.seq > after, _m.source.is_not(None))
        .group_by(_m.campaign, _m.source)
    )
    if account:
        query = query.where(_m.account == account)
    return list(map(Source._make, connection.execute(query).all()))


def shown(connection: Connection, seqs: Sequence[int]) -> dict[int, Shown]:
    query = select(_m.seq, _m.id, _m.text, _m.sender)
    return {seq: Shown(*rest) for seq, *rest in rows.among(connection, query, _m.seq, seqs)}
