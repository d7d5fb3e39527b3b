"""Finds and mends what was stored while a clock ran ahead."""

from sqlalchemy import Connection, bindparam, exists, func, select, true

from spamloop.storage.schema import messages, queue_items

_m, _q = messages.c, queue_items.c
_WAITING = _q.waiting == true()
_HORIZON = bindparam("horizon", type_=_q.queued_at.type)
_ANY_AHEAD = select(
    exists().where(_WAITING, (_q.queued_at > _HORIZON) | (_q.claimed_until > _HORIZON))
)


def last_arrival(connection: Connection) -> float:
    newest = select(_m.received_at).order_by(_m.seq.desc()).limit(1)
    return connection.scalar(newest) or 0.0


def any_in_queue(connection: Connection, horizon: float) -> bool:
    return bool(connection.scalar(_ANY_AHEAD, {"horizon": horizon}))


def redate_queue(connection: Connection, horizon: float, now: float) -> None:
    """Date each item beyond `horizon` by the next message that is not, and drop such claims."""
    follows = select(_m.received_at).where(_m.seq > _q.seq, _m.received_at <= horizon)
    date = func.coalesce(follows.order_by(_m.seq).limit(1).scalar_subquery(), now)
    waiting = queue_items.update().where(_WAITING)
    connection.execute(waiting.where(_q.queued_at > horizon).values(queued_at=date))
    connection.execute(
        waiting.where(_q.claimed_until > horizon).values(claimed_by=None, claimed_until=None)
    )
