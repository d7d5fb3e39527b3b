"""The stored kinds of cause, and the sentence that tells each."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, count
from typing import Any

from sqlalchemy import Connection, select

from spamloop.records import Cause
from spamloop.storage import rows, rules
from spamloop.storage.schema import label_events, messages

# These values are stored: only add to them.
SCORE, LABEL, RULE, CODE, SUSPECT, DECOY, ROTATED, IMITATION = range(8)
# The owner's messages are counted no further than this.
MOST_COUNTED = 10_000

_m, _e = messages.c, label_events.c
NAMES = "cause", "cause_id", "cause_count"
COLUMNS = tuple(_m[NAMES])

_LABELS = select(_e.id, _e.label, _e.reviewer, _m.id).join(messages, _m.seq == _e.seq)
_OWNERS = select(_m.seq, _m.id, _m.account, _m.sender)

_Key = tuple[int | None, int | None, int | None]
_OF_CODES: dict[_Key, Cause] = {
    (CODE, None, None): Cause("code", "It is a one-time code, and those are never held."),
    (DECOY, None, None): Cause(
        "suspect", "It gives a one-time code, but the rest of it scores as spam."
    ),
}


def describe(connection: Connection, columns: Mapping[str, Sequence[Any]]) -> list[Cause | None]:
    """The cause of each message in `columns`, or None for the score: see `Cause.of_score`."""
    kinds, ids, counts = (columns[name] for name in NAMES)
    keys: dict[int, tuple[Any, Any, Any]] = {
        row: (kinds[row], ids[row] or None, counts[row] or None) for row in compress(count(), kinds)
    }
    if not keys:
        return [None] * len(kinds)
    named = {key for key in set(keys.values()) if key[1]}
    found: dict[Any, Cause] = dict(_OF_CODES)
    found |= _of_labels(
        connection, {id for kind, id, _ in named if kind in (LABEL, SUSPECT, ROTATED)}
    )
    found |= _of_imitations(connection, [key for key in named if key[0] == IMITATION])
    for id, rule in rules.get(connection, [id for kind, id, _ in named if kind == RULE]).items():
        detail = f"It matches rule {id}: {rule.in_words()}."
        found[RULE, id, None] = Cause("rule", detail, rule_id=id)
    return list(map(found.get, map(keys.get, range(len(kinds)))))


def _of_labels(connection: Connection, events: Iterable[int]) -> dict[_Key, Cause]:
    found: dict[_Key, Cause] = {}
    for event, label, reviewer, id in rows.among(connection, _LABELS, _e.id, list(events)):
        labelled = f"message {id}, which {reviewer} labelled {label}"
        found[LABEL, event, None] = Cause("label", f"It follows {labelled}.", id, reviewer)
        rotated = f"It has the wording of {labelled}, from a new source."
        found[ROTATED, event, None] = Cause("label", rotated, id, reviewer)
        differs = "with a new host or number" if label == "ham" else "from another sender"
        suspect = f"It has the wording of {labelled}, {differs}."
        found[SUSPECT, event, None] = Cause("suspect", suspect, id, reviewer)
    return found


def _of_imitations(connection: Connection, keys: Sequence[tuple[Any, ...]]) -> dict[_Key, Cause]:
    found = rows.among(connection, _OWNERS, _m.seq, [seq for _, seq, _ in keys])
    owners = {seq: (id, account or sender) for seq, id, account, sender in found}
    told: dict[_Key, Cause] = {}
    for kind, seq, sent in keys:
        id, owner = owners.get(seq, (None, None))
        times = "once" if sent == 1 else f"{'at least ' * (sent >= MOST_COUNTED)}{sent:,} times"
        notice = f"a notice that {owner or 'another sender'} has sent {times}"
        detail = f"It copies {notice}, with another link or number."
        told[kind, seq, sent] = Cause("suspect", detail, id)
    return told
