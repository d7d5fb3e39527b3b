"""True scores, from a replay's table and the truth that the filter was not told."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl
from scipy.special import stdtrit

from spamloop.clock import HOUR
from spamloop.config import Costs
from spamloop.model.metrics import calibration_error
from spamloop.monitor.estimates import LATE_SECONDS
from spamloop.report.truth import ArmScores, Mean, TrueOutcomes

_after = pl.col("delivered_after")
SPAM, HAM = pl.col("truth") == "spam", pl.col("truth") == "ham"
BLOCKED, HELD = pl.col("route") == "spam", pl.col("route") == "review"
DELIVERED, LATE = _after.is_not_null(), _after.fill_null(0) > LATE_SECONDS
# Each is the mean of a column that is null where it does not apply.
_OUTCOMES = {
    "spam_stopped": pl.when(SPAM).then(~DELIVERED),
    "ham_lost": pl.when(HAM).then(~DELIVERED),
    "ham_late": pl.when(HAM).then(LATE),
}
_ON_ARRIVAL = {
    "spam_blocked": pl.when(SPAM).then(BLOCKED),
    "spam_held": pl.when(SPAM).then(HELD),
    "ham_blocked": pl.when(HAM).then(BLOCKED),
    "ham_held": pl.when(HAM).then(HELD),
    "precision": pl.when(BLOCKED).then(SPAM),
    "spam_rate": SPAM,
}


def outcomes_of(table: pl.DataFrame) -> TrueOutcomes:
    waits = _after.filter(HAM & (_after > 0))
    found = table.select(
        spam=SPAM.sum(),
        ham=HAM.sum(),
        **{name: each.mean() for name, each in _OUTCOMES.items()},
        ham_waited=waits.len(),
        median_wait=waits.median(),
        p95_wait=waits.quantile(0.95, "linear"),
    )
    return TrueOutcomes(**found.row(0, named=True))


def message_cost(costs: Costs) -> pl.Expr:
    """A wait costs no more than a loss. So does a ham that a wrong label takes from the inbox."""
    waited = (costs.delayed_ham * _after / HOUR).clip(upper_bound=costs.blocked_ham)
    of_ham = pl.when(pl.col("folder") == "inbox").then(waited).otherwise(costs.blocked_ham)
    harm = pl.when(SPAM).then(costs.missed_spam * DELIVERED).otherwise(of_ham)
    return harm + costs.review * pl.col("answer").is_not_null()


def scorer(
    table: pl.DataFrame, costs: Costs, repeats: bool = True, earlier: int = 0
) -> Callable[[int, int], ArmScores]:
    """Scores the rows from a first to a last, counted from 1, that have a truth. Unless `repeats`
    count, only the first-seen. In the scores' own numbers, `earlier` messages came before."""
    counted = table.with_row_index().drop_nulls("truth").filter(repeats or "first_seen")
    places, p_spam = counted["index"].to_numpy(), counted["p_spam"].to_numpy()
    each = counted.select(**_OUTCOMES, **_ON_ARRIVAL, cost=1000 * message_cost(costs))
    is_spam = each["spam_rate"].to_numpy()

    def scores(first: int, last: int) -> ArmScores:
        rows = slice(*places.searchsorted([first - 1, last]).tolist())
        spam, ham = int(is_spam[rows].sum()), int((~is_spam[rows]).sum())
        means: dict[str, Any] = {column.name: column.mean() for column in each[rows]}
        error = calibration_error(p_spam[rows], is_spam[rows]) if spam + ham else None
        means |= {"cost": means["cost"] or 0.0, "calibration_error": error}
        return ArmScores(first + earlier, last + earlier, spam, ham, **means)

    return scores


def mean_of(values: Sequence[float | None], most: float = 1.0, least: float = 0.0) -> Mean:
    """The mean of what was measured, with Student's 95% interval kept inside the bounds."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return Mean(known[0] if known else None)
    mean = statistics.fmean(known)
    half = float(stdtrit(len(known) - 1, 0.975)) * statistics.stdev(known) / math.sqrt(len(known))
    return Mean(mean, max(mean - half, least), min(mean + half, most))
