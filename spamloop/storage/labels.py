"""Labels as append-only events, and the current label that follows from them."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, select

from spamloop.records import Label, LabelEvent, Scope
from spamloop.rule import Contradiction
from spamloop.storage import rows, rules, schema, state
from spamloop.storage.causes import IMITATION, LABEL, ROTATED, RULE, SCORE
from spamloop.storage.database import Row
from spamloop.storage.messages import store_examples
from spamloop.storage.schema import label_events, labels, messages, unsettled

_e, _l, _m = label_events.c, labels.c, messages.c
_other, _undo, _restore = (label_events.alias(name).c for name in ("other", "undo", "restore"))
_EVENT = _e.id.label("event")
_IS_CURRENT = (_l.seq == _e.seq) & (_l.event == _e.id)
_STANDING = _e.label.is_not(None) & ~exists().where(
    _undo.seq == _e.seq, _undo.cancels == _e.id, _undo.origin != "rollback"
)
_DOUBTED, _MOST_DOUBTED = "second look", 200


class Given(NamedTuple):
    """A label with its message's `id` and origin. `source` is None once that message is erased.

    The label of a training example has no scope or campaign.
    """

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


_GIVEN = select(_EVENT, *_e[Given._fields[1:7]], *_m[Given._fields[7:]]).where(_m.seq == _e.seq)
_REACHING = _GIVEN.where(_e.scope.is_not(None))
_STILL_REACHING = _REACHING.where(_STANDING)
_AN_IMPORT = select(exists().where(_l.seq < 0, _l.event == _e.id, _e.origin == "import"))
_copy, _verdict = messages.alias("imitation").c, labels.alias("verdict").c
_IMITATED = select(_copy.campaign).where(
    _copy.seq.in_(select(_verdict.seq).where(_verdict.label == "spam")), _copy.cause == IMITATION
)
_IMITATES = (
    (_l.label == "spam")
    & func.coalesce(_m.cause, SCORE).in_([IMITATION, ROTATED, LABEL])
    & _m.campaign.in_(_IMITATED)
)
_SEQS: Any = bindparam("seqs", expanding=True)
_LATEST = select(func.max(_e.id)).where(_e.seq.in_(_SEQS), _STANDING).group_by(_e.seq)
_CURRENT = select(*_other["seq", "id", "label"]).where(_other.id.in_(_LATEST))
_RENEWAL = labels.delete().where(_l.seq.in_(_SEQS)), labels.insert().from_select([*_l], _CURRENT)
_CHANGES = select(_EVENT, _e.campaign, func.coalesce(_e.cancels, _e.id).label("given"), _e.label)
_CHANGES = _CHANGES.where(_e.campaign.is_not(None)).order_by(_e.id)
_CHANGES_AFTER = _CHANGES.where(_e.id > bindparam("after"))
_CAMPAIGNS = _CHANGES_AFTER.with_only_columns(_e.campaign).order_by(None).distinct()
_UNSETTLED = _CHANGES.where(_e.id.in_(select(unsettled)))
_ON_TRAFFIC = select(func.count()).where(_l.seq > 0)


def append(
    connection: Connection, columns: Mapping[str, Sequence[Any]], constants: Mapping[str, Any]
) -> range:
    """Store events, and bring their messages' current labels up to date. Returns their numbers."""
    events = rows.append(connection, label_events, columns, constants)
    for chunk in rows.chunks(sorted(set(columns["seq"]))):
        for statement in _RENEWAL:
            connection.execute(statement, {"seqs": chunk})
    return events


def add_examples(
    connection: Connection, texts: Sequence[str], names: Sequence[str], reviewer: str, now: float
) -> None:
    """An example's id comes from its text, so storing a file twice stores it once."""
    seen, ids = Counter[str](), []
    for text in texts:
        seen[text] += 1
        digest = hashlib.blake2b(f"{seen[text]} {text}".encode(), digest_size=8)
        ids.append(f"example-{digest.hexdigest()}")
    columns = {"seq": store_examples(connection, ids, texts, now), "label": names}
    append(connection, columns, {"reviewer": reviewer, "at": now, "origin": "import"})


