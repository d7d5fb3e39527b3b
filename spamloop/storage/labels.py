"""Labels as append-only events, and the current label that follows from them."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, exists, func, select

from spamloop.records import Label, LabelEvent, Scope
from spamloop.storage import rows
from spamloop.storage.causes import IMITATION, LABEL, ROTATED, SCORE
from spamloop.storage.messages import store_examples
from spamloop.storage.schema import label_events, labels, messages

_e = label_events.c
_other, _restore = label_events.alias("other"), label_events.alias("restore")
_CANCELS = (_other.c.seq == _e.seq) & (_other.c.cancels == _e.id)
_STANDING = _e.label.is_not(None) & ~exists().where(_CANCELS, _other.c.origin != "rollback")
# A rollback keeps a label from training, until a "restore" cancels that.
_NOT_RESTORED = ~exists().where(_restore.c.seq == _other.c.seq, _restore.c.cancels == _other.c.id)
_ROLLED_BACK = _CANCELS & (_other.c.origin == "rollback") & _NOT_RESTORED
_STANDING_EVENTS = (
    select(_e.id, _e.seq, messages.c.id, _e.label, _e.campaign)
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
    label: Label
    campaign: int | None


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
    campaign: int
    source: int | None


class Given(NamedTuple):
    """A label with its message's `id` and origin. `source` is None once that message is erased."""

    event: int
    seq: int
    label: Label
    scope: Scope
    reviewer: str
    last_message: int
    campaign: int
    id: str
    source: int | None
    account: str | None
    sender: str | None
    contacts: str | None


class Change(NamedTuple):
    """An event, and the label event that it is or withdraws. A withdrawal has no `label`."""

    event: int
    campaign: int
    given: int
    label: str | None


class SetAside(NamedTuple):
    event: int
    seq: int
    reviewer: str
    rollback: int


class ReviewerTotals(NamedTuple):
    reviewer: str
    ham: int
    spam: int
    first_at: float
    last_at: float


_GIVEN = (
    select(_e.id, *_e[Given._fields[1:7]], *messages.c[Given._fields[7:]])
    .join_from(label_events, messages, messages.c.seq == _e.seq)
    .where(_e.scope.is_not(None))
)
_copy, _verdict = messages.alias("imitation").c, labels.alias("verdict").c
_IMITATED = select(_copy.campaign).where(
    _copy.seq.in_(select(_verdict.seq).where(_verdict.label == "spam")), _copy.cause == IMITATION
)
_IMITATES = (
    (labels.c.label == "spam")
    & func.coalesce(messages.c.cause, SCORE).in_([IMITATION, ROTATED, LABEL])
    & messages.c.campaign.in_(_IMITATED)
)
_STILL_GIVEN = _GIVEN.where(_STANDING)


def append(
    connection: Connection, columns: Mapping[str, Sequence[Any]], constants: Mapping[str, Any]
) -> range:
    """Store events, and bring their messages' current labels up to date. Returns their numbers."""
    events = rows.append(connection, label_events, columns, constants)
    _refresh(connection, columns["seq"])
    return events


def add_examples(
    connection: Connection, texts: Sequence[str], names: Sequence[str], reviewer: str, now: float
) -> None:
    """An example's id comes from its text, so storing a file twice stores it once."""
    seen: Counter[str] = Counter()
    ids = []
    for text in texts:
        seen[text] += 1
        digest = hashlib.blake2b(f"{seen[text]} {text}".encode(), digest_size=8)
        ids.append(f"example-{digest.hexdigest()}")
    columns = {"seq": store_examples(connection, ids, texts, now), "label": names}
    append(connection, columns, {"reviewer": reviewer, "at": now, "origin": "import"})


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


def still_current(connection: Connection, events: Sequence[int], reviewer: str) -> list[Standing]:
    query = _STANDING_EVENTS.join(labels, (labels.c.seq == _e.seq) & (labels.c.event == _e.id))
    query = query.where(_e.reviewer == reviewer)
    return sorted(map(Standing._make, rows.among(connection, query, _e.id, events)))


