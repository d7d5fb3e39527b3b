"""Reviewers' corrections of categories, and the weights learnt from them."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from spamloop.storage import ledger, rows, state, totals
from spamloop.storage.database import Row
from spamloop.storage.schema import category_labels, messages

_c, _m = category_labels.c, messages.c
_WEIGHTS, _LEARNT = "category weights", "last category learnt"
_MOST_CORRECTIONS = 5_000


class Correction(NamedTuple):
    text: str
    category: int
    campaign: int
    contacts: str | None


def correct(
    connection: Connection, seqs: Sequence[int], categories: Sequence[int], reviewer: str, at: float
) -> None:
    """`categories` are positions in `CATEGORIES`."""
    given = {"seq": seqs, "category": categories}
    rows.append(connection, category_labels, given, {"reviewer": reviewer, "at": at})
    for seq, category in zip(seqs, categories, strict=True):
        with totals.recounting(connection, seq):
            connection.execute(messages.update().where(_m.seq == seq), {"category": category})
    _tell_scorers(connection)


def of_message(connection: Connection, seq: int) -> Sequence[Row]:
    return connection.execute(select(category_labels).where(_c.seq == seq).order_by(_c.id)).all()


def last_correction(connection: Connection) -> int:
    return rows.last_key(connection, _c.id)


def last_learnt(connection: Connection) -> int:
    return int(state.get(connection, _LEARNT, 0))


def corrections(connection: Connection) -> list[Correction]:
    """The most recently corrected messages, newest first."""
    latest = select(_c.seq, func.max(_c.id).label("id")).group_by(_c.seq).subquery()
    query = select(*_m[Correction._fields]).join(latest, latest.c.seq == _m.seq)
    query = query.where(_m.text.is_not(None)).order_by(latest.c.id.desc())
    return list(map(Correction._make, connection.execute(query.limit(_MOST_CORRECTIONS))))


def put_weights(connection: Connection, weights: bytes, last_correction: int) -> None:
    state.put(connection, _WEIGHTS, b64encode(weights).decode())
    state.put(connection, _LEARNT, last_correction)
    _tell_scorers(connection)


def _tell_scorers(connection: Connection) -> None:
    ledger.update(connection, category_version=ledger.read(connection).category_version + 1)


def weights(connection: Connection) -> bytes:
    """Empty until a correction has been learnt."""
    return b64decode(state.get(connection, _WEIGHTS, ""))
