"""Sudden floods of one-time codes from one account, which is how SMS pumping shows."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from itertools import starmap

from spamloop.clock import DAY, HOUR, WEEK
from spamloop.storage import accounts, ledger, state, totals, traffic
from spamloop.storage.database import Connection, Database

_STATE = "floods"
# A flood has so many codes in an hour, and so many times the usual number.
_FEWEST_CODES, _RATIO = 100, 5
# Counted as one more hour of every history, so that a short one is not trusted much.
_PRIOR_CODES = 60
_MOST_READ = 200_000
# The limit that is offered leaves the account this many times its usual messages.
_HEADROOM, _LOWEST_LIMIT = 3, 50


@dataclass(frozen=True, slots=True)
class Flood:
    """`codes` came in the hour up to `at`. `per_hour` is the limit to offer."""

    account: str
    at: float
    codes: int
    usual: int
    per_hour: int

    def in_words(self) -> str:
        rule = f"limit --account {shlex.quote(self.account)} --per-hour {self.per_hour}"
        return (
            f"Account {self.account} sent {self.codes:,} one-time codes in an hour, against about "
            f"{self.usual:,} before. To cap it: `spamloop rules add {rule}`."
        )


def standing(connection: Connection, now: float, found: Sequence[Flood] = ()) -> list[Flood]:
    """Those of the last day that no rule has answered: the stored ones, and those `found`."""
    known = {one.account: one for one in found if abs(now - one.at) < DAY}
    for old in starmap(Flood, state.get(connection, _STATE, [])):
        if abs(now - old.at) < DAY:
            known[old.account] = replace(
                old, codes=max(old.codes, known.get(old.account, old).codes)
            )
    return [one for one in known.values() if not _is_answered(connection, one.account, now)]


def check(database: Database, now: float) -> int:
    """Store the floods. Returns the message from which it is worth looking again."""
    with database.read() as connection:
        first, last = _last_hour(connection)
        found = find(connection)
        is_news = standing(connection, now, found) != standing(connection, now)
    if is_news:
        with database.write() as connection:
            state.put(connection, _STATE, list(map(astuple, standing(connection, now, found))))
    return last + (last - first) // 20


def find(connection: Connection) -> list[Flood]:
    """In the last hour of traffic, against the week before it and the same time yesterday."""
    first, last = _last_hour(connection)
    busy = [one for one in accounts.counted(connection, first, last) if one.codes >= _FEWEST_CODES]
    if not any(one.account for one in busy):
        return []
    from spamloop.monitor.accounts import sent

    at, began = totals.arrival_time(connection, last), totals.arrival_time(connection, first)

    def since(start: float, end: int) -> dict[str, accounts.Sent]:
        table = sent(connection, totals.first_from(connection, start), min(end, first - 1))
        return {row[0]: accounts.Sent(*row) for row in table.iter_rows()}

    week = since(began - WEEK, last)
    yesterday = since(at - DAY - 1.5 * HOUR, totals.first_from(connection, at - DAY + HOUR / 2) - 1)
    found = []
    for one in busy:
        nothing = one._replace(first_seen=totals.arrival_time(connection, 1), messages=0, codes=0)
        before, then = week.get(one.account, nothing), yesterday.get(one.account, nothing)
        hours = min(max(began - before.first_seen, 0), WEEK) / HOUR + 1
        usual = max((before.codes + _PRIOR_CODES) / hours, then.codes / 2)
        if one.account and one.codes >= _RATIO * usual:
            limit = 10 * math.ceil(_HEADROOM * max(before.messages / hours, then.messages / 2) / 10)
            seen = round(max(before.codes / max(hours - 1, 1), then.codes / 2))
            found.append(Flood(one.account, at, one.codes, seen, max(limit, _LOWEST_LIMIT)))
    return found


def _last_hour(connection: Connection) -> totals.Span:
    """By arrival and by `sent_at` both, so that a log read in a moment is no flood."""
    last = ledger.read(connection).messages
    if not (latest := traffic.arrivals(connection, [last])):
        return last + 1, last
    first = totals.first_from(connection, totals.arrival_time(connection, last) - HOUR)
    first = max(first, last - _MOST_READ)
    return traffic.first_sent(connection, latest[0].at - HOUR, last, first), last


def _is_answered(connection: Connection, account: str, now: float) -> bool:
    return any(
        rule.action == "limit" or (rule.action == "block" and len(rule.conditions) == 1)
        for rule in accounts.rules_on(connection, account, now)
    )
