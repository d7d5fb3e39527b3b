"""The stored kinds of cause, and the sentence that tells each."""

from collections.abc import Iterable

from sqlalchemy import Connection, case, func, select

from spamloop.records import Cause, Flag
from spamloop.storage import rows, rules
from spamloop.storage.schema import label_events, messages

# These values are stored: only add to them.
SCORE, LABEL, RULE, CODE, SUSPECT, DECOY = range(6)

Key = tuple[int | None, int | None]
"""A message's `cause` and `cause_id`."""

# Schema 0001 stored no cause, but did note which message's label was followed.
_m, _e = messages.c, label_events.c
_OLD_FOLLOWER = _m.cause.is_(None) & (_m.flags.bitwise_and(int(Flag.FOLLOWED_LABEL)) != 0)
_LABEL_THEN = select(func.max(_e.id)).where(
    _e.seq == _m.campaign, _e.label.is_not(None), _e.at <= _m.received_at
)
COLUMNS = (
    case((_OLD_FOLLOWER, LABEL), else_=_m.cause).label("cause"),
    case((_OLD_FOLLOWER, _LABEL_THEN.scalar_subquery()), else_=_m.cause_id).label("cause_id"),
)

OF_CODES: dict[int | None, Cause] = {
    CODE: Cause("code", "It is a one-time code, and those are never held."),
    DECOY: Cause("suspect", "It gives a one-time code, but the rest of it scores as spam."),
}


def describe(connection: Connection, keys: Iterable[Key]) -> dict[Key, Cause]:
    """The cause for each key, but for the score, which `Cause.of_score` tells."""
    keys = set(keys)
    found: dict[Key, Cause] = {(kind, None): cause for kind, cause in OF_CODES.items()}
    found |= _of_labels(connection, [id for kind, id in keys if id and kind in (LABEL, SUSPECT)])
    found |= _of_rules(connection, [id for kind, id in keys if id and kind == RULE])
    return found


def _of_labels(connection: Connection, events: list[int]) -> dict[Key, Cause]:
    found: dict[Key, Cause] = {}
    for chunk in rows.chunks(events):
        query = select(_e.id, _e.label, _e.reviewer, _m.id).where(_e.id.in_(chunk))
        joined = query.join_from(label_events, messages, _m.seq == _e.seq)
        for event, label, reviewer, id in connection.execute(joined):
            labelled = f"message {id}, which {reviewer} labelled {label}"
            found[LABEL, event] = Cause("label", f"It follows {labelled}.", id, reviewer)
            differs = "with a new host or number" if label == "ham" else "from another sender"
            imitation = f"It has the wording of {labelled}, {differs}."
            found[SUSPECT, event] = Cause("suspect", imitation, id, reviewer)
    return found


def _of_rules(connection: Connection, ids: list[int]) -> dict[Key, Cause]:
    return {
        (RULE, id): Cause("rule", f"It matches rule {id}: {rule.in_words()}.", rule_id=id)
        for id, rule in rules.get(connection, ids).items()
    }
