"""A broker's URL, and the subjects, streams and consumer that follow from it."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from spamloop.clock import WEEK
from spamloop.errors import BrokerError, InputError

CONSUMER = "spamloop"

_HOST = r"(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?"
_URL = re.compile(rf"(?a)(nats|tls)://(?:(.*)@)?({_HOST}(?:,{_HOST})*)(?:/([a-z0-9_-]{{0,64}}))?")
_STREAMS: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {
    # A work queue deletes each text once it is acknowledged.
    "in": (("in",), {"retention": "workqueue", "discard": "new"}),
    "out": (("inbox", "spam", "review"), {"max_age": WEEK}),
    "dead": (("dead",), {"discard": "new"}),
}
# The server's default of 1,000 unacknowledged is one worker's batch, and would leave others idle.
_CONSUMER = {"durable_name": CONSUMER, "ack_wait": 30, "max_ack_pending": 100_000}


class Broker:
    """`login` is kept apart from `servers`, so that no message can show it.

    >>> address = Broker("nats://me:p%40ss@one:4222,two/sms")
    >>> address.servers, address.subjects["in"], address.login
    (['nats://one:4222', 'nats://two'], 'sms.in', {'user': 'me', 'password': 'p@ss'})
    """

    def __init__(self, url: str) -> None:
        if not (parts := _URL.fullmatch(url)):
            raise InputError(
                "The NATS URL is malformed. Write it as nats://[USER:PASSWORD@]HOST:PORT[/PREFIX], "
                "with only a-z, 0-9, - and _ in the prefix."
            )
        scheme, login, hosts, prefix = parts.groups("")
        user, colon, password = login.partition(":")
        given = {"user": user, "password": password} if colon else {"token": user}
        self.login = {name: unquote(value) for name, value in given.items() if value}
        self.servers = [f"{scheme}://{host}" for host in hosts.split(",")]
        self.prefix = prefix or "spamloop"
        self.subjects = {n: f"{self.prefix}.{n}" for names, _ in _STREAMS.values() for n in names}

    def __str__(self) -> str:
        return ",".join(self.servers)


async def ensure(jetstream: Any, address: Broker) -> dict[str, str]:
    """Create what is missing, and refuse a consumer that would do harm. What exists already is
    used as it is. Returns the stream of each of the address's subjects."""
    from nats.js.errors import APIError, NotFoundError

    streams: dict[str, str] = {}

    async def missing(names: tuple[str, ...]) -> list[str]:
        for name in names:
            with suppress(NotFoundError):
                streams[name] = await jetstream.find_stream_name_by_subject(address.subjects[name])
        return [address.subjects[name] for name in names if name not in streams]

    for kind, (names, settings) in _STREAMS.items():
        if subjects := await missing(names):
            stream = f"{address.prefix}_{kind}".upper()
            try:
                await jetstream.add_stream(name=stream, subjects=subjects, **settings)
                streams = dict.fromkeys(names, stream) | streams
            except APIError:
                if await missing(names):  # Another worker may have made it meanwhile.
                    raise
    stream, incoming = streams["in"], address.subjects["in"]
    try:
        consumer = await jetstream.consumer_info(stream, CONSUMER)
    except NotFoundError:
        consumer = await jetstream.add_consumer(stream, filter_subject=incoming, **_CONSUMER)
    shared = [address.subjects[name] for name in streams if streams[name] == stream]
    if fault := _fault(consumer.config, incoming, shared):
        raise BrokerError(f"The consumer {CONSUMER} of {stream} {fault}, or delete it.")
    return streams


def _fault(consumer: Any, incoming: str, in_its_stream: list[str]) -> str | None:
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
