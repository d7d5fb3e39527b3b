"""Whether a new source of a campaign with a spam label is that scam, with its contacts rotated."""

from collections import Counter
from collections.abc import Sequence

from spamloop.campaigns.reach import Reach
from spamloop.campaigns.sources import origins_of
from spamloop.storage.campaigns import Origin
from spamloop.storage.causes import ROTATED
from spamloop.storage.messages import INBOX


class Rotation:
    """From the first message and the size of each source so far, oldest first.

    Honest traffic is what was labelled ham or delivered, except where the scam's own account used
    several contacts once each.
    """

    def __init__(
        self, reach: Reach, sources: Sequence[tuple[Origin, int]], region: str | None
    ) -> None:
        spam = [label for label in reach.in_force if label.label == "spam"]
        self.event, self.accounts = spam[-1].event, {label.account for label in spam}
        banned = {contact for label in spam for contact in (label.contacts or "").split()}
        accused = {0, *origins_of(spam, region).parties().tolist()}
        parties = origins_of([first for first, _ in sources], region).parties().tolist()
        uses = Counter(party for party in parties if party not in accused)
        once = {
            first.source
            for (first, size), party in zip(sources, parties, strict=True)
            if size == 1 and uses[party] < 2 and first.account in self.accounts
            if first.folder == INBOX and not reach.of_source(first.source)
        }
        self._sources: set[int | None] = set()
        self._contacts: set[str] = set()
        # These may change their own links: they had the wording first, or were wrongly blocked.
        self._parties: set[int] = set()
        scam_began = False
        for (first, _), party in zip(sources, parties, strict=True):
            label, contacts = reach.of_source(first.source), set((first.contacts or "").split())
            if first.account not in self.accounts and first.cause != ROTATED:
                self._sources.add(first.source)
            if label and label.label == "spam":
                scam_began = True
            elif label or (first.folder == INBOX and not (first.source in once and len(once) > 1)):
                self._contacts |= contacts if label else contacts - banned
                was_first = party not in accused and (label or not scam_began)
                if was_first or (label and first.cause == ROTATED):
                    self._parties.add(party)

    def blocks(self, source: int | None, party: int, contacts: str) -> bool:
        is_known = source in self._sources or party in self._parties
        return not (is_known or self._contacts.issuperset(contacts.split()))
