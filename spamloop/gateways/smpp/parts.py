"""Gathers the parts of long messages. The spool has a copy of each, for after a restart."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from spamloop.clock import monotonic
from spamloop.gateways.smpp.content import Content
from spamloop.gateways.smpp.pdu import CommandStatus, Pdu, RefusedError, Sm, address_text

# For each account and direction.
MOST_UNFINISHED, MOST_BYTES = 1_000, 4 << 20
# Unpacked, this is still a text that can be stored.
_LONGEST_MESSAGE = 80_000


class Part(NamedTuple):
    """A PDU that carries all or some of a text."""

    id: int
    account: str
    target: str
    at: float
    pdu: Pdu
    sm: Sm
    content: Content

    @property
    def number(self) -> int:
        return self.content.place.number if self.content.place else 1

    @property
    def side(self) -> tuple[str, str]:
        return self.account, self.target


@dataclass(slots=True, eq=False)
class Group:
    """A part that comes twice is kept twice, since each was acknowledged."""

    key: tuple[object, ...]
    side: tuple[str, str]
    total: int
    began: float = field(default_factory=monotonic)
    parts: list[Part] = field(default_factory=list)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def is_completed_by(self, part: Part) -> bool:
        return len({part.number, *(each.number for each in self.parts)}) == self.total

    @property
    def size(self) -> int:
        return sum(len(part.pdu.body) for part in self.parts)


class Unfinished:
    def __init__(self) -> None:
        self._groups: dict[tuple[object, ...], Group] = {}
        self._counts, self._bytes = Counter[tuple[str, str]](), Counter[tuple[str, str]]()

    @asynccontextmanager
    async def joining(self, part: Part) -> AsyncIterator[Group]:
        """The part's group, for one task at a time, if it has room for the part."""
        while True:
            group = self.group_of(part)
            async with group.lock:
                if not self.has(group):
                    continue
                try:
                    self._require_room(group, part)
                    yield group
                finally:
                    if not group.parts:
                        self.remove(group)
                return

    def group_of(self, part: Part) -> Group:
        reference, total, _ = part.content.place or (b"", 1, 1)
        # A phone joins parts however the client spelt their addresses.
        ends = [address_text(end).lstrip("+0") for end in (part.sm.source, part.sm.destination)]
        if (key := (*part.side, *ends, reference, total)) not in self._groups:
            self._groups[key] = Group(key, part.side, total)
            self._counts[part.side] += 1
        return self._groups[key]

    def has(self, group: Group) -> bool:
        return self._groups.get(group.key) is group

    def add(self, group: Group, part: Part) -> None:
        group.parts.append(part)
        self._bytes[group.side] += len(part.pdu.body)

    def remove(self, group: Group) -> None:
        if self.has(group):
            del self._groups[group.key]
            self._counts[group.side] -= 1
            self._bytes[group.side] -= group.size

    def overdue(self, seconds: float, is_open: Callable[[str], bool]) -> list[Group]:
        """The wait begins again while parts for a target are turned away, and after each try."""
        now, found = monotonic(), []
        for group in self._groups.values():
            if not is_open(group.side[1]):
                group.began = now
            elif group.began < now - seconds:
                group.began = now
                found.append(group)
        return found

    def _require_room(self, group: Group, part: Part) -> None:
        if group.size + len(part.pdu.body) > _LONGEST_MESSAGE:
            raise RefusedError(CommandStatus.BAD_MESSAGE_LENGTH)
        if not group.is_completed_by(part) and (
            len(group.parts) >= 2 * group.total
            or self._bytes[group.side] > MOST_BYTES
            or (not group.parts and self._counts[group.side] > MOST_UNFINISHED)
        ):
            raise RefusedError(CommandStatus.QUEUE_FULL)
