"""The messages that are held now, each until its own deadline."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, func, literal, select

from spamloop.storage import rows
from spamloop.storage.schema import holds, messages, selections

_h, _REMOVE = holds.c, holds.delete()
_OVERDUE = select(_h.seq).where(_h.until <= bindparam("now")).order_by(_h.until).limit(5_000)
_BY_ACCOUNT = select(_h.account, func.count()).where(_h.account >= "").group_by(_h.account)


def add(connection: Connection, columns: Mapping[str, Sequence[Any]]) -> None:
    rows.insert_columns(connection, holds, columns)


def renew(connection: Connection, seqs: Sequence[int]) -> None:
    """Hold again, until their first deadlines. They take no room this time."""
    for chunk in rows.chunks(seqs):
        again = select(messages.c.seq, messages.c.held_until, literal(0.0)).where(
            rows.listed(messages.c.seq, chunk)
        )
        connection.execute(holds.insert().from_select(["seq", "until", "loss"], again))


def remove(connection: Connection, seqs: Sequence[int]) -> None:
    rows.change(connection, _REMOVE, _h.seq, seqs)


def overdue(connection: Connection, now: float) -> Sequence[int]:
    """Some of those whose deadline has passed: few enough for one short transaction."""
    return connection.scalars(_OVERDUE, {"now": now}).all()


def among(connection: Connection, first: int, last: int) -> Sequence[int]:
    return connection.scalars(select(_h.seq).where(_h.seq.between(first, last))).all()


def count(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(holds)) or 0


def by_account(connection: Connection) -> dict[str, int]:
    return dict(rows.quickly(connection, _BY_ACCOUNT))


def loss_by_item(connection: Connection, seqs: Sequence[int]) -> dict[int, float]:
    query = select(selections.c.item, func.sum(_h.loss)).join(
        selections, selections.c.seq == _h.seq
    )
    found: dict[int, float] = {}
    for item, loss in rows.among(connection, query.group_by(selections.c.item), _h.seq, seqs):
        found[item] = found.get(item, 0.0) + loss
    return found
