"""`spamloop smpp --demo`: a toy client and a toy SMSC, with the real proxy between them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import count

from spamloop.clock import SystemClock
from spamloop.filter import Filter
from spamloop.gateways.smpp import receipts
from spamloop.gateways.smpp.content import content_of, text_of
from spamloop.gateways.smpp.link import Link
from spamloop.gateways.smpp.pdu import Bind, Command, Pdu, Sm
from spamloop.gateways.smpp.proxy import Proxy

_HAM = "Running late, see you at the station at six"
_SPAM = "URGENT! You have won a 1000 cash prize. To claim call 09061701461 or visit win-prize.top"
_DOUBTFUL = (
    "Hi, it's Sam from the office. ",
    "Could you buy a gift card ",
    "and send me its number?",
)
_SECONDS = 60


class _Demo:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._numbers = say, count(0xA1)
        self._receipts: asyncio.Queue[Sm] = asyncio.Queue()
        self._sending: set[asyncio.Task[Pdu]] = set()

    async def run(self) -> None:
        smsc = await asyncio.start_server(self._smsc, "127.0.0.1", 0)
        upstream = f"127.0.0.1:{smsc.sockets[0].getsockname()[1]}"
        login = {"system_id": "demo", "password": "demo", "accounts": {"shop": "demo"}}
        settings = {"smpp": {"listen": "127.0.0.1:0", "upstream": upstream, **login}}
        with Filter.open(":memory:", settings) as spam_filter:
            spam_filter.add_rule("hold", contains="gift card")
            proxy = Proxy(spam_filter, SystemClock())
            async with proxy.running(), asyncio.timeout(_SECONDS):
                client = Link(*await asyncio.open_connection(*proxy.address))
                serving = asyncio.create_task(self._serve(client, self._take_receipt))
                await client.request(Pdu(Command.BIND_TRANSCEIVER, Bind(b"shop", b"demo").encode()))
                for title, parts in (
                    ("An ordinary message:", [_HAM]),
                    ("A scam:", [_SPAM]),
                    ("Three parts, with a rule that holds 'gift card':", _DOUBTFUL),
                ):
                    self._say(title)
                    await self._send(client, spam_filter, list(parts))
            await serving
        smsc.close()

    async def _send(self, client: Link, spam_filter: Filter, parts: list[str]) -> None:
        accepted = 0
        for number, text in enumerate(parts, 1):
            header = bytes([5, 0, 3, 7, len(parts), number]) * (len(parts) > 1)
            sm = Sm(
                Command.SUBMIT_SM, b"", b"\5\0Shop", b"\x01\x01447700900123", 0x40 * bool(header)
            )
            sm = sm._replace(short_message=header + text.encode())
            self._say(f"  client    sends {text!r}")
            response = await client.request(sm._replace(registered_delivery=number == 1).pdu())
            got = f"status 0x{response.status:02X}, refused" if response.status else "the id "
            self._say(f"  client    gets {got}{response.message_id}")
            accepted += not response.status
        (stored,) = spam_filter.messages(limit=1)
        self._say(
            f"  spamloop  routed it to {stored.route}. {stored.cause and stored.cause.detail}"
        )
        if stored.route == "review":
            label = "spam" if parts == [_SPAM] else "ham"
            self._say(f"  reviewer  labels it {label}")
            spam_filter.label(stored.id, label)
        if accepted:
            receipt = await self._receipts.get()
            id, state = receipts.receipted_key(receipt, "same"), receipts.state_of(receipt)
            self._say(f"  client    gets a receipt for {id}: {state.name}")

    async def _take_receipt(self, _: Link, request: Pdu) -> Pdu:
        self._receipts.put_nowait(Sm.parse(request))
        return request.response(b"\0")

    async def _smsc(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await self._serve(Link(reader, writer), self._deliver)

    async def _deliver(self, link: Link, request: Pdu) -> Pdu:
        if request.command != Command.SUBMIT_SM:
            return request.response(b"toy\0")
        sm, id, now = Sm.parse(request), next(self._numbers), SystemClock().now()
        self._say(f"  SMSC      gets {text_of([content_of(sm, 'gsm')])!r}, and calls it {id}")
        if sm.registered_delivery:
            receipt = receipts.made(id, receipts.State.DELIVRD, now, now, sm)
            self._sending.add(asyncio.create_task(link.request(receipt.pdu())))
        return request.response(b"%d\0" % id)

    @staticmethod
    async def _serve(link: Link, handle: Callable[[Link, Pdu], Awaitable[Pdu]]) -> None:
        with suppress(OSError):
            await link.serve(partial(handle, link))


def show(say: Callable[[str], None]) -> None:
    asyncio.run(_Demo(say).run())
