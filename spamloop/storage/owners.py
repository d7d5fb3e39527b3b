"""Who has sent each campaign. `campaigns.owners` says what the claims mean."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from spamloop.storage import rows
from spamloop.storage.schema import claims, messages

_c, _REMOVE = claims.c, claims.delete()


class Claim(NamedTuple):
    """One party's use of a wording. `first_id` is the id that it began with. `example` is one of
    its latest messages, `messages` is counted only as far as it matters, and `contacts` are hashes.
    """

    id: int
    first_id: int
    campaign: int
    party: int
    example: int
    first_at: float
    last_at: float
    messages: int
    contacts: frozenset[str]


def since(connection: Connection, after: int) -> list[tuple[Claim, str | None]]:
    """Each with the text of its example, the earliest first."""
    query = select(*_c[Claim._fields], messages.c.text).where(_c.id > after, _c.campaign != 0)
    query = query.outerjoin(messages, messages.c.seq == _c.example).order_by(_c.first_id, _c.id)
    found = connection.execute(query).all()
    return [(Claim._make([*row, frozenset(its.split())]), text) for *row, its, text in found]


def last_id(connection: Connection) -> int:
    return rows.last_key(connection, _c.id)


def replace(connection: Connection, old: Sequence[int], new: Sequence[Claim], now: float) -> None:
    """The last row stays even if it is `old`, since ids must never go back."""
    columns = dict(zip(Claim._fields, zip(*new, strict=True), strict=True))
    hashes = list(map(" ".join, columns["contacts"]))
    rows.insert_columns(connection, claims, {**columns, "contacts": hashes}, {"at": now})
    rows.change(connection, _REMOVE, _c.id, [id for id in old if id != new[-1].id])


def forget(connection: Connection, campaign: int = 0, before: float | None = None) -> None:
    """One campaign, or all that were last written by some time."""
    chosen = _c.campaign == campaign if before is None else _c.at <= before
    last = select(func.max(_c.id)).correlate(None).scalar_subquery()
    connection.execute(_REMOVE.where(chosen, _c.id < last))
    # An empty row keeps the last id.
    connection.execute(claims.update().where(chosen).values(campaign=0, party=0, contacts=""))
