"""Which messages are grouped under which, and the log by which scorers learn of changes."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import BindParameter, Connection, bindparam, case, exists, false, func, or_, select

from spamloop.storage import folders, ledger, rows
from spamloop.storage.messages import ROUTES
from spamloop.storage.schema import (
    IN_A_CAMPAIGN,
    campaign_changes,
    label_events,
    labels,
    messages,
    queue_items,
    selections,
)

# No index finds a wording, since it would slow every insert. These bound the search.
_SEARCHED_EACH_WAY, _NEIGHBOURS, _MOST_FOUND = 50_000, 500, 20_000


class Member(NamedTuple):
    """`label` and `event` are its own. `item` is the queue item that it was chosen under."""

    seq: int
    text: str | None
    sender: str | None
    contacts: str | None
    template: int | None
    p_spam: float | None
    category: int | None
    route: int | None
    campaign: int
    label: str | None
    event: int | None
    item: int | None
    folder: int | None
    label_in_force: str | None
    waiting: bool

    def differs_from(self, label: str) -> bool:
        """Whether that label would move it, settle it or correct it."""
        folder = ROUTES.index("spam" if label == "spam" else "inbox")
        return self.waiting or self.folder != folder or self.label_in_force not in (None, label)


class Change(NamedTuple):
    """The present state of a message that was queued, labelled, expired or erased."""

    seq: int
    text: str | None
    sender: str | None
    contacts: str | None
    template: int | None
    p_spam: float | None
    category: int | None
    label: str | None
    event: int | None
    waiting: bool | None


_m = messages.c
_COPY = _m.seq, _m.text, _m.sender, _m.contacts, _m.template, _m.p_spam, _m.category
_MEMBERS = (
    select(*_COPY, _m.route, _m.campaign, labels.c.label, labels.c.event, folders.CHOSEN.c.item)
    .add_columns(folders.FOLDER, folders.LABEL.label("label_in_force"))
    .add_columns(func.coalesce(queue_items.c.waiting, false()) & labels.c.label.is_(None))
    .select_from(folders.JOINED)
)
_CHANGED = (
    select(*_COPY, labels.c.label, labels.c.event, queue_items.c.waiting)
    .join_from(campaign_changes, messages, _m.seq == campaign_changes.c.seq)
    .outerjoin(labels, labels.c.seq == _m.seq)
    .outerjoin(queue_items, queue_items.c.seq == _m.seq)
    .where(campaign_changes.c.id > bindparam("last_change_id"))
    .order_by(campaign_changes.c.id)
)
_AMONG: BindParameter[list[int]] = bindparam("seqs", expanding=True)
_THESE_MEMBERS = _MEMBERS.where(_m.seq.in_(_AMONG))
_FOLLOWERS = (
    select(_m.seq)
    .where(IN_A_CAMPAIGN, _m.campaign.in_(_AMONG))
    .union_all(select(selections.c.seq).where(selections.c.item.in_(_AMONG)))
)
_ITEM = select(_m.seq).where(_m.id == bindparam("id")).correlate(None).scalar_subquery()
_SOURCES = select(_m.text, _m.sender, _m.contacts)
_SOME_COPIES = (
    _SOURCES.where(_m.seq == _ITEM)
    .union_all(
        _SOURCES.where(IN_A_CAMPAIGN, _m.campaign == _ITEM),
        _SOURCES.join(selections, selections.c.seq == _m.seq).where(
            selections.c.item == _ITEM, _m.campaign != _ITEM, _m.seq != _ITEM
        ),
    )
    .limit(bindparam("most"))
)


def announce(connection: Connection, seqs: Sequence[int]) -> None:
    if seqs:
        keys = rows.append(connection, campaign_changes, {"seq": seqs})
        ledger.update(connection, last_change_id=keys[-1])


def changed_since(connection: Connection, last_change_id: int) -> list[Change]:
    found = connection.execute(_CHANGED, {"last_change_id": last_change_id}).all()
    return list(map(Change._make, found))


def with_followers(connection: Connection, seqs: Sequence[int]) -> list[int]:
    """These messages and all that are grouped under them, in order."""
    found = set(seqs)
    for chunk in rows.chunks(seqs):
        found.update(connection.scalars(_FOLLOWERS, {"seqs": list(chunk)}))
    return sorted(found)


def members(connection: Connection, seqs: Sequence[int]) -> list[Member]:
    return [
        Member._make(row)
        for chunk in rows.chunks(seqs)
        for row in connection.execute(_THESE_MEMBERS, {"seqs": list(chunk)})
    ]


def some_copies(
    connection: Connection, id: str, most: int
) -> Sequence[tuple[str | None, str | None, str | None]]:
    """The text, sender and contacts of a queue item and of the messages grouped under it."""
    return connection.execute(_SOME_COPIES, {"id": id, "most": most}).all()


def candidates(connection: Connection, own: Member) -> list[Member]:
    """Traffic around a message with its template or its contacts, and its nearest neighbours."""
    alike = _m.seq.between(own.seq - _NEIGHBOURS, own.seq + _NEIGHBOURS) | (
        _m.text == own.text if own.template is None else _m.template == own.template
    )
    if own.contacts:
        alike |= _m.contacts == own.contacts
    query = select(_m.seq).where(alike, _m.text.is_not(None)).limit(_MOST_FOUND // 2)
    earlier = query.where(_m.seq.between(max(own.seq - _SEARCHED_EACH_WAY, 1), own.seq))
    later = query.where(_m.seq.between(own.seq + 1, own.seq + _SEARCHED_EACH_WAY))
    found = [
        *connection.scalars(earlier.order_by(_m.seq.desc())),
        *connection.scalars(later.order_by(_m.seq)),
    ]
    return members(connection, found)


def move(connection: Connection, seqs: Sequence[int], old: int, new: int) -> None:
    """Group under `new`, or with 0 under nothing, those of these messages that are under `old`."""
    for chunk in rows.chunks(seqs):
        grouped = messages.update().where(_m.seq.in_(chunk), _m.campaign == old)
        connection.execute(grouped.values(campaign=case((_m.seq == new, 0), else_=new)))
        chosen = selections.update().where(selections.c.seq.in_(chunk), selections.c.item == old)
        connection.execute(chosen.values(item=new))


def queued_or_labelled(connection: Connection, seqs: Sequence[int]) -> list[int]:
    either = or_(*(exists().where(t.c.seq == _m.seq) for t in (queue_items, label_events)))
    return [seq for (seq,) in rows.among(connection, select(_m.seq).where(either), _m.seq, seqs)]
