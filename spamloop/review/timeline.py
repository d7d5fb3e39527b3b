"""What happened to one message and why, in a sentence for each event."""

from collections.abc import Iterator

from spamloop.campaigns.reach import read_reach
from spamloop.clock import iso
from spamloop.records import CATEGORIES, ROUTED, Event, StoredMessage
from spamloop.storage import campaigns, events, folders
from spamloop.storage.campaigns import Copy
from spamloop.storage.database import Connection
from spamloop.storage.events import Labelling, Move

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


def timeline(connection: Connection, seq: int) -> list[Event]:
    message, copy = (
        folders.get(connection, seq),
        next(iter(campaigns.these(connection, [seq])), None),
    )
    first = [Event(message.received_at, "arrived", _arrival(message))]
    if copy and message.cause:
        about = message.cause.message_id
        first.append(Event(message.received_at, "routed", _routing(message, copy), about))
    later = [
        *_reviews(connection, seq, message),
        *_labels_and_moves(connection, seq, message, copy),
    ]
    later += [
        Event(at, "categorised", f"{reviewer} set its category to {CATEGORIES[category]}.")
        for at, reviewer, category in events.categories(connection, seq)
    ]
    return first + sorted(later, key=lambda event: event.at)


def _arrival(message: StoredMessage) -> str:
    if message.p_spam is None:
        return "It was stored as a training example."
    parties = {"from": message.sender, "through the account": message.account}
    parties["for"] = message.recipient
    named = "".join(f" {words} {name}" for words, name in parties.items() if name)
    return (
        f"It arrived{named}." if message.route else f"It was kept from a report of a text{named}."
    )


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
    at, reporters = events.reports(connection, seq)
    if at is not None:
        who = "A recipient" if reporters == 1 else f"From then on, {reporters:,} recipients"
        yield Event(at, "reported", f"{who} reported it or a copy as spam.")
    if item := events.queued(connection, folders.item_of(connection, seq)):
        other = None if item.id == message.id else item.id
        subject = f"It joined message {other}, which was" if other else "It was"
        since = max(item.queued_at, message.received_at)
        yield Event(since, "queued", f"{subject} queued {_QUEUED[item.reason]}.", other)
        if item.expired and item.closed_at is not None:
            yield Event(item.closed_at, "expired", "It left the queue with no label.", other)


def _labels_and_moves(
    connection: Connection, seq: int, message: StoredMessage, copy: Copy | None
) -> Iterator[Event]:
    """Each label comes before the move that it caused, also where the clock stood still."""
    moves = events.moves(connection, seq)
    named = {move.event for move in moves}
    if copy:
        (origin,) = campaigns.origins(connection, [seq])
        reaching = read_reach(connection, [origin.campaign])[origin.campaign].of_copy(copy)
        named |= {copy.label_event, reaching and reaching.event}
    found = {one.event: one for one in events.labellings(connection, seq, filter(None, named))}
    # A label that was there before it arrived is told as the cause of its route.
    untold = [one for one in found.values() if (one.last_message or seq) >= seq]
    for move in moves:
        while untold and untold[0].event <= (move.event or 0):
            yield _labelling(untold.pop(0), message.id)
        if move.cause == "expiry":
            yield Event(move.at, "expired", "Its hold ended before a label reached it.")
        yield _move(move, found.get(move.event or 0), message.id)
    for one in untold:
        yield _labelling(one, message.id)


def _labelling(one: Labelling, id: str) -> Event:
    other = None if one.id == id else one.id
    if one.label is None:
        act = _ACTS[one.origin].format(label=_the_label(one, id))
        kind = "undone" if one.origin in ("undo", "retraction") else one.origin
        return Event(one.at, kind, f"{one.reviewer} {act}.", other)
    whom = f"message {other}" if other else "it"
    scope = f", with the scope {one.scope}" if one.scope else ""
    return Event(one.at, "labelled", f"{one.reviewer} labelled {whom} {one.label}{scope}.", other)


def _move(move: Move, by: Labelling | None, id: str) -> Event:
    if by is None:
        why = "when its hold ended" if move.cause == "expiry" else "when its labels changed"
    elif by.label is None:
        why = f"when {by.reviewer} took back {_the_label(by, id)}"
    else:
        whom = "it" if by.id == id else f"message {by.id}"
        why = f"because {by.reviewer} labelled {whom} {by.label}"
    other = by.id if by and by.id != id else None
    return Event(move.at, "moved", f"{_WENT[move.folder]} {why}.", other)


def _the_label(one: Labelling, id: str) -> str:
    name = " ".join(filter(None, (one.cancelled, "label")))
    return f"its {name}" if one.id == id else f"the {name} on message {one.id}"
