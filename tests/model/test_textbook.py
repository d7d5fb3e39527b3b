"""The eight-feature model and naive Bayes against published and worked values."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from spamloop.config import ModelSettings
from spamloop.model.calibration import sigmoid
from spamloop.model.eight import eight_features
from spamloop.model.splits import random_split
from spamloop.model.training import textbook


@pytest.mark.parametrize(
    ("prior", "if_spam", "if_ham", "posterior"),
    [
        (0.134, {"free": 266}, {"free": 14}, 0.746),
        (0.667, {"free": 910}, {"free": 120}, 0.607 / (0.607 + 0.040)),
        (
            0.667,
            {"free": 250, "prize": 625},
            {"free": 500, "prize": 250},
            0.1042 / (0.1042 + 0.0416),
        ),
        (1 / 10_000, {"positive": 990}, {"positive": 10}, 0.0098),
    ],
)
def test_the_worked_values_of_bayes_rule(prior, if_spam, if_ham, posterior):
    def thousand(counts):
        words = [word for word, count in counts.items() for _ in range(count)]
        return words + ["other"] * (1000 - len(words))

    settings = ModelSettings(kind="bayes", smoothing=1e-9, prior=prior)
    model = textbook(settings, thousand(if_spam) + thousand(if_ham), np.arange(2000) < 1000)
    assert sigmoid(model.margins([" ".join(if_spam)]))[0] == pytest.approx(posterior, rel=1e-3)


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
