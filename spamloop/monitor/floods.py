"""Sudden floods of one-time codes from one account, which is how SMS pumping shows."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from itertools import starmap

from spamloop.clock import DAY, HOUR, WEEK
from spamloop.storage import accounts, ledger, state, totals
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


class FloodWatch:
    """Remembers each busy account's weekly mean for a day, so that steady ones cost nothing."""

    def __init__(self) -> None:
        self._means: dict[str, tuple[float, float]] = {}
        self._due = 0

    def check(self, database: Database, now: float, total: int, thorough: bool) -> None:
        """Store the floods, whenever a twentieth of an hour's messages are new."""
        if total < self._due and not thorough:
            return
        with database.read() as connection:
            found = self.find(connection)
            if not found or standing(connection, now, found) == standing(connection, now):
                return
        with database.write() as connection:
            state.put(connection, _STATE, list(map(astuple, standing(connection, now, found))))

    def find(self, connection: Connection) -> list[Flood]:
        """In the last hour of traffic, against the week before it and the same time yesterday."""
        first, last = _last_hour(connection)
        self._due, at = last + (last - first) // 20, totals.arrival_time(connection, last)
        self._means = {name: one for name, one in self._means.items() if abs(at - one[0]) < DAY}
        busy = [
            one
            for one in accounts.counted(connection, first, last)
            if one.account and one.codes >= _FEWEST_CODES
            if one.codes >= _RATIO * self._means.get(one.account, (at, 0))[1]
        ]
        if not busy:
            return []
        began, opened = (totals.arrival_time(connection, seq) for seq in (first, 1))
        week = _sent(connection, began - WEEK, first - 1)
        same_hour_ends = min(totals.first_from(connection, at - DAY + HOUR / 2), first) - 1
        yesterday, found = _sent(connection, at - DAY - 1.5 * HOUR, same_hour_ends), []
        for one in busy:
            nothing = one._replace(first_seen=opened, messages=0, codes=0)
            before, then = week.get(one.account, nothing), yesterday.get(one.account, nothing)
            hours = min(max(began - before.first_seen, 0), WEEK) / HOUR
            self._means[one.account] = at, (mean := (before.codes + _PRIOR_CODES) / (hours + 1))
            if one.codes >= _RATIO * max(mean, then.codes / 2):
                codes = max(before.codes / max(hours, 1), then.codes / 2)
                messages = max(before.messages / max(hours, 1), then.messages / 2)
                limit = max(10 * math.ceil(_HEADROOM * messages / 10), _LOWEST_LIMIT)
                found.append(Flood(one.account, at, one.codes, round(codes), limit))
        return found


def _sent(connection: Connection, since: float, last: int) -> dict[str, accounts.Sent]:
    from spamloop.monitor.accounts import sent

    table = sent(connection, totals.first_from(connection, since), last)
    return {row[0]: accounts.Sent(*row) for row in table.iter_rows()}


def _last_hour(connection: Connection) -> totals.Span:
    """By arrival and by `sent_at` both, so that a log read in a moment is no flood."""
    last = ledger.read(connection).messages
    first = max(last - _MOST_READ, 1)
    latest = totals.times(connection, last)
    for clock in ("received_at", "sent") if latest else ():
        first = totals.first_at(connection, getattr(latest, clock) - HOUR, first, last, clock)
    return first, last


def _is_answered(connection: Connection, account: str, now: float) -> bool:
    return any(
        rule.action == "limit" or (rule.action == "block" and len(rule.conditions) == 1)
        for rule in accounts.rules_on(connection, account, now)
    )
