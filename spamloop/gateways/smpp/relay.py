"""Answers each request: a message in either direction is judged, then passed, held or refused."""

import asyncio
from collections import Counter
from functools import partial
from operator import attrgetter

from spamloop.clock import Clock, monotonic
from spamloop.config import Config
from spamloop.errors import StorageError
from spamloop.gateways.smpp import receipts
from spamloop.gateways.smpp.content import content_of, text_of
from spamloop.gateways.smpp.courier import KEPT_SECONDS, Courier
from spamloop.gateways.smpp.parts import Group, Part, Unfinished
from spamloop.gateways.smpp.pdu import (
    Command,
    CommandStatus,
    Pdu,
    RefusedError,
    Sm,
    address_text,
    around_id,
)
from spamloop.gateways.smpp.receipts import State
from spamloop.gateways.smpp.store import PATIENCE, Store
from spamloop.gateways.smpp.upstream import Upstream
from spamloop.records import Message, Route
from spamloop.storage import spool
from spamloop.storage.spool import UPSTREAM, Change, Entry
from spamloop.stream.group_commit import GroupCommit

# Held and released messages of one account.
MOST_SPOOLED = 100_000


class Relay:
    def __init__(
        self,
        config: Config,
        clock: Clock,
        judge: GroupCommit,
        store: Store,
        upstream: Upstream,
        courier: Courier,
    ) -> None:
        self._settings, self._is_shadow, self._clock = config.smpp, config.routing.shadow, clock
        self._judge, self._store, self._upstream, self._courier = judge, store, upstream, courier
        self._unfinished = Unfinished()
        self.spooled: Counter[str] = Counter()

    async def from_client(self, account: str, request: Pdu) -> Pdu:
        try:
            if request.command in (Command.SUBMIT_SM, Command.DATA_SM):
                return await self._message(account, UPSTREAM, request, Sm.parse(request))
            if request.command in (Command.QUERY_SM, Command.CANCEL_SM):
                return await self._about_a_message(account, request)
        except (StorageError, OSError):
            self._courier.counts["retries"] += 1
            raise RefusedError(CommandStatus.THROTTLED) from None
        # submit_multi and replace_sm among them, which would carry a text past the filter.
        return request.nack(CommandStatus.BAD_COMMAND)

    async def from_upstream(self, request: Pdu) -> Pdu:
        if request.command not in (Command.DELIVER_SM, Command.DATA_SM):
            return request.nack(CommandStatus.BAD_COMMAND)
        try:
            if receipts.is_receipt(sm := Sm.parse(request)):
                return await self._receipt(request, sm)
            account = self._owner(address_text(sm.destination))
            return await self._message(account, account, request, sm)
        except (StorageError, OSError):
            self._courier.counts["retries"] += 1
            raise RefusedError(CommandStatus.RECEIVER_BUSY) from None

    async def recover(self) -> None:
        """Take up the parts that an earlier run acknowledged."""
        for entry in await self._store.read(spool.parts):
            sm = Sm.parse(pdu := Pdu.decode(entry.pdu or b""))
            part = Part(*entry[:3], entry.at, pdu, sm, content_of(sm, self._settings.alphabet))
            self._unfinished.add(self._unfinished.group_of(part), part)

    async def judge_unfinished(self) -> None:
        """What has come of the long messages whose other parts are overdue."""

        async def settle(group: Group) -> None:
            async with group.lock:
                if self._unfinished.has(group) and group.parts:
                    await self._settle(group.parts, None, monotonic() + PATIENCE)
                    self._unfinished.remove(group)

        overdue = self._unfinished.overdue(self._settings.parts_seconds, self._courier.can_reach)
        for fault in await asyncio.gather(*map(settle, overdue), return_exceptions=True):
            if fault and not isinstance(fault, TimeoutError):
                raise fault

    def _owner(self, number: str) -> str:
        owners, number = self._settings.incoming, number.lstrip("+")
        starts = [start for start in owners if number.startswith(start.lstrip("+"))]
        return owners[max(starts, key=len)] if starts else next(iter(self._settings.accounts))

    async def _message(self, account: str, target: str, request: Pdu, sm: Sm) -> Pdu:
        # Before it is judged, or each retry would be stored as traffic.
        if not self._courier.can_reach(target):
            raise ConnectionError("it is not bound")
        id, deadline = self._store.new_id(), monotonic() + PATIENCE
        if ("outgoing" if target == UPSTREAM else "incoming") not in self._settings.judge:
            return await self._pass(id, account, target, request, None)
        content = content_of(sm, self._settings.alphabet)
        part = Part(id, account, target, self._clock.now(), request, sm, content)
        if content.is_binary and self._settings.binary == "refuse" and not self._is_shadow:
            raise RefusedError(_refusal(part))
        if content.place:
            return await self._gather(part, deadline)
        route, message = await self._verdict([part], deadline)
        if route == "inbox":
            return await self._pass(id, account, target, request, message)
        return await self._keep([], part, route, message, deadline)

    async def _pass(self, id: int, account: str, target: str, pdu: Pdu, message: str | None) -> Pdu:
        """It never enters the spool, and its sender gets the target's own status."""
        answer, recording = await self._courier.send(id, account, target, pdu, message)
        if not recording:
            return pdu.response(answer.body, answer.status)
        # It has gone, so a stalled database must not make its sender try again.
        await asyncio.wait([recording], timeout=PATIENCE)
        return pdu.response(b"%d\0%b" % (id, answer.body.partition(b"\0")[2]))

    async def _gather(self, part: Part, deadline: float) -> Pdu:
        async with self._unfinished.joining(part) as group:
            if monotonic() > deadline:
                raise TimeoutError
            self._require_room(part)
            if group.is_completed_by(part):
                response = await self._settle(group.parts, part, deadline)
                self._unfinished.remove(group)
                return response
            await self._store.attempt(Change([self._courier.entry(part, spool.PART)]), deadline)
            self._unfinished.add(group, part)
            return _accepted(part)

    async def _settle(self, earlier: list[Part], last: Part | None, deadline: float) -> Pdu:
        route, message = await self._verdict([*earlier, last] if last else earlier, deadline)
        return await self._keep(earlier, last, route, message, deadline)

    async def _verdict(self, parts: list[Part], deadline: float) -> tuple[Route, str | None]:
        """The route, and the id under which the message is stored. Binary data has none."""
        first, in_order = parts[0], sorted(parts, key=attrgetter("number"))
        text = text_of(list(dict.fromkeys(part.content for part in in_order)))
        if not text and all(part.content.is_binary for part in parts):
            return "inbox", None
        sender, recipient = address_text(first.sm.source), address_text(first.sm.destination)
        message = Message(text, f"smpp-{first.id}", sender, None, first.account, recipient)
        async with asyncio.timeout(deadline - monotonic()):
            (decision,) = await self._judge.submit([message])
        return decision.route, decision.id

    async def _keep(
        self,
        earlier: list[Part],
        last: Part | None,
        route: Route,
        message: str | None,
        deadline: float,
    ) -> Pdu:
        """Commit what becomes of the `earlier` parts, which are in the spool, and of the `last`.

        Returns the response to the last, if there is one.
        """
        is_refused = route == "spam" and self._settings.spam == "refuse"
        new = [last] if last and not is_refused else []
        if route == "spam":
            entries = [self._courier.entry(part, spool.BLOCKED, message) for part in earlier + new]
            change = self._courier.ended(entries, State.REJECTD)
        else:
            for part in new:
                self._require_room(part)
            added = [self._courier.entry(part, spool.READY, message) for part in new]
            change = Change(added, judged=[(part.id, message) for part in earlier])
        if earlier or new:
            await self._store.attempt(change, deadline)
            self._courier.has_work.set()
        part = last or earlier[0]
        self.spooled[part.account] += len(earlier + new) * (route != "spam")
        if route != "inbox":
            self._courier.counts["spam" if route == "spam" else "held"] += 1
        return part.pdu.response(status=_refusal(part)) if is_refused else _accepted(part)

    def _require_room(self, part: Part) -> None:
        if self.spooled[part.account] >= MOST_SPOOLED:
            raise RefusedError(CommandStatus.QUEUE_FULL)

    async def _receipt(self, request: Pdu, receipt: Sm) -> Pdu:
        now, key = self._clock.now(), receipts.receipted_key(receipt, self._settings.receipt_ids)
        start = self._store.new_id(), "", UPSTREAM, spool.UNMATCHED, request.encode()
        entry = Entry(*start, now, now + KEPT_SECONDS, upstream_key=key or None)
        await self._store.attempt(Change([entry]), monotonic() + PATIENCE)
        self._courier.has_work.set()
        return request.response(b"\0")

    async def _about_a_message(self, account: str, request: Pdu) -> Pdu:
        """A query or a cancellation. Only the account's own messages can be named."""
        before, ours, after = around_id(request)
        is_query = request.command == Command.QUERY_SM
        id = int(ours) if ours.isdigit() and len(ours) < 19 else 0
        if not is_query and await self._courier.cancel(id, account):
            return request.response()
        async with asyncio.timeout(PATIENCE):
            here = await self._store.read(partial(spool.with_its_parts, id=id, account=account))
            given = await self._store.read(partial(spool.given_id, id=id, account=account))
        if given and given.upstream_id:
            theirs = given.upstream_id.encode("latin-1")
            asked = Pdu(request.command, before + theirs + after)
            response = await self._upstream.request(account, asked)
            _, end, rest = response.body.partition(b"\0")
            return request.response(ours + end + rest if end else b"", response.status)
        if is_query and (here or given):
            state = given.state or State.UNKNOWN if given else State.ENROUTE
            return request.response(b"%b\0\0%c\0" % (ours, state))
        raise RefusedError(CommandStatus.QUERY_FAILED if is_query else CommandStatus.CANCEL_FAILED)


def _accepted(part: Part) -> Pdu:
    return part.pdu.response(b"%d\0" % part.id if part.target == UPSTREAM else b"\0")


def _refusal(part: Part) -> CommandStatus:
    """Statuses that gateways and SMSCs take as final."""
    return (
        CommandStatus.SUBMIT_FAILED if part.target == UPSTREAM else CommandStatus.RECEIVER_REFUSES
    )
