"""Recipients' reports of spam, and the messages that they may be about.

A report's `seq` is the message reported, and its `item` the one that stands for the campaign.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, false, func, or_, select

from spamloop.records import ReportState
from spamloop.storage import ledger, rows
from spamloop.storage.messages import lowest_number
from spamloop.storage.schema import labels, messages, queue_items, selections, user_reports

_r, _m, _q = user_reports.c, messages.c, queue_items.c
# Reports with no reporter count as one person's.
REPORTERS = func.count(func.coalesce(_r.reporter, "").distinct())
# Training examples have negative numbers too, but no score.
_KEPT = (_m.seq < 0) & _m.p_spam.is_not(None)
_item = messages.alias("item_message").c
_UNLIKE_ITEM = exists().where(_m.seq == _r.seq, _item.seq == _r.item, _m.contacts != _item.contacts)
# No index finds a text, since it would slow every insert. These bound the search.
_SEARCHED_MESSAGES, _SEARCHED_REPORTS, _MOST_FOUND = 500_000, 2_000, 200


class Stored(NamedTuple):
    seq: int
    id: str
    text: str
    sender: str | None
    recipient: str | None
    contacts: str | None
    template: int | None
    route: int | None
    campaign: int


class ReviewState(NamedTuple):
    """`reason` is that of the message's own queue item. `drawn` ones count in the estimates."""

    seq: int
    contacts: str | None
    readable: bool
    label: str | None
    reason: str | None
    waiting: bool
    pending: bool
    drawn: bool


_STORED = select(*(_m[name] for name in Stored._fields)).where(_m.text.is_not(None))


def same_wording(connection: Connection, text: str, template: int, contacts: str) -> list[Stored]:
    same = (_m.template == template) & (_m.contacts == contacts)
    return _newest(connection, same | (_m.text == text))


def same_contacts(connection: Connection, contacts: str) -> list[Stored]:
    return _newest(connection, _m.contacts == contacts)


def _newest(connection: Connection, condition: ColumnElement[bool]) -> list[Stored]:
    """Recent traffic, and then recently kept reports."""
    after = max(ledger.read(connection).messages - _SEARCHED_MESSAGES, 0)
    reported = select(_r.seq).where(_r.seq < 0, _r.id > _first_searched(connection))
    query = _STORED.where(condition).order_by(_m.seq.desc()).limit(_MOST_FOUND)
    return [
        Stored(*row)
        for place in (_m.seq > after, _m.seq.in_(reported))
        for row in connection.execute(query.where(place))
    ]


def recent_items(connection: Connection) -> list[Stored]:
    items = select(_r.item).where(_r.id > _first_searched(connection))
    return [Stored(*row) for row in connection.execute(_STORED.where(_m.seq.in_(items)))]


def _first_searched(connection: Connection) -> int:
    return rows.last_key(connection, _r.id) - _SEARCHED_REPORTS


def review_states(connection: Connection, seqs: Sequence[int]) -> list[ReviewState]:
    """In the order of `seqs`."""
    query = (
        select(_m.seq, _m.contacts, _m.text.is_not(None), labels.c.label, _q.reason)
        .add_columns(
            func.coalesce(_q.waiting, false()),
            exists().where(_r.item == _m.seq, _r.state == "pending"),
            exists().where(selections.c.seq == _m.seq),
        )
        .outerjoin_from(messages, labels, labels.c.seq == _m.seq)
        .outerjoin(queue_items, _q.seq == _m.seq)
        .where(_m.seq.in_(seqs))
    )
    found = {row.seq: ReviewState(*row) for row in connection.execute(query)}
    return [found[seq] for seq in dict.fromkeys(seqs) if seq in found]


def keep(connection: Connection, columns: Mapping[str, Any], now: float) -> int:
    """Store a reported text apart from the traffic, so that no total or estimate counts it."""
    seq = lowest_number(connection) - 1
    constants = {"seq": seq, "id": kept_id(seq), "received_at": now, "flags": 0, "campaign": 0}
    connection.execute(messages.insert(), {**columns, **constants})
    return seq


def kept_id(seq: int) -> str:
    return f"sl-report{seq}"


def add(
    connection: Connection,
    seq: int,
    item: int,
    reporter: str | None,
    state: ReportState,
    now: float,
) -> None:
    """A report that is sent again is stored once."""
    same = (_r.seq == seq) & (_r.item == item) & _r.reporter.is_not_distinct_from(reporter)
    if not connection.scalar(select(exists().where(same))):
        values = {"seq": seq, "item": item, "reporter": reporter, "state": state, "at": now}
        rows.append_one(connection, user_reports, values)


def reporters(connection: Connection, item: int, state: ReportState | None = None) -> int:
    query = select(REPORTERS).where(_r.item == item)
    return connection.scalar(query.where(_r.state == state) if state else query) or 0


def reopen(connection: Connection, ended: Sequence[int], disputed: int | None, item: int) -> None:
    """Count under `item` the reports of `ended` items, and those since the label of `disputed`."""
    late = (_r.item == disputed) & (_r.state == "labelled")
    moved = user_reports.update().where(or_(_r.item.in_(ended), late))
    connection.execute(moved.values(item=item, state="pending"))


def unlike_their_ham(connection: Connection) -> dict[int, int]:
    """For items labelled ham, a message with other contacts that is counted under each."""
    if not rows.last_key(connection, _r.id):  # Asked at every tick, and slow to build.
        return {}
    query = (
        select(_r.item, func.max(_r.seq))
        .where(_r.id > _first_searched(connection), _UNLIKE_ITEM)
        .where(exists().where(labels.c.seq == _r.item, labels.c.label == "ham"))
        .where(*(~exists().where(t.c.seq == _r.seq) for t in (labels, queue_items, selections)))
        .group_by(_r.item)
    )
    return dict(connection.execute(query).all())


def split_off(connection: Connection, old: int, new: int) -> None:
    unlike = user_reports.update().where(_r.item == old, _UNLIKE_ITEM)
    connection.execute(unlike.values(item=new, state="pending"))


def pending_items(connection: Connection) -> list[int]:
    """Those with most reporters first, and then the oldest."""
    query = select(_r.item).where(_r.state == "pending").group_by(_r.item)
    return list(connection.scalars(query.order_by(REPORTERS.desc(), func.min(_r.id))))


def set_state(connection: Connection, item: int, state: ReportState) -> None:
    connection.execute(user_reports.update().where(_r.item == item).values(state=state))


def expire_pending(connection: Connection, cutoff: float) -> None:
    """Give up on items that were last reported by `cutoff`, or that need no review any more."""
    gone = ~exists().where(_m.seq == _r.item, _m.text.is_not(None))
    settled = gone | exists().where(labels.c.seq == _r.item)
    ended = (
        select(_r.item)
        .where(_r.state == "pending")
        .group_by(_r.item)
        .having((func.max(_r.at) <= cutoff) | settled)
    )
    items = connection.scalars(ended).all()
    for chunk in rows.chunks(items):
        connection.execute(user_reports.update().where(_r.item.in_(chunk)).values(state="expired"))


def kept_before(connection: Connection, cutoff: float) -> Sequence[int]:
    """Some of the kept reports that came by `cutoff`, and have a text but no label."""
    unlabelled = ~exists().where(labels.c.seq == _m.seq)
    query = select(_m.seq).where(_KEPT, _m.received_at <= cutoff, _m.text.is_not(None), unlabelled)
    return connection.scalars(query.limit(1_000)).all()
