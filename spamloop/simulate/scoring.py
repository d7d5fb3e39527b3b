"""True scores, which only a simulation can know."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spamloop.config import Costs
from spamloop.model.metrics import calibration_error, share
from spamloop.records import Folder, Label, Route
from spamloop.report.truth import Scores
from spamloop.simulate.traffic import Arrival


@dataclass(frozen=True, slots=True)
class Result:
    """What one arm did with one message. `folder` is where it ended, None if it is still held."""

    p_spam: float
    route: Route
    model_version: int
    folder: Folder | None
    answer: Label | None = None


def cost_of(truth: Label, result: Result, costs: Costs) -> float:
    """A mistake costs whether the filter made it on arrival or the reviewer did later."""
    wrong, price = ("inbox", costs.missed_spam) if truth == "spam" else ("spam", costs.blocked_ham)
    reviewed_or_waiting = result.answer is not None or result.folder is None
    return price * (wrong in (result.route, result.folder)) + costs.review * reviewed_or_waiting


class Scorecard:
    """One arm's record on one stream."""

    def __init__(self, stream: Sequence[Arrival], results: Sequence[Result], costs: Costs) -> None:
        self._is_spam = np.array([arrival.truth == "spam" for arrival in stream])
        self._first_seen = np.array([arrival.first_seen for arrival in stream])
        self._p_spam = np.array([result.p_spam for result in results])
        self._routes = np.array([result.route for result in results])
        pairs = zip(stream, results, strict=True)
        self._costs = np.array([cost_of(arrival.truth, result, costs) for arrival, result in pairs])

    def scores(self, first: int, last: int, *, repeats: bool = False) -> Scores:
        """Of messages `first` to `last`, counted from 1: the first-seen, or with `repeats` all."""
        rows = np.arange(first - 1, last)
        if not repeats:
            rows = rows[self._first_seen[rows]]
        is_spam, routes = self._is_spam[rows], self._routes[rows]
        spam, ham = routes[is_spam].tolist(), routes[~is_spam].tolist()
        return Scores(
            first=first,
            last=last,
            spam=len(spam),
            ham=len(ham),
            spam_blocked=share(spam.count("spam"), len(spam)),
            spam_held=share(spam.count("review"), len(spam)),
            ham_blocked=share(ham.count("spam"), len(ham)),
            precision=share(spam.count("spam"), spam.count("spam") + ham.count("spam")),
            spam_rate=share(len(spam), len(rows)),
            cost=share(1000 * float(self._costs[rows].sum()), len(rows)) or 0.0,
            calibration_error=calibration_error(self._p_spam[rows], is_spam) if len(rows) else None,
        )
