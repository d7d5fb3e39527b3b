"""The SMPP proxy's spool of PDUs, and the ids that it has given to clients."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, Table, case, exists, func, select

from spamloop.storage import rows, state
from spamloop.storage.messages import INBOX, REVIEW
from spamloop.storage.schema import messages, outcomes, smpp_ids, smpp_spool

# A part waits for the rest of its message. The next three follow their message's folder.
PART, HELD, READY, BLOCKED = "part", "held", "ready", "blocked"
# A receipt is unmatched until it has our id in it.
UNMATCHED, RECEIPT = "unmatched", "receipt"
UPSTREAM = ""
# The name in `state` of the running proxy's latest report.
REPORT = "smpp proxy"

_s, _i, _m = smpp_spool.c, smpp_ids.c, messages.c
_OWN_MESSAGE = _m.id == _s.message
_SENDABLE = _s.stage.in_([READY, RECEIPT])
_ERASE = smpp_spool.update().values(pdu=None, expires=0.0)
_PAGE = 500


class Entry(NamedTuple):
    """A PDU on its way to `target`: an account, or `UPSTREAM`. The columns of `smpp_spool`."""

    id: int
    account: str
    target: str
    stage: str
    pdu: bytes | None
    at: float
    expires: float
    message: str | None = None
    stand_in: bytes | None = None
    upstream_key: str | None = None
    due: float = 0.0


class GivenId(NamedTuple):
    """A message that has left: for the SMSC under `upstream_id`, or for good in `state`."""

    id: int
    account: str
    message: str | None
    at: float
    upstream_id: str | None = None
    upstream_key: str | None = None
    state: int | None = None


class Change(NamedTuple):
    """What is committed together. Applying it again does no harm.

    `judged` gives parts their message, and `postponed` entries their next try.
    """

    added: Sequence[Entry] = ()
    dropped: Sequence[int] = ()
    given: Sequence[GivenId] = ()
    judged: Sequence[tuple[int, str | None]] = ()
    postponed: Sequence[tuple[int, float]] = ()


def apply(connection: Connection, changes: Sequence[Change]) -> None:
    added = [entry for change in changes for entry in change.added]
    _put(connection, smpp_spool, added)
    _put(connection, smpp_ids, [given for change in changes for given in change.given])
    _delete(connection, smpp_spool, [id for change in changes for id in change.dropped])
    touched = [entry.id for entry in added if entry.message]
    for change in changes:
        for id, message in change.judged:
            chosen = smpp_spool.update().where(_s.id == id)
            connection.execute(chosen.values(stage=READY, message=message))
            touched.append(id)
        for id, due in change.postponed:
            connection.execute(smpp_spool.update().where(_s.id == id).values(due=due))
    # A message may have moved, or been erased, before its entry got here.
    for chunk in rows.chunks(touched):
        _follow(connection, _s.id.in_(chunk))
        erased = exists().where(_OWN_MESSAGE, _m.text.is_(None))
        connection.execute(_ERASE.where(_s.id.in_(chunk), erased))


def last_outcome(connection: Connection) -> int:
    return rows.last_key(connection, outcomes.c.id)


def follow_outcomes(connection: Connection, after: int | None) -> int:
    """Bring in step the entries that have an outcome `after` a cursor, or all. Returns the next."""
    moved = select(_m.id).join(outcomes, outcomes.c.seq == _m.seq).correlate(None)
    if after is None:
        _follow(connection, _s.message.is_not(None))
    else:
        _follow(connection, _s.message.in_(moved.where(outcomes.c.id > after)))
    return last_outcome(connection)


def _follow(connection: Connection, chosen: ColumnElement[bool]) -> None:
    folder = select(_m.folder).where(_OWN_MESSAGE).scalar_subquery()
    stage = case({INBOX: READY, REVIEW: HELD}, value=folder, else_=BLOCKED)
    judged = _s.stage.not_in([PART, UNMATCHED, RECEIPT]) & _s.message.is_not(None)
    connection.execute(smpp_spool.update().where(chosen, judged).values(stage=stage))


def targets_with_work(connection: Connection, reachable: Collection[str], now: float) -> set[str]:
    kinds = *_ending(now), _SENDABLE & _s.target.in_(reachable) & (_s.due <= now)
    return {
        t for kind in kinds for t in connection.scalars(select(_s.target).where(kind).distinct())
    }


def ending(connection: Connection, target: str, now: float) -> list[Entry]:
    """Some that will never be sent: blocked, lapsed or erased."""
    # Concatenating keeps the planner from walking all of the target's entries.
    own = _s.target + "" == target
    found = (one for kind in _ending(now) for one in _entries(connection, kind & own, _PAGE))
    return list({entry.id: entry for entry in found}.values())


def _ending(now: float) -> tuple[ColumnElement[bool], ...]:
    return _s.stage == BLOCKED, _s.expires <= now


def sendable(connection: Connection, target: str, now: float, limit: int) -> list[Entry]:
    """The oldest that are due, but for any that a label has just taken out of the inbox."""
    due = (_s.target == target) & (_s.due <= now) & (_s.expires > now)
    moved = exists().where(_OWN_MESSAGE, _m.folder != INBOX)
    kinds = (_s.stage == READY) & ~moved, _s.stage == RECEIPT
    return [one for kind in kinds for one in _entries(connection, kind & due, limit, _s.id)]


def parts(connection: Connection) -> list[Entry]:
    return _entries(connection, (_s.stage == PART) & _s.pdu.is_not(None), None, _s.id)


def with_its_parts(connection: Connection, id: int, account: str) -> list[Entry]:
    """The account's outgoing message that has this id, if it is still here."""
    own = (_s.account == account) & (_s.target == UPSTREAM)
    found = _entries(connection, own & (_s.id == id), 1)
    if found and found[0].message:
        return _entries(connection, own & (_s.message == found[0].message), None)
    return found


