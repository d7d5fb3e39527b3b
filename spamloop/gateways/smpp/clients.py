"""The side that clients bind to: passwords, and the limits on connections."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from hmac import compare_digest

from pydantic import SecretStr

from spamloop.clock import monotonic
from spamloop.gateways.smpp.link import Link
from spamloop.gateways.smpp.pdu import (
    BINDS,
    RESPONSE,
    VERSION,
    Bind,
    Command,
    CommandStatus,
    Pdu,
    RefusedError,
    Tag,
    tlv,
)

BIND_SECONDS = 10.0
MOST_UNBOUND, MOST_BINDS = 200, 50
# After so many wrong passwords for a name, an address gets one try a second.
_FREE_TRIES = 5
# So many messages may wait for one connection.
_MOST_LOAD = 500

log = logging.getLogger("spamloop")


class Clients:
    def __init__(
        self, passwords: Mapping[str, SecretStr], handle: Callable[[str, Pdu], Awaitable[Pdu]]
    ) -> None:
        self._passwords, self._handle = passwords, handle
        self._unbound: dict[Link, None] = {}
        self._bound: dict[str, dict[Link, int]] = defaultdict(dict)
        self._next_try: dict[tuple[str, str | None], float] = {}

    @property
    def links(self) -> list[Link]:
        return [link for binds in self._bound.values() for link in binds]

    def receiver(self, account: str) -> Link | None:
        """The account's least busy connection that takes messages."""
        able = (
            link
            for link, bind in self._bound.get(account, {}).items()
            if bind != Command.BIND_TRANSMITTER and link.is_open and link.load < _MOST_LOAD
        )
        return min(able, key=lambda link: link.load, default=None)

    async def connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link, host = Link(reader, writer), (writer.get_extra_info("peername") or "?")[0]
        # The oldest gives way, so that idle connections cannot keep a client out.
        if len(self._unbound) >= MOST_UNBOUND:
            del self._unbound[oldest := next(iter(self._unbound))]
            oldest.close()
        self._unbound[link] = None
        try:
            with suppress(OSError, asyncio.CancelledError):
                async with asyncio.timeout(BIND_SECONDS):
                    account = await self._bind(link, host)
                self._unbound.pop(link, None)
                await self._serve(link, account, host)
        finally:
            self._unbound.pop(link, None)
            link.close()

    async def _bind(self, link: Link, host: str) -> str:
        while (request := await link.read()).command not in BINDS:
            if request.command == Command.ENQUIRE_LINK:
                link.send(request.response())
            elif not request.command & RESPONSE:
                link.send(request.response(status=CommandStatus.WRONG_BIND))
        try:
            bind = Bind.parse(request.body)
            account = await self._account(bind, host)
        except RefusedError as refusal:
            link.send(request.response(status=refusal.status))
            raise ConnectionError from None
        version = tlv(Tag.INTERFACE_VERSION, bytes([VERSION])) * (bind.version >= VERSION)
        link.send(request.response(b"spamloop\0" + version))
        self._bound[account][link] = request.command
        return account

    async def _account(self, bind: Bind, host: str) -> str:
        name, now = bind.system_id.decode("latin-1"), monotonic()
        password = self._passwords.get(name)
        # Guesses are slowed and never locked out, or anyone could lock out the account's owner.
        key = host, name if password else None
        turn = max(self._next_try.pop(key, now - _FREE_TRIES), now - _FREE_TRIES + 1)
        may_try = turn <= now + _FREE_TRIES
        self._next_try[key] = turn + may_try
        if (oldest := next(iter(self._next_try.items())))[1] < now - _FREE_TRIES:
            del self._next_try[oldest[0]]
        if not may_try:
            raise RefusedError(CommandStatus.BIND_FAILED)
        if turn > now:
            await asyncio.sleep(turn - now)
        if not password or not compare_digest(bind.password, password.get_secret_value().encode()):
            log.warning("%s gave a wrong password for %s.", host, key[1] or "an unknown account")
            raise RefusedError(CommandStatus.BAD_PASSWORD)
        if key in self._next_try:
            self._next_try[key] -= 1
        if len(self._bound[name]) >= MOST_BINDS:
            raise RefusedError(CommandStatus.BIND_FAILED)
        return name

    async def _serve(self, link: Link, account: str, host: str) -> None:
        log.info("%s has bound from %s.", account, host)
        try:
            await link.serve(partial(self._request, account, self._bound[account][link]))
        except OSError as error:
            log.info("%s at %s has gone: %s.", account, host, error.strerror or error)
        finally:
            del self._bound[account][link]

    async def _request(self, account: str, bind: int, request: Pdu) -> Pdu:
        if request.command in BINDS:
            raise RefusedError(CommandStatus.ALREADY_BOUND)
        if bind == Command.BIND_RECEIVER and request.command in Command.__members__.values():
            raise RefusedError(CommandStatus.WRONG_BIND)
        return await self._handle(account, request)
