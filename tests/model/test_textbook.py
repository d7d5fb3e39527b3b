"""The eight-feature model and naive Bayes against published and worked values."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from spamloop.config import ModelSettings
from spamloop.model.bayes import joint, posterior
from spamloop.model.eight import eight_features
from spamloop.model.splits import random_split
from spamloop.model.training import textbook


def test_the_worked_values_of_bayes_rule():
    assert round(posterior(0.134, [0.266], [0.014]), 3) == 0.746
    assert (round(joint(0.667, [0.91]), 3), round(joint(0.333, [0.12]), 3)) == (0.607, 0.040)
    assert round(joint(0.667, [0.25, 0.625]), 4) == 0.1042
    assert round(joint(0.333, [0.5, 0.25]), 4) == 0.0416
    assert round(posterior(1 / 10_000, [0.99], [0.01]), 4) == 0.0098


@pytest.mark.parametrize(("smoothing", "prior"), [(1.0, None), (0.1, 0.02)])
def test_naive_bayes_agrees_with_scikit_learn(smoothing, prior):
    texts = ["free prize free", "claim prize today", "home today", "free for dinner", "going home"]
    is_spam, asked = np.arange(5) < 2, ["free free dinner", "prize unheard", ""]
    ours = textbook(ModelSettings(kind="bayes", smoothing=smoothing, prior=prior), texts, is_spam)
    counter = CountVectorizer().fit(texts)
    peer = MultinomialNB(alpha=smoothing, class_prior=prior and [1 - prior, prior])
    logs = peer.fit(counter.transform(texts), is_spam).predict_log_proba(counter.transform(asked))
    assert ours.margins(asked) == pytest.approx(logs[:, 1] - logs[:, 0], abs=1e-5)


def test_the_eight_feature_model_reproduces_its_published_results(sms):
    texts, is_spam = sms
    measured = []
    for seed in range(5):
        rows, test = random_split(len(texts), 4000, seed)
        model = textbook(ModelSettings(kind="eight"), [texts[row] for row in rows], is_spam[rows])
        called, truth = model.margins([texts[row] for row in test]) > 0, is_spam[test]
        measured.append((truth[called].mean(), called[truth].mean()))
    # The published split is unknown. Each margin is three standard errors of its test set.
    precision, recall = np.mean(measured, axis=0)
    assert precision == pytest.approx(0.953, abs=0.043)
    assert recall == pytest.approx(0.907, abs=0.058)
    weights = list(model.scorer.named_weights().values())
    assert weights[:6] == pytest.approx([-4.87, 0.03, 5.94, 2.93, -0.34, 2.90], abs=1.0)
    # The same faint ridge: where no training ham has "www", its weight has no other bound.
    peer = LogisticRegression(C=1e3, tol=1e-8, max_iter=1000)
    peer.fit([eight_features(texts[row]) for row in rows], is_spam[rows])
    assert weights == pytest.approx([*peer.intercept_, *peer.coef_[0]], abs=0.05)
