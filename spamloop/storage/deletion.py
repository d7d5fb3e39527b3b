"""Deletes the rows of old messages, once their figures are in `totals` and `past_reviews`."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, Table, exists, func, select, true, union

from spamloop.storage import past_reviews, rows, totals, traffic
from spamloop.storage.database import Database
from spamloop.storage.schema import (
    holds,
    label_events,
    messages,
    metadata,
    outcomes,
    queue_items,
    selections,
)

_m = messages.c
_ABOUT_A_MESSAGE = [t for t in metadata.sorted_tables if "seq" in t.c and t is not messages]
_STEP = 10_000


def delete_up_to(database: Database, last: int, moved_since: float) -> None:
    """Delete the erased messages of the totalled windows that end by `last`, in short steps.

    One stays if it has moved since `moved_since`, so that the feed can still tell of it.
    """
    last = _pack_reviews(database, last)
    with database.read() as connection:
        needed = _still_needed(connection, last, moved_since)
    for seqs in _erased(database, last):
        _delete(database, messages, [seq for seq in seqs if seq not in needed])
    for table in _ABOUT_A_MESSAGE:
        with database.read() as connection:
            keys = _left_behind(connection, table)
        _delete(database, table, keys)


def _pack_reviews(database: Database, last: int) -> int:
    """Returns the message up to which that is done."""
    while True:
        with database.read() as connection:
            done = past_reviews.packed_up_to(connection)
            window = totals.window_of(connection, done + 1)
            if window is None or window.last > last:
                return done
            span = connection, window.first, window.last
            packed = past_reviews.pack(*(read(*span) for read in traffic.PACKED))
        with database.write() as connection:
            # Another process may have done it meanwhile.
            if past_reviews.packed_up_to(connection) == done:
                past_reviews.add(connection, window.first, window.last, packed)


def _still_needed(connection: Connection, last: int, moved_since: float) -> set[int]:
    """Messages up to `last` that have just moved, that wait, or that settle a later one."""
    s, q, o, e = selections.c, queue_items.c, outcomes.c, label_events.c
    followed = select(_m.label_event).where(_m.seq > last, _m.label_event.is_not(None))
    query = union(
        select(e.seq).where(e.seq <= last, e.id.in_(followed)),
        select(holds.c.seq).where(holds.c.seq <= last),
        select(s.item).where(s.seq > last, s.item <= last),
        select(q.seq).where(q.waiting == true(), q.seq <= last),
        select(o.seq).where(o.at > moved_since, o.seq <= last),
    )
    return set(connection.scalars(query))


def _erased(database: Database, last: int) -> Iterator[Sequence[int]]:
    query = select(_m.seq).where(_m.seq <= last, _m.text.is_(None)).order_by(_m.seq).limit(_STEP)
    seqs: Sequence[int] = [0]
    while True:
        with database.read() as connection:
            seqs = connection.scalars(query.where(_m.seq > seqs[-1])).all()
        if not seqs:
            return
        yield seqs


def _left_behind(connection: Connection, table: Table) -> Sequence[int]:
    (key,) = table.primary_key
    query = select(key).where(~exists().where(_m.seq == table.c.seq))
    if key is not table.c.seq:
        # The last row gives the next key, and cursors need keys that never go back.
        query = query.where(key < select(func.max(key)).correlate(None).scalar_subquery())
    return connection.scalars(query).all()


def _delete(database: Database, table: Table, keys: Sequence[int]) -> None:
    (key,) = table.primary_key
    for chunk in rows.chunks(keys):
        with database.write() as connection:
            connection.execute(table.delete().where(key.in_(chunk)))
