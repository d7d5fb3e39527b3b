"""Traffic as a gateway carries it: firms' notices, scams in their names, senders and accounts."""

from collections.abc import Iterator
from itertools import cycle
from random import Random
from string import ascii_lowercase
from typing import NamedTuple

from spamloop.datasets.writing import Firm, firm_lists, misspelt
from spamloop.records import Label
from spamloop.simulate.scenario import Phase

SOURCE = "model-written notices and scams of invented firms"

# People's texts and the clones come in from other networks, so the account does not part them.
_OTHER_NETWORKS = "interconnect"
_PEOPLE = 300
_FIRST_CUSTOMERS = 2
_CAMPAIGNS_AT_ONCE = 3
_CAMPAIGN_SIZES = (15, 45)
_FORGED_SENDERS = 0.3
_BURST_SHARE = 0.5
# Every so-manyth burst is a new customer's mailing, so that being new proves nothing.
_HONEST_BURST = 3


class Drawn(NamedTuple):
    """A message of a scenario. `group` is that of its near-duplicates in the corpus, if it is from
    one. `first_seen` is False for a repeat or near-duplicate of anything earlier."""

    text: str
    truth: Label
    sender: str | None = None
    account: str | None = None
    group: int | None = None
    phase: str = ""
    attacked: bool = False
    floods: bool = False
    first_seen: bool = False


class Firms:
    def __init__(self, seed: int) -> None:
        self._rng = rng = Random(f"gateway {seed}")
        self._lists = lists = firm_lists()
        names = {trade: lists[f"{trade}_names"] for trade in lists["trades"]}
        self._customers = [Firm(n, t) for t in names for n in names[t][:_FIRST_CUSTOMERS]]
        later = [Firm(n, t) for t in names for n in names[t][_FIRST_CUSTOMERS:]]
        self._newcomers = cycle(rng.sample(later, len(later)))
        # The range that Britain keeps for fiction.
        numbers = [f"+447700900{last:03}" for last in rng.sample(range(1000), 1000)]
        self._people, self._fresh_numbers = numbers[:_PEOPLE], cycle(numbers[_PEOPLE:])
        self._bursts = 0

    def notice(self) -> Drawn:
        firm = self._rng.choice(self._customers)
        return self._genuine(firm, self._rng.choice(self._lists[f"{firm.trade}_notices"]))

    def with_sender(self, one: Drawn) -> Drawn:
        """A corpus's message comes from a phone: people write again, and spammers move on."""
        if one.sender:
            return one
        sender = self._rng.choice(self._people) if one.truth == "ham" else next(self._fresh_numbers)
        return one._replace(sender=sender, account=_OTHER_NETWORKS)

    def traffic(self, phase: Phase, length: int) -> Iterator[Drawn | None]:
        """One entry for each message of the phase. None leaves the place to the corpus."""
        rng = self._rng
        clones = [self._clones(phase.rotate_after) for _ in range(_CAMPAIGNS_AT_ONCE)]
        starts = {n * length // phase.bursts for n in range(phase.bursts)}
        burst: Iterator[Drawn] = iter(())
        for position in range(length):
            if position in starts:
                burst = self._burst(phase.burst_size, phase.rotate_after)
            if rng.random() < _BURST_SHARE and (sent := next(burst, None)):
                yield sent
            elif (chance := rng.random()) < phase.clones:
                yield next(rng.choice(clones))
            else:
                yield self.notice() if chance < phase.clones + phase.notices else None

    def _clones(self, rotate_after: int | None) -> Iterator[Drawn]:
        """One campaign after another, each a customer's notice word for word but for its link."""
        while True:
            firm = self._rng.choice(self._customers)
            wording, size = self._linked(firm, "notices"), self._rng.randint(*_CAMPAIGN_SIZES)
            yield from self._scam(firm, wording, size, rotate_after, _OTHER_NETWORKS)

    def _burst(self, size: int, rotate_after: int | None) -> Iterator[Drawn]:
        self._bursts += 1
        if self._bursts % _HONEST_BURST:
            firm, account = self._rng.choice(self._customers), f"trial-{self._letters()}"
            yield from self._scam(firm, self._linked(firm, "lures"), size, rotate_after, account)
            return
        firm = next(self._newcomers)
        wording = self._linked(firm, "notices")
        yield from (self._genuine(firm, wording) for _ in range(size))
        self._customers.append(firm)

    def _scam(
        self, firm: Firm, wording: str, size: int, rotate_after: int | None, account: str
    ) -> Iterator[Drawn]:
        forged = self._rng.random() < _FORGED_SENDERS
        for number in range(size):
            if number % (rotate_after or size) == 0:
                host = self._write("{scam_hosts}", firm, twin=misspelt(firm.slug, self._rng))
                sender = firm.sender if forged else next(self._fresh_numbers)
            link = self._write("{scam_links}", firm, host=host)
            yield Drawn(self._write(wording, firm, link=link), "spam", sender, account)

    def _genuine(self, firm: Firm, wording: str) -> Drawn:
        text = self._write(wording, firm, link="{own_links}")
        return Drawn(text, "ham", firm.sender, firm.slug)

    def _linked(self, firm: Firm, kind: str) -> str:
        return self._rng.choice([w for w in self._lists[f"{firm.trade}_{kind}"] if "{link}" in w])

    def _write(self, template: str, firm: Firm, **slots: str) -> str:
        return firm.write(template, self._rng, random=self._letters(), **slots)

    def _letters(self) -> str:
        return "".join(self._rng.choices(ascii_lowercase, k=self._rng.randint(4, 7)))
