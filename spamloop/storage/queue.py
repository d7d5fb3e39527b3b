"""The review queue: its items, and the chance that each chosen message had."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, case, exists, false, func, select, true

from spamloop.records import QueueItem, QueueReason
from spamloop.storage import rows
from spamloop.storage.database import Row
from spamloop.storage.messages import INBOX, delivered_route
from spamloop.storage.schema import holds, messages, queue_items, selections, user_reports
from spamloop.storage.search import Wanted
from spamloop.storage.user_reports import REPORTERS

Order = Literal["useful", "oldest", "newest", "p_spam", "count"]

_q, _m, _s = queue_items.c, messages.c, selections.c
_WAITING, _CHANGE = _q.waiting == true(), queue_items.update()
# Written to go by some other index than that of all waiting items.
_OPEN = _q.waiting != false()
_REGROUP = selections.update()
_CLAIM_ENDS = {"claimed_by": None, "claimed_until": None}
_HELD = select().join_from(selections, holds, holds.c.seq == _s.seq).where(_s.item == _q.seq)
_LISTED = (
    select(_m.id, _m.text, _q.reason, _m.p_spam, _m.route, _m.flags, _q.copies, _q.queued_at)
    .add_columns(_m.sender, select(REPORTERS).where(user_reports.c.item == _q.seq).label("people"))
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
# Audit items have priorities below this and so below all others: one index then orders each kind.
_AUDIT_BELOW = -(10**9)
_DUE = _WAITING & (_q.queued_at <= bindparam("cutoff"))
_ANY_OVERDUE = select(exists().where(holds.c.until <= bindparam("now")) | exists().where(_DUE))
_OLDEST = select(func.min(_q.queued_at)).where(_WAITING)
_AHEAD = (_q.queued_at > bindparam("horizon")) | (_q.claimed_until > bindparam("horizon"))
_ANY_AHEAD = select(exists().where(_WAITING, _AHEAD))
_ITEM = _CHANGE.where(_q.seq == bindparam("item"))
_ADD_COPIES = _ITEM.values(copies=_q.copies + bindparam("more"))
_ADD_LOSS = _ITEM.where(_q.reason != "audit").values(priority=_q.priority + bindparam("more"))
_CLOSED = func.coalesce(_q.closed_at, bindparam("now"))
_EXPIRE = _CHANGE.values(waiting=False, expired=True, closed_at=_CLOSED)
_ANSWER = _ITEM.values(waiting=False, closed_at=_CLOSED)
_REOPEN = _ITEM.values(waiting=~_q.expired, closed_at=case((_q.expired, _CLOSED)))
_CHOSEN = (
    select(*_m["seq", "source", "folder", "cause"])
    .where(_m.seq == _s.seq, _s.item == bindparam("item"), _s.seq != _s.item)
    .where(_m.label_event.is_(None), _m.text.is_not(None))
)
_CHANCES, _SIZE = select(_s.seq, _s.chance), select(func.count()).where(_WAITING)


class Item(NamedTuple):
    """A queue item, and from `source` on its message."""

    seq: int
    campaign: int
    reason: QueueReason
    copies: int
    queued_at: float
    waiting: bool
    expired: bool
    closed_at: float | None
    closed_by: int | None
    succeeds: int | None
    source: int | None
    id: str
    account: str | None
    sender: str | None
    cause: int | None


_ITEMS = select(*_q[Item._fields[:10]], *_m[Item._fields[10:]]).where(_m.seq == _q.seq)
_OPEN_ITEMS = _ITEMS.where(_OPEN)
_OF_CAMPAIGN = _OPEN_ITEMS.where(_q.campaign == bindparam("campaign"))
_WAITING_CAMPAIGNS, _FEW = select(_q.campaign).where(_WAITING).limit(bindparam("most")), 100


def _scattered(seq: int) -> int:
    """An audit item's priority, by Fibonacci hashing. It must not give the score away, and if the
    newest came first, a reviewer who cannot finish would leave the same hours unwatched daily."""
    return _AUDIT_BELOW - 65_536 + seq % 65_536 * 40_503 % 65_536


def add_items(connection: Connection, columns: Mapping[str, Sequence[Any]], now: float) -> None:
    given = zip(columns["seq"], columns["reason"], columns["priority"], strict=True)
    priority = [float(_scattered(seq)) if why == "audit" else own for seq, why, own in given]
    constants = {"queued_at": now, "copies": 1, "waiting": True, "expired": False}
    rows.insert_columns(connection, queue_items, {**columns, "priority": priority}, constants)


def add_item(connection: Connection, now: float, **values: Any) -> None:
    add_items(connection, {name: [value] for name, value in values.items()}, now)


def add_selections(connection: Connection, columns: Mapping[str, Sequence[Any]]) -> None:
    rows.insert_columns(connection, selections, columns)


def add_copies(connection: Connection, copies: Mapping[int, int]) -> None:
    if copies:
        connection.execute(_ADD_COPIES, [{"item": k, "more": more} for k, more in copies.items()])


def add_expected_loss(connection: Connection, loss: Mapping[int, float]) -> None:
    if loss:
        connection.execute(_ADD_LOSS, [{"item": k, "more": more} for k, more in loss.items()])


def waiting(
    connection: Connection,
    reason: QueueReason | None,
    wanted: Wanted,
    order: Order,
    limit: int | None,
    offset: int = 0,
) -> list[QueueItem]:
    """Those queued for `reason`, or else for any but the audit."""
    conditions = wanted.conditions(connection, _m.seq.in_(_page(reason, order)[0]))
    given = {"most": 2**63 - 1 if limit is None else limit, "skipped": offset}
    return list(map(_listed, connection.execute(_listing(reason, order, *conditions), given)))


@cache
def _page(reason: QueueReason | None, order: Order) -> tuple[Any, tuple[Any, ...]]:
    page = select(_q.seq).where(_WAITING, _q.reason == reason if reason else _q.reason != "audit")
    if order == "useful" and reason == "audit":
        return page.where(_q.priority <= 0), (_q.priority, _q.seq)
    return page.where(_q.priority > _AUDIT_BELOW) if order == "useful" else page, _ORDERS[order]


@lru_cache(8)
def _listing(reason: QueueReason | None, order: Order, *conditions: Any) -> Any:
    """The page is picked first: joining the whole of a long queue to its messages is slow."""
    page, keys = _page(reason, order)
    if conditions or order == "p_spam":
        page = page.join(messages, _m.seq == _q.seq).where(*conditions)
    most, skipped = (bindparam(name, type_=BigInteger) for name in ("most", "skipped"))
    chosen = page.order_by(*keys).limit(most).offset(skipped).correlate(None)
    return _LISTED.where(_q.seq.in_(chosen)).order_by(*keys)


def if_waiting(connection: Connection, id: str) -> QueueItem | None:
    return next(map(_listed, connection.execute(_LISTED.where(_m.id == id, _WAITING)).all()), None)


def _listed(row: Row) -> QueueItem:
    # A kept report has no route, but it did reach its reporter.
    route = delivered_route(row.route or INBOX, row.flags)
    return QueueItem(row.id, row.text or "", row.reason, row.p_spam, route, *row[6:])


def items(connection: Connection, seqs: Sequence[int]) -> list[Item]:
    return list(map(Item._make, rows.among(connection, _ITEMS, _q.seq, seqs)))


def of_campaigns(connection: Connection, campaigns: Sequence[int]) -> list[Item]:
    """Those that wait, oldest first."""
    if len(campaigns) == 1:
        return sorted(
            map(Item._make, rows.quickly(connection, _OF_CAMPAIGN, campaign=campaigns[0]))
        )
    if len(campaigns) > _FEW:
        # A short queue is read sooner than each campaign is looked up.
        every = connection.scalars(_WAITING_CAMPAIGNS, {"most": len(campaigns)}).all()
        campaigns = campaigns if len(every) == len(campaigns) else [*{*every} & {*campaigns}]
    return sorted(map(Item._make, rows.among(connection, _OPEN_ITEMS, _q.campaign, campaigns)))


def answered_by(connection: Connection, events: Sequence[int], campaign: int) -> list[Item]:
    query = _ITEMS.where(_q.campaign == campaign)
    return list(map(Item._make, rows.among(connection, query, _q.closed_by, events)))


def chosen_under(connection: Connection, item: int) -> Sequence[Row]:
    """The other messages that were chosen for review under an item and that no label has moved."""
    return sorted(connection.execute(_CHOSEN, {"item": item}))


def regroup(connection: Connection, seqs: Sequence[int], item: int) -> None:
    """Put chosen messages under another item, or with 0 under none."""
    rows.change(connection, _REGROUP, _s.seq, seqs, item=item)


def merge(connection: Connection, item: Item, into: int) -> None:
    """Remove an item, and put all that it stood for under another."""
    for table in (selections, user_reports):
        connection.execute(table.update().where(table.c.item == item.seq).values(item=into))
    connection.execute(queue_items.delete().where(_q.seq == item.seq))
    add_copies(connection, {into: item.copies})


def chances(connection: Connection, seqs: Sequence[int]) -> dict[int, float]:
    """For those that were chosen for review."""
    return dict(rows.among(connection, _CHANCES, _s.seq, seqs))


def size(connection: Connection) -> int:
    return int(rows.value(connection, _SIZE))


def oldest(connection: Connection) -> Any:
    """When the item that has waited longest was queued, or None."""
    return rows.value(connection, _OLDEST)


def claimed(connection: Connection, now: float) -> Sequence[str]:
    query = select(_m.id).where(_m.seq == _q.seq, _q.claimed_by >= "", _q.claimed_until > now)
    return connection.scalars(query.where(_OPEN)).all()


def claim(connection: Connection, id: str, holder: str, until: float) -> None:
    chosen = _q.seq == select(_m.seq).where(_m.id == id).scalar_subquery()
    connection.execute(_CHANGE.where(chosen).values(claimed_by=holder, claimed_until=until))


def release(connection: Connection, holder: str) -> None:
    connection.execute(_CHANGE.where(_q.claimed_by == holder).values(_CLAIM_ENDS))


def overdue(connection: Connection, cutoff: float) -> Sequence[int]:
    """Some of the items queued by `cutoff`: few enough for one short transaction."""
    query = select(_q.seq).where(_DUE).order_by(_q.queued_at).limit(5_000)
    return connection.scalars(query, {"cutoff": cutoff}).all()


def any_overdue(connection: Connection, now: float, cutoff: float) -> bool:
    """Whether a hold has ended, or an item was queued by `cutoff`."""
    return bool(rows.value(connection, _ANY_OVERDUE, now=now, cutoff=cutoff))


def close_unanswered(connection: Connection, items: Sequence[int], now: float) -> None:
    rows.change(connection, _EXPIRE, _q.seq, items, now=now)


def answer(connection: Connection, item: int, event: int | None, now: float) -> None:
    """Close an item by a label event, or with None open it again unless it has expired."""
    given = {"item": item, "now": now, "closed_by": event, **_CLAIM_ENDS}
    connection.execute(_ANSWER if event else _REOPEN, given)


def any_ahead(connection: Connection, horizon: float) -> bool:
    """Whether an item or claim is dated beyond `horizon`, by a clock that ran ahead."""
    return bool(connection.scalar(_ANY_AHEAD, {"horizon": horizon}))


def redate(connection: Connection, horizon: float, now: float) -> None:
    """Date each item and hold beyond `horizon` by the next message that is not. Drop claims."""

    def date(seq: Any) -> Any:
        later = messages.alias("later").c
        query = select(later.received_at).where(later.seq > seq, later.received_at <= horizon)
        return func.coalesce(query.order_by(later.seq).limit(1).scalar_subquery(), now)

    own = select(_m.held_until - _m.received_at).where(_m.seq == holds.c.seq)
    ahead = holds.update().where(own.where(_m.received_at > horizon).exists())
    connection.execute(ahead.values(until=date(holds.c.seq) + own.scalar_subquery()))
    waiting = _CHANGE.where(_WAITING)
    connection.execute(waiting.where(_q.queued_at > horizon).values(queued_at=date(_q.seq)))
    connection.execute(waiting.where(_q.claimed_until > horizon).values(_CLAIM_ENDS))
