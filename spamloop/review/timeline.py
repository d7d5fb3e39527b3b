"""What happened to one message and why, in a sentence for each event."""

from collections.abc import Iterator

from spamloop.campaigns.reach import read_reach
from spamloop.clock import iso
from spamloop.records import CATEGORIES, ROUTED, Event, StoredMessage
from spamloop.storage import campaigns, categories, folders, labels, outcomes, queue, user_reports
from spamloop.storage.campaigns import Copy
from spamloop.storage.database import Connection, Row
from spamloop.storage.messages import require_one

# By the number of the folder.
_WENT = "It went to the inbox", "It went to the spam folder", "It was held again"
_QUEUED = {
    "uncertain": "for a reviewer to decide",
    "audit": "for the audit, which is drawn at random",
    "reported": "because of recipients' reports",
}
_ACTS = {
    "undo": "took back {label}",
    "retraction": "retracted {label}",
    "rollback": "rolled the model back, which keeps {label} out of training",
    "restore": "brought {label} back into training",
}


def timeline(connection: Connection, id: str) -> list[Event]:
    message, seq = folders.get(connection, id), require_one(connection, id)
    copy = next(iter(campaigns.these(connection, [seq])), None)
    first = [Event(message.received_at, "arrived", _arrival(message))]
    if copy and message.cause:
        about = message.cause.message_id
        first.append(Event(message.received_at, "routed", _routing(message, copy), about))
    later = [*_reviews(connection, seq, message), *_labels_and_moves(connection, seq, copy)]
    for one in categories.of_message(connection, seq):
        detail = f"{one.reviewer} set its category to {CATEGORIES[one.category]}."
        later.append(Event(one.at, "categorised", detail))
    return first + sorted(later, key=lambda event: event.at)


def _arrival(message: StoredMessage) -> str:
    if message.p_spam is None:
        return "It was stored as a training example."
    parties = {"from": message.sender, "through the account": message.account}
    parties["for"] = message.recipient
    named = "".join(f" {words} {name}" for words, name in parties.items() if name)
    return f"It {'arrived' if message.route else 'was kept from a report of a text'}{named}."


def _routing(message: StoredMessage, copy: Copy) -> str:
    assert message.route and message.cause
    done = f"was {ROUTED[message.route]}"
    if copy.held_until:
        done += f" until {iso(copy.held_until)[:16].replace('T', ' ')} UTC at the latest"
    if message.shadow_route not in (None, "inbox"):
        done += f" in shadow mode, and would have been {ROUTED[message.shadow_route]}"
    why = message.cause.detail[0].lower() + message.cause.detail[1:]
    return f"Under model version {message.model_version} it {done}, because {why}"


def _reviews(connection: Connection, seq: int, message: StoredMessage) -> Iterator[Event]:
    at, reporters = user_reports.about(connection, seq)
    if at is not None:
        who = "A recipient" if reporters == 1 else f"From then on, {reporters:,} recipients"
        yield Event(at, "reported", f"{who} reported it or a copy as spam.")
    for item in queue.items(connection, [folders.item_of(connection, seq)]):
        other = None if item.id == message.id else item.id
        subject = f"It joined message {other}, which was" if other else "It was"
        since = max(item.queued_at, message.received_at)
        yield Event(since, "queued", f"{subject} queued {_QUEUED[item.reason]}.", other)
        if item.expired and item.closed_at is not None:
            yield Event(item.closed_at, "expired", "It left the queue with no label.", other)


def _labels_and_moves(connection: Connection, seq: int, copy: Copy | None) -> Iterator[Event]:
    """Each label comes before the move that it caused, also where the clock stood still."""
    moves = outcomes.of_message(connection, seq)
    named = {move.event for move in moves}
    if copy:
        (origin,) = campaigns.origins(connection, [seq])
        reaching = read_reach(connection, [origin.campaign])[origin.campaign].of_copy(copy)
        named |= {copy.label_event, reaching and reaching.event}
    found = {one.event: one for one in labels.events(connection, seq, filter(None, named))}
    # A label that was there before it arrived is told as the cause of its route.
    untold = [one for one in found.values() if (one.last_message or seq) >= seq]
    for move in moves:
        while untold and untold[0].event <= (move.event or 0):
            yield _labelling(untold.pop(0), seq)
        if move.cause == "expiry":
            yield Event(move.at, "expired", "Its hold ended before a label reached it.")
        yield _move(move, found.get(move.event))
    yield from (_labelling(one, seq) for one in untold)


def _labelling(one: Row, seq: int) -> Event:
    other = None if one.seq == seq else one.id
    if one.label is None:
        kind = "undone" if one.origin in ("undo", "retraction") else one.origin
        return Event(one.at, kind, f"{_deed(one, other, one.origin)}.", other)
    scope = f", with the scope {one.scope}" if one.scope else ""
    return Event(one.at, "labelled", f"{_deed(one, other)}{scope}.", other)


def _move(move: Row, by: Row | None) -> Event:
    other = by.id if by and by.seq != move.seq else None
    if by:
        why = f"{'because' if by.label else 'when'} {_deed(by, other)}"
    else:
        why = "when its hold ended" if move.cause == "expiry" else "when its labels changed"
    return Event(move.at, "moved", f"{_WENT[move.folder]} {why}.", other)


def _deed(one: Row, other: str | None, act: str = "undo") -> str:
    """What a reviewer did to this message's label, or to that of the message `other`."""
    if one.label:
        return f"{one.reviewer} labelled {f'message {other}' if other else 'it'} {one.label}"
    name = " ".join(filter(None, (one.cancelled, "label")))
    label = f"the {name} on message {other}" if other else f"its {name}"
    return f"{one.reviewer} {_ACTS[act].format(label=label)}"
