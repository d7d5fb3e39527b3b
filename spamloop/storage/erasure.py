"""Erases texts and senders. Scores, routes and labels stay, so the statistics hold."""

from sqlalchemy import Connection, exists, select

from spamloop.storage import queue, state
from spamloop.storage.schema import labels, messages

_m = messages.c
_ERASE = messages.update().values(text=None, sender=None)
CURSOR = "retention"
# How far that cursor was when SQLite's log was last emptied, and when that was.
SCRUBBED = "scrubbed"
_STEP = 20_000


def erase(connection: Connection, seq: int, now: float) -> None:
    # Nobody can review what has no text.
    queue.expire(connection, [seq], now)
    connection.execute(_ERASE.where(_m.seq == seq))


def last_before(connection: Connection, after: int, cutoff: float, now: float) -> int | None:
    """The last message, of those that follow `after`, up to which all arrived before `cutoff`.

    Clocks go wrong, so the order of arrival decides. One that seems old is as young as any before
    it, and one dated in the future is as old as the next.
    """
    following = select(_m.seq).where(_m.seq > after).limit(1)
    young = following.where(_m.received_at > cutoff, _m.received_at <= now)
    old = following.where(_m.received_at <= cutoff)
    if first_young := connection.scalar(young.order_by(_m.seq)):
        old = old.where(_m.seq < first_young)
    return connection.scalar(old.order_by(_m.seq.desc()))


def next_to_erase(connection: Connection, cutoff: float, now: float) -> int | None:
    return last_before(connection, state.get(connection, CURSOR, 0), cutoff, now)


def erase_some_unlabelled(connection: Connection, last: int) -> None:
    """Take one short step towards the message `last`."""
    done = state.get(connection, CURSOR, 0)
    reached = max(min(done + _STEP, last), done)
    unwanted = _m.text.is_not(None) & ~exists().where(labels.c.seq == _m.seq)
    connection.execute(_ERASE.where(_m.seq.between(done + 1, reached), unwanted))
    state.put(connection, CURSOR, reached)


def reconsider(connection: Connection, seq: int) -> None:
    """Look again from `seq`, because a message there has lost the label that kept it."""
    if seq <= state.get(connection, CURSOR, 0):
        state.put(connection, CURSOR, max(seq - 1, 0))
        state.remove(connection, SCRUBBED)
