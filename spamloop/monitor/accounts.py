"""The figures of each account for a period, and those of one account over time."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import polars as pl

from spamloop.clock import DAY, HOUR
from spamloop.errors import NotFoundError
from spamloop.monitor import floods
from spamloop.monitor.episodes import Contributor, contributor
from spamloop.records import Account
from spamloop.rule import Rule
from spamloop.storage import accounts, totals, traffic
from spamloop.storage.accounts import SUMS
from spamloop.storage.database import Connection
from spamloop.storage.messages import REVIEW, SPAM

# One report or spam label weighs as much as so many messages of an account that is all blocked.
_COMPLAINT = 10
_RECENT_MESSAGES = 100_000
_MOST_DAYS, _MOST_HOURS, _MOST_CAMPAIGNS = 60, 48, 10
_FEEDBACK = "reports", "labels", "spam_labels"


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

    def table(rows: Sequence[accounts.Sent], sign: int) -> pl.DataFrame:
        found = _table(rows, *SUMS, account=pl.String, first_seen=pl.Float64)
        return found.with_columns(pl.col(SUMS) * sign)

    (start, end), loose = totals.split(connection, first, last)
    # Two running sums give all the windows between them. The first also dates older accounts.
    earlier = accounts.running(connection, start - 1 if end else last)
    later = accounts.running(connection, end) if end else earlier
    parts = [table(later, 1), table(earlier, -1)]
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
    concern = kept_out**2 / pl.col("messages") + _COMPLAINT * (
        pl.col("reports") + pl.col("spam_labels")
    )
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
    figures = next(
        (one for one in ranked(connection, span, now, name) if one.account == name), None
    )
    if figures is None:
        raise NotFoundError(
            f"No account named {name[:80]!r} sent in that period. See `spamloop accounts`."
        )
    (first, last), counts = span, SUMS[:3]
    (start, end), loose = totals.split(connection, first, last)
    windows = (
        _table(accounts.history(connection, name), *counts, last=pl.Int64, at=pl.Float64)
        .with_columns(pl.col(counts) - pl.col(counts).shift(fill_value=0))
        .filter(pl.col("last").is_between(start, end))
    )
    outside = pl.concat([_arrivals(connection, name, *run) for run in loose or [(1, 0)]])
    latest = max([*windows["last"][-1:], *outside["last"].sort()[-1:]])
    recent = max(first, latest - _RECENT_MESSAGES + 1)
    lately = _arrivals(connection, name, recent, latest)
    largest = (
        lately.filter(pl.col("campaign") != 0)
        .group_by("campaign")
        .agg(pl.len(), pl.max("last"))
        .sort("len", "last", descending=True)
    )
    examples = traffic.arrivals(connection, largest["last"][:_MOST_CAMPAIGNS].to_list())
    campaigns = [
        contributor(connection, (recent, last), one, "campaign", "account") for one in examples
    ]
    return AccountView(
        figures,
        first,
        recent,
        last,
        _over_time(pl.concat([windows, outside.select(windows.columns)]), DAY, _MOST_DAYS),
        _over_time(lately, HOUR, _MOST_HOURS),
        sorted((one for one in campaigns if one.name), key=lambda one: -one.messages),
        accounts.rules_on(connection, name, now),
        next((one for one in floods.standing(connection, now) if one.account == name), None),
    )


def _table(rows: Sequence[Any], *counts: str, **keys: Any) -> pl.DataFrame:
    return pl.DataFrame(
        list(map(tuple, rows)), keys | dict.fromkeys(counts, pl.Int64), orient="row"
    )


def _arrivals(connection: Connection, name: str, first: int, last: int) -> pl.DataFrame:
    rows = accounts.arrivals(connection, name, first, last)
    ones = {
        "messages": pl.lit(1),
        "blocked": pl.col("route") == SPAM,
        "held": pl.col("route") == REVIEW,
    }
    table = _table(rows, "route", "campaign", last=pl.Int64, at=pl.Float64)
    return table.with_columns(one.cast(pl.Int64).alias(name) for name, one in ones.items())


def _over_time(table: pl.DataFrame, step: int, most: int) -> list[dict[str, int]]:
    """The latest steps, with the quiet ones among them."""
    at = (pl.col("at") // step * step).cast(pl.Int64)
    summed = table.group_by(at).agg(pl.col(SUMS[:3]).sum())
    if not (times := summed["at"].to_list()):
        return []
    steps = pl.DataFrame({"at": range(min(times), max(times) + step, step)[-most:]})
    return steps.join(summed, "at", "left").fill_null(0).sort("at").to_dicts()