def reaching(
    connection: Connection, campaigns: Sequence[int], withdrawn: Sequence[int] = ()
) -> list[Given]:
    """The standing labels of these campaigns, and also those `withdrawn`. Oldest first."""
    found = list(rows.among(connection, _STILL_GIVEN, _e.campaign, campaigns))
    found += rows.among(connection, _GIVEN, _e.id, withdrawn)
    return sorted(set(map(Given._make, found)))


def labelled_campaigns(connection: Connection, after_event: int) -> Sequence[int]:
    query = select(_e.campaign).where(_e.id > after_event, _e.campaign.is_not(None))
    return connection.scalars(query.distinct()).all()


def changes(connection: Connection, events: Sequence[int]) -> list[Change]:
    query = select(_e.id, _e.campaign, func.coalesce(_e.cancels, _e.id), _e.label)
    query = query.where(_e.campaign.is_not(None))
    return list(map(Change._make, rows.among(connection, query, _e.id, events)))


def set_aside(connection: Connection) -> list[SetAside]:
    undone = label_events.alias("undone").c
    query = (
        select(_e.id, _e.seq, _e.reviewer, _other.c.id)
        .join_from(_other, label_events, _ROLLED_BACK)
        .where(
            ~exists().where(
                undone.seq == _e.seq, undone.cancels == _e.id, undone.origin != "rollback"
            )
        )
    )
    return list(map(SetAside._make, connection.execute(query.order_by(_e.id))))


def set_aside_at(connection: Connection, event: int) -> set[int]:
    """The label events that were set aside when `event` was the last."""
    return set(connection.scalars(_set_aside_at(event)))


def _set_aside_at(event: int) -> Select[Any]:
    restored = select(_restore.c.cancels).where(
        _restore.c.origin == "restore", _restore.c.id <= event
    )
    return select(_other.c.cancels).where(
        _other.c.origin == "rollback", _other.c.id <= event, _other.c.id.not_in(restored)
    )


def by_reviewer(connection: Connection) -> list[ReviewerTotals]:
    """Whoever labelled last comes first."""
    counts = (func.count().filter(_e.label == label) for label in ("ham", "spam"))
    query = (
        select(_e.reviewer, *counts, func.min(_e.at), func.max(_e.at))
        .join_from(labels, label_events, labels.c.event == _e.id)
        .group_by(_e.reviewer)
        .order_by(func.max(_e.id).desc())
    )
    return list(map(ReviewerTotals._make, connection.execute(query)))


def history(connection: Connection, seq: int) -> list[LabelEvent]:
    query = select(_e.label, _e.reviewer, _e.at, _e.origin, _e.chance, _e.scope).where(
        _e.seq == seq
    )
    return [LabelEvent(*row) for row in connection.execute(query.order_by(_e.id))]


def examples(connection: Connection, after_event: int = 0, known_at: int = 0) -> list[Example]:
    """Every labelled message that still has its text, in the order labelled.

    Those that a rollback has set aside are left out. So are those that a later label has overruled,
    and those of the origin "campaign", which nobody read. So is spam on an imitation, whose words
    are those of the honest notice: learning them would block that too. With `known_at`, they are
    those that counted when that event was the last.
    """
    counts = ~exists().where(_ROLLED_BACK)
    if known_at:
        counts = (_e.id <= known_at) & _e.id.not_in(_set_aside_at(known_at))
    first_event = select(func.min(_other.c.id)).where(_other.c.seq == _e.seq).scalar_subquery()
    overruled = exists().where(_other.c.id == messages.c.label_event, _other.c.label != _e.label)
    query = (
        select(labels.c.seq, first_event, messages.c.text, labels.c.label)
        .add_columns(_e.chance, messages.c.p_spam, messages.c.flags)
        .add_columns(_e.id, _e.origin, _e.reviewer, _e.at)
        .add_columns(*messages.c["sender", "account", "contacts", "signals", "campaign", "source"])
        .join_from(label_events, labels, (labels.c.seq == _e.seq) & (labels.c.event == _e.id))
        .join(messages, messages.c.seq == labels.c.seq)
        .where(_e.id > after_event, _e.origin != "campaign", messages.c.text.is_not(None))
        .where(counts, ~overruled, ~_IMITATES)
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
