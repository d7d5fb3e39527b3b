"""The eight-feature model against its published results, whose split is unknown.

So each published figure must be a plausible draw from what we get over random splits.
"""

import numpy as np
import pytest
from scipy.stats import binomtest

from spamloop.config import Costs, ModelSettings
from spamloop.evaluate.two_way import HeldOut, TwoWay
from spamloop.files import read_labelled
from spamloop.model.costs import Thresholds
from spamloop.model.splits import random_split
from spamloop.model.training import textbook

SPLITS = 12
WEIGHTS = [-4.87, 0.03, 5.94, 2.93, -0.34, 2.90, 5.10, 2.33]


@pytest.fixture(scope="module")
def runs(shared_data):
    file = read_labelled(shared_data / "SMSSpamCollection")
    texts, is_spam = np.array(file.texts, object), np.array(file.labels) == "spam"
    found = []
    for seed in range(SPLITS):
        training, test = random_split(len(texts), 4000, seed)
        model = textbook(ModelSettings(kind="eight"), texts[training].tolist(), is_spam[training])
        margins = model.margins(texts[test].tolist())
        scored = HeldOut(texts[test], is_spam[test], margins, Thresholds(0.3, 0.5, 0.9))
        found.append((list(model.scorer.named_weights().values()), TwoWay(scored, Costs())))
    return found


def test_weights(runs):
    ours = np.array([weights for weights, _ in runs])
    assert np.all(np.abs(WEIGHTS - ours.mean(axis=0)) <= 3 * ours.std(axis=0, ddof=1))


@pytest.mark.parametrize(
    ("hits", "trials", "rate"),
    [
        pytest.param(205, 215, lambda one: one.at_half.precision, id="precision"),
        pytest.param(205, 226, lambda one: one.at_half.recall, id="recall"),
        pytest.param(1543, 1574, lambda one: one.at_half.accuracy, id="accuracy"),
        pytest.param(1348, 1574, lambda one: one.all_ham.accuracy, id="all ham"),
        pytest.param(34, 1574, lambda one: one.band.messages, id="messages in the band"),
        pytest.param(10, 31, lambda one: one.band.errors, id="errors in the band"),
    ],
)
def test_rates(runs, hits, trials, rate):
    ours = np.mean([rate(figures).value for _, figures in runs])
    assert binomtest(hits, trials, ours).pvalue > 0.01
