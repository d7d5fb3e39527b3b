"""Erases what messages said and whom they concern, and later deletes their rows.

Erasure leaves scores, routes and labels, so the statistics hold. A row is deleted once its figures
are in `totals` and `past_reviews`.
"""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    case,
    exists,
    func,
    or_,
    select,
    true,
    union,
)

from spamloop.clock import DAY
from spamloop.storage import (
    ledger,
    reviews,
    rows,
    rules,
    schema,
    spool,
    state,
    tallies,
    totals,
)
from spamloop.storage.database import Database
from spamloop.storage.schema import label_events, labels, messages, queue_items, user_reports

# The names in `state` of how far unlabelled messages, and all, have been erased.
UNLABELLED, ALL = "retention", "labelled retention"
# A count of the transactions that erased something.
ERASURES = "erasures"
# What that count was when SQLite's log was last emptied, and when that was.
SCRUBBED = "scrubbed"

_m, _r, _q = messages.c, user_reports.c, queue_items.c
_LABELLED, _HAS_TEXT = exists().where(labels.c.seq == _m.seq), _m.text.is_not(None)
_REVIEWED = or_(*(exists().where(t.c.seq == _m.seq) for t in (queue_items, label_events)))
_ERASE = messages.update().values(
    dict.fromkeys(["text", "sender", "recipient", "contacts", "signals", "source"])
    # The estimates count the reviewed messages of a campaign as one cluster.
    | {"campaign": case((_REVIEWED, _m.campaign), else_=0)}
)
_ABOUT_A_MESSAGE = [t for t in schema.metadata.sorted_tables if "seq" in t.c and t is not messages]
_STEP = 20_000


def erase_these(connection: Connection, seqs: Sequence[int]) -> None:
    for chunk in rows.chunks(seqs):
        _erase(connection, chunk, _m.seq.in_(chunk))


def with_stand_ins(connection: Connection, seq: int) -> list[int]:
    """A message, the reports kept in its place, and the training examples with its text."""
    own = connection.execute(select(_m.text, _m.source).where(_m.seq == seq)).one()
    same = _m.seq.in_(select(_r.item).where(_r.seq == seq))
    if own.text is not None:
        same |= (_m.text == own.text) | (_m.text == own.text.strip())
    if own.source is not None:
        same |= _m.source == own.source
    return sorted({seq, *connection.scalars(select(_m.seq).where(_m.seq < 0, same))})


def next_to_erase(connection: Connection, cursor: str, cutoff: float, now: float) -> Any:
    return _last_before(connection, state.get(connection, cursor, 0), cutoff, now)


def erase_some(connection: Connection, cursor: str, last: int) -> Sequence[int]:
    """Take one short step towards the message `last`. Returns those erased that still wait in the
    queue, as a message does that was reported long after it came."""
    done = state.get(connection, cursor, 0)
    first, last = done + 1, max(min(done + _STEP, last), done)
    chosen = _m.seq.between(first, last) & _HAS_TEXT
    _erase(connection, range(first, last + 1), chosen if cursor == ALL else chosen & ~_LABELLED)
    state.put(connection, cursor, last)
    erased = exists().where(_m.seq == _q.seq, ~_HAS_TEXT)
    waiting = select(_q.seq).where(_q.seq.between(first, last), _q.waiting, erased)
    return connection.scalars(waiting).all()


def reconsider(connection: Connection, seq: int) -> None:
    """Look again from `seq`, because a message there has lost the label that kept it."""
    if seq <= state.get(connection, UNLABELLED, 0):
        state.put(connection, UNLABELLED, max(seq - 1, 0))
        state.remove(connection, SCRUBBED)


def kept_reports(connection: Connection, cutoff: float) -> Sequence[int]:
    """Some of those that came by `cutoff`, and have a text but no label. Examples have no score."""
    query = _apart_from_traffic(cutoff).where(_m.p_spam.is_not(None), ~_LABELLED)
    return connection.scalars(query.limit(1_000)).all()


def sweep(database: Database, cutoff: float, examples_cutoff: float | None) -> None:
    """Erase old reporters, training examples and PDUs. This reads whole tables."""

    def anonymise(connection: Connection, ids: Sequence[int]) -> None:
        connection.execute(user_reports.update().where(_r.id.in_(ids)).values(reporter=None))

    def erase(work: Callable[[Connection, Sequence[int]], None], keys: Sequence[int]) -> None:
        for chunk in rows.chunks(keys):
            with database.write() as connection:
                work(connection, chunk)
                _count_erasure(connection)

    erase(
        anonymise, _keys(database, select(_r.id).where(_r.at <= cutoff, _r.reporter.is_not(None)))
    )
    if examples_cutoff is not None:
        erase(erase_these, _keys(database, _apart_from_traffic(examples_cutoff)))
    erase(spool.erase_these, database.ask(spool.older_than, cutoff))


