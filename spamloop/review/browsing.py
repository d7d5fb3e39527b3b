"""Stored traffic as a reviewer is shown it, alike on pages and in the terminal."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from spamloop.clock import Clock
from spamloop.records import (
    SCOPES,
    Event,
    Explanation,
    QueueItem,
    Reason,
    Scope,
    Spread,
    StoredMessage,
)
from spamloop.review.labelling import preview, proposed
from spamloop.storage import campaigns, erasure, folders, labels, messages
from spamloop.storage.database import Connection, Database
from spamloop.text.codes import mask_codes
from spamloop.text.contacts.senders import canonical_sender

# What a screen reads of a campaign, however large that is.
_MOST_READ, _MOST_PREVIEWED, _MOST_COUNTED = 1_000, 20_000, 250_000
_NAMED, _CONFIDENT = 5, 0.9
# How many reasons are shown on each side, and the least weight of one.
_FOR, _AGAINST, _FAINT = 6, 3, 0.02


class Effect(NamedTuple):
    """What a label would do to the `messages` in its scope. `moves` is None if not counted."""

    scope: Scope
    words: str
    messages: int
    moves: int | None


class Weighed(NamedTuple):
    """All the reasons with one wording. `reads_as` is empty if it reads as it is written."""

    text: str
    reads_as: str
    weight: float
    spans: list[tuple[int, int]]


def is_blind(message: QueueItem | StoredMessage) -> bool:
    """An audit measures the filter, so its opinion must not sway the one who labels."""
    return message.reason == "audit" and (isinstance(message, QueueItem) or message.waiting)


def visible(message: StoredMessage, events: list[Event]) -> list[Event]:
    """The part of its timeline that a reviewer may see."""
    return [e for e in events if not is_blind(message) or e.kind in ("arrived", "queued")]


def masked(message: StoredMessage) -> str:
    """Its text at the same length. A one-time code would let a reviewer into an account."""
    return mask_codes(message.text or "", message.category)


def imitated(message: StoredMessage) -> str | None:
    """The id of the notice that it copies."""
    return message.cause.message_id if message.cause and message.cause.kind == "suspect" else None


def contradicts(message: StoredMessage, label: str) -> bool:
    """Whether the label goes against the route that a confident score gave it."""
    if is_blind(message) or message.p_spam is None:
        return False
    route = message.shadow_route or message.route
    if label == "ham":
        return route == "spam" and message.p_spam >= _CONFIDENT
    return route == "inbox" and message.p_spam <= 1 - _CONFIDENT


def spread(
    connection: Connection,
    id: str,
    region: str | None,
    scope: Scope = "campaign",
    most_read: int | None = _MOST_READ,
    most_counted: int = _MOST_COUNTED,
) -> Spread:
    """The traffic in a message's scope, which for a campaign is what its list shows."""
    (own,) = campaigns.origins(connection, messages.require(connection, [id]))
    count, found = int(own.seq > 0), [campaigns.Member(own.seq, *own[3:6])]
    if own.campaign and (scope == "campaign" or (scope == "source" and own.source is not None)):
        source = own.source if scope == "source" else None
        chosen = campaigns.everywhere(connection, own.campaign, source)
        count, found = campaigns.members(connection, chosen, most_read, most_counted)
    accounts = Counter(one.account for one in found if one.account)
    hosts = Counter(host for one in found for host in _hosts(one.contacts or ""))
    return Spread(
        messages=count,
        accounts=len(accounts),
        senders=len({canonical_sender(each, region) for each in {m.sender for m in found}} - {""}),
        hosts=len(hosts),
        top_accounts=tuple(account for account, _ in accounts.most_common(_NAMED)),
        top_hosts=tuple(host for host, _ in hosts.most_common(_NAMED)),
        read_all=len(found) >= count,
        counted_all=count != most_counted or len(found) == count,
    )


