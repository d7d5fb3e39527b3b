"""Where the messages went: by week, by account and by category."""

from collections import defaultdict
from dataclasses import dataclass

from spamloop.clock import DAY, WEEK
from spamloop.config import Costs
from spamloop.monitor.estimates import Period, estimate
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


def weeks(connection: Connection, first: int, last: int, costs: Costs) -> list[Week]:
    """The latest of those that had traffic, oldest first."""
    found: list[Week] = []
    while last >= first and len(found) < _MOST_WEEKS:
        at = totals.arrival_time(connection, last)
        monday = at - (at - _FIRST_MONDAY) % WEEK
        start = min(max(totals.first_from(connection, monday), first), last)
        found.append(Week(monday, estimate(connection, start, last, costs)))
        last = found[-1].period.first - 1
    return found[::-1]


def accounts_and_categories(
    connection: Connection, first: int, last: int
) -> tuple[list[Group], list[Group]]:
    """Accounts with the most messages kept out come first. A list is empty if it has no name."""
    counts = totals.counts(connection, first, last, ("route", "account", "category"))
    by_account, by_category = defaultdict(list), defaultdict(list)
    for count in counts:
        _, account, category = count.key
        by_account[account].append(count)
        by_category[None if category is None else CATEGORIES[category]].append(count)
    accounts = [_group(name, its) for name, its in by_account.items()]
    accounts.sort(key=lambda one: (one.inbox - one.messages, -one.messages, one.name or ""))
    names = (name for name in (*CATEGORIES, None) if name in by_category)
    categories = [_group(name, by_category[name]) for name in names]
    return (
        accounts[:_MOST_ACCOUNTS] if any(by_account) else [],
        categories if any(by_category) else [],
    )


def _group(name: str | None, counts: list[totals.Count]) -> Group:
    inbox, blocked, held = totals.by_route(counts)
    messages = inbox + blocked + held
    mean = sum(count.p_spam_sum for count in counts) / messages
    return Group(name, messages, inbox, blocked, held, mean)
