from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from spamloop.config import Costs
from spamloop.evaluate.two_way import OperatingPoint
from spamloop.model import metrics
from spamloop.model.metrics import Confusion


def scored(seed, size=400):
    random = np.random.default_rng(seed)
    p_spam = random.beta(0.4, 0.9, size)
    return p_spam, random.random(size) < p_spam


def rates(tp, fn, fp, tn):
    is_spam, blocked = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [tp, fn, fp, tn], axis=1) == 1
    point = OperatingPoint(is_spam, blocked, Costs())
    return [one.value for one in (point.precision, point.recall, point.accuracy, point.ham_blocked)]


def test_published_matrix_gives_published_rates():
    assert [round(rate, 3) for rate in rates(205, 21, 10, 1338)[:3]] == [0.953, 0.907, 0.980]
    assert round(rates(tp=0, fn=226, fp=0, tn=1348)[2], 3) == 0.856


def test_wilson_interval_of_one_in_189():
    assert [round(100 * end, 1) for end in metrics.wilson(1, 189)] == [0.1, 2.9]


@given(st.integers(0, 300), st.integers(0, 300))
def test_wilson_agrees_with_scipy(hits, misses):
    trials = hits + misses
    expected = binomtest(hits, trials).proportion_ci(method="wilson") if trials else (0, 1)
    assert metrics.wilson(hits, trials) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("threshold", [0.0, 0.2, 0.5, 0.95, 1.1])
def test_rates_agree_with_scikit_learn(threshold):
    p_spam, is_spam = scored(1)
    blocked = p_spam >= threshold
    ours = Confusion.of(is_spam, blocked)
    assert [[ours.tn, ours.fp], [ours.fn, ours.tp]] == sk.confusion_matrix(
        is_spam, blocked
    ).tolist()
    precision, recall, accuracy, _ = rates(**asdict(ours))
    assert (precision or 0) == pytest.approx(sk.precision_score(is_spam, blocked, zero_division=0))
    assert recall == pytest.approx(sk.recall_score(is_spam, blocked))
    assert accuracy == pytest.approx(sk.accuracy_score(is_spam, blocked))
    assert ours.f1 == pytest.approx(sk.f1_score(is_spam, blocked))
    assert ours.mcc == pytest.approx(sk.matthews_corrcoef(is_spam, blocked))


def test_a_rate_with_nothing_to_count_is_none():
    assert rates(tp=0, fn=0, fp=0, tn=1) == [None, None, 1, 0]
    assert rates(tp=1, fn=0, fp=0, tn=0) == [1, 1, 1, None]


def test_reliability_agrees_with_scikit_learn():
    p_spam, is_spam = scored(2)
    observed, predicted = calibration_curve(is_spam, p_spam, n_bins=10)
    bins = metrics.reliability(p_spam, is_spam)
    assert [one.observed for one in bins] == pytest.approx(observed)
    assert [one.predicted for one in bins] == pytest.approx(predicted)
    counts = np.histogram(p_spam, 10, (0, 1))[0]
    error = np.average(abs(observed - predicted), weights=counts)
    assert metrics.calibration_error(p_spam, is_spam) == pytest.approx(error)


@given(st.integers(0, 1000))
def test_a_weight_equals_repeated_rows(seed):
    p_spam, is_spam = scored(seed, 30)
    times = np.random.default_rng(seed).integers(0, 4, 30)
    repeated = metrics.calibration_error(p_spam.repeat(times), is_spam.repeat(times))
    assert metrics.calibration_error(p_spam, is_spam, 1.0 * times) == pytest.approx(repeated)


def test_curve_areas_of_a_case_worked_by_hand():
    scores, is_spam = np.array([0.1, 0.4, 0.35, 0.8]), np.array([False, False, True, True])
    areas = [area for *_, area in metrics.curves(scores, is_spam)]
    assert areas == pytest.approx([(1 + 2 / 3) / 2, 3 / 4])


@pytest.mark.parametrize(
    ("first", "second", "p_value"), [(0, 0, 1), (4, 4, 1), (1, 9, 22 / 1024), (9, 1, 22 / 1024)]
)
def test_mcnemar_is_the_exact_binomial_tail(first, second, p_value):
    assert metrics.mcnemar(first, second) == pytest.approx(p_value)
