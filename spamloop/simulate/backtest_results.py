"""Turns a back-test into what the report and the terminal show."""

import math
from collections.abc import Iterator

import polars as pl

from spamloop.plural import counted
from spamloop.report.notation import duration, percent
from spamloop.report.truth import Backtest, Imitation, Tally, TopCampaign
from spamloop.simulate.replay import retraining_gap
from spamloop.simulate.results import TIME, varied_notice
from spamloop.simulate.run import Played
from spamloop.simulate.scoring import BLOCKED, DELIVERED, HAM, HELD, LATE, SPAM
from spamloop.text.codes import mask_codes

# The shortest period that gives a table of bearable length is used.
_PERIODS = (
    ("1m", "%F %H:%M"),
    ("10m", "%F %H:%M"),
    ("1h", "%F %H:00"),
    ("1d", "%F"),
    ("1w", "Week of %F"),
    ("1mo", "%B %Y"),
    ("1q", "%Y Q%q"),
    ("1y", "%Y"),
)
_MOST_PERIODS = 24
_UNDATED_PERIODS = 10
_SUSPECT_CAMPAIGNS, _OTHER_CAMPAIGNS = 10, 5
_MOST_ACCOUNTS, _MOST_IMITATIONS = 15, 10

_TALLY = {
    "messages": pl.len(),
    "inbox": (~BLOCKED & ~HELD).sum(),
    "held": HELD.sum(),
    "blocked": BLOCKED.sum(),
    "reviews": pl.col("answer").count(),
    "spam": SPAM.sum(),
    "ham": HAM.sum(),
    "missed_spam": (SPAM & DELIVERED).sum(),
    "blocked_ham": (HAM & BLOCKED).sum(),
    "lost_ham": (HAM & ~DELIVERED).sum(),
    "late_ham": (HAM & LATE).sum(),
    "imitations": pl.col("taken_for_imitation").sum(),
    "delivered": DELIVERED.sum(),
    "late": LATE.sum(),
}
_EXAMPLE = pl.col("text", "category").first()


def backtest_of(run: Played) -> Backtest:
    is_dated = run.plan.is_dated
    when = TIME.dt.strftime("%F") if is_dated else pl.format("message {}", "number")
    table = run.live.with_columns(when=when)
    total, true_imitations = Tally(*table.select(**_TALLY).row(0)), None
    if "imitation" in table.columns:
        true_imitations = Tally(*table.filter("imitation").select(**_TALLY).row(0))
    return Backtest(
        source=run.plan.source,
        span=" to ".join(table["when"][[0, -1]].unique(maintain_order=True)) if is_dated else None,
        notes=tuple(filter(None, _notes(run, total))),
        total=total,
        periods=dict(_periods(table, is_dated)),
        campaigns=tuple(_campaigns(table)),
        accounts=_accounts(table),
        account_count=table["account"].drop_nulls().n_unique(),
        imitations=tuple(_imitations(table)),
        true_imitations=true_imitations,
    )


def _notes(run: Played, total: Tally) -> Iterator[str | None]:
    plan, reviewer = run.plan, run.reviewer
    undated = sum(message.sent_at is None for message in plan.log.messages)
    yield plan.notice
    yield varied_notice(run)
    if not plan.is_dated:
        yield (
            f"The file has no times, so it was replayed in its own order at {plan.per_hour:,g} "
            "messages an hour, from the start of the reviewer's week. "
            "Any date here is of that replay."
        )
    elif undated:
        yield f"{counted(undated, 'message')} without a time kept their places in the file."
    if not total.spam + total.ham:
        yield "It has no labels, so nobody answered the review queue and the model did not learn."
    else:
        yield (
            f"A reviewer {reviewer.in_words()} answered only what the filter asked, after "
            f"{duration(60 * reviewer.delay_minutes)} or more: {counted(total.reviews, 'review')}, "
            f"or {percent(total.reviews / total.messages)} of the messages."
        )
        if not total.reviews and reviewer.per_day != 0:
            yield "So nothing was learnt. See --delay, --hours and --days."
    if total.reviews and (gap := retraining_gap(total.messages)):
        yield f"To save time, later retrainings were at least {gap:,} messages apart."
    if plan.log.rejected:
        yield f"{counted(plan.log.rejected, 'row')} could not be read."
    yield run.notice


def _periods(table: pl.DataFrame, is_dated: bool) -> Iterator[tuple[str, Tally]]:
    group = (pl.col("number") - pl.col("number").min()) // math.ceil(len(table) / _UNDATED_PERIODS)
    name = pl.format("{} to {}", pl.col("number").min(), pl.col("number").max())
    for length, form in _PERIODS if is_dated else ():
        group = TIME.dt.truncate(length)
        name = group.first().dt.strftime(form)
        if table.select(group.n_unique()).item() <= _MOST_PERIODS:
            break
    for row in table.group_by(period=group, maintain_order=True).agg(name=name, **_TALLY).rows():
        yield row[1], Tally(*row[2:])


def _campaigns(table: pl.DataFrame) -> Iterator[TopCampaign]:
    groups = (
        table.filter(pl.col("campaign") != 0)
        .group_by("campaign", maintain_order=True)
        .agg(
            _EXAMPLE,
            senders=pl.col("sender").drop_nulls().n_unique(),
            first=pl.col("when").first(),
            last=pl.col("when").last(),
            **_TALLY,
        )
        .filter(pl.col("messages") > 1)
        .sort("messages", descending=True, maintain_order=True)
    )
    suspect = (2 * pl.col("inbox") < pl.col("messages")) | (pl.col("spam") > pl.col("ham"))
    for part in (
        groups.filter(suspect).head(_SUSPECT_CAMPAIGNS),
        groups.filter(~suspect).head(_OTHER_CAMPAIGNS),
    ):
        for _, text, category, senders, first, last, *counts in part.iter_rows():
            yield TopCampaign(mask_codes(text, category), senders, first, last, Tally(*counts))


def _accounts(table: pl.DataFrame) -> dict[str, Tally]:
    """First by the messages that did not simply arrive, or should not have."""
    troubled = (BLOCKED | HELD | SPAM.fill_null(False)).sum()
    accounts = table.drop_nulls("account").group_by("account").agg(troubled=troubled, **_TALLY)
    ranked = accounts.sort("troubled", "messages", "account", descending=[True, True, False])
    return {row[0]: Tally(*row[2:]) for row in ranked.head(_MOST_ACCOUNTS).rows()}


def _imitations(table: pl.DataFrame) -> Iterator[Imitation]:
    groups = (
        table.filter("taken_for_imitation")
        .group_by("campaign", "account", maintain_order=True)
        .agg(_EXAMPLE, pl.col("reason").first(), **_TALLY)
        .sort("messages", descending=True, maintain_order=True)
    )
    for _, account, text, category, reason, *counts in groups.head(_MOST_IMITATIONS).rows():
        yield Imitation(mask_codes(text, category), account, reason, Tally(*counts))
