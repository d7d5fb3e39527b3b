"""True scores, from a replay's table and the truth that the filter was not told."""

import polars as pl

from spamloop.clock import HOUR
from spamloop.config import Costs
from spamloop.model.metrics import calibration_error, share
from spamloop.report.truth import ArmScores, Outcomes

_spam, _ham, _after = pl.col("truth") == "spam", pl.col("truth") == "ham", pl.col("delivered_after")
_waits = _after.filter(_ham & (_after > 0))
OUTCOMES = {
    "spam": _spam.sum(),
    "ham": _ham.sum(),
    "spam_stopped": _after.is_null().filter(_spam).mean(),
    "ham_lost": _after.is_null().filter(_ham).mean(),
    "ham_late": (_after.fill_null(0) > 2 * HOUR).filter(_ham).mean(),
    "ham_waited": _waits.len(),
    "median_wait": _waits.median(),
    "p95_wait": _waits.quantile(0.95, "linear"),
}


def outcomes_of(table: pl.DataFrame) -> Outcomes:
    return Outcomes(**table.select(**OUTCOMES).row(0, named=True))


def message_cost(costs: Costs) -> pl.Expr:
    """A mistake costs whether the filter made it on arrival or the reviewer did later."""
    is_spam = pl.col("truth") == "spam"
    wrong = pl.when(is_spam).then(pl.lit("inbox")).otherwise(pl.lit("spam"))
    misplaced = (pl.col("route") == wrong) | pl.col("folder").eq_missing(wrong)
    price = pl.when(is_spam).then(costs.missed_spam).otherwise(costs.blocked_ham)
    reviewed_or_waiting = pl.col("answer").is_not_null() | pl.col("folder").is_null()
    return price * misplaced + costs.review * reviewed_or_waiting


class Scorecard:
    """One arm's record on one stream. Messages without a truth are left out.

    `table` is a replay's. Without a `first_seen` column every message counts as first-seen.
    In the scores' own numbers, its first row is message `first`.
    """

    def __init__(self, table: pl.DataFrame, costs: Costs, first: int = 1) -> None:
        self.length, self._earlier = len(table), first - 1
        self._known = table["truth"].is_not_null().to_numpy()
        self._first_seen = self._known
        if "first_seen" in table.columns:
            self._first_seen = self._known & table["first_seen"].to_numpy()
        self._is_spam = table["truth"].eq_missing("spam").to_numpy()
        self._blocked = (table["route"] == "spam").to_numpy()
        self._held = (table["route"] == "review").to_numpy()
        self._p_spam = table["p_spam"].to_numpy()
        self._costs = table.select(message_cost(costs)).to_series().to_numpy()

    def scores(self, first: int, last: int, *, repeats: bool = False) -> ArmScores:
        """Of messages `first` to `last`, counted from 1: the first-seen, or with `repeats` all."""
        counted = self._known if repeats else self._first_seen
        rows = counted[first - 1 : last].nonzero()[0] + (first - 1)
        is_spam, blocked, held = self._is_spam[rows], self._blocked[rows], self._held[rows]
        spam, ham, caught = int(is_spam.sum()), int((~is_spam).sum()), int(blocked[is_spam].sum())
        return ArmScores(
            first=first + self._earlier,
            last=last + self._earlier,
            spam=spam,
            ham=ham,
            spam_blocked=share(caught, spam),
            spam_held=share(int(held[is_spam].sum()), spam),
            ham_blocked=share(int(blocked[~is_spam].sum()), ham),
            precision=share(caught, int(blocked.sum())),
            spam_rate=share(spam, len(rows)),
            cost=share(1000 * float(self._costs[rows].sum()), len(rows)) or 0.0,
            calibration_error=calibration_error(self._p_spam[rows], is_spam) if len(rows) else None,
            ham_held=share(int(held[~is_spam].sum()), ham),
        )