def standing(
    connection: Connection,
    reviewer: str | None = None,
    since: float | None = None,
    until: float | None = None,
    *,
    seq: int | None = None,
    traffic_only: bool = False,
    limit: int | None = None,
) -> list[Given]:
    """The labels that nothing cancels, newest first."""
    query = _GIVEN.where(_STANDING).order_by(_e.id.desc()).limit(limit)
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
    return list(map(Given._make, connection.execute(query)))


def still_current(connection: Connection, events: Sequence[int], reviewer: str) -> list[Given]:
    query = _GIVEN.where(_IS_CURRENT, _e.reviewer == reviewer)
    return sorted(map(Given._make, rows.among(connection, query, _e.id, events)))


def reaching(
    connection: Connection, campaigns: Sequence[int], withdrawn: Sequence[int] = ()
) -> list[Given]:
    """The standing labels of these campaigns, and also those `withdrawn`. Oldest first."""
    found = list(rows.among(connection, _STILL_REACHING, _e.campaign, campaigns))
    found += rows.among(connection, _REACHING, _e.id, withdrawn)
    return sorted(set(map(Given._make, found)))


def labelled_campaigns(connection: Connection, after_event: int) -> Sequence[int]:
    return [campaign for (campaign,) in rows.quickly(connection, _CAMPAIGNS, after=after_event)]


def history(connection: Connection, seq: int) -> list[LabelEvent]:
    query = select(*_e["label", "reviewer", "at", "origin", "chance", "scope"]).order_by(_e.id)
    return [LabelEvent(*row) for row in connection.execute(query.where(_e.seq == seq))]


def events(connection: Connection, seq: int, others: Iterable[int]) -> Sequence[Row]:
    """A message's own events and those with the numbers `others`, oldest first. `id` is that of
    the event's message, and one with no `label` acts on the label `cancelled`."""
    cancelled = select(_other.label).where(_other.id == _e.cancels).label("cancelled")
    query = _GIVEN.add_columns(_e.at, _e.origin, cancelled).order_by(_e.id)
    return connection.execute(query.where((_e.seq == seq) | _e.id.in_(list(others)))).all()


def by_reviewer(connection: Connection) -> Sequence[Row]:
    """Each `reviewer` with `ham`, `spam`, `first_at` and `last_at`, the latest at work first."""
    counts = (func.count().filter(_e.label == name).label(name) for name in ("ham", "spam"))
    times = func.min(_e.at).label("first_at"), func.max(_e.at).label("last_at")
    query = select(_e.reviewer, *counts, *times).where(_IS_CURRENT).group_by(_e.reviewer)
    return connection.execute(query.order_by(func.max(_e.id).desc())).all()


def counts(connection: Connection) -> dict[str, int]:
    query = select(func.count(), func.count().filter(_l.label == "spam")).select_from(labels)
    total, spam = connection.execute(query).one()
    return {"ham": total - spam, "spam": spam}


def has_imports(connection: Connection) -> bool:
    return bool(connection.scalar(_AN_IMPORT))


def count_on_traffic(connection: Connection) -> int:
    return int(rows.value(connection, _ON_TRAFFIC))


def last_label_id(connection: Connection) -> int:
    """The number of the last event. Events are numbered without gaps."""
    return rows.last_key(connection, _e.id)


def contradicted_rules(connection: Connection, now: float) -> list[Contradiction]:
    """Rules in force that blocked what a reviewer calls ham, or allowed spam. Worst first."""
    r = schema.rules.c
    blocked_ham = r.action.in_(("block", "limit")) & (_l.label == "ham")
    count = func.count().filter(blocked_ham | ((r.action == "allow") & (_l.label == "spam")))
    query = select(r.id, func.count(), count).where(_m.seq == _l.seq, r.id == _m.cause_id)
    query = query.where(_m.seq.in_(select(_verdict.seq)), _m.cause == RULE, rules.in_force(now))
    query = query.group_by(r.id).having(count > 0).order_by(count.desc(), r.id)
    found = connection.execute(query).all()
    named = rules.get(connection, [id for id, _, _ in found])
    return [Contradiction(named[id], reviewed, wrong) for id, reviewed, wrong in found]


