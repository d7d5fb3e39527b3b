"""Who has sent each campaign. `campaigns.owners` says what the claims mean."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from spamloop.storage import rows
from spamloop.storage.schema import messages, owners

_o = owners.c
# An empty row keeps the last id, which must never go back.
_BLANK = {"campaign": 0, "example": 0, "claims": "[]"}


class Stored(NamedTuple):
    """`text` is that of its example."""

    id: int
    campaign: int
    claims: str
    text: str | None


def since(connection: Connection, after: int) -> list[Stored]:
    query = select(_o.id, _o.campaign, _o.claims, messages.c.text).where(_o.id > after)
    query = query.outerjoin(messages, messages.c.seq == _o.example).order_by(_o.id)
    return list(map(Stored._make, connection.execute(query).all()))


def replace(
    connection: Connection,
    old: Sequence[int],
    campaigns: Sequence[int],
    examples: Sequence[int],
    claims: Sequence[str],
    now: float,
) -> range:
    columns = {"campaign": campaigns, "example": examples, "claims": claims}
    ids = rows.append(connection, owners, columns, {"at": now})
    for chunk in rows.chunks(old):
        connection.execute(owners.delete().where(rows.listed(_o.id, chunk)))
    return ids


def forget(connection: Connection, campaign: int = 0, before: float | None = None) -> None:
    """One campaign, or all that were last written by some time."""
    chosen = _o.campaign == campaign if before is None else _o.at <= before
    last = select(func.max(_o.id)).correlate(None).scalar_subquery()
    connection.execute(owners.delete().where(chosen, _o.id < last))
    connection.execute(owners.update().where(chosen).values(_BLANK))
