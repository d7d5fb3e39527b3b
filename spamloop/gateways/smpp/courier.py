"""Empties the spool: sends what is released, reports what never will be, and matches receipts."""

import asyncio
import logging
from collections import Counter, defaultdict
from functools import partial

from spamloop.clock import DAY, Clock
from spamloop.config import Config
from spamloop.errors import StorageError
from spamloop.gateways.smpp import receipts, validity
from spamloop.gateways.smpp.clients import Clients
from spamloop.gateways.smpp.parts import Part
from spamloop.gateways.smpp.pdu import PASSING, CommandStatus, Pdu, Sm
from spamloop.gateways.smpp.receipts import State
from spamloop.gateways.smpp.store import Store
from spamloop.gateways.smpp.upstream import Upstream
from spamloop.storage import spool
from spamloop.storage.spool import UPSTREAM, Change, Entry, GivenId

# How long an id is known, a receipt waits for its client, and a released message for its target.
KEPT_SECONDS = 3 * DAY
_RETRY_SECONDS = 2.0
_CLIENT_BATCH = 100

log = logging.getLogger("spamloop")


class Courier:
    def __init__(
        self, config: Config, clock: Clock, store: Store, upstream: Upstream, clients: Clients
    ) -> None:
        self._config, self._clock, self._store = config, clock, store
        self._upstream, self._clients = upstream, clients
        self._rounds: dict[str, asyncio.Task[None]] = {}
        # Whoever ends or sends a target's entries has its lock, so none is both, or sent twice.
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        # When each message left whose id at the SMSC is not stored yet, oldest first.
        self._unrecorded: dict[int, float] = {}
        self._is_stopping = False
        self.counts: Counter[str] = Counter()
        self.has_work = asyncio.Event()

    def can_reach(self, target: str) -> bool:
        return (
            self._upstream.is_bound if target == UPSTREAM else bool(self._clients.receiver(target))
        )

    def entry(self, part: Part, stage: str, message: str | None = None) -> Entry:
        expires, stand_in = part.at + self._config.hold_seconds + KEPT_SECONDS, None
        if part.target == UPSTREAM:
            expires = min(expires, validity.lapses_at(part.sm, part.at) or expires)
            if receipts.wants_failures(part.sm):
                stand_in = receipts.made(part.id, State.DELETED, part.at, part.at).pdu().encode()
        start = part.id, part.account, part.target, stage, part.pdu.encode()
        return Entry(*start, part.at, expires, message, stand_in)

    async def send(
        self,
        id: int,
        account: str,
        target: str,
        pdu: Pdu,
        message: str | None,
        spooled: bool = False,
    ) -> tuple[Pdu, asyncio.Future[None] | None]:
        """The target's response, and if that accepts it, the commit which records so."""
        dropped, recording = [id] * spooled, None
        if target != UPSTREAM:
            if not (link := self._clients.receiver(target)):
                raise ConnectionError("it is not bound")
            response = await link.request(pdu)
            is_done = spooled and not response.status
            return response, self._store.insist(Change(dropped=dropped)) if is_done else None
        self._unrecorded[id] = now = self._clock.now()
        try:
            if not (response := await self._upstream.request(account, pdu)).status:
                theirs = response.message_id
                given = GivenId(id, account, message, now, theirs, receipts.id_key(theirs))
                recording = self._store.insist(Change(dropped=dropped, given=[given]))
                recording.add_done_callback(lambda _: self._unrecorded.pop(id, None))
                self.counts["sent"] += 1
        finally:
            if not recording:
                del self._unrecorded[id]
        return response, recording

    def ended(self, entries: list[Entry], state: State) -> Change:
        """They leave the spool unsent, and the clients who asked for it get receipts."""
        now, added, given = self._clock.now(), [], []
        for entry in entries:
            is_outgoing = entry.target == UPSTREAM and entry.stage != spool.UNMATCHED
            if is_outgoing:
                given.append(GivenId(entry.id, entry.account, entry.message, now, state=state))
            if entry.stand_in and not entry.pdu:
                bare = Sm.parse(Pdu.decode(entry.stand_in))
                added.append(self._receipt(entry.account, bare, None, None))
            elif entry.stand_in and entry.pdu and is_outgoing:
                own = receipts.made(entry.id, state, entry.at, now, Sm.parse(Pdu.decode(entry.pdu)))
                added.append(self._receipt(entry.account, own, entry.message, entry.id))
        return Change(added, [entry.id for entry in entries], given)

    async def cancel(self, id: int, account: str) -> bool:
        """With its other parts. False if it is not here, or not judged yet."""
        async with self._locks[UPSTREAM]:
            found = await self._store.read(partial(spool.with_its_parts, id=id, account=account))
            if not found or found[0].stage == spool.PART:
                return False
            await self._store.insist(self.ended(found, State.DELETED))
        self.has_work.set()
        return True

    async def match_receipts(self) -> None:
        # A receipt can overtake its response. It is unknown only if no earlier message is out.
        before = next(iter(self._unrecorded.values()), self._clock.now())
        found = await self._store.read(partial(spool.unmatched, before=before))
        accounts, added = list(self._config.smpp.accounts), []
        for entry, given in found:
            receipt = Sm.parse(Pdu.decode(entry.pdu or b""))
            self.counts["receipts" if given else "unknown_receipts"] += 1
            if given:
                ours = receipts.with_id(receipt, given.id)
                added.append(self._receipt(given.account, ours, given.message, given.id))
            elif len(accounts) == 1:  # Then it can be nobody else's.
                added.append(self._receipt(accounts[0], receipt, None, None))
        if found:
            await self._store.insist(Change(added, [entry.id for entry, _ in found]))
            self.has_work.set()

    async def start_rounds(self) -> None:
        reachable = [t for t in (UPSTREAM, *self._config.smpp.accounts) if self.can_reach(t)]
        query = partial(spool.targets_with_work, reachable=reachable, now=self._clock.now())
        for target in await self._store.read(query):
            if self._is_stopping or ((last := self._rounds.get(target)) and not last.done()):
                continue
            self._rounds[target] = asyncio.create_task(self._empty(target))

    async def finish(self) -> None:
        self._is_stopping = True
        await asyncio.gather(*self._rounds.values())

    def _receipt(self, account: str, receipt: Sm, message: str | None, about: int | None) -> Entry:
        now, stand_in = self._clock.now(), None
        if about:
            stand_in = receipts.made(about, receipts.state_of(receipt), now, now).pdu().encode()
        start = self._store.new_id(), account, account, spool.RECEIPT, receipt.pdu().encode()
        return Entry(*start, now, now + KEPT_SECONDS, message, stand_in)

    async def _empty(self, target: str) -> None:
        try:
            while not self._is_stopping:
                async with self._locks[target]:
                    has_ended = await self._end_some(target)
                    if not await self._send_some(target) and not has_ended:
                        return
        except StorageError as error:
            self._store.note_trouble(error)

    async def _end_some(self, target: str) -> bool:
        found = await self._store.read(partial(spool.ending, target=target, now=self._clock.now()))
        by_state = defaultdict(list)
        for entry in found:
            state = State.REJECTD if entry.stage == spool.BLOCKED else State.EXPIRED
            by_state[state if entry.pdu else State.DELETED].append(entry)
        for state, entries in by_state.items():
            await self._store.insist(self.ended(entries, state))
            self.counts["ended"] += len(entries)
            self.has_work.set()
        return bool(found)

    async def _send_some(self, target: str) -> bool:
        if not self.can_reach(target):
            return False
        limit = self._config.smpp.window if target == UPSTREAM else _CLIENT_BATCH
        query = partial(spool.sendable, target=target, now=self._clock.now(), limit=limit)
        found = await self._store.read(query)
        await asyncio.gather(*map(self._send_one, found))
        return bool(found)

    async def _send_one(self, entry: Entry) -> None:
        pdu = Pdu.decode(entry.pdu or b"")
        if entry.target == UPSTREAM:
            pdu = validity.after_waiting(Sm.parse(pdu), self._clock.now() - entry.at).pdu()
        try:
            response, recording = await self.send(*entry[:3], pdu, entry.message, spooled=True)
        except ConnectionError:
            response, recording = pdu.response(status=CommandStatus.THROTTLED), None
        if recording:
            await recording
        elif response.status in PASSING:
            # The pause grows with its age, so that what is always refused stays cheap.
            now = self._clock.now()
            pause = _RETRY_SECONDS + min((now - entry.at) / 10, 30)
            await self._store.insist(Change(postponed=[(entry.id, now + pause)]))
        else:
            refuser = entry.target or "The SMSC"
            log.warning(
                "%s refused %d for good: status 0x%02X.", refuser, entry.id, response.status
            )
            await self._store.insist(self.ended([entry], State.UNDELIV))
            self.counts["ended"] += 1
            self.has_work.set()
