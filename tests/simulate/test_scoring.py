import pytest

from spamloop.config import Costs
from spamloop.report.truth import Mean
from spamloop.simulate.results import mean_of
from spamloop.simulate.scoring import Result, Scorecard, cost_of
from spamloop.simulate.traffic import Arrival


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
    assert cost_of(truth, Result(0.5, route, 1, folder, answer), Costs()) == pytest.approx(cost)


def test_scores_keep_held_apart_from_blocked_and_leave_out_repeats():
    records = [
        ("spam", True, Result(1.0, "spam", 1, "spam")),
        ("spam", True, Result(0.5, "review", 1, "spam", "spam")),
        ("ham", True, Result(1.0, "spam", 1, "spam")),
        ("ham", True, Result(0.0, "inbox", 1, "inbox")),
        ("spam", False, Result(1.0, "spam", 1, "spam")),
    ]
    stream = [Arrival("text", truth, "calm", first, False) for truth, first, _ in records]
    card = Scorecard(stream, [result for _, _, result in records], Costs())
    scores = card.scores(1, 5)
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
