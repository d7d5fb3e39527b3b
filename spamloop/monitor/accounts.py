"""The figures of each account for a period, and those of one account over time."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import polars as pl

from spamloop.clock import DAY, HOUR
from spamloop.errors import NotFoundError
from spamloop.monitor import floods
from spamloop.monitor.trends import Contributor, contributor
from spamloop.records import Account
from spamloop.rule import Rule
from spamloop.storage import accounts, totals, traffic
from spamloop.storage.accounts import SUMS
from spamloop.storage.database import Connection

# One report or spam label weighs as much as so many messages of an account that is all blocked.
_COMPLAINT = 10
_RECENT_MESSAGES = 100_000
_MOST_DAYS, _MOST_HOURS, _MOST_CAMPAIGNS = 60, 48, 10
_FEEDBACK, _ROUTED = ("reports", "labels", "spam_labels"), SUMS[:3]


@dataclass(frozen=True, slots=True)
class AccountView:
    """`days` and `hours` have `at`, `messages`, `blocked` and `held`, oldest first. The hours and
    `campaigns` are of messages `recent` to `last` only."""

    figures: Account
    first: int
    recent: int
    last: int
    days: list[dict[str, int]]
    hours: list[dict[str, int]]
    campaigns: list[Contributor]
    rules: list[Rule]
    flood: floods.Flood | None


def sent(connection: Connection, first: int, last: int) -> pl.DataFrame:
    """A row for each account that sent some of these messages, with the fields of `Sent`."""

    def table(rows: Sequence[Any], sign: int) -> pl.DataFrame:
        found = _table(rows, *SUMS, account=pl.String, first_seen=pl.Float64)
        return found.with_columns(pl.col(SUMS) * sign)

    (start, end), loose = totals.split(connection, first, last)
    # Two running sums give all the windows between them. The first also dates older accounts.
    earlier = accounts.running(connection, start - 1 if end else last)
    parts = [table(earlier, -1), table(accounts.running(connection, end) if end else earlier, 1)]
    parts += [table(accounts.counted(connection, *run), 1) for run in loose]
    if (done := totals.rolled_up_to(connection)) < first - 1:
        parts.append(table(accounts.counted(connection, done + 1, first - 1), 0))
    summed = pl.concat(parts).group_by("account").agg(pl.min("first_seen"), pl.col(SUMS).sum())
    return summed.filter(pl.col("messages") > 0)


def ranked(
    connection: Connection, span: totals.Span, now: float, search: str = ""
) -> list[Account]:
    """Floods come first. Then each message kept out counts by the share of its account's that
    were, so that a large honest sender does not bury a small bad one."""
    feedback = _table(accounts.feedback(connection, *span), *_FEEDBACK, account=pl.String)
    name, kept_out = pl.col("account"), pl.col("blocked") + pl.col("held")
    complaints = pl.col("reports") + pl.col("spam_labels")
    concern = kept_out**2 / pl.col("messages") + _COMPLAINT * complaints
    flooding = [one.account for one in floods.standing(connection, now)]
    table = (
        sent(connection, *span)
        .filter(name != "", name.str.to_lowercase().str.contains(search.lower(), literal=True))
        .join(feedback, "account", "left")
        .with_columns(pl.col(_FEEDBACK).fill_null(0), flood=name.is_in(flooding))
        .sort("flood", concern, "messages", name, descending=[True, True, True, False])
    )
    return [Account(*row) for row in table.select(one.name for one in fields(Account)).iter_rows()]


def view(connection: Connection, name: str, span: totals.Span, now: float) -> AccountView:
    if not (found := [one for one in ranked(connection, span, now, name) if one.account == name]):
        raise NotFoundError(
            f"No account named {name[:80]!r} sent in that period. See `spamloop accounts`."
        )

    def arrivals(*runs: totals.Span) -> pl.DataFrame:
        rows = [row for run in runs for row in accounts.arrivals(connection, name, *run)]
        return _table(rows, *_ROUTED, "campaign", last=pl.Int64, at=pl.Float64)

    (first, last), (totalled, loose) = span, totals.split(connection, *span)
    history = (
        _table(accounts.history(connection, name), *_ROUTED, last=pl.Int64, at=pl.Float64)
        .with_columns(pl.col(_ROUTED) - pl.col(_ROUTED).shift(fill_value=0))
        .filter(pl.col("last").is_between(*totalled))
        .vstack(arrivals(*loose).drop("campaign"))
    )
    latest = history.select(pl.max("last")).item()
    recent = max(first, latest - _RECENT_MESSAGES + 1)
    lately = arrivals((recent, latest))
    sizes = (
        lately.filter(pl.col("campaign") != 0).group_by("campaign").agg(pl.len(), pl.max("last"))
    )
    largest = sizes.top_k(_MOST_CAMPAIGNS, by=["len", "last"])["last"].to_list()
    campaigns = [
        contributor(connection, (recent, last), one, "campaign", "account")
        for one in traffic.arrivals(connection, largest)
    ]
    return AccountView(
        *(found[0], first, recent, last),
        days=_over_time(history, DAY, _MOST_DAYS),
        hours=_over_time(lately, HOUR, _MOST_HOURS),
        campaigns=sorted((one for one in campaigns if one.name), key=lambda one: -one.messages),
        rules=accounts.rules_on(connection, name, now),
        flood=next((one for one in floods.standing(connection, now) if one.account == name), None),
    )


def _table(rows: Sequence[Any], *counts: str, **keys: Any) -> pl.DataFrame:
    columns = keys | dict.fromkeys(counts, pl.Int64)
    return pl.DataFrame(list(map(tuple, rows)), columns, orient="row")


def _over_time(table: pl.DataFrame, step: int, most: int) -> list[dict[str, int]]:
    """The latest steps, with the quiet ones among them."""
    at = (pl.col("at") // step * step).cast(pl.Int64)
    summed = table.group_by(at).agg(pl.col(_ROUTED).sum())
    if not (times := summed["at"].to_list()):
        return []
    steps = pl.DataFrame({"at": range(min(times), max(times) + step, step)[-most:]})
    return steps.join(summed, "at", "left").fill_null(0).sort("at").to_dicts()
