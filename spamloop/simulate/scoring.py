"""True scores, from a replay's table and the truth that the filter was not told."""

import math
import statistics
from collections.abc import Sequence

import polars as pl
from scipy.special import stdtrit

from spamloop.clock import HOUR
from spamloop.config import Costs
from spamloop.model.metrics import calibration_error
from spamloop.report.truth import ArmScores, Mean, Outcomes

_after = pl.col("delivered_after")
SPAM, HAM = pl.col("truth") == "spam", pl.col("truth") == "ham"
BLOCKED, HELD = pl.col("route") == "spam", pl.col("route") == "review"
DELIVERED, LATE = _after.is_not_null(), _after.fill_null(0) > 2 * HOUR
_OUTCOMES = {
    "spam": SPAM.sum(),
    "ham": HAM.sum(),
    "spam_stopped": (~DELIVERED).filter(SPAM).mean(),
    "ham_lost": (~DELIVERED).filter(HAM).mean(),
    "ham_late": LATE.filter(HAM).mean(),
}


def outcomes_of(table: pl.DataFrame) -> Outcomes:
    waits = _after.filter(HAM & (_after > 0))
    found = table.select(
        **_OUTCOMES,
        ham_waited=waits.len(),
        median_wait=waits.median(),
        p95_wait=waits.quantile(0.95, "linear"),
    )
    return Outcomes(**found.row(0, named=True))


def message_cost(costs: Costs) -> pl.Expr:
    """A wait costs no more than a loss. So does a ham that a wrong label takes from the inbox."""
    waited = (costs.delayed_ham * _after / HOUR).clip(upper_bound=costs.blocked_ham)
    of_ham = pl.when(pl.col("folder") == "inbox").then(waited).otherwise(costs.blocked_ham)
    harm = pl.when(SPAM).then(costs.missed_spam * DELIVERED).otherwise(of_ham)
    return harm + costs.review * pl.col("answer").is_not_null()


def scores(
    table: pl.DataFrame, costs: Costs, first: int, last: int, repeats: bool = True, earlier: int = 0
) -> ArmScores:
    """Of rows `first` to `last`, counted from 1, that have a truth. Unless `repeats` count, only
    of the first-seen. In the scores' own numbers, `earlier` messages came before the table's."""
    counted = pl.col("truth").is_not_null() & (pl.lit(True) if repeats else pl.col("first_seen"))
    rows = table.select(pl.exclude("id", "text"))[first - 1 : last].filter(counted)
    found = rows.select(
        **_OUTCOMES,
        spam_blocked=BLOCKED.filter(SPAM).mean(),
        spam_held=HELD.filter(SPAM).mean(),
        ham_blocked=BLOCKED.filter(HAM).mean(),
        ham_held=HELD.filter(HAM).mean(),
        precision=SPAM.filter(BLOCKED).mean(),
        spam_rate=SPAM.mean(),
        cost=1000 * message_cost(costs).mean().fill_null(0),
    )
    judged = rows["p_spam"].to_numpy(), (rows["truth"] == "spam").to_numpy()
    error = calibration_error(*judged) if len(rows) else None
    return ArmScores(
        first + earlier, last + earlier, calibration_error=error, **found.row(0, named=True)
    )


def mean_of(values: Sequence[float | None], most: float = 1.0, least: float = 0.0) -> Mean:
    """The mean of what was measured, with Student's 95% interval kept inside the bounds."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return Mean(known[0] if known else None)
    mean = statistics.fmean(known)
    half = float(stdtrit(len(known) - 1, 0.975)) * statistics.stdev(known) / math.sqrt(len(known))
    return Mean(mean, max(mean - half, least), min(mean + half, most))
