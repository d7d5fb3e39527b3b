"""The review queue: its items, and the chance that each chosen message had."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    bindparam,
    case,
    exists,
    false,
    func,
    select,
    true,
)

from spamloop.records import QueueItem, QueueReason
from spamloop.storage import rows
from spamloop.storage.messages import INBOX, delivered_route
from spamloop.storage.schema import holds, messages, queue_items, selections, user_reports
from spamloop.storage.search import Wanted
from spamloop.storage.user_reports import REPORTERS

Order = Literal["useful", "oldest", "newest", "p_spam", "count"]
OTHER_THAN_AUDIT = tuple(reason for reason in get_args(QueueReason) if reason != "audit")

_q, _m, _s = queue_items.c, messages.c, selections.c
_WAITING = _q.waiting == true()
_HELD = select().join_from(selections, holds, holds.c.seq == _s.seq).where(_s.item == _q.seq)
_ITEMS = (
    select(_m.id, _m.text, _q.reason, _m.p_spam, _m.route, _m.flags, _q.copies, _q.queued_at)
    .add_columns(_m.sender)
    .add_columns(select(REPORTERS).where(user_reports.c.item == _q.seq).label("reporters"))
    .add_columns(_m.account, _m.recipient, _HELD.add_columns(func.count()).label("held"))
    .add_columns(_HELD.add_columns(func.min(holds.c.until)).label("held_until"))
    .join_from(queue_items, messages, _m.seq == _q.seq)
)
_ORDERS: dict[Order, tuple[Any, ...]] = {
    "useful": (_q.priority.desc(), _q.seq.desc()),
    "oldest": (_q.queued_at, _q.seq),
    "newest": (_q.queued_at.desc(), _q.seq.desc()),
    "p_spam": (_m.p_spam.desc(), _q.seq),
    "count": (_q.copies.desc(), _q.seq),
}
# Fibonacci hashing. If the newest audit items came first, a reviewer who cannot finish would
# leave the same hours unwatched every day.
_SCATTERED = _q.seq % 65_536 * 40_503 % 65_536, _q.seq
_OVERDUE = (
    select(_q.seq)
    .where(_WAITING, _q.queued_at <= bindparam("cutoff"))
    .order_by(_q.queued_at)
    .limit(5_000)
)
_ANY_OVERDUE = select(
    exists().where(holds.c.until <= bindparam("now"))
    | exists().where(_WAITING, _q.queued_at <= bindparam("cutoff"))
)
_ADD_COPIES = (
    queue_items.update()
    .where(_q.seq == bindparam("item"))
    .values(copies=_q.copies + bindparam("more"))
)
_ADD_EXPECTED_LOSS = (
    queue_items.update()
    .where(_q.seq == bindparam("item"))
    .values(priority=_q.priority + bindparam("more"))
)


class Item(NamedTuple):
    seq: int
    campaign: int
    source: int | None
    account: str | None
    sender: str | None
    reason: QueueReason
    priority: float
    copies: int
    queued_at: float
    waiting: bool
    closed_by: int | None


class Chosen(NamedTuple):
    seq: int
    source: int
    folder: int
    cause: int


_STATES = select(_q.seq, _q.campaign, *_m[Item._fields[2:5]], *_q[Item._fields[5:]]).join_from(
    queue_items, messages, _m.seq == _q.seq
)
# Written to go by the index of campaigns, and not by that of all waiting items.
_OPEN = _STATES.where(_q.waiting != false())
_WAITING_CAMPAIGNS, _FEW = select(_q.campaign).where(_WAITING).limit(bindparam("most")), 100


def add_items(connection: Connection, columns: Mapping[str, Sequence[Any]], now: float) -> None:
    constants = {"queued_at": now, "copies": 1, "waiting": True, "expired": False}
    rows.insert_columns(connection, queue_items, columns, constants)


def add_selections(connection: Connection, columns: Mapping[str, Sequence[Any]]) -> None:
    rows.insert_columns(connection, selections, columns)


def add_copies(connection: Connection, copies: Mapping[int, int]) -> None:
    if copies:
        connection.execute(_ADD_COPIES, [{"item": k, "more": more} for k, more in copies.items()])


def add_expected_loss(connection: Connection, expected_loss: Mapping[int, float]) -> None:
    if expected_loss:
        connection.execute(
            _ADD_EXPECTED_LOSS, [{"item": k, "more": more} for k, more in expected_loss.items()]
        )


def waiting(
    connection: Connection,
    reasons: Sequence[QueueReason],
    wanted: Wanted,
    order: Order,
    limit: int | None,
    offset: int = 0,
) -> list[QueueItem]:
    keys = _SCATTERED if order == "useful" and list(reasons) == ["audit"] else _ORDERS[order]
    # The page is picked first: joining the whole of a long queue to its messages is slow.
    page = select(_q.seq).where(_WAITING, _q.reason.in_(reasons))
    conditions = wanted.conditions(connection, _m.seq.in_(page))
    if conditions or order == "p_spam":
        page = page.join(messages, _m.seq == _q.seq).where(*conditions)
    chosen = page.order_by(*keys).limit(limit).offset(offset).correlate(None)
    query = _ITEMS.where(_q.seq.in_(chosen)).order_by(*keys)
    return [_item(row) for row in connection.execute(query)]


def if_waiting(connection: Connection, id: str) -> QueueItem | None:
    return next(map(_item, connection.execute(_ITEMS.where(_m.id == id, _WAITING)).all()), None)


def items(connection: Connection, seqs: Sequence[int]) -> list[Item]:
    return list(map(Item._make, rows.among(connection, _STATES, _q.seq, seqs)))


def of_campaigns(connection: Connection, campaigns: Sequence[int]) -> list[Item]:
    """Those that wait, oldest first."""
    if len(campaigns) > _FEW:
        # A short queue is read sooner than each campaign is looked up.
        every = connection.scalars(_WAITING_CAMPAIGNS, {"most": len(campaigns)}).all()
        campaigns = campaigns if len(every) == len(campaigns) else [*{*every} & {*campaigns}]
    return sorted(map(Item._make, rows.among(connection, _OPEN, _q.campaign, campaigns)))


def answered_by(connection: Connection, events: Sequence[int], campaign: int) -> list[Item]:
    query = _STATES.where(_q.campaign == campaign)
    return list(map(Item._make, rows.among(connection, query, _q.closed_by, events)))


def chosen_under(connection: Connection, item: int) -> list[Chosen]:
    """The other messages that were chosen for review under an item and that no label has moved."""
    query = select(*_m[Chosen._fields]).join_from(selections, messages, _m.seq == _s.seq)
    query = query.where(_s.item == item, _s.seq != item, _m.label_event.is_(None))
    found = connection.execute(query.where(_m.text.is_not(None)))
    return sorted(map(Chosen._make, found.all()))


def regroup(connection: Connection, seqs: Sequence[int], item: int) -> None:
    """Put chosen messages under another item, or with 0 under none."""
    for chunk in rows.chunks(seqs):
        connection.execute(selections.update().where(_s.seq.in_(chunk)).values(item=item))


def chances(connection: Connection, seqs: Sequence[int]) -> dict[int, float]:
    """For those that were chosen for review."""
    query = select(selections.c.seq, selections.c.chance)
    return dict(rows.among(connection, query, selections.c.seq, seqs))


def size(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(_WAITING)) or 0


def oldest(connection: Connection) -> float | None:
    moment: float | None = connection.scalar(select(func.min(_q.queued_at)).where(_WAITING))
    return moment


def claimed(connection: Connection, now: float) -> Sequence[str]:
    # Written to go by the index of claims, and not by that of all waiting items.
    held = _q.claimed_by >= "", _q.claimed_until > now, _q.waiting != false()
    query = select(_m.id).join_from(queue_items, messages, _m.seq == _q.seq)
    return connection.scalars(query.where(*held)).all()


def claim(connection: Connection, id: str, holder: str, until: float) -> None:
    chosen = _q.seq == select(_m.seq).where(_m.id == id).scalar_subquery()
    connection.execute(
        queue_items.update().where(chosen).values(claimed_by=holder, claimed_until=until)
    )


def release(connection: Connection, holder: str) -> None:
    mine = queue_items.update().where(_q.claimed_by == holder)
    connection.execute(mine.values(claimed_by=None, claimed_until=None))


def overdue(connection: Connection, cutoff: float) -> Sequence[int]:
    """Some of the items queued by `cutoff`: few enough for one short transaction."""
    return connection.scalars(_OVERDUE, {"cutoff": cutoff}).all()


def any_overdue(connection: Connection, now: float, cutoff: float) -> bool:
    """Whether a hold has ended, or an item was queued by `cutoff`."""
    return bool(connection.scalar(_ANY_OVERDUE, {"now": now, "cutoff": cutoff}))


def close_unanswered(connection: Connection, items: Sequence[int], now: float) -> None:
    for chunk in rows.chunks(items):
        chosen = queue_items.update().where(_q.seq.in_(chunk))
        connection.execute(chosen.values(waiting=False, expired=True, closed_at=_closed(now)))


def answer(connection: Connection, item: int, event: int | None, now: float) -> None:
    """Close an item by a label event, or with None open it again unless it has expired."""
    waiting = false() if event else ~_q.expired
    connection.execute(
        queue_items.update()
        .where(_q.seq == item)
        .values(waiting=waiting, closed_by=event, closed_at=case((~waiting, _closed(now))))
        .values(claimed_by=None, claimed_until=None)
    )


def _closed(now: float) -> ColumnElement[float]:
    return func.coalesce(_q.closed_at, now)


def _item(row: Row[*tuple[Any, ...]]) -> QueueItem:
    # A kept report has no route, but it did reach its reporter.
    route = delivered_route(row.route or INBOX, row.flags)
    return QueueItem(row.id, row.text or "", row.reason, row.p_spam, route, *row[6:])
