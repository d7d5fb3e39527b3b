"""The streams and the consumer. What exists already is used as it is."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from spamloop.clock import WEEK
from spamloop.errors import BrokerError
from spamloop.gateways.nats.address import Address

if TYPE_CHECKING:
    from nats.js import JetStreamContext
    from nats.js.api import ConsumerConfig

CONSUMER = "spamloop"

_STREAMS: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {
    # A work queue deletes each text once it is acknowledged.
    "in": (("in",), {"retention": "workqueue", "discard": "new"}),
    "out": (("inbox", "spam", "review"), {"max_age": WEEK}),
    "dead": (("dead",), {"discard": "new"}),
}
_ACK_WAIT_SECONDS = 30
# The server's default of 1,000 is one worker's batch, and would leave the others idle.
_MOST_UNACKNOWLEDGED = 100_000


@dataclass(frozen=True, slots=True)
class Streams:
    """`largest_dead` is the dead stream's limit on a message's bytes, if it has one."""

    incoming: str
    names: frozenset[str]
    largest_dead: int | None


async def ensure(jetstream: "JetStreamContext", address: Address) -> Streams:
    """Create what is missing, and refuse a consumer that would do harm."""
    from nats.js.errors import APIError, NotFoundError

    for name, (subjects, settings) in _STREAMS.items():
        if missing := await _without_stream(jetstream, address, subjects):
            try:
                await jetstream.add_stream(name=address.stream(name), subjects=missing, **settings)
            except APIError:
                # Another worker may have made it meanwhile.
                if await _without_stream(jetstream, address, subjects):
                    raise
    taken_by = {
        subject: await jetstream.find_stream_name_by_subject(subject)
        for names, _ in _STREAMS.values()
        for subject in map(address.subject, names)
    }
    stream = taken_by[address.subject("in")]
    try:
        consumer = await jetstream.consumer_info(stream, CONSUMER)
    except NotFoundError:
        consumer = await jetstream.add_consumer(
            stream,
            durable_name=CONSUMER,
            filter_subject=address.subject("in"),
            ack_wait=_ACK_WAIT_SECONDS,
            max_ack_pending=_MOST_UNACKNOWLEDGED,
        )
    shared = [subject for subject, name in taken_by.items() if name == stream]
    if fault := _fault(consumer.config, address.subject("in"), shared):
        raise BrokerError(f"The consumer {CONSUMER} of {stream} {fault}, or delete it.")
    limit = (await jetstream.stream_info(taken_by[address.subject("dead")])).config.max_msg_size
    return Streams(stream, frozenset(taken_by.values()), max(limit or 0, 0) or None)


def _fault(consumer: "ConsumerConfig", incoming: str, in_its_stream: list[str]) -> str | None:
    if consumer.deliver_subject or consumer.ack_policy != "explicit" or consumer.max_deliver != -1:
        return (
            "could lose messages. Make it a pull consumer with explicit acknowledgement and no "
            "limit on deliveries"
        )
    if consumer.headers_only:
        return "delivers only headers, so the texts would be lost. Turn off headers_only"
    filters = consumer.filter_subjects or [consumer.filter_subject or ">"]
    taken = [subject for subject in in_its_stream if any(_matches(f, subject) for f in filters)]
    if taken != [incoming]:
        cause = "would take the workers' own output" if incoming in taken else "gets no messages"
        return f"{cause}. Set its filter_subject to {incoming}"
    return None


def _matches(pattern: str, subject: str) -> bool:
    """
    >>> [_matches(pattern, "sms.in") for pattern in ("sms.*", ">", "*", "sms.inbox", "sms.in.>")]
    [True, True, False, False, False]
    """
    tokens = ({"*": "[^.]+", ">": ".+"}.get(t) or re.escape(t) for t in pattern.split("."))
    return bool(re.fullmatch(r"\.".join(tokens), subject))


async def _without_stream(
    jetstream: "JetStreamContext", address: Address, names: tuple[str, ...]
) -> list[str]:
    from nats.js.errors import NotFoundError

    missing = []
    for subject in map(address.subject, names):
        try:
            await jetstream.find_stream_name_by_subject(subject)
        except NotFoundError:
            missing.append(subject)
    return missing
