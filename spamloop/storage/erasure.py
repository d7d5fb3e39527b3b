"""Erases what messages said and whom they concern. Scores, routes and labels stay, so the
statistics hold."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import ColumnElement, Connection, case, exists, or_, select

from spamloop.storage import ledger, rows, rules, spool, state
from spamloop.storage.schema import label_events, labels, messages, queue_items, user_reports

# The names in `state` of how far unlabelled messages, and all, have been erased.
Cursor = Literal["retention", "labelled retention"]

_m, _r = messages.c, user_reports.c
_LABELLED = exists().where(labels.c.seq == _m.seq)
_REVIEWED = or_(*(exists().where(t.c.seq == _m.seq) for t in (queue_items, label_events)))
_ERASE = messages.update().values(
    dict.fromkeys(["text", "sender", "recipient", "contacts", "signals", "source"])
    # The estimates count the reviewed messages of a campaign as one cluster.
    | {"campaign": case((_REVIEWED, _m.campaign), else_=0)}
)
# A count of the transactions that erased something.
ERASURES = "erasures"
# What that count was when SQLite's log was last emptied, and when that was.
SCRUBBED = "scrubbed"
_STEP = 20_000


def erase_these(connection: Connection, seqs: Sequence[int]) -> None:
    for chunk in rows.chunks(seqs):
        _erase_where(connection, _m.seq.in_(chunk))


def with_stand_ins(connection: Connection, seq: int) -> list[int]:
    """A message, the reports kept in its place, and the training examples with its text."""
    own = connection.execute(select(_m.text, _m.source).where(_m.seq == seq)).one()
    same = _m.seq.in_(select(_r.item).where(_r.seq == seq))
    if own.text is not None:
        same |= (_m.text == own.text) | (_m.text == own.text.strip())
    if own.source is not None:
        same |= _m.source == own.source
    return sorted({seq, *connection.scalars(select(_m.seq).where(_m.seq < 0, same))})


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
    last: int | None = connection.scalar(old.order_by(_m.seq.desc()))
    return last


def next_to_erase(connection: Connection, cursor: Cursor, cutoff: float, now: float) -> int | None:
    return last_before(connection, state.get(connection, cursor, 0), cutoff, now)


def erase_some(connection: Connection, cursor: Cursor, last: int) -> Sequence[int]:
    """Take one short step towards the message `last`. Returns those erased that still wait in the
    queue, as a message does that was reported long after it came."""
    done = state.get(connection, cursor, 0)
    reached = max(min(done + _STEP, last), done)
    chosen = _m.seq.between(done + 1, reached) & _m.text.is_not(None)
    if cursor == "retention":
        chosen &= ~_LABELLED
    _erase_where(connection, chosen)
    state.put(connection, cursor, reached)
    q = queue_items.c
    erased = exists().where(_m.seq == q.seq, _m.text.is_(None))
    return connection.scalars(
        select(q.seq).where(q.seq.between(done + 1, reached), q.waiting, erased)
    ).all()


def reconsider(connection: Connection, seq: int) -> None:
    """Look again from `seq`, because a message there has lost the label that kept it."""
    if seq <= state.get(connection, "retention", 0):
        state.put(connection, "retention", max(seq - 1, 0))
        state.remove(connection, SCRUBBED)


def examples_before(connection: Connection, cutoff: float) -> Sequence[int]:
    """The training examples and kept reports that were stored by `cutoff` and have a text."""
    query = select(_m.seq).where(_m.seq < 0, _m.received_at <= cutoff, _m.text.is_not(None))
    return connection.scalars(query).all()


def reports_before(connection: Connection, cutoff: float) -> Sequence[int]:
    """The users' reports that came by `cutoff` and still name their reporter."""
    return connection.scalars(select(_r.id).where(_r.at <= cutoff, _r.reporter.is_not(None))).all()


def erase_reporters(connection: Connection, ids: Sequence[int]) -> None:
    connection.execute(user_reports.update().where(_r.id.in_(ids)).values(reporter=None))
    _count_erasure(connection)


def erase_spooled(connection: Connection, ids: Sequence[int]) -> None:
    spool.erase_these(connection, ids)
    _count_erasure(connection)


def _erase_where(connection: Connection, chosen: ColumnElement[bool]) -> None:
    seqs = select(_m.seq).where(chosen)
    if connection.scalar(seqs.where(_LABELLED).limit(1)):
        ledger.update(connection, label_erasures=ledger.read(connection).label_erasures + 1)
    connection.execute(
        user_reports.update().where(_r.seq.in_(seqs)).values(reporter=None, campaign=0)
    )
    rules.forget_hits(connection, seqs)
    spool.erase_messages(connection, select(_m.id).where(chosen))
    connection.execute(_ERASE.where(chosen))
    _count_erasure(connection)


def _count_erasure(connection: Connection) -> None:
    state.put(connection, ERASURES, state.get(connection, ERASURES, 0) + 1)
