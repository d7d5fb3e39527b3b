"""Recipients' reports of spam, and the messages that they may be about.

A report's `seq` is the message reported, and its `item` the one that stands for the campaign.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, func, or_, select

from spamloop.records import ReportState
from spamloop.storage import campaigns, ledger, rows
from spamloop.storage.messages import lowest_number
from spamloop.storage.schema import labels, messages, queue_items, selections, user_reports

_r, _m, _q = user_reports.c, messages.c, queue_items.c
# Reports with no reporter count as one person's.
REPORTERS = func.count(func.coalesce(_r.reporter, "").distinct())
# Training examples have negative numbers too, but no score.
_KEPT = (_m.seq < 0) & _m.p_spam.is_not(None)
_item = messages.alias("item_message").c
_UNLIKE_ITEM = exists().where(_m.seq == _r.seq, _item.seq == _r.item, _m.contacts != _item.contacts)
# No index finds a contact, since it would slow every insert. These bound the search.
_SEARCHED_MESSAGES, _SEARCHED_REPORTS, _MOST_FOUND = 500_000, 2_000, 200


class Stored(NamedTuple):
    """`taken` says that it was queued or drawn for review before, or has a label."""

    seq: int
    id: str
    text: str
    sender: str | None
    recipient: str | None
    account: str | None
    route: int | None
    campaign: int
    source: int
    taken: bool


class Reported(NamedTuple):
    """A report, and from `seq` on its message."""

    report: int
    at: float
    item: int
    state: ReportState
    is_answered: bool
    seq: int
    id: str
    text: str
    sender: str | None
    account: str | None
    contacts: str
    p_spam: float
    campaign: int
    source: int


_TAKEN = or_(*(exists().where(t.c.seq == _m.seq) for t in (labels, queue_items, selections)))
_STORED = select(*_m[Stored._fields[:-1]], _TAKEN).where(_m.text.is_not(None))


def in_campaign(connection: Connection, campaign: int, contacts: str) -> list[Stored]:
    """Its latest messages and kept reports with these contacts."""
    query = _STORED.where(campaigns.everywhere(connection, campaign), _m.contacts == contacts)
    found = connection.execute(query.order_by(campaigns.SEGMENT.desc()).limit(_MOST_FOUND))
    return list(map(Stored._make, found.all()))


def with_contacts(connection: Connection, contacts: str) -> list[Stored]:
    after = max(ledger.read(connection).messages - _SEARCHED_MESSAGES, 0)
    query = _STORED.where(_m.seq > after, _m.contacts == contacts).order_by(_m.seq.desc())
    return list(map(Stored._make, connection.execute(query.limit(_MOST_FOUND)).all()))


def last_by(connection: Connection, reporter: str, since: float) -> Reported | None:
    answered = exists().where(labels.c.seq == _r.item)
    query = select(*_r["id", "at", "item", "state"], answered, *_m[Reported._fields[5:]])
    query = query.join_from(user_reports, messages, _m.seq == _r.seq).order_by(_r.id.desc())
    found = connection.execute(query.where(_r.reporter == reporter).limit(1)).first()
    return Reported._make(found) if found and found.at >= since and found.text else None


def set_sender(connection: Connection, seq: int, sender: str, source: int) -> None:
    """A labelled text keeps its source, so that the label reaches what it did."""
    own = messages.update().where(_m.seq == seq)
    connection.execute(own.values(sender=sender))
    connection.execute(own.where(~exists().where(labels.c.seq == seq)).values(source=source))


def move(connection: Connection, report: int, seq: int) -> None:
    connection.execute(user_reports.update().where(_r.id == report).values(seq=seq))


def remove(connection: Connection, report: int) -> None:
    connection.execute(user_reports.delete().where(_r.id == report))


def _first_searched(connection: Connection) -> int:
    return rows.last_key(connection, _r.id) - _SEARCHED_REPORTS


def pending_item(connection: Connection, campaign: int) -> int | None:
    """The message that stands for a campaign's reports while they wait for review budget."""
    query = select(_r.item).where(_r.campaign == campaign, _r.state == "pending")
    item: int | None = connection.scalar(query.limit(1))
    return item


def keep(connection: Connection, columns: Mapping[str, Any], now: float) -> int:
    """Store a reported text apart from the traffic, so that no total or estimate counts it."""
    seq = lowest_number(connection) - 1
    constants = {"seq": seq, "id": kept_id(seq), "received_at": now, "flags": 0}
    connection.execute(messages.insert(), {**columns, **constants})
    return seq


def kept_id(seq: int) -> str:
    return f"sl-report{seq}"


def add(
    connection: Connection,
    seq: int,
    campaign: int,
    item: int,
    reporter: str | None,
    state: ReportState,
    now: float,
) -> None:
    """A report that is sent again is stored once."""
    same = (_r.seq == seq) & (_r.item == item) & _r.reporter.is_not_distinct_from(reporter)
    if not connection.scalar(select(exists().where(same))):
        values = {"seq": seq, "item": item, "reporter": reporter, "state": state, "at": now}
        rows.append_one(connection, user_reports, {**values, "campaign": campaign})


def reporters(connection: Connection, item: int, state: ReportState | None = None) -> int:
    query = select(REPORTERS).where(_r.item == item)
    return connection.scalar(query.where(_r.state == state) if state else query) or 0


def reopen(connection: Connection, campaign: int, disputed: int | None, item: int) -> None:
    """Count under `item` a campaign's unanswered reports, and those that dispute a label."""
    late = (_r.item == disputed) & (_r.state == "labelled")
    lapsed = (_r.state == "expired") | exists().where(
        _q.seq == _r.item, _q.expired, _q.closed_by.is_(None)
    )
    moved = user_reports.update().where(_r.campaign == campaign, late | lapsed)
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


def pending_items(connection: Connection) -> list[tuple[int, int]]:
    """Each with its campaign: those with most reporters first, and then the oldest."""
    query = select(_r.item, _r.campaign).where(_r.state == "pending").group_by(_r.item, _r.campaign)
    return list(map(tuple, connection.execute(query.order_by(REPORTERS.desc(), func.min(_r.id)))))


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
