"""Where the messages went: by week, by account and by category."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from spamloop.clock import DAY, WEEK
from spamloop.monitor.census import KEYS, Census, Span
from spamloop.monitor.estimates import Period
from spamloop.records import CATEGORIES
from spamloop.storage import totals
from spamloop.storage.database import Connection

_FIRST_MONDAY = 4 * DAY
_MOST_WEEKS = 26
_MOST_ACCOUNTS = 50


@dataclass(frozen=True, slots=True)
class Week:
    """From Monday, 00:00 UTC."""

    starts_at: float
    period: Period


@dataclass(frozen=True, slots=True)
class Group:
    """Routes on arrival. `name` is None for the messages without an account or category."""

    name: str | None
    messages: int
    inbox: int
    blocked: int
    held: int
    mean_p_spam: float


def week_spans(connection: Connection, first: int, last: int) -> list[tuple[float, Span]]:
    """The Monday and the messages of the latest weeks that had traffic, oldest first."""
    found: list[tuple[float, Span]] = []
    while last >= first and len(found) < _MOST_WEEKS:
        at = totals.arrival_time(connection, last)
        monday = at - (at - _FIRST_MONDAY) % WEEK
        start = min(max(totals.first_from(connection, monday), first), last)
        span = totals.widened(connection, start, last)
        found.append((monday, span))
        last = span[0] - 1
    return found[::-1]


def accounts(connection: Connection, census: Census, first: int, last: int) -> list[Group]:
    """Those with the most messages kept out come first. Empty if no message has an account."""
    if not any(_grouped(census.counts(first, last), KEYS.index("has_account"))):
        return []
    # Accounts can be too many to count in each piece of the census.
    counts = totals.counts(connection, first, last, ("route", "account"))
    found = [_group(name, its) for name, its in _grouped(counts, 1).items()]
    found.sort(key=lambda one: (one.inbox - one.messages, -one.messages, one.name or ""))
    return found[:_MOST_ACCOUNTS] if any(one.name for one in found) else []


def categories(census: Census, first: int, last: int) -> list[Group]:
    """Empty if no message has a category."""
    counts = _grouped(census.counts(first, last), KEYS.index("category"))
    found = [_group(name, counts[at]) for at, name in enumerate(CATEGORIES) if at in counts]
    return [*found, _group(None, counts[None])] if found and None in counts else found


def _grouped(counts: list[totals.Count], place: int) -> dict[Any, list[totals.Count]]:
    found = defaultdict(list)
    for count in counts:
        found[count.key[place]].append(count)
    return found


def _group(name: str | None, counts: list[totals.Count]) -> Group:
    inbox, blocked, held = totals.by_route(counts)
    messages = inbox + blocked + held
    mean = sum(count.p_spam_sum for count in totals.merged(counts, 1)) / messages
    return Group(name, messages, inbox, blocked, held, mean)
