import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from spamloop.model.calibration import sigmoid
from spamloop.model.logistic import fit_kernel, fit_logistic


def problem(count=60, width=8):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(count, width))
    return features, rng.random(count) < sigmoid(features @ rng.normal(size=width))


def test_with_no_offset_it_is_scikit_learns_regression():
    features, is_spam = problem()
    weights = np.linspace(0.5, 2, len(is_spam))
    theirs = LogisticRegression(fit_intercept=False, tol=1e-8).fit(features, is_spam, weights)
    ours = fit_logistic(features, np.zeros(len(is_spam)), is_spam, weights)
    assert ours == pytest.approx(theirs.coef_[0], abs=1e-3)


def test_held_out_scores_are_near_those_of_refitting_without_the_group():
    features, is_spam = problem()
    offsets, ones = np.linspace(-1, 1, 60), np.ones(60)
    groups = np.append(np.arange(30) // 3, np.arange(30, 60))
    duals, held_out = fit_kernel(features @ features.T, offsets, is_spam, ones, groups)
    whole = fit_logistic(features, offsets, is_spam, ones)
    assert duals @ features == pytest.approx(whole, abs=1e-2)
    refitted = np.zeros(60)
    for group in np.unique(groups):
        out = groups == group
        refitted[out] = (offsets + features @ fit_logistic(features, offsets, is_spam, 1.0 * ~out))[
            out
        ]
    in_sample_error = np.abs(offsets + features @ whole - refitted).mean()
    assert np.abs(held_out - refitted).mean() < 0.15 * in_sample_error
