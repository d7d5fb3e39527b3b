"""The proxy's own bind to the SMSC, made again whenever it is lost."""

import asyncio
import logging
from collections import defaultdict

from spamloop.clock import monotonic
from spamloop.config import Smpp
from spamloop.errors import ConfigError
from spamloop.gateways.smpp.endpoints import Address, upstream_tls
from spamloop.gateways.smpp.link import Handler, Link
from spamloop.gateways.smpp.pdu import RESPONSE, Bind, Command, CommandStatus, Pdu

_BIND_SECONDS = 10.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0
# More than any one client can keep waiting, so that the others' receipts are still read.
_INTAKE = 5_000

log = logging.getLogger("spamloop")


class Upstream:
    def __init__(self, settings: Smpp) -> None:
        if not settings.upstream:
            raise ConfigError("Name the SMSC with --upstream HOST:PORT, or try --demo.")
        if settings.system_id is None or settings.password is None:
            raise ConfigError("The SMSC needs a login. Set system_id and password under [smpp].")
        login = settings.system_id, settings.password.get_secret_value(), settings.system_type
        self._bind = Bind(login[0].encode(), login[1].encode(), login[2].encode())
        self.address = Address.parse(settings.upstream, "upstream")
        self._tls, self._window = upstream_tls(settings), settings.window
        self._shares: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(settings.window)
        )
        self.link: Link | None = None
        self.trouble: str | None = None
        self.has_tried = asyncio.Event()
        self.is_leaving = False

    @property
    def is_bound(self) -> bool:
        return bool(self.link and self.link.is_open)

    async def request(self, account: str, pdu: Pdu) -> Pdu:
        """Accounts take turns in the window, so that one's backlog does not delay the others."""
        since = monotonic()
        async with self._shares[account]:
            if not self.link:
                raise ConnectionError("it is not bound")
            return await self.link.request(pdu, since)

    async def stay_bound(self, handle: Handler) -> None:
        pause = _FIRST_PAUSE
        while not self.is_leaving:
            began = monotonic()
            try:
                async with asyncio.timeout(_BIND_SECONDS):
                    self.link = await self._connect()
                log.info("Bound to the SMSC at %s.", self.address)
                self.trouble = None
                self.has_tried.set()
                await self.link.serve(handle)
            except (OSError, UnicodeError) as error:
                trouble = str(error).rstrip(".") or "it does not answer"
                if isinstance(error, ConnectionRefusedError):
                    trouble = "nothing listens there"
                if trouble != self.trouble and not self.is_leaving:
                    log.warning("No bind to the SMSC at %s: %s.", self.address, trouble)
                self.link, self.trouble = None, trouble
                self.has_tried.set()
            pause = _FIRST_PAUSE if monotonic() - began > _LONGEST_PAUSE else pause
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    async def _connect(self) -> Link:
        streams = await asyncio.open_connection(*self.address, ssl=self._tls)
        link = Link(*streams, self._window, _INTAKE, CommandStatus.RECEIVER_BUSY)
        try:
            link.send(Pdu(Command.BIND_TRANSCEIVER, self._bind.encode(), sequence=1))
            while not (answer := await link.read()).command & RESPONSE:
                is_keep_alive = answer.command == Command.ENQUIRE_LINK
                link.send(
                    answer.response(status=0 if is_keep_alive else CommandStatus.RECEIVER_BUSY)
                )
            if answer.status or answer.command == Command.GENERIC_NACK:
                raise ConnectionError(
                    f"it refused the bind with status 0x{answer.status:02X}; "
                    "check smpp.system_id and smpp.password"
                )
        except BaseException:
            link.close()
            raise
        return link
