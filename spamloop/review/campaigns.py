"""The campaign of a stored message: who is in it, and what one label would do to the rest."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from spamloop.model.categories import CODE
from spamloop.records import Campaign, QueueItem
from spamloop.review import reach
from spamloop.review.reach import Copy, KnownLabel, Wording
from spamloop.storage import campaigns, labels
from spamloop.storage.campaigns import Change, Member
from spamloop.storage.database import Connection
from spamloop.text.contacts import canonical_sender, find_contacts
from spamloop.text.duplicates import NearDuplicateIndex, Signatures, signatures

_HOSTS_NAMED = 5
_COPIES_READ = 200


class Spread(NamedTuple):
    """The senders and hosts among a queue item's copies. Unless `complete`, there may be more."""

    senders: int
    hosts: int
    complete: bool


def spread(connection: Connection, item: QueueItem, region: str | None) -> Spread:
    """Quick enough for each row of a list: unlike `StoredCampaign`, it searches no traffic."""
    stored = campaigns.some_copies(connection, item.id, _COPIES_READ)
    senders = {canonical_sender(sender, region) for _, sender, _ in stored} - {""}
    contacts = _contacts([(text, contacts) for text, _, contacts in stored], region)
    hosts = _hosts(Copy("", each) for each in set(contacts))
    return Spread(len(senders), len(hosts), len(stored) >= item.count)


def _contacts(stored: Sequence[tuple[str | None, str | None]], region: str | None) -> list[str]:
    """From pairs of text and stored contacts. Rows of schema 0001 have none stored."""
    texts = [text or "" for text, contacts in stored if contacts is None]
    found = iter(find_contacts(texts, region) if texts else ())
    return [next(found) if contacts is None else contacts for _, contacts in stored]


def _hosts(copies: Iterable[Copy]) -> Counter[str]:
    places = (key.partition(":") for copy in copies for key in sorted(copy.places))
    return Counter(host for kind, _, host in places if kind == "host")


def as_copies(
    stored: Sequence[Member | Change], region: str | None, found: Signatures | None = None
) -> list[Copy]:
    texts = [member.text or "" for member in stored]
    short = reach.short_texts(texts, signatures(texts) if found is None else found).tolist()
    contacts = _contacts([(member.text, member.contacts) for member in stored], region)
    return [
        Copy(
            canonical_sender(member.sender, region),
            its_contacts,
            is_short,
            (member.p_spam or 0.0) >= reach.SPAM_LIKE,
            member.category == CODE,
        )
        for member, its_contacts, is_short in zip(stored, contacts, short, strict=True)
    ]


def labels_among(stored: Sequence[Member | Change], copies: Sequence[Copy]) -> list[KnownLabel]:
    return [
        KnownLabel(member.event, member.seq, member.label == "spam", copy)
        for member, copy in zip(stored, copies, strict=True)
        if member.event and member.text is not None
    ]


def original(connection: Connection, region: str | None, seq: int) -> Copy | None:
    """The genuine message whose wording the spam `seq` copied, as far as stored traffic shows."""
    stored = [member for member in _alike(connection, seq) if member.text is not None]
    copies, earlier = as_copies(stored, region), sum(member.seq < seq for member in stored)
    return reach.original_among(copies[:earlier], copies[earlier:])


class StoredCampaign:
    """The stored messages that a label on the message `seq` would reach."""

    def __init__(self, connection: Connection, seq: int, region: str | None) -> None:
        stored = _alike(connection, seq)
        self._copies = dict(zip((m.seq for m in stored), as_copies(stored, region), strict=True))
        self._stored = {member.seq: member for member in stored}
        self._own, own = self._stored[seq], self._copies[seq]
        others = [one for one in labels_among(stored, [*self._copies.values()]) if one.seq != seq]
        event, find = labels.last_label_id(connection) + 1, partial(original, connection, region)
        self._reached: dict[str, list[Member]] = {}
        for name in ("ham", "spam"):
            is_spam = name == "spam"
            wording = Wording([*others, KnownLabel(event, seq, is_spam, own)])
            reached = {
                copy
                for copy in set(self._copies.values())
                if ((label := wording.label_for(copy, find)) and label.seq == seq)
                # A sender's own short links differ, and the reviewer sees the hosts.
                or (not is_spam and own.sender and _same_origin(copy, own))
            }
            self._reached[name] = [
                member
                for member in stored
                if member.seq != seq and None not in (member.text, self._own.text)
                if self._copies[member.seq] in reached
            ]

    def members(self) -> list[int]:
        others = (member.seq for reached in self._reached.values() for member in reached)
        return sorted({self._own.seq, *others})

    def summary(self) -> Campaign:
        copies = [self._copies[seq] for seq in self.members()]
        hosts = _hosts(copies)
        return Campaign(
            messages=len(copies),
            senders=len({copy.sender for copy in copies} - {""}),
            hosts=len(hosts),
            top_hosts=tuple(host for host, _ in hosts.most_common(_HOSTS_NAMED)),
            rest_ham=len(self._rest("ham")),
            rest_spam=len(self._rest("spam")),
        )

    def to_label(self, name: str) -> list[int]:
        """The rest, but for those that will follow another of them anyway."""
        rest = self._rest(name)
        leaders = {self._own.seq, *(member.seq for member in rest)}

        def follows(member: Member) -> bool:
            if member.label or member.campaign not in leaders:
                return False
            same = self._copies[member.seq] == self._copies[member.campaign]
            return same and member.item in (None, member.campaign)

        return [member.seq for member in rest if not follows(member)]

    def _rest(self, name: str) -> list[Member]:
        """The others for which the label changes something.

        A message keeps a label of its own, unless this one followed it: that is the error's source.
        """
        sources = self._own.campaign, self._own.item
        return [
            member
            for member in self._reached[name]
            if member.label is None or member.seq in sources
            if member.differs_from(name)
        ]


def _same_origin(one: Copy, other: Copy) -> bool:
    return (one.sender, one.places) == (other.sender, other.places)


def _alike(connection: Connection, seq: int) -> list[Member]:
    """The message, those grouped with it, and its near-duplicates in the traffic around it."""
    (own,) = campaigns.members(connection, [seq])
    leaders = [number for number in (seq, own.campaign, own.item) if number]
    grouped = campaigns.members(connection, campaigns.with_followers(connection, leaders))
    found = {member.seq: member for member in grouped}
    if own.text is not None and seq > 0:
        others = [m for m in campaigns.candidates(connection, own) if m.seq not in found]
        index = NearDuplicateIndex()
        index.add(signatures([own.text]), np.ones(1, np.int64))
        keys, _ = index.match(signatures([member.text or "" for member in others]))
        found.update((others[row].seq, others[row]) for row in np.flatnonzero(keys > 0).tolist())
    return [found[number] for number in sorted(found)]
