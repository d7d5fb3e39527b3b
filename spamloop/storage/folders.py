"""Stored messages as people see them: where each is now, and why."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Select, bindparam, case, false, func, select, true

from spamloop.records import CATEGORIES, Cause, Flag, StoredMessage
from spamloop.storage import campaigns, causes, ledger, rows, schema
from spamloop.storage.database import Row
from spamloop.storage.labels import doubted
from spamloop.storage.messages import FOLDERS, INBOX, ROUTES, SPAM, delivered_route, require_one
from spamloop.storage.schema import holds, label_events, labels, messages, queue_items, selections
from spamloop.storage.search import Wanted

View = Literal["all", "inbox", "spam", "review", "labelled", "doubted"]

# A search goes back so many messages at a time, until it has found enough.
_SEARCH_STEP = 50_000

_m, _q = messages.c, queue_items.c
_SETTLED = causes.LABEL, causes.ROTATED, causes.RULE
_item, _its_message = queue_items.alias("item").c, messages.alias("item_message").c
# The item of its own source that a message joined on arrival, though it was not chosen itself.
_JOINED = (
    select(_item.seq)
    .where(_item.campaign == _m.campaign, _item.seq == _its_message.seq)
    .where(_its_message.source == _m.source, _m.cause.not_in(_SETTLED), _item.seq > 0)
    .where(
        _item.queued_at <= _m.received_at,
        _item.closed_at.is_(None)
        | (_item.closed_at > _m.received_at)
        | ((_item.closed_at == _m.received_at) & ~_item.expired),
    )
    .order_by(_item.reason == "audit", _item.seq.desc())
    .limit(1)
    .correlate(messages)
    .scalar_subquery()
)
_STORED = (
    select(*_m["id", "text", "sender", "received_at", "p_spam", "route", "flags", "model_version"])
    .add_columns(*causes.COLUMNS, *_m["category", "account", "recipient", "sent_at", "folder"])
    .add_columns(func.coalesce(label_events.c.label, labels.c.label).label("label"))
    .add_columns((func.coalesce(_q.waiting, false()) & labels.c.seq.is_(None)).label("waiting"))
    .add_columns(_q.reason, _q.copies, holds.c.until)
    .outerjoin_from(messages, labels, labels.c.seq == _m.seq)
    .outerjoin(label_events, label_events.c.id == _m.label_event)
    .outerjoin(holds, holds.c.seq == _m.seq)
    .outerjoin(selections, selections.c.seq == _m.seq)
    .outerjoin(queue_items, _q.seq == func.coalesce(selections.c.item, _JOINED, _m.seq))
)
# An audited message is for the queue to offer.
_FIT = case((_q.waiting & (_q.reason != "audit"), 2), (selections.c.seq.is_(None), 1), else_=0)
_ACCOUNT = bindparam("account", "", type_=_m.account.type)
_LATEST = (
    select(_m.campaign, _m.source, _m.seq, _FIT, _m.p_spam)
    .outerjoin_from(messages, selections, selections.c.seq == _m.seq)
    .outerjoin(queue_items, _q.seq == _m.seq)
    .where(_m.seq > bindparam("after"), _m.source.is_not(None))
    .where((_ACCOUNT == "") | (_m.account == _ACCOUNT))
)


def get(connection: Connection, id: str) -> StoredMessage:
    return _read(connection, _STORED.where(_m.seq == require_one(connection, id)))[0]


def by_id(connection: Connection, ids: Sequence[str]) -> dict[str, StoredMessage]:
    queries = (_STORED.where(_m.id.in_(chunk)) for chunk in rows.chunks(ids))
    return {message.id: message for query in queries for message in _read(connection, query)}


def item_of(connection: Connection, seq: int) -> int:
    """The message whose queue item answers for this one, or 0."""
    return connection.scalar(_STORED.with_only_columns(_q.seq).where(_m.seq == seq)) or 0


def browse(
    connection: Connection,
    view: View,
    wanted: Wanted,
    limit: int | None,
    span: tuple[int, int],
    member: int | None = None,
) -> list[StoredMessage]:
    """Traffic from the first message of `span` to the last, newest first. With `member`, only
    that of its campaign."""
    shown: ColumnElement[bool] = true()
    if view in ("labelled", "review"):
        shown = _m.seq.in_(select((labels if view == "labelled" else holds).c.seq).correlate(None))
    elif view == "doubted":
        shown = _m.seq.in_(doubted(connection))
    elif view != "all":
        shown = _m.folder == ROUTES.index(view)
    found = list[StoredMessage]()
    last = min(span[1], ledger.read(connection).messages)
    for part in _parts(connection, span[0], last, member, wanted):
        if len(found) == limit:
            break
        query = _STORED.where(part, shown, *wanted.conditions(connection, part & shown))
        left = None if limit is None else limit - len(found)
        found += _read(connection, query.order_by(_m.seq.desc()).limit(left))
    return found


def latest(connection: Connection, count: int, account: str | None) -> list[tuple[Any, ...]]:
    """Of the last `count` messages, those that have a text: the campaign, the source, the number,
    how fit it is to be offered for a label, and the score."""
    after = max(ledger.read(connection).messages - count, 0)
    return list(map(tuple, rows.quickly(connection, _LATEST, after=after, account=account or "")))


def texts(connection: Connection, seqs: Sequence[int]) -> dict[int, tuple[str, str, str]]:
    """The id, text and sender of each."""
    query = select(_m.seq, _m.id, _m.text, _m.sender)
    return {row.seq: row[1:] for row in rows.among(connection, query, _m.seq, seqs)}


def _parts(
    connection: Connection, first: int, last: int, member: int | None, wanted: Wanted
) -> Iterator[ColumnElement[bool]]:
    """Where to look, newest first."""
    if member is not None:
        if campaign := connection.scalar(select(_m.campaign).where(_m.seq == member)):
            for segments in campaigns.runs_back(first, last):
                members = select(_m.seq).where(campaigns.within(segments, campaign)).correlate(None)
                yield _m.seq.between(first, last) & _m.seq.in_(members)
            return
        first, last = max(first, member), min(last, member)
    spans = _windows(connection, wanted.account, last) if wanted.account else [(first, last)]
    for start, stop in ((max(start, first), min(stop, last)) for start, stop in spans):
        step = _SEARCH_STEP if wanted.search else max(stop, 1)
        for end in range(stop, start - 1, -step):
            yield _m.seq.between(max(start, end - step + 1), end)


def _windows(connection: Connection, account: str, last: int) -> list[tuple[int, int]]:
    """No index finds an account's messages, but its totals tell in which windows it sent."""
    t, a = schema.totals.c, schema.account_totals.c
    first = select(t.first_message).where(t.last_message == a.last_message).limit(1)
    query = select(first.scalar_subquery(), a.last_message).where(a.account == account)
    sent = connection.execute(query.order_by(a.last_message.desc()))
    return [(rows.last_key(connection, t.last_message) + 1, last), *map(tuple, sent)]


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredMessage]:
    found = connection.execute(query).all()
    columns = {name: [getattr(row, name) for row in found] for name in causes.NAMES}
    return list(map(_stored, found, causes.describe(connection, columns)))


def _stored(row: Row, cause: Cause | None) -> StoredMessage:
    is_traffic, waiting = row.route is not None, bool(row.waiting)
    by_label = {"ham": INBOX, "spam": SPAM}.get(row.label)
    return StoredMessage(
        id=row.id,
        text=row.text,
        sender=row.sender,
        received_at=row.received_at,
        p_spam=row.p_spam,
        route=delivered_route(row.route, row.flags) if is_traffic else None,
        model_version=row.model_version,
        folder=FOLDERS.get(row.folder if is_traffic else by_label),
        # One that followed a label is audited like any other, so it shows none until then.
        label=None if waiting else row.label,
        waiting=waiting,
        reason=row.reason,
        count=row.copies or 1,
        shadow_route=ROUTES[row.route] if row.flags & Flag.SHADOW else None,
        cause=cause or Cause.of_score(row.p_spam) if is_traffic else None,
        category=None if row.category is None else CATEGORIES[row.category],
        account=row.account,
        recipient=row.recipient,
        sent_at=row.sent_at,
        held_until=row.until,
    )
