"""Turns a back-test into what the report and the terminal show."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from spamloop.report.backtest import Backtest, Tally, TopCampaign
from spamloop.report.formats import counted, duration, percent
from spamloop.report.truth import WHOLE_RUN, Truth
from spamloop.simulate.backtest import BacktestRun
from spamloop.simulate.replay import retraining_gap
from spamloop.simulate.results import Sheet, arm_of, results_table, score_parts, spread_escapes
from spamloop.simulate.run import FROZEN, LIVE
from spamloop.simulate.scoring import Scorecard, outcomes_of
from spamloop.text.duplicates import near_duplicate_groups, signatures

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
_ESCAPES = 10

TIME = pl.from_epoch((1000 * pl.col("at")).round().cast(pl.Int64), "ms")
_route, _truth = pl.col("route"), pl.col("truth")
_TALLY = {
    "messages": pl.len(),
    "inbox": (_route == "inbox").sum(),
    "held": (_route == "review").sum(),
    "blocked": (_route == "spam").sum(),
    "reviews": pl.col("answer").count(),
    "spam": (_truth == "spam").sum(),
    "ham": (_truth == "ham").sum(),
    "missed_spam": ((_truth == "spam") & (_route == "inbox")).sum(),
    "blocked_ham": ((_truth == "ham") & (_route == "spam")).sum(),
}


def backtest_of(run: BacktestRun) -> Backtest:
    table, is_dated = run.results[LIVE].with_row_index("number", run.first), run.plan.is_dated
    when = TIME.dt.strftime("%F") if is_dated else pl.format("message {}", "number")
    table = table.with_columns(when=when)
    total = Tally(**table.select(**_TALLY).row(0, named=True))
    return Backtest(
        source=run.plan.source,
        span=" to ".join(table["when"][[0, -1]].unique(maintain_order=True)) if is_dated else None,
        notes=tuple(_notes(run, total)),
        total=total,
        periods=dict(_periods(table, is_dated)),
        campaigns=tuple(_campaigns(table)),
    )


def backtest_sheet(run: BacktestRun) -> Sheet:
    length = len(run.plan.log.messages)
    parts = [
        ("first half", 1, length // 2, True),
        ("second half", length // 2 + 1, length, True),
        (WHOLE_RUN, 1, length, True),
    ]
    return score_parts(_scorecards(run), parts)


def backtest_truth(run: BacktestRun, sheets: Sequence[Sheet]) -> Truth:
    table = run.results[LIVE].with_row_index("number", run.first)
    missed = table.filter(truth="spam", route="inbox")
    varied = missed.unique("text", keep="first", maintain_order=True)
    when = TIME.dt.strftime("%F") if run.plan.is_dated else pl.lit("")
    note = (
        "Every labelled message counts, repeats too. Cost is per 1,000, reviews included. "
        f"The {FROZEN} is the one that the live loop began with, never reviewed or retrained."
    )
    return Truth(
        scenario="back-test",
        description="Each message was judged on arrival, and is counted here by the file's label.",
        seed=run.config.seed,
        corpus=run.plan.source,
        phases=(),
        arms=tuple(arm_of(name, card, (), repeats=True) for name, card in _scorecards(run).items()),
        escapes=spread_escapes(varied.with_columns(phase=when), _ESCAPES),
        tables=(results_table(sheets, run.config.seed, note),),
        missed_spam=len(missed),
        outcomes=outcomes_of(table),
    )


def _scorecards(run: BacktestRun) -> dict[str, Scorecard]:
    return {
        arm: Scorecard(table, run.config.costs, run.first) for arm, table in run.results.items()
    }


def _notes(run: BacktestRun, total: Tally) -> Iterator[str]:
    plan, times = run.plan, run.results[LIVE]["at"]
    undated = sum(message.sent_at is None for message in plan.log.messages)
    delay = 60 * plan.reviewer.delay_minutes
    if not plan.is_dated:
        yield (
            f"The file has no times, so it was replayed in its own order at {plan.per_hour:,g} "
            "messages an hour. Any date here is of that replay."
        )
    elif undated:
        yield f"{counted(undated, 'message')} without a time kept their places in the file."
    if not total.spam + total.ham:
        yield "It has no labels, so nobody answered the review queue and the model did not learn."
    elif times[-1] - times[0] < delay:
        yield (
            f"The log lasts {duration(times[-1] - times[0])}, and a reviewer takes "
            f"{duration(delay)}, so nothing was learnt. Shorten that with --delay."
        )
    else:
        yield (
            f"Its labels answered only what the filter asked, {duration(delay)} later: "
            f"{counted(total.reviews, 'review')}, or {percent(total.reviews / total.messages)} "
            "of the messages."
        )
    if total.reviews and (gap := retraining_gap(total.messages)):
        yield f"To save time, later retrainings were at least {gap:,} messages apart."
    if plan.log.rejected:
        yield f"{counted(plan.log.rejected, 'row')} could not be read."
    if run.notice:
        yield run.notice
    if run.origin:
        numbered = f", so these messages are numbered from {run.first:,}" * (run.first > 1)
        yield f"It began from a copy of {run.origin.name}{numbered}."
    if run.origin and run.origin.known:
        yield (
            f"That database has labels for the texts of {run.origin.known:,} of these messages. "
            "If it learnt them from this log, the figures flatter it."
        )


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
    table = table.with_columns(template=signatures(table["text"].to_list()).fingerprints)
    wordings = table.unique("template", keep="first", maintain_order=True)
    alike = near_duplicate_groups(wordings["text"].to_list())
    campaign = pl.col("template").replace_strict(wordings["template"], pl.Series(alike))
    groups = (
        table.group_by(campaign, maintain_order=True)
        .agg(
            example=pl.col("text").first(),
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
        for _, example, senders, first, last, *counts in part.iter_rows():
            yield TopCampaign(example, senders, first, last, Tally(*counts))
