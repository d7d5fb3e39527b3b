"""Who has been sending each campaign, and so whether a new source imitates its owner."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache
from hashlib import blake2b
from operator import attrgetter

from spamloop.clock import DAY, HOUR
from spamloop.storage import owners as store
from spamloop.storage.database import Connection
from spamloop.storage.owners import Claim

# A party owns a wording that it has had alone for this long. It must have sent it a few times over
# that span, or many times at once: a scam's short burst can come before the genuine notice.
_SECONDS_TO_OWN, _FEWEST_MESSAGES, _MANY_MESSAGES = 2 * HOUR, 3, 25
_REFRESH_SECONDS, EXPIRY_SECONDS = HOUR, 30 * DAY
_MOST_PARTIES, _MOST_CONTACTS, _MOST_CAMPAIGNS = 8, 16, 50_000
_last_at = attrgetter("last_at")

Claims = dict[int, Claim]
"""By party, the earliest first."""


@lru_cache(2**16)
def contact_hashes(contacts: str) -> frozenset[str]:
    return frozenset(blake2b(one.encode(), digest_size=8).hexdigest() for one in contacts.split())


def _is_lasting(claim: Claim) -> bool:
    is_spread = claim.last_at - claim.first_at >= _SECONDS_TO_OWN
    return claim.messages >= (_FEWEST_MESSAGES if is_spread else _MANY_MESSAGES)


def is_established(claim: Claim, now: float) -> bool:
    return _is_lasting(claim) and now - claim.first_at >= _SECONDS_TO_OWN


def owner(claims: Claims, vouched: Mapping[int, frozenset[str]], now: float) -> int | None:
    """The one party that owns a wording. `vouched` has the contacts of those labelled ham."""
    contacts = {p: c.contacts for p, c in claims.items()}
    for party, labelled in vouched.items():
        contacts[party] = contacts.get(party, frozenset()) | labelled
    first = next((p for p in contacts if p in vouched or is_established(claims[p], now)), None)
    return first if first is not None and is_sole(first, contacts) else None


def is_sole(party: int, contacts: Mapping[int, Set[str]]) -> bool:
    """Parties with its contacts are that party too. One with its own makes a stock wording."""
    own = contacts[party]
    return len(contacts) == 1 or bool(own and all(not c or c & own for c in contacts.values()))


def _extended(old: Claim, new: Claim) -> Claim | None:
    """None unless `new` is news worth storing."""
    added = sorted(new.contacts)[: max(_MOST_CONTACTS - len(old.contacts), 0)]
    is_fresh = _is_lasting(old) and new.last_at - old.last_at < _REFRESH_SECONDS
    if is_fresh and (new.contacts <= old.contacts or not added):
        return None
    span = min(old.first_at, new.first_at), max(old.last_at, new.last_at)
    totals = old.messages + new.messages, old.contacts.union(added)
    return Claim(new.id, old.first_id, old.campaign, old.party, new.example, *span, *totals)


class Owners:
    """The stored claims, which every scorer keeps in memory. Only the campaigns in `lasting` can
    have an owner without a label."""

    def __init__(self) -> None:
        self.claims: dict[int, Claims] = {}
        self.lasting, self._last_id, self._dropped = set[int](), 0, list[int]()
        # For each contact, the start of the first lasting claim that has it.
        self._since: dict[str, float] = {}

    def has_long_known(self, contact: str, now: float) -> bool:
        return now - self._since.get(contact, now) >= _SECONDS_TO_OWN

    def of(self, campaign: int, now: float) -> Claims:
        """Its claims, once the expired ones have gone. Each scorer drops those for itself."""
        claims = self.claims.get(campaign, {})
        if claims and now - min(map(_last_at, claims.values())) >= EXPIRY_SECONDS:
            expired = [one.party for one in claims.values() if now - one.last_at >= EXPIRY_SECONDS]
            self._dropped += (claims.pop(party).id for party in expired)
        return claims

    def catch_up(self, connection: Connection) -> list[tuple[int, str]]:
        """Returns a text of each campaign that has a new claim."""
        found = store.since(connection, self._last_id)
        for claim, _ in found:
            self.claims[claim.campaign] = claims = self.of(claim.campaign, claim.last_at)
            claims[claim.party] = claim
        self._last_id = store.last_id(connection)
        self._keep(claim for claim, _ in found)
        return list({claim.campaign: text for claim, text in found if text is not None}.items())

    def save(
        self,
        connection: Connection,
        sent: Sequence[tuple[int, int, str]],
        stamps: Iterable[tuple[int, float]],
        now: float,
    ) -> None:
        """From the campaign, party and contacts of some messages, and their numbers and times."""
        latest, news = dict(zip(sent, stamps, strict=True)), list[Claim]()
        for key, count in Counter(sent).items():
            (campaign, party, contacts), (seq, at) = key, latest[key]
            self.claims[campaign] = claims = self.of(campaign, at)
            if (old := claims.get(party)) or len(claims) < _MOST_PARTIES:
                id, hashes = self._last_id + len(news) + 1, contact_hashes(contacts)
                seen = Claim(id, id, campaign, party, seq, at, at, count, hashes)
                if new := _extended(old, seen) if old else seen:
                    claims[party] = new
                    news.append(new)
                    self._dropped += [old.id] if old else []
        if news:
            store.replace(connection, self._dropped, news, now)
            self._last_id, self._dropped = news[-1].id, []
            self._keep(news)

    def _keep(self, news: Iterable[Claim]) -> None:
        for claim in filter(_is_lasting, news):
            self.lasting.add(claim.campaign)
            for contact in claim.contacts:
                self._since.setdefault(contact, claim.first_at)
        if len(self.claims) > _MOST_CAMPAIGNS:
            self._forget_a_quarter()

    def _forget_a_quarter(self) -> None:
        """Passing wordings go first, so that a flood of them unseats no owner."""
        self.claims = {campaign: claims for campaign, claims in self.claims.items() if claims}
        newest = (max(claims.values()) for claims in self.claims.values())
        by_worth = sorted(newest, key=lambda claim: (claim.campaign in self.lasting, claim.id))
        for last in by_worth[: _MOST_CAMPAIGNS // 4]:
            self._dropped += (claim.id for claim in self.claims.pop(last.campaign).values())
        self.lasting, self._since = set(), {}
        self._keep(claim for claims in self.claims.values() for claim in claims.values())
