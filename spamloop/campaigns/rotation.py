"""Whether a source of a campaign with a spam label is that scam, with its contacts rotated."""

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
    several contacts once each. A source that is there already answers only to later labels in
    its own account, and to the one that blocked it on arrival.
    """

    def __init__(
        self, reach: Reach, sources: Sequence[tuple[Origin, int]], region: str | None
    ) -> None:
        spam = [label for label in reach.in_force if label.label == "spam"]
        self.event = spam[-1].event
        banned: dict[str | None, set[str]] = {label.account: set() for label in spam}
        for label in spam:
            banned[label.account].update((label.contacts or "").split())
        labelled_after = {label.account: label.last_message for label in spam}
        accused = {0, *origins_of(spam, region).parties().tolist()}
        parties = origins_of([first for first, _ in sources], region).parties().tolist()
        uses = Counter(party for party in parties if party not in accused)
        unlabelled = [
            (
                first,
                first.seq <= labelled_after.get(first.account, 0),
                size == 1 and uses[party] < 2,
            )
            for (first, size), party in zip(sources, parties, strict=True)
            if not reach.of_source(first.source)
        ]
        once = Counter(
            first.account for first, exposed, is_once in unlabelled if exposed and is_once
        )

        self._contacts: set[str] = set()
        self._verdicts: dict[int | None, bool] = {}
        for first, exposed, is_once in unlabelled:
            contacts = set((first.contacts or "").split())
            rotates = exposed and is_once and once[first.account] > 1
            if is_honest := first.folder == INBOX and not rotates:
                self._contacts |= contacts.difference(*banned.values())
            if first.cause != ROTATED or spam[0].last_message >= first.seq:
                self._verdicts[first.source] = exposed and not (
                    is_honest and banned[first.account].isdisjoint(contacts)
                )

        # These may change their own links: they had the wording first, or were wrongly blocked.
        self._parties: set[int] = set()
        began: set[str | None] = set()
        for (first, _), party in zip(sources, parties, strict=True):
            given = reach.of_source(first.source)
            came_first = not (first.account in began if first.account in banned else began)
            is_honest = first.folder == INBOX and not self._verdicts.get(first.source)
            if given and given.label == "spam":
                began.add(first.account)
            elif given:
                self._contacts.update((first.contacts or "").split())
                if party not in accused or first.cause == ROTATED:
                    self._parties.add(party)
            elif came_first and is_honest and party not in accused:
                self._parties.add(party)

    def blocks(
        self, source: int | None, party: int, contacts: str, is_strange: bool = True
    ) -> bool:
        """`is_strange` says that its contacts are new to the other campaigns too."""
        if party in self._parties:
            return False
        if source in self._verdicts:
            return self._verdicts[source]
        return not self._contacts.issuperset(contacts.split()) and is_strange
