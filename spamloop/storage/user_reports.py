"""Recipients' reports of spam, and the messages that they may be about.

A report's `seq` is the message reported, and its `item` the one that stands for the campaign.
"""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, exists, func, or_, select

from spamloop.records import ReportState
from spamloop.storage import campaigns, ledger, rows
from spamloop.storage.database import Row
from spamloop.storage.messages import lowest_number
from spamloop.storage.schema import labels, messages, queue_items, selections, user_reports

_r, _m, _q = user_reports.c, messages.c, queue_items.c
_CHANGE, _PENDING = user_reports.update(), _r.state == "pending"
# Reports with no reporter count as one person's.
REPORTERS = func.count(func.coalesce(_r.reporter, "").distinct())
_item = messages.alias("item_message").c
_UNLIKE_ITEM = exists().where(_m.seq == _r.seq, _item.seq == _r.item, _m.contacts != _item.contacts)
_ANSWERED = exists().where(labels.c.seq == _r.item)
# No index finds a contact, since it would slow every insert. These bound the search.
_SEARCHED_MESSAGES, _SEARCHED_REPORTS, _MOST_FOUND = 500_000, 2_000, 200


def _taken(seq: Any) -> Any:
    """The message was queued or drawn for review before, or has a label."""
    return or_(*(exists().where(t.c.seq == seq) for t in (labels, queue_items, selections)))


# A message's row, and whether it is `taken`.
_STORED = select(messages, _taken(_m.seq).label("taken")).where(_m.text.is_not(None))


def in_campaign(connection: Connection, campaign: int, contacts: str) -> list[Row]:
    """Its latest messages and kept reports with these contacts."""
    query = _STORED.where(campaigns.everywhere(connection, campaign), _m.contacts == contacts)
    return list(connection.execute(query.order_by(campaigns.SEGMENT.desc()).limit(_MOST_FOUND)))


def with_contacts(connection: Connection, contacts: str) -> list[Row]:
    after = max(ledger.read(connection).messages - _SEARCHED_MESSAGES, 0)
    query = _STORED.where(_m.seq > after, _m.contacts == contacts).order_by(_m.seq.desc())
    return list(connection.execute(query.limit(_MOST_FOUND)))


def last_by(connection: Connection, reporter: str, since: float) -> Row | None:
    """The message last reported, with that `report`'s `at`, `item`, `state` and `is_answered`."""
    report = _r.id.label("report"), _r.at, _r.item, _r.state, _ANSWERED.label("is_answered")
    query = select(messages, *report).where(_m.seq == _r.seq, _r.reporter == reporter)
    found = connection.execute(query.order_by(_r.id.desc()).limit(1)).first()
    return found if found and found.at >= since and found.text else None


def keep(connection: Connection, columns: Mapping[str, Any], now: float) -> int:
    """Store a reported text apart from the traffic, so that no total or estimate counts it."""
    seq = lowest_number(connection) - 1
    constants = {"seq": seq, "id": f"sl-report{seq}", "received_at": now, "flags": 0}
    connection.execute(messages.insert(), {**columns, **constants})
    return seq


def set_sender(connection: Connection, seq: int, sender: str, source: int) -> None:
    """A labelled text keeps its source, so that the label reaches what it did."""
    own = messages.update().where(_m.seq == seq)
    connection.execute(own.values(sender=sender))
    connection.execute(own.where(~exists().where(labels.c.seq == seq)).values(source=source))


def add(
    connection: Connection, of: Row, item: int, reporter: str | None, state: ReportState, now: float
) -> None:
    """A report `of` a message. One that is sent again is stored once."""
    same = _r.seq == of.seq, _r.item == item, _r.reporter.is_not_distinct_from(reporter)
    if not connection.scalar(select(exists().where(*same))):
        values = {"seq": of.seq, "item": item, "reporter": reporter, "state": state, "at": now}
        rows.append_one(connection, user_reports, {**values, "campaign": of.campaign})


def move(connection: Connection, report: int, seq: int) -> None:
    connection.execute(_CHANGE.where(_r.id == report).values(seq=seq))


def remove(connection: Connection, report: int) -> None:
    connection.execute(user_reports.delete().where(_r.id == report))


def reporters(connection: Connection, item: int, state: ReportState | None = None) -> int:
    query = select(REPORTERS).where(_r.item == item)
    return connection.scalar(query.where(_r.state == state) if state else query) or 0


def about(connection: Connection, seq: int) -> Row:
    """When it, or a copy that it stands for, was first reported, and by how many since."""
    query = select(func.min(_r.at), REPORTERS).where((_r.seq == seq) | (_r.item == seq))
    return connection.execute(query).one()


def pending_item(connection: Connection, campaign: int) -> Any:
    """The message that stands for a campaign's reports while they wait for budget, or None."""
    return connection.scalar(select(_r.item).where(_r.campaign == campaign, _PENDING).limit(1))


def pending_items(connection: Connection, cutoff: float) -> list[Row]:
    """Each with its campaign: those with most reporters first, and then the oldest.

    It first gives up on those last reported by `cutoff`, or that need no review any more.
    """
    gone = ~exists().where(_m.seq == _r.item, _m.text.is_not(None))
    pending = select(_r.item).where(_PENDING).group_by(_r.item)
    ended = pending.having((func.max(_r.at) <= cutoff) | gone | _ANSWERED).correlate(None)
    connection.execute(_CHANGE.where(_r.item.in_(ended)).values(state="expired"))
    query = pending.add_columns(_r.campaign).group_by(_r.campaign)
    return list(connection.execute(query.order_by(REPORTERS.desc(), func.min(_r.id))))


def mark_queued(connection: Connection, item: int) -> None:
    connection.execute(_CHANGE.where(_r.item == item).values(state="queued"))


def reopen(connection: Connection, campaign: int, disputed: int | None, item: int) -> None:
    """Count under `item` a campaign's unanswered reports, and those that dispute a label."""
    late = (_r.item == disputed) & (_r.state == "labelled")
    lapsed = exists().where(_q.seq == _r.item, _q.expired, _q.closed_by.is_(None))
    moved = _CHANGE.where(_r.campaign == campaign, late | lapsed | (_r.state == "expired"))
    connection.execute(moved.values(item=item, state="pending"))


def unlike_their_ham(connection: Connection) -> list[Row]:
    """Items labelled ham, each with a message of other contacts that is counted under it."""
    if not (last := rows.last_key(connection, _r.id)):  # Asked at every tick, and slow to build.
        return []
    query = select(_r.item, func.max(_r.seq)).where(_r.id > last - _SEARCHED_REPORTS, _UNLIKE_ITEM)
    query = query.where(_ANSWERED.where(labels.c.label == "ham"), ~_taken(_r.seq))
    return list(connection.execute(query.group_by(_r.item)))


def split_off(connection: Connection, old: int, new: int) -> None:
    unlike = _CHANGE.where(_r.item == old, _UNLIKE_ITEM)
    connection.execute(unlike.values(item=new, state="pending"))
