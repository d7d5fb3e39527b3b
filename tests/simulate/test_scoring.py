import polars as pl
import pytest

from spamloop.config import Costs
from spamloop.report.truth import Mean
from spamloop.simulate.scoring import mean_of, message_cost, outcomes_of, scorer

HOUR = 3600.0


def table(*rows):
    names = {"truth": str, "first_seen": bool, "p_spam": float}
    names |= dict.fromkeys(("route", "folder", "answer"), str) | {"delivered_after": float}
    return pl.DataFrame(rows, names, orient="row")


@pytest.mark.parametrize(
    ("truth", "route", "answer", "folder", "after", "cost"),
    [
        ("ham", "inbox", None, "inbox", 0, 0),
        ("spam", "inbox", None, "inbox", 0, 1),
        ("ham", "spam", None, "spam", None, 20),
        ("spam", "review", "spam", "spam", None, 0.2),
        ("spam", "review", None, "inbox", HOUR, 1),  # nobody came in time
        ("spam", "inbox", "spam", "spam", 0, 1.2),  # an audit comes too late to save it
        ("ham", "review", "ham", "inbox", HOUR / 2, 1.2),
        ("ham", "spam", "ham", "inbox", 72 * HOUR, 20.2),  # no worse than lost
        ("ham", "review", "spam", "spam", None, 20.2),  # the reviewer's mistake
        ("ham", "inbox", "spam", "spam", 0, 20.2),
    ],
)
def test_costs(truth, route, answer, folder, after, cost):
    one = table((truth, True, 0.5, route, folder, answer, after))
    assert one.select(message_cost(Costs())).item() == pytest.approx(cost)


def test_only_reaching_the_inbox_counts():
    waits = [0, 0, 0, HOUR, 2 * HOUR, 3 * HOUR, None, None]
    found = outcomes_of(
        table(
            *(("ham", True, 0.5, "review", None, None, wait) for wait in waits),
            ("spam", True, 0.5, "review", "spam", "spam", 5 * HOUR),
            *[("spam", True, 0.5, "review", "spam", None, None)] * 3,
            (None, True, 0.5, "review", "inbox", None, 9 * HOUR),
        )
    )
    assert (found.spam_stopped, found.ham_lost, found.ham_late) == (3 / 4, 2 / 8, 1 / 8)
    assert (found.ham_waited, found.median_wait, found.spam_delivered) == (3, 2 * HOUR, 1)
    assert found.p95_wait == pytest.approx(2.9 * HOUR)


def test_scores_keep_held_apart_from_blocked_and_leave_out_repeats():
    rows = table(
        ("spam", True, 1.0, "spam", "spam", None, None),
        ("spam", True, 0.5, "review", "spam", "spam", None),
        ("ham", True, 1.0, "spam", "spam", None, None),
        ("ham", True, 0.0, "inbox", "inbox", None, 0),
        ("spam", False, 1.0, "spam", "spam", None, None),
        (None, True, 1.0, "spam", "spam", None, None),
    )
    found = scorer(rows, Costs(), repeats=False)(1, 6)
    assert (found.spam_blocked, found.spam_held, found.ham_blocked) == (0.5, 0.5, 0.5)
    assert (found.precision, found.spam_rate, found.spam_stopped) == (0.5, 0.5, 1)
    assert found.cost == pytest.approx(1000 * 20.2 / 4)
    assert found.calibration_error == pytest.approx((0.5 + 2 * 0.5) / 4)
    assert scorer(rows, Costs())(1, 5).spam_blocked == pytest.approx(2 / 3)
    assert scorer(rows, Costs())(3, 4).spam_blocked is None
    assert scorer(rows, Costs(), repeats=False)(5, 5).calibration_error is None


def test_seeds_pool_into_a_student_interval():
    pooled = mean_of([0.4, None, 0.5, 0.6])  # t = 4.303 for two degrees of freedom
    assert (pooled.value, pooled.low, pooled.high) == pytest.approx((0.5, 0.2516, 0.7484), abs=1e-4)
    assert mean_of([0.0, 1.0]) == Mean(0.5, 0.0, 1.0)
    assert (mean_of([0.3]), mean_of([None])) == (Mean(0.3), Mean(None))