def delete_rows(database: Database, cutoff: float, now: float) -> None:
    """Delete the erased messages of the totalled windows that ended by `cutoff`, in short steps.

    One stays if it has moved in the last day, so that the feed can still tell of it, if it waits,
    or if it settles a later one.
    """
    totals.roll_up(database, now)
    done = database.ask(reviews.packed_up_to)
    last = _pack_reviews(database, database.ask(_last_before, done, cutoff, now) or done)
    s, o, e, h = schema.selections.c, schema.outcomes.c, label_events.c, schema.holds.c
    followed = select(_m.label_event).where(_m.seq > last, _m.label_event.is_not(None))
    still_needed = union(
        select(e.seq).where(e.seq <= last, e.id.in_(followed)),
        select(h.seq).where(h.seq <= last),
        select(s.item).where(s.seq > last, s.item <= last),
        select(_q.seq).where(_q.waiting == true(), _q.seq <= last),
        select(o.seq).where(o.at > now - DAY, o.seq <= last),
    )
    needed, seqs = set(_keys(database, still_needed)), [0]
    erased = select(_m.seq).where(_m.seq <= last, ~_HAS_TEXT).order_by(_m.seq).limit(_STEP)
    while seqs := _keys(database, erased.where(_m.seq > seqs[-1])):
        _delete(database, messages, [seq for seq in seqs if seq not in needed])
    for table in _ABOUT_A_MESSAGE:
        (key,) = table.primary_key
        left_behind = select(key).where(~exists().where(_m.seq == table.c.seq))
        if key is not table.c.seq:
            # The last row gives the next key, and cursors need keys that never go back.
            newest = select(func.max(key)).correlate(None).scalar_subquery()
            left_behind = left_behind.where(key < newest)
        _delete(database, table, _keys(database, left_behind))


def _pack_reviews(database: Database, last: int) -> int:
    """Returns the message up to which that is done."""
    while True:
        with database.read() as connection:
            done = reviews.packed_up_to(connection)
            window = totals.window_of(connection, done + 1)
            if window is None or window.last > last:
                return done
            packed = reviews.pack(connection, window.first, window.last)
        with database.write() as connection:
            # Another process may have done it meanwhile.
            if reviews.packed_up_to(connection) == done:
                reviews.add(connection, window.first, window.last, packed)


def _delete(database: Database, table: Table, keys: Sequence[int]) -> None:
    for chunk in rows.chunks(keys):
        with database.write() as connection:
            connection.execute(table.delete().where(table.c[0].in_(chunk)))
            if table is messages:
                tallies.drop(connection, chunk)


def _keys(database: Database, query: Any) -> list[int]:
    return database.ask(lambda connection: list(connection.scalars(query)))


def _apart_from_traffic(cutoff: float) -> Any:
    return select(_m.seq).where(_m.seq < 0, _m.received_at <= cutoff, _HAS_TEXT)


def _last_before(connection: Connection, after: int, cutoff: float, now: float) -> Any:
    """The last message, if any follows `after`, up to which all arrived before `cutoff`.

    Clocks go wrong, so the order of arrival decides. One that seems old is as young as any before
    it, and one dated in the future is as old as the next.
    """
    following = select(_m.seq).where(_m.seq > after).limit(1)
    young = following.where(_m.received_at > cutoff, _m.received_at <= now)
    old = following.where(_m.received_at <= cutoff)
    if first_young := connection.scalar(young.order_by(_m.seq)):
        old = old.where(_m.seq < first_young)
    return connection.scalar(old.order_by(_m.seq.desc()))


def _erase(connection: Connection, among: Sequence[int], chosen: ColumnElement[bool]) -> None:
    seqs = select(_m.seq).where(chosen)
    if connection.scalar(seqs.where(_LABELLED).limit(1)):
        ledger.update(connection, label_erasures=ledger.read(connection).label_erasures + 1)
    reports = user_reports.update().where(_r.seq.in_(seqs))
    connection.execute(reports.values(reporter=None, campaign=0))
    rules.forget_hits(connection, seqs)
    spool.erase_messages(connection, select(_m.id).where(chosen))
    tallies.drop(connection, among)
    connection.execute(_ERASE.where(chosen))
    _count_erasure(connection)


def _count_erasure(connection: Connection) -> None:
    state.put(connection, ERASURES, state.get(connection, ERASURES, 0) + 1)
