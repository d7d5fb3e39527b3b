"""Labels as append-only events, and the current label that follows from them."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from spamloop.records import LabelEvent
from spamloop.storage import outcomes, queue, rows
from spamloop.storage.messages import without_examples
from spamloop.storage.schema import label_events, labels, messages, selections

_e = label_events.c
_other = label_events.alias("other")
_restore = label_events.alias("restore")
# A rollback's withdrawal can itself be cancelled, and then the label stands again.
_RESTORED = exists().where(_restore.c.seq == _other.c.seq, _restore.c.cancels == _other.c.id)
_STANDING = _e.label.is_not(None) & ~exists().where(
    _other.c.seq == _e.seq, _other.c.cancels == _e.id, ~_RESTORED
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


def add(
    connection: Connection,
    seqs: Sequence[int],
    names: Sequence[str],
    reviewer: str,
    now: float,
) -> None:
    chances: dict[int, float] = {}
    for chunk in rows.chunks([seq for seq in seqs if seq > 0]):
        query = select(selections.c.seq, selections.c.chance).where(selections.c.seq.in_(chunk))
        chances.update((seq, chance) for seq, chance in connection.execute(query))
    seen = set(without_examples(connection, seqs))
    origins = ["review" if s in chances else "correction" if s in seen else "import" for s in seqs]
    columns = {"seq": seqs, "label": names, "origin": origins, "chance": [*map(chances.get, seqs)]}
    with outcomes.recorded(connection, seqs, "label", now):
        rows.append(connection, label_events, columns, {"reviewer": reviewer, "at": now})
        _refresh(connection, seqs, now)


def cancel(
    connection: Connection, events: Sequence[Standing], origin: str, reviewer: str, now: float
) -> None:
    """Withdraw labels. Each message goes back to the label it had before, or to none."""
    seqs = [event.seq for event in events]
    with outcomes.recorded(connection, seqs, "undo", now):
        rows.append(
            connection,
            label_events,
            {"seq": seqs, "cancels": [event.event for event in events]},
            {"reviewer": reviewer, "at": now, "origin": origin},
        )
        _refresh(connection, seqs, now)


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
    query = select(_e.id, _e.seq, messages.c.id).join_from(
        label_events, messages, messages.c.seq == _e.seq
    )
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
    found = connection.execute(query.where(_STANDING).order_by(_e.id.desc()).limit(limit))
    return [Standing(*row) for row in found]


def history(connection: Connection, seq: int) -> list[LabelEvent]:
    query = select(_e.label, _e.reviewer, _e.at, _e.origin, _e.chance).where(_e.seq == seq)
    return [LabelEvent(*row) for row in connection.execute(query.order_by(_e.id))]


def examples(connection: Connection, after_event: int = 0) -> list[Example]:
    """Every labelled message that still has its text, in the order labelled."""
    first_event = select(func.min(_other.c.id)).where(_other.c.seq == _e.seq).scalar_subquery()
    query = (
        select(labels.c.seq, first_event, messages.c.text, labels.c.label)
        .add_columns(_e.chance, messages.c.p_spam, messages.c.flags)
        .join_from(label_events, labels, (labels.c.seq == _e.seq) & (labels.c.event == _e.id))
        .join(messages, messages.c.seq == labels.c.seq)
        .where(_e.id > after_event, messages.c.text.is_not(None))
        .order_by(_e.id)
    )
    return list(map(Example._make, connection.execute(query).all()))


def counts(connection: Connection) -> dict[str, int]:
    total, spam = connection.execute(
        select(func.count(), func.count().filter(labels.c.label == "spam")).select_from(labels)
    ).one()
    return {"ham": total - spam, "spam": spam}


def last_label_id(connection: Connection) -> int:
    """The number of the last event. Events are numbered without gaps."""
    return rows.last_key(connection, _e.id)


def retracted_since(connection: Connection, earlier_label_id: int) -> bool:
    """Whether a label that stood at `earlier_label_id` has been retracted."""
    retraction = (_e.id > earlier_label_id) & (_e.origin == "retraction")
    return bool(
        connection.scalar(select(exists().where(retraction, _e.cancels <= earlier_label_id)))
    )


def _refresh(connection: Connection, seqs: Sequence[int], now: float) -> None:
    distinct = sorted(set(seqs))
    for chunk in rows.chunks(distinct):
        latest = select(func.max(_e.id)).where(_e.seq.in_(chunk), _STANDING).group_by(_e.seq)
        connection.execute(labels.delete().where(labels.c.seq.in_(chunk)))
        current = label_events.alias("current_event").c
        connection.execute(
            labels.insert().from_select(
                ["seq", "event", "label"],
                select(current.seq, current.id, current.label).where(current.id.in_(latest)),
            )
        )
    queue.follow_labels(connection, without_examples(connection, distinct), now)