# An event is unsettled until its messages have all been moved, so that a crash loses no move.


def unsettle(connection: Connection, events: Sequence[int]) -> None:
    rows.insert_columns(connection, unsettled, {"event": events})


def settle(connection: Connection, events: Sequence[int]) -> None:
    rows.change(connection, unsettled.delete(), unsettled.c.event, events)


def changes(connection: Connection, after: int | None = None) -> list[list[Row]]:
    """The events `after` a number, or else the unsettled ones, in a list for each `campaign`.
    `given` is the label event that each is or withdraws, and a withdrawal has no `label`."""
    found: dict[int, list[Row]] = {}
    for row in connection.execute(
        _UNSETTLED if after is None else _CHANGES_AFTER, {"after": after}
    ):
        found.setdefault(row.campaign, []).append(row)
    return list(found.values())


# What retraining reads and writes.


def examples(connection: Connection, known_at: int = 0) -> list[Example]:
    """Every labelled message that still has its text, in the order labelled.

    Those that a rollback has set aside are left out. So are those that a later label has overruled,
    and those of the origin "campaign", which nobody read. So is spam on an imitation, whose words
    are those of the honest notice: learning them would block that too. With `known_at`, they are
    those that counted when that event was the last.
    """
    known_at = known_at or last_label_id(connection)
    first_event = select(func.min(_other.id)).where(_other.seq == _e.seq).scalar_subquery()
    overruled = exists().where(_other.id == _m.label_event, _other.label != _e.label)
    query = (
        select(_l.seq, first_event, _m.text, _l.label, _e.chance, _m.p_spam, _m.flags, _EVENT)
        .add_columns(*_e[Example._fields[8:11]], *_m[Example._fields[11:]])
        .join_from(label_events, labels, _IS_CURRENT)
        .join(messages, _m.seq == _l.seq)
        .where(_e.id.between(1, known_at), _e.origin != "campaign", _m.text.is_not(None))
        .where(~exists().where(_rolled_back(known_at)), ~overruled, ~_IMITATES)
    )
    return list(map(Example._make, connection.execute(query.order_by(_e.id)).all()))


def set_aside(connection: Connection) -> Sequence[Row]:
    """Each standing label's `event`, `seq` and `reviewer`, with the `rollback` event on it."""
    query = select(_EVENT, _e.seq, _e.reviewer, _other.id.label("rollback")).order_by(_e.id)
    return connection.execute(query.where(_rolled_back(last_label_id(connection)), _STANDING)).all()


def set_aside_at(connection: Connection, event: int) -> set[int]:
    """The label events that were set aside when `event` was the last."""
    return set(connection.scalars(select(_e.id).where(_rolled_back(event))))


def _rolled_back(last: int) -> ColumnElement[bool]:
    """A rollback keeps a label from training, until a "restore" cancels that."""
    restored = _restore.seq == _other.seq, _restore.cancels == _other.id, _restore.id <= last
    is_rollback = (_other.origin == "rollback") & (_other.id <= last) & ~exists().where(*restored)
    return (_other.seq == _e.seq) & (_other.cancels == _e.id) & is_rollback


def doubt(connection: Connection, events: Sequence[int]) -> None:
    """Note the labels that a retraining found to disagree strongly with all the others."""
    state.put(connection, _DOUBTED, list(events[:_MOST_DOUBTED]))


def doubted(connection: Connection) -> list[int]:
    """The messages that still have such a label, worst first. Giving it again settles it."""
    events = state.get(connection, _DOUBTED, [])
    repeated = exists().where(_other.seq == _l.seq, _other.label == _l.label, _other.id < _l.event)
    query = select(_e.id, _l.seq).where(_IS_CURRENT, ~repeated)
    found = dict(rows.among(connection, query, _e.id, events))
    return [found[event] for event in events if event in found]