class Previews:
    """What labels would do, quickly enough for each screen."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock

    def effects(
        self,
        id: str,
        reviewer: str,
        scopes: Sequence[Scope | None] = (None, *SCOPES),
        names: Sequence[str] = ("spam", "ham"),
    ) -> dict[Scope | None, dict[str, Effect]]:
        """By scope and label. Where the moves would take long to count, or would tell where an
        audit item went, it gives the size of the scope."""
        with self._database.read() as connection:
            blind = is_blind(folders.get(connection, id))
            size_of = cache(partial(spread, connection, id, None))

            @cache
            def effect(label: str, scope: Scope | None) -> Effect:
                (new,) = proposed(connection, {id: label}, reviewer, scope)
                if scope is None:
                    # The default is never wider than the source, and can depend on the score.
                    return effect(label, "source" if blind else new.scope)
                if blind or size_of(scope).messages > _MOST_PREVIEWED:
                    return _reach(scope, size_of(scope))
                found = preview(connection, [new], self._clock.now())
                return Effect(scope, found.in_words(), size_of(scope).messages, found.moves)

            return {scope: {label: effect(label, scope) for label in names} for scope in scopes}

    def effect(self, id: str, label: str, scope: Scope | None, reviewer: str) -> Effect:
        return self.effects(id, reviewer, [scope], [label])[scope][label]

    def rest_of_campaign(self, id: str, label: str, reviewer: str) -> Effect | None:
        """What a label that was just given would do for the whole campaign, if that is worth
        offering: not where one key would block a genuine notice, or release its imitation."""
        with self._database.read() as connection:
            message = folders.get(connection, id)
            size, own = spread(connection, id, None), spread(connection, id, None, "source", 0)
        if label == "spam":
            is_risky = message.category == "code" or imitated(message) is not None
        else:
            is_risky = size.accounts > 1 or size.hosts > 1
        if is_risky or (size.messages == own.messages and not size.read_all):
            return None
        whole = self.effect(id, label, "campaign", reviewer)
        return None if whole.moves == 0 else whole


def what_erasure_takes(connection: Connection, id: str) -> str:
    seq = messages.require_one(connection, id)
    message, others = folders.get(connection, id), len(erasure.with_stand_ins(connection, seq)) - 1
    parts = ["its text, sender, recipient and contacts, also in the SMPP proxy's spool"]
    parts.append("the numbers of those who reported it")
    if others:
        kept = "report or training example" if others == 1 else "reports or training examples"
        parts.append(f"{others:,} {kept} with its text or source")
    if message.waiting:
        parts.append("its place in the queue")
    if message.held_until is not None and not is_blind(message):
        parts.append("its hold, so that it goes its way at once")
    if labels.standing(connection, seq=seq, limit=1):
        parts.append("what its label teaches, and decides of later copies")
    return "; ".join(parts)


def strongest(text: str, explanation: Explanation) -> tuple[list[Weighed], float]:
    """The strongest reasons on each side, and the weight of the rest.

    `text` is the one explained, or that one masked.
    """
    alike: dict[tuple[str, str], list[Reason]] = defaultdict(list)
    for reason in explanation.reasons:
        if (span := text[reason.start : reason.end]) != reason.text:
            reason = replace(reason, text=span, reads_as=span)
        is_plain = reason.reads_as.casefold() == reason.text.casefold()
        alike[reason.text, "" if is_plain else reason.reads_as].append(reason)
    ranked = [
        Weighed(*words, sum(one.weight for one in same), [(one.start, one.end) for one in same])
        for words, same in alike.items()
    ]
    ranked.sort(key=lambda one: -abs(one.weight))
    shown = [one for one in ranked if one.weight >= _FAINT][:_FOR]
    shown += [one for one in ranked if one.weight <= -_FAINT][:_AGAINST]
    return shown, explanation.log_odds - explanation.baseline - sum(one.weight for one in shown)


def _reach(scope: Scope, size: Spread) -> Effect:
    words = f"reaches {replace(size, accounts=0, senders=0, hosts=0).in_words() or 'no message'}"
    if size.accounts:
        more = size.accounts > _NAMED or (scope == "campaign" and not size.read_all)
        words += f" of {', '.join(size.top_accounts)}" + " and any others" * more
    return Effect(scope, words, size.messages, None)


def _hosts(contacts: str) -> list[str]:
    return sorted({key[5:].partition("/")[0] for key in contacts.split() if key[:5] == "host:"})
