"""Finds and mends what was stored while a clock ran ahead."""

from sqlalchemy import Connection, bindparam, exists, func, select, true

from spamloop.storage.schema import holds, messages, queue_items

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
    """Date each item and hold beyond `horizon` by the next message that is not. Drop claims."""
    follows = select(_m.received_at).where(_m.seq > _q.seq, _m.received_at <= horizon)
    date = func.coalesce(follows.order_by(_m.seq).limit(1).scalar_subquery(), now)
    ahead = select(_m.seq).where(_m.seq.in_(select(holds.c.seq)), _m.received_at > horizon)
    for seq in connection.scalars(ahead).all():
        since = select(_m.received_at).where(_m.seq > seq, _m.received_at <= horizon)
        arrived = connection.scalar(since.order_by(_m.seq).limit(1)) or now
        wait = select(_m.held_until - _m.received_at).where(_m.seq == seq).scalar_subquery()
        connection.execute(holds.update().where(holds.c.seq == seq).values(until=arrived + wait))
    waiting = queue_items.update().where(_WAITING)
    connection.execute(waiting.where(_q.queued_at > horizon).values(queued_at=date))
    connection.execute(
        waiting.where(_q.claimed_until > horizon).values(claimed_by=None, claimed_until=None)
    )
