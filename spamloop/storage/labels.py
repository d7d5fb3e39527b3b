"""Labels as append-only events, and the current label that follows from them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, func, select

from spamloop.records import LabelEvent
from spamloop.storage import rows
from spamloop.storage.schema import label_events, labels, messages

_e = label_events.c
_other = label_events.alias("other")
_restore = label_events.alias("restore")
# A rollback's withdrawal can itself be cancelled, and then the label stands again.
_RESTORED = exists().where(_restore.c.seq == _other.c.seq, _restore.c.cancels == _other.c.id)
_STANDING = _e.label.is_not(None) & ~exists().where(
    _other.c.seq == _e.seq, _other.c.cancels == _e.id, ~_RESTORED
)
_STANDING_EVENTS = (
    select(_e.id, _e.seq, messages.c.id)
    .join_from(label_events, messages, messages.c.seq == _e.seq)
    .where(_STANDING)
)
_AN_IMPORT = (
    select(_e.origin)
    .join_from(labels, label_events, labels.c.event == _e.id)
    .where(labels.c.seq < 0, _e.origin == "import")
    .limit(1)
)


class Standing(NamedTuple):
    """A label event that nothing cancels."""

    event: int
    seq: int
    id: str


class Example(NamedTuple):
    """A message with its current label. `chance` is None unless the filter chose it for review."""

    seq: int
    first_event: int
    text: str
    label: str
    chance: float | None
    p_spam: float | None
    flags: int
    event: int
    origin: str
    reviewer: str
    at: float
    sender: str | None
    account: str | None
    contacts: str | None
    signals: bytes | None


def append(
    connection: Connection, columns: Mapping[str, Sequence[Any]], constants: Mapping[str, Any]
) -> range:
    """Store events, and bring their messages' current labels up to date. Returns their numbers."""
    events = rows.append(connection, label_events, columns, constants)
    _refresh(connection, columns["seq"])
    return events


def standing(
    connection: Connection,
    *,
    seq: int | None = None,
    reviewer: str | None = None,
    since: float | None = None,
    until: float | None = None,
    traffic_only: bool = False,
    limit: int | None = None,
) -> list[Standing]:
    """Newest first."""
    query = _STANDING_EVENTS
    if seq is not None:
        query = query.where(_e.seq == seq)
    if reviewer is not None:
        query = query.where(_e.reviewer == reviewer)
    if since is not None:
        query = query.where(_e.at >= since)
    if until is not None:
        query = query.where(_e.at < until)
    if traffic_only:
        query = query.where(_e.origin != "import")
    found = connection.execute(query.order_by(_e.id.desc()).limit(limit))
    return [Standing(*row) for row in found]


def given_with(connection: Connection, event: int) -> list[Standing]:
    """The standing labels that one action gave to the rest of a campaign, up to that event."""
    own = connection.execute(select(_e.reviewer, _e.at, _e.origin).where(_e.id == event)).one()
    if own.origin != "campaign":
        return []
    apart = (_e.origin != "campaign") | (_e.reviewer != own.reviewer) | (_e.at != own.at)
    before = select(_e.id).where(_e.id < event, apart).order_by(_e.id.desc()).limit(1)
    run = _e.id.between((connection.scalar(before) or 0) + 1, event)
    return [Standing(*row) for row in connection.execute(_STANDING_EVENTS.where(run))]


def history(connection: Connection, seq: int) -> list[LabelEvent]:
    query = select(_e.label, _e.reviewer, _e.at, _e.origin, _e.chance).where(_e.seq == seq)
    return [LabelEvent(*row) for row in connection.execute(query.order_by(_e.id))]


def examples(connection: Connection, after_event: int = 0) -> list[Example]:
    """Every labelled message that still has its text, in the order labelled.

    The rest of a campaign is left out: nobody read those, and they would outweigh all else.
    """
    first_event = select(func.min(_other.c.id)).where(_other.c.seq == _e.seq).scalar_subquery()
    query = (
        select(labels.c.seq, first_event, messages.c.text, labels.c.label)
        .add_columns(_e.chance, messages.c.p_spam, messages.c.flags)
        .add_columns(_e.id, _e.origin, _e.reviewer, _e.at)
        .add_columns(*messages.c["sender", "account", "contacts", "signals"])
        .join_from(label_events, labels, (labels.c.seq == _e.seq) & (labels.c.event == _e.id))
        .join(messages, messages.c.seq == labels.c.seq)
        .where(_e.id > after_event, _e.origin != "campaign", messages.c.text.is_not(None))
        .order_by(_e.id)
    )
    return list(map(Example._make, connection.execute(query).all()))


def counts(connection: Connection) -> dict[str, int]:
    total, spam = connection.execute(
        select(func.count(), func.count().filter(labels.c.label == "spam")).select_from(labels)
    ).one()
    return {"ham": total - spam, "spam": spam}


def has_imports(connection: Connection) -> bool:
    return connection.scalar(_AN_IMPORT) is not None


def count_on_traffic(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(labels.c.seq > 0)) or 0


def last_label_id(connection: Connection) -> int:
    """The number of the last event. Events are numbered without gaps."""
    return rows.last_key(connection, _e.id)


def retracted_since(connection: Connection, earlier_label_id: int) -> bool:
    """Whether a label that stood at `earlier_label_id` has been retracted."""
    retraction = (_e.id > earlier_label_id) & (_e.origin == "retraction")
    return bool(
        connection.scalar(select(exists().where(retraction, _e.cancels <= earlier_label_id)))
    )


def _refresh(connection: Connection, seqs: Sequence[int]) -> None:
    for chunk in rows.chunks(sorted(set(seqs))):
        latest = select(func.max(_e.id)).where(_e.seq.in_(chunk), _STANDING).group_by(_e.seq)
        connection.execute(labels.delete().where(labels.c.seq.in_(chunk)))
        current = label_events.alias("current_event").c
        connection.execute(
            labels.insert().from_select(
                ["seq", "event", "label"],
                select(current.seq, current.id, current.label).where(current.id.in_(latest)),
            )
        )
