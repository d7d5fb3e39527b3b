"""Stored traffic as a reviewer looks through it."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from spamloop.records import Campaign, QueueItem, StoredMessage
from spamloop.review.labelling import preview
from spamloop.storage import campaigns, messages
from spamloop.storage.database import Connection
from spamloop.text.contacts import canonical_sender

_HOSTS_NAMED = 5
_COPIES_READ = 200


class Spread(NamedTuple):
    """The senders and hosts among a queue item's copies. Unless `complete`, there may be more."""

    senders: int
    hosts: int
    complete: bool


def spread(connection: Connection, item: QueueItem, region: str | None) -> Spread:
    """Quick enough for each row of a list."""
    stored = campaigns.under_item(connection, item.id, _COPIES_READ)
    senders = {canonical_sender(sender, region) for sender, _ in stored} - {""}
    hosts = _hosts((contacts, 1) for _, contacts in stored)
    return Spread(len(senders), len(hosts), len(stored) >= item.count)


def campaign(
    connection: Connection, id: str, reviewer: str, region: str | None, now: float
) -> Campaign:
    (own,) = campaigns.origins(connection, messages.require(connection, [id]))
    found = campaigns.spread(connection, own.campaign) if own.source is not None else []
    found = found or [campaigns.Spread(own.account, own.sender, own.contacts, 1)]
    hosts = _hosts((one.contacts, one.messages) for one in found)

    def rest(label: str) -> int:
        whole = preview(connection, own, label, "campaign", reviewer, now)
        return whole.moves - preview(connection, own, label, "message", reviewer, now).moves

    return Campaign(
        messages=sum(one.messages for one in found),
        senders=len({canonical_sender(one.sender, region) for one in found} - {""}),
        hosts=len(hosts),
        top_hosts=tuple(host for host, _ in hosts.most_common(_HOSTS_NAMED)),
        rest_ham=rest("ham"),
        rest_spam=rest("spam"),
        accounts=len({one.account for one in found} - {None}),
    )


def is_blind(message: QueueItem | StoredMessage) -> bool:
    """An audit measures the filter, so its opinion must not sway the one who labels."""
    return message.reason == "audit" and (isinstance(message, QueueItem) or message.waiting)


def _hosts(counts: Iterable[tuple[str | None, int]]) -> Counter[str]:
    found: Counter[str] = Counter()
    for contacts, count in counts:
        hosts = {
            key[5:].partition("/")[0] for key in (contacts or "").split() if key[:5] == "host:"
        }
        found.update(dict.fromkeys(sorted(hosts), count))
    return found