def unmatched(connection: Connection, before: float) -> list[tuple[Entry, GivenId | None]]:
    """Some receipts, each with the latest message of its id. Those with none came `before`."""
    known = exists().where(_i.upstream_key == _s.upstream_key)
    chosen = (_s.stage == UNMATCHED) & _s.pdu.is_not(None) & (known | (_s.at < before))
    receipts = _entries(connection, chosen, _PAGE, _s.id)
    keys = [entry.upstream_key for entry in receipts]
    found = sorted(
        map(GivenId._make, rows.among(connection, select(smpp_ids), _i.upstream_key, keys))
    )
    latest = {given.upstream_key: given for given in found}
    return [(entry, latest.get(entry.upstream_key)) for entry in receipts]


def given_id(connection: Connection, id: int, account: str) -> GivenId | None:
    row = connection.execute(select(smpp_ids).where(_i.id == id, _i.account == account)).first()
    return GivenId._make(row) if row else None


def last_id(connection: Connection) -> int:
    return max(rows.last_key(connection, _s.id), rows.last_key(connection, _i.id))


def forget_ids(connection: Connection, before: float) -> None:
    oldest = select(_i.id).where(_i.at < before).limit(50_000)
    connection.execute(smpp_ids.delete().where(_i.id.in_(oldest)))


def by_stage(connection: Connection) -> dict[str, int]:
    return dict(connection.execute(select(_s.stage, func.count()).group_by(_s.stage)).all())


def waiting_by_account(connection: Connection) -> dict[str, int]:
    query = select(_s.account, func.count()).where(_s.stage.in_([HELD, READY]))
    return dict(connection.execute(query.group_by(_s.account)).all())


def report(connection: Connection) -> dict[str, Any] | None:
    found: dict[str, Any] | None = state.get(connection, REPORT)
    return found


def erase_messages(connection: Connection, ids: Select[str]) -> None:
    """The entries stay until the proxy has sent their stand-ins."""
    connection.execute(_ERASE.where(_s.message.in_(ids)))


def older_than(connection: Connection, cutoff: float) -> Sequence[int]:
    return connection.scalars(select(_s.id).where(_s.at <= cutoff, _s.pdu.is_not(None))).all()


def erase_these(connection: Connection, ids: Sequence[int]) -> None:
    connection.execute(_ERASE.where(_s.id.in_(ids)))


def _entries(
    connection: Connection, chosen: ColumnElement[bool], limit: int | None, *order: Any
) -> list[Entry]:
    query = select(*_s[Entry._fields]).where(chosen).order_by(*order).limit(limit)
    return list(map(Entry._make, connection.execute(query)))


def _put(connection: Connection, table: Table, new: Sequence[Entry] | Sequence[GivenId]) -> None:
    if new:
        columns = dict(zip(new[0]._fields, zip(*new, strict=True), strict=True))
        _delete(connection, table, columns["id"])
        rows.insert_columns(connection, table, columns)


def _delete(connection: Connection, table: Table, ids: Sequence[int]) -> None:
    rows.change(connection, table.delete(), table.c.id, ids)
