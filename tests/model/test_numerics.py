"""The learner's numeric functions, against scikit-learn, worked values and laws."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from spamloop.model import parameters, training, unlabelled
from spamloop.model.calibration import sigmoid
from spamloop.model.solver import solve
from spamloop.model.training import Sample
from tests.synthetic import Traffic


def sparse(dense):
    return csr_array(np.array(dense, np.float32))


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(200, 30)) * (rng.random((200, 30)) < 0.3)).astype(np.float32)
    targets = 1.0 * (rng.random(200) < sigmoid(rows @ rng.normal(size=30)))
    return rows, rng.uniform(0.2, 1, 30), targets, rng.uniform(0, 1, 200)


def test_the_solver_agrees_with_scikit_learn(problem):
    rows, variances, targets, weights = problem
    variances[25:], dense = 1, rows[:, 25:].astype(np.float64)
    given = sparse(rows[:, :25]), dense, variances[:25], np.zeros(200), targets, weights
    ours = np.concatenate(solve(*given, tolerance=0)[:2])
    peer = LogisticRegression(fit_intercept=False, tol=1e-9)
    peer.fit(rows * np.sqrt(variances), targets, weights)
    assert ours == pytest.approx(peer.coef_[0] * np.sqrt(variances), abs=5e-3)


def test_a_warm_start_leaves_no_trace_of_a_row_of_weight_zero(problem):
    rows, variances, targets, weights = problem
    given = sparse(rows), np.ones((200, 1)), variances, np.ones(200), targets
    fewer = weights * (np.arange(200) >= 50)
    warm, *_ = solve(*given, fewer, solve(*given, weights)[2], tolerance=0)
    assert warm == pytest.approx(solve(*given, fewer, tolerance=0)[0], abs=5e-3)


def test_targets_that_the_offsets_already_meet_change_nothing(problem):
    rows, variances, _, weights = problem
    offsets = np.linspace(-5, 5, 200)
    found = solve(sparse(rows), np.ones((200, 1)), variances, offsets, sigmoid(offsets), weights)
    assert np.abs(np.concatenate(found[:2])).max() < 1e-3


@pytest.mark.parametrize("offset", [-30.0, -3000.0])
def test_however_wrong_a_label_is_it_pulls_by_its_weight_at_most(offset):
    one = np.ones(1)
    found, _, duals = solve(sparse([[1]]), np.zeros((1, 1)), 4 * one, offset * one, one, 0.5 * one)
    assert (found[0], duals[0]) == pytest.approx((2.0, 0.5))


def test_scales_favour_rare_features_and_give_rows_unit_length():
    rows = np.array([[1, 1], [1, 0], [1, 0]])
    scales = training.feature_scales(sparse(rows), rarity=1.0)
    assert scales[1] / scales[0] == pytest.approx((np.log(2) + 0.5) / 0.5)
    assert ((rows * scales) ** 2).sum(axis=1).mean() == pytest.approx(1)


def test_evidence_is_the_naive_bayes_ratio_and_less_for_ham():
    found = training.feature_evidence(sparse(np.eye(2)), np.array([True, False]), np.ones(2))
    of_spam = np.log(1.2 / 0.2) + parameters.LEAST_RATIO
    assert found == pytest.approx([of_spam, parameters.HAM_SHARE * of_spam])


def test_topics_tell_two_kinds_of_text_apart_and_ignore_a_lone_feature():
    rng, kind = np.random.default_rng(0), np.arange(60) % 2
    rows = (rng.random((60, 20)) < 0.8) & (np.arange(20) % 2 == kind[:, None])
    rows = np.column_stack([rows, np.arange(60) == 0])
    weights = unlabelled.topics(sparse(rows), np.ones(21))
    assert max(abs(np.corrcoef(place, kind)[0, 1]) for place in (rows @ weights).T) > 0.9
    assert not weights[-1].any()


@pytest.mark.parametrize("shape", [(60, 200), (200, 60)])
def test_the_main_directions_are_scikit_learns(shape):
    rows = sparse(np.random.default_rng(0).random(shape) < 0.2)
    theirs = randomized_svd(rows, 4, n_oversamples=5, n_iter=2, random_state=0)[2]
    assert np.abs(theirs @ unlabelled._main_directions(rows, 4)) == pytest.approx(
        np.eye(4), abs=1e-2
    )


def test_associations_find_the_word_that_goes_with_high_scores():
    is_spam = np.arange(100) < 20
    rows = np.column_stack([is_spam, ~is_spam, np.ones(100), np.arange(100) == 0])
    weights = unlabelled.associations(sparse(rows), np.where(is_spam, 9.0, -9.0))[:, 0]
    assert weights[0] > 1 > -1 > weights[1]
    assert weights[2:] == pytest.approx([0, 0], abs=1e-6)


def test_the_fitted_model_scores_its_labels_as_the_fit_did(default_model):
    texts, labels = Traffic().labelled(60)
    is_spam = np.array(labels) == "spam"
    known = Sample.labelled(texts, is_spam, np.arange(60))
    others = Traffic(1).labelled(200)[0]
    traffic = Sample.unlabelled(others, np.zeros((200, known.signals.shape[1])))
    # Folds that hold out only a weightless twin of each label must score it as the model does.
    twins = known._replace(weights=np.zeros(60), folds=np.zeros(60, np.int64))
    both = known._replace(folds=np.ones(60, np.int64)).plus(twins)
    model, held_out = training.fit(default_model, both, parameters.RECENT, traffic=traffic)
    assert held_out[60:] == pytest.approx(model.margins(texts), abs=0.05)
    assert ((model.margins(texts) > 0) == is_spam).all()
