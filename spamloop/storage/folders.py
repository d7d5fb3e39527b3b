"""Where each message is now, given its route, its label, its campaign's label and expiry."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, case, false, func, select

from spamloop.records import CATEGORIES, Category, Cause, Flag, StoredMessage
from spamloop.storage import causes, rows, second_look
from spamloop.storage.messages import INBOX, REVIEW, ROUTES, SPAM, delivered_route, matching
from spamloop.storage.schema import labels, messages, queue_items, selections

View = Literal["all", "inbox", "spam", "review", "labelled", "doubted"]

_m = messages.c
CHOSEN = selections.alias("chosen")
_item_labels, _campaign_labels = labels.alias("item_labels"), labels.alias("campaign_labels")
_ITEM = func.coalesce(CHOSEN.c.item, func.nullif(_m.campaign, 0), _m.seq)

WITH_LABELS = (
    messages.outerjoin(labels, labels.c.seq == _m.seq)
    .outerjoin(CHOSEN, CHOSEN.c.seq == _m.seq)
    .outerjoin(_item_labels, _item_labels.c.seq == CHOSEN.c.item)
    .outerjoin(_campaign_labels, _campaign_labels.c.seq == _m.campaign)
)
LABEL = func.coalesce(labels.c.label, _item_labels.c.label, _campaign_labels.c.label)
_SOURCE = func.coalesce(labels.c.seq, _item_labels.c.seq, _campaign_labels.c.seq)


def _has(flag: Flag) -> ColumnElement[bool]:
    return _m.flags.bitwise_and(int(flag)) != 0


JOINED = WITH_LABELS.outerjoin(queue_items, queue_items.c.seq == _ITEM)
FOLDER = case(
    # Shadow mode delivered it, whatever label it would have followed.
    (_has(Flag.SHADOW) & (_m.cause == causes.LABEL) & (_m.campaign == _SOURCE), INBOX),
    (LABEL == "spam", SPAM),
    (LABEL == "ham", INBOX),
    (_has(Flag.SHADOW), INBOX),
    (queue_items.c.expired & (_m.route == REVIEW), CHOSEN.c.fallback),
    # The label that it followed has gone.
    (_m.cause == causes.LABEL, case((_has(Flag.SPAM_BY_SCORE), SPAM), else_=INBOX)),
    else_=_m.route,
)
_PLACES = (
    select(_m.seq, FOLDER, LABEL, _SOURCE)
    .select_from(JOINED)
    .where(_m.seq.in_(bindparam("seqs", expanding=True)))
    .order_by(_m.seq)
)
_STORED = select(
    _m.id,
    _m.text,
    _m.sender,
    _m.received_at,
    _m.p_spam,
    _m.route,
    _m.flags,
    _m.model_version,
    *causes.COLUMNS,
    _m.category,
    _m.account,
    _m.recipient,
    _m.sent_at,
    FOLDER.label("folder"),
    LABEL.label("label"),
    labels.c.label.label("own_label"),
    func.coalesce(queue_items.c.waiting, false()).label("waiting"),
    queue_items.c.reason,
    queue_items.c.copies,
).select_from(JOINED)


class Place(NamedTuple):
    """`label` is the one in force, and `source` the message that has it."""

    folder: int
    label: str | None
    source: int | None


def get(connection: Connection, seq: int) -> StoredMessage:
    return _read(connection, _STORED.where(_m.seq == seq))[0]


def by_id(connection: Connection, ids: Sequence[str]) -> dict[str, StoredMessage]:
    return {message.id: message for message in _read(connection, _STORED.where(_m.id.in_(ids)))}


def browse(
    connection: Connection,
    view: View,
    limit: int | None,
    *,
    search: str | None,
    category: Category | None,
    first: int,
    last: int | None,
    among: Sequence[int] | None,
) -> list[StoredMessage]:
    """Traffic from message `first` to `last`, newest first."""
    query = _STORED.where(_m.seq >= first).order_by(_m.seq.desc()).limit(limit)
    if view == "labelled":
        query = query.where(_m.seq.in_(select(labels.c.seq).correlate(None)))
    elif view == "doubted":
        query = query.where(_m.seq.in_(second_look.waiting(connection)))
    elif view != "all":
        query = query.where(FOLDER.in_([ROUTES.index(view)]))
    if view == "review":  # Each held message was chosen, so the other traffic need not be read.
        query = query.where(_m.route == REVIEW, _m.seq.in_(select(selections.c.seq)))
    if search:
        query = query.where(matching(search))
    if category:
        query = query.where(_m.category == CATEGORIES.index(category))
    if last is not None:
        query = query.where(_m.seq <= last)
    if among is None:
        return _read(connection, query)
    chunks = rows.chunks(sorted(among, reverse=True))
    parts = (_read(connection, query.where(_m.seq.in_(chunk))) for chunk in chunks)
    return list(islice(chain.from_iterable(parts), limit))


def places(connection: Connection, seqs: Sequence[int]) -> dict[int, Place]:
    return {
        seq: Place(*place)
        for chunk in rows.chunks(seqs)
        for seq, *place in connection.execute(_PLACES, {"seqs": list(chunk)})
    }


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredMessage]:
    found = connection.execute(query).all()
    described = causes.describe(connection, ((row.cause, row.cause_id) for row in found))
    return [_stored(row, described.get((row.cause, row.cause_id))) for row in found]


def _stored(row: Row[*tuple[Any, ...]], cause: Cause | None) -> StoredMessage:
    is_traffic, waiting = row.route is not None, bool(row.waiting) and row.own_label is None
    return StoredMessage(
        id=row.id,
        text=row.text,
        sender=row.sender,
        received_at=row.received_at,
        p_spam=row.p_spam,
        route=delivered_route(row.route, row.flags) if is_traffic else None,
        model_version=row.model_version,
        folder="spam" if row.folder == SPAM else "inbox" if row.folder == INBOX else None,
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
    )
