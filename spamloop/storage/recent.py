"""Reads of the newest traffic, for retraining and for a scorer that starts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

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


def origins(
    connection: Connection, after: int
) -> tuple[list[str], list[str], list[str], NDArray[np.int64]]:
    """The senders, accounts, contacts and campaigns of the messages after number `after`."""
    named = (func.coalesce(column, "") for column in (_m.sender, _m.account, _m.contacts))
    query = select(*named, _m.campaign).where(_m.seq > max(after, 0))
    rows = connection.execute(query.order_by(_m.seq)).all()
    senders, accounts, contacts = ([row[column] for row in rows] for column in range(3))
    return senders, accounts, contacts, np.array([row[3] for row in rows], np.int64)
