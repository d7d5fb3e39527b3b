import polars as pl
import pytest

from spamloop.config import Costs
from spamloop.report.truth import Mean
from spamloop.simulate.results import mean_of
from spamloop.simulate.scoring import Scorecard, message_cost


def table(*rows):
    names = {"truth": str, "first_seen": bool, "p_spam": float}
    names |= dict.fromkeys(("route", "folder", "answer"), str)
    return pl.DataFrame(rows, names, orient="row")


@pytest.mark.parametrize(
    ("truth", "route", "answer", "folder", "cost"),
    [
        ("ham", "inbox", None, "inbox", 0),
        ("spam", "inbox", None, "inbox", 1),
        ("ham", "spam", None, "spam", 20),
        ("spam", "review", "spam", "spam", 0.2),
        ("spam", "review", None, "inbox", 1),  # nobody came in time
        ("spam", "review", None, None, 0.2),  # still waiting
        ("spam", "inbox", "spam", "spam", 1.2),  # an audit comes too late to save it
        ("ham", "review", "spam", "spam", 20.2),  # the reviewer's mistake
        ("ham", "inbox", "spam", "spam", 20.2),
    ],
)
def test_costs(truth, route, answer, folder, cost):
    one = table((truth, True, 0.5, route, folder, answer))
    assert one.select(message_cost(Costs())).item() == pytest.approx(cost)


def test_scores_keep_held_apart_from_blocked_and_leave_out_repeats():
    rows = table(
        ("spam", True, 1.0, "spam", "spam", None),
        ("spam", True, 0.5, "review", "spam", "spam"),
        ("ham", True, 1.0, "spam", "spam", None),
        ("ham", True, 0.0, "inbox", "inbox", None),
        ("spam", False, 1.0, "spam", "spam", None),
        (None, True, 1.0, "spam", "spam", None),
    )
    card = Scorecard(rows, Costs())
    scores = card.scores(1, 6)
    assert (scores.spam_blocked, scores.spam_held, scores.ham_blocked) == (0.5, 0.5, 0.5)
    assert (scores.precision, scores.spam_rate) == (0.5, 0.5)
    assert scores.cost == pytest.approx(1000 * 20.2 / 4)
    assert scores.calibration_error == pytest.approx((0.5 + 2 * 0.5) / 4)
    assert card.scores(1, 5, repeats=True).spam_blocked == pytest.approx(2 / 3)
    assert card.scores(3, 4).spam_blocked is None
    assert card.scores(5, 5).calibration_error is None


def test_seeds_pool_into_a_student_interval():
    pooled = mean_of([0.4, None, 0.5, 0.6])  # t = 4.303 for two degrees of freedom
    assert (pooled.value, pooled.low, pooled.high) == pytest.approx((0.5, 0.2516, 0.7484), abs=1e-4)
    assert mean_of([0.0, 1.0]) == Mean(0.5, 0.0, 1.0)
    assert (mean_of([0.3]), mean_of([None])) == (Mean(0.3), Mean(None))
