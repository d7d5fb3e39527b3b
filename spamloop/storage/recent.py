"""Reads of the newest traffic, for retraining and for a scorer that starts."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from spamloop.storage.database import Row
from spamloop.storage.schema import messages
from spamloop.storage.traffic import OPENING

_m = messages.c


class Sampled(NamedTuple):
    seq: int
    text: str
    sender: str | None
    signals: bytes | None
    contacts: str | None


def sample(connection: Connection, first: int, last: int, most: int) -> list[Sampled]:
    query = select(_m.seq, OPENING, _m.sender, _m.signals, _m.contacts)
    step = max(-(-(last - first + 1) // most), 1)
    spaced = _m.seq.between(first, last), (last - _m.seq) % step == 0
    query = query.where(*spaced, _m.text.is_not(None)).order_by(_m.seq)
    return list(map(Sampled._make, connection.execute(query).all()))


def origins(connection: Connection, after: int) -> Sequence[Row]:
    """The campaign, sender, account and contacts of the messages after number `after`."""
    query = select(_m.campaign, _m.sender, _m.account, _m.contacts).where(_m.seq > max(after, 0))
    return connection.execute(query.order_by(_m.seq)).all()
