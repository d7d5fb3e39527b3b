"""Recent traffic, counted by template."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from spamloop.storage import folders, ledger, rows
from spamloop.storage.schema import labels, messages, queue_items

_m = messages.c


class Variety(NamedTuple):
    """Messages with one template, sender, set of contacts and label.

    `doubt` sums 4p(1-p) over them. `seq` is the one to show.
    """

    template: int | None
    sender: str | None
    contacts: str | None
    label: str | None
    size: int
    p_spam_sum: float
    doubt: float
    seq: int


class Shown(NamedTuple):
    id: str
    text: str


def varieties(connection: Connection, count: int) -> list[Variety]:
    """Of the last `count` messages that have a text, and of all earlier ones with a label."""
    after = max(ledger.read(connection).messages - count, 0)
    # Labelling a held campaign also releases it. An audited message is for the queue to offer.
    shown = func.coalesce(
        func.max(case((queue_items.c.waiting & (queue_items.c.reason != "audit"), _m.seq))),
        func.max(case((folders.CHOSEN.c.seq.is_(None), _m.seq))),
        func.max(_m.seq),
    )
    # Messages from schema 0001 have no template.
    keys = _m.template, _m.sender, _m.contacts, folders.LABEL
    recent = (
        select(*keys, func.count(), func.sum(_m.p_spam))
        .add_columns(func.sum(4 * _m.p_spam * (1 - _m.p_spam)), shown)
        .select_from(folders.WITH_LABELS)
        .outerjoin(queue_items, queue_items.c.seq == _m.seq)
        .where(_m.seq > after, _m.text.is_not(None))
        .group_by(*keys, case((_m.template.is_(None), _m.text)))
    )
    earlier = (
        select(*keys[:3], labels.c.label, _m.seq)
        .join_from(labels, messages, _m.seq == labels.c.seq)
        # With a plain range, SQLite would read every message to find the labelled ones.
        .where(_m.seq.in_(select(labels.c.seq).where(labels.c.seq <= after).correlate(None)))
        .where(_m.text.is_not(None), _m.p_spam.is_not(None))
    )
    return [
        *map(Variety._make, connection.execute(recent).all()),
        *(Variety._make((*row[:4], 0, 0.0, 0.0, row.seq)) for row in connection.execute(earlier)),
    ]


def shown(connection: Connection, seqs: Sequence[int]) -> dict[int, Shown]:
    query = select(_m.seq, _m.id, _m.text)
    return {
        seq: Shown(id, text or "") for seq, id, text in rows.among(connection, query, _m.seq, seqs)
    }
