import numpy as np
import pytest

from spamloop.config import Costs
from spamloop.model.calibration import Calibration, calibrate, sampling_weights, sigmoid
from spamloop.model.costs import Thresholds, cost_thresholds, loss_without_review
from spamloop.model.parameters import ON_FILES, ON_TRAFFIC

START = Calibration(1.0, 0.0, 0.5)


def labelled_scores(count, scale=1.0, shift=0.0):
    rng = np.random.default_rng(1)
    z = rng.normal(0, 6, count)
    is_spam = rng.random(count) < sigmoid(scale * z + shift)
    return z, is_spam


def test_default_costs_give_the_textbook_thresholds():
    assert cost_thresholds(Costs()) == Thresholds(0.2, 20 / 21, 0.99)


def test_a_dear_review_leaves_no_band():
    thresholds = cost_thresholds(Costs(review=1.0))
    assert thresholds.low == thresholds.high == 20 / 21


def test_expected_loss_is_that_of_the_cheaper_decision():
    losses = loss_without_review(np.array([0.1, 0.9, 0.98]), 20 / 21, Costs())
    assert losses == pytest.approx([0.1, 0.9, 0.4])


@pytest.mark.parametrize("wrong", [0.0, 0.1])
def test_the_true_line_is_recovered_though_some_labels_are_wrong(wrong):
    z, is_spam = labelled_scores(20_000, scale=0.5, shift=-1.0)
    labels = is_spam ^ (np.arange(len(z)) < wrong * len(z))
    fitted = calibrate(START, z, labels, np.ones(len(z)), ON_TRAFFIC)
    assert (fitted.slope, fitted.intercept) == pytest.approx((0.5, -1.0), abs=0.1)


def test_weight_two_equals_a_repeated_row():
    z, is_spam = labelled_scores(200)
    weighted = calibrate(START, z, is_spam, np.where(np.arange(200) < 50, 2.0, 1.0), ON_FILES)
    twice = np.r_[:200, :50]
    repeated = calibrate(START, z[twice], is_spam[twice], np.ones(250), ON_FILES)
    assert weighted.slope == pytest.approx(repeated.slope, rel=1e-3)
    assert weighted.intercept == pytest.approx(repeated.intercept, abs=1e-3)


def test_a_new_prior_follows_bayes_rule():
    # A 99% reliable test at a prevalence of 1 in 10,000.
    rare = Calibration(1.0, 0.0, 0.5).at_spam_rate(1e-4)
    assert rare.probabilities(np.log([99.0]))[0] == pytest.approx(0.0098, abs=5e-5)


def test_one_heavy_surprising_label_moves_little():
    z, is_spam = np.append(np.full(30, -8.0), [-8.0, 8.0]), np.arange(32) >= 30
    weights = sampling_weights(np.append(np.full(30, 0.05), [0.0002, 1.0]))
    line = calibrate(START, z, is_spam, weights, ON_TRAFFIC)
    assert line.probabilities(np.array([-8.0]))[0] < 0.01


def test_sampling_weights_keep_their_ratios_and_sum_to_the_effective_size():
    assert sampling_weights(np.array([1.0, 1.0, 0.5])) == pytest.approx([2 / 3, 2 / 3, 4 / 3])
