"""Who has been sending each campaign, and so whether a new source imitates its owner."""

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from pydantic_core import from_json, to_json

from spamloop.clock import DAY, HOUR
from spamloop.storage import owners as store
from spamloop.storage.database import Connection

# A party owns a wording that it has had alone for this long. It must have sent it a few times over
# that span, or many times at once: a scam's short burst can come before the genuine notice.
_SECONDS_TO_OWN, _FEWEST_MESSAGES, _MANY_MESSAGES = 2 * HOUR, 3, 25
_REFRESH_SECONDS, EXPIRY_SECONDS = HOUR, 30 * DAY
_MOST_PARTIES, _MOST_CONTACTS, _MOST_CAMPAIGNS = 8, 16, 50_000


class Claim(NamedTuple):
    """One party's use of a wording. `messages` is counted only as far as it matters."""

    first_at: float
    last_at: float
    messages: int
    contacts: frozenset[int]

    @property
    def is_lasting(self) -> bool:
        is_spread = self.last_at - self.first_at >= _SECONDS_TO_OWN
        return self.messages >= (_FEWEST_MESSAGES if is_spread else _MANY_MESSAGES)

    def is_established(self, now: float) -> bool:
        return self.is_lasting and now - self.first_at >= _SECONDS_TO_OWN


Claims = Mapping[int, Claim]
"""By party, the earliest first."""


@lru_cache(2**16)
def contact_hashes(contacts: str) -> frozenset[int]:
    hashes = (blake2b(one.encode(), digest_size=8).digest() for one in contacts.split())
    return frozenset(map(int.from_bytes, hashes))


def owner(claims: Claims, vouched: Mapping[int, frozenset[int]], now: float) -> int | None:
    """The one party that owns a wording. `vouched` has the contacts of those labelled ham."""
    contacts = {p: c.contacts for p, c in claims.items() if now - c.last_at < EXPIRY_SECONDS}
    for party, labelled in vouched.items():
        contacts[party] = contacts.get(party, frozenset()) | labelled
    first = next((p for p in contacts if p in vouched or claims[p].is_established(now)), None)
    return first if first is not None and is_sole(first, contacts) else None


def is_sole(party: int, contacts: Mapping[int, Set[int]]) -> bool:
    """Parties with its contacts are that party too. One with its own makes a stock wording."""
    own = contacts[party]
    return len(contacts) == 1 or bool(own and all(not c or c & own for c in contacts.values()))


def with_sighting(claims: Claims, party: int, seen: Claim) -> Claims:
    """The same object unless there is news worth storing."""
    if not claims:
        return {party: seen}
    first_at, now, messages, contacts = seen
    old = claims.get(party)
    if old is None:
        if len(claims) >= _MOST_PARTIES and all(
            now - claim.last_at < EXPIRY_SECONDS for claim in claims.values()
        ):
            return claims
        old = Claim(now, now, 0, frozenset())
    elif (
        old.is_lasting
        and now - old.last_at < _REFRESH_SECONDS
        and (contacts <= old.contacts or len(old.contacts) >= _MOST_CONTACTS)
    ):
        return claims
    known = old.contacts | frozenset(sorted(contacts)[: max(_MOST_CONTACTS - len(old.contacts), 0)])
    kept = {p: claim for p, claim in claims.items() if now - claim.last_at < EXPIRY_SECONDS}
    return kept | {
        party: Claim(
            min(old.first_at, first_at), max(old.last_at, now), old.messages + messages, known
        )
    }


class Owners:
    """The stored claims, which every scorer keeps in memory."""

    def __init__(self) -> None:
        self.claims: dict[int, Claims] = {}
        self.last_id = 0
        self._ids: dict[int, int] = {}
        self._dropped: list[int] = []
        # For each contact, the start of the first lasting claim that has it.
        self._since: dict[int, float] = {}

    def has_long_known(self, contact: int, now: float) -> bool:
        return now - self._since.get(contact, now) >= _SECONDS_TO_OWN

    def load(self, rows: Iterable[store.Stored]) -> None:
        latest = {row.campaign: row for row in rows}
        claims = {
            campaign: {
                party: Claim(first_at, last_at, messages, frozenset(contacts))
                for party, first_at, last_at, messages, contacts in from_json(row.claims)
            }
            for campaign, row in latest.items()
        }
        self._keep([row.id for row in latest.values()], claims)

    def save(
        self, connection: Connection, changed: dict[int, Claims], examples: list[int], now: float
    ) -> None:
        """`examples` has one of the latest messages of each campaign in `changed`."""
        old = [*self._dropped, *(self._ids[one] for one in changed if one in self._ids)]
        self._dropped = []
        packed = [to_json([(p, *c) for p, c in own.items()]).decode() for own in changed.values()]
        self._keep(store.replace(connection, old, list(changed), examples, packed, now), changed)

    def _keep(self, ids: Sequence[int], changed: Mapping[int, Claims]) -> None:
        self.claims.update(changed)
        self._ids.update(zip(changed, ids, strict=True))
        self.last_id = max(ids, default=self.last_id)
        self._note_contacts(changed.values())
        while len(self.claims) > _MOST_CAMPAIGNS:
            self._forget_a_quarter()

    def _note_contacts(self, campaigns: Iterable[Claims]) -> None:
        for claims in campaigns:
            for claim in claims.values():
                if claim.is_lasting:
                    for contact in claim.contacts:
                        self._since.setdefault(contact, claim.first_at)

    def _forget_a_quarter(self) -> None:
        """Passing wordings go first, so that a flood of them unseats no owner."""

        def worth(campaign: int) -> tuple[bool, int]:
            claims = self.claims[campaign].values()
            return any(claim.is_lasting for claim in claims), self._ids[campaign]

        for campaign in sorted(self.claims, key=worth)[: _MOST_CAMPAIGNS // 4]:
            del self.claims[campaign]
            self._dropped.append(self._ids.pop(campaign))
        self._since = {}
        self._note_contacts(self.claims.values())
