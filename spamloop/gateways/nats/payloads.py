"""What goes over the wire. docs/cluster.md describes it."""

import json
from itertools import repeat
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json

from spamloop.errors import InputError
from spamloop.gateways.nats.connection import Outgoing
from spamloop.gateways.nats.topology import Broker
from spamloop.inert import clean
from spamloop.parsing import parse_message
from spamloop.records import Decision, Message, Outcome
from spamloop.stream.wire import as_json

if TYPE_CHECKING:
    from nats.aio.msg import Msg

# Enough for the headers of a dead letter, apart from its reason.
_ROOM_FOR_HEADERS = 256


def read(delivery: "Msg") -> Message:
    """The id is the same at each delivery."""
    try:
        fields = from_json(delivery.data)
    except ValueError:
        fields = _leniently(delivery.data)
    if not isinstance(fields, dict) or not isinstance(fields.get("text"), str):
        raise InputError('The payload has no text. Send {"text": "..."}.')
    id = fields.get("id")
    if id is None or (isinstance(id, str) and not clean(id)):
        fields["id"] = clean((delivery.headers or {}).get("Nats-Msg-Id", "")) or _place(delivery)
    try:
        return parse_message(fields)
    except InputError:
        # No sender waits for an error, so a message is kept without a time that is unreadable.
        return parse_message({**fields, "sent_at": None})


def _leniently(payload: bytes) -> Any:
    """Slower, but it takes a byte-order mark and half an emoji."""
    try:
        return json.loads(payload.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("The payload is not UTF-8.") from None
    except (ValueError, RecursionError):
        raise InputError('The payload is not JSON. Send {"text": "..."}.') from None


def decided(address: Broker, decisions: list[Decision], deliveries: "list[Msg]") -> list[Outgoing]:
    # `cause` tells a decision from an outcome, so the decision's own cause has another name.
    payloads = list(as_json(decisions, "why", '"cause": "arrival", '))
    for row, decision in enumerate(decisions):
        if decision.conflict:
            # Its sender does not know the longer id, but has this number from the stream's receipt.
            sequence = deliveries[row].metadata.sequence.stream
            payloads[row] = f'{payloads[row][:-1]}, "sequence": {sequence}}}'
    subjects = [address.subjects[decision.route] for decision in decisions]
    return list(zip(subjects, map(str.encode, payloads), repeat(None)))


def moved(address: Broker, outcome: Outcome) -> Outgoing:
    route = outcome.folder or "review"
    fields = {"id": outcome.id, "route": route, "cause": outcome.cause}
    held = {"held": True} if outcome.held else {}
    payload = json.dumps({**fields, "cursor": outcome.cursor, "at": outcome.at, **held}).encode()
    # Every worker may publish it; by this header the stream keeps one.
    headers = {"Nats-Msg-Id": f"outcome-{outcome.cursor}-{outcome.at}"}
    return address.subjects[route], payload, headers


def dead(address: Broker, delivery: "Msg", reason: str, most_bytes: int) -> Outgoing:
    headers = {
        "Nats-Msg-Id": f"dead-{_place(delivery)}",
        "Spamloop-Reason": reason.encode("ascii", "backslashreplace").decode(),
        "Spamloop-Sequence": str(delivery.metadata.sequence.stream),
    }
    # One too large to publish would be delivered again for ever.
    room = most_bytes - _ROOM_FOR_HEADERS - len(headers["Spamloop-Reason"])
    kept = delivery.data[: max(room, 0)]
    if len(kept) < len(delivery.data):
        headers["Spamloop-Cut-From"] = str(len(delivery.data))
    return address.subjects["dead"], kept, headers


def _place(delivery: "Msg") -> str:
    """With the time it was stored, because a stream made anew counts from 1 again."""
    stored = delivery.metadata
    return f"nats-{stored.sequence.stream}-{round(stored.timestamp.timestamp() * 1e6)}"
