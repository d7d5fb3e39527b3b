import numpy as np
import pytest
from scipy.special import logit
from sklearn import metrics as sk

from spamloop.config import Costs
from spamloop.evaluate.passport import Classes
from spamloop.evaluate.two_way import HeldOut, TwoModels, TwoWay
from spamloop.model.costs import cost_thresholds
from spamloop.model.metrics import Confusion

COSTS = Costs()


def scored(ham, spam):
    p_spam = np.array([*ham, *spam])
    is_spam = np.arange(len(p_spam)) >= len(ham)
    return HeldOut([f"text {p}" for p in p_spam], is_spam, logit(p_spam), cost_thresholds(COSTS))


TEN = scored(ham=[0.01, 0.02, 0.1, 0.3, 0.6, 0.97], spam=[0.05, 0.7, 0.96, 0.999])


def test_ten_messages_worked_by_hand():
    figures = TwoWay(TEN, COSTS)
    assert figures.operating_point.confusion == Confusion(tp=2, fn=2, fp=1, tn=5)
    assert figures.operating_point.cost == pytest.approx(100 * (20 + 2))
    assert figures.at_half.confusion == Confusion(tp=3, fn=1, fp=2, tn=4)
    assert (figures.all_ham.accuracy.value, figures.all_ham.cost) == (0.6, 400)
    assert (figures.all_spam.accuracy.value, figures.all_spam.cost) == (0.4, 12_000)
    assert (sum(figures.histogram.ham), sum(figures.histogram.spam)) == (6, 4)


def test_the_band_holds_what_lies_between_its_ends():
    band = TwoWay(TEN, COSTS).band
    assert (band.ham, band.spam, band.errors.hits, band.errors.trials) == (3, 2, 2, 3)
    assert band.cost == pytest.approx(100 * (1 + 5 * 0.2))


def test_worst_mistakes_come_worst_first_and_once_each():
    mistakes = TwoWay(scored(ham=[0.6, 0.97, 0.97, 0.1], spam=[0.7, 0.05, 0.99]), COSTS).mistakes
    found = [(one.label, round(one.p_spam, 2)) for one in mistakes]
    assert found == [("ham", 0.97), ("ham", 0.6), ("spam", 0.05), ("spam", 0.7)]


def test_one_class_has_no_curves_and_no_recall():
    figures = TwoWay(scored(ham=[0.1, 0.99], spam=[]), COSTS)
    assert (figures.roc, figures.operating_point.recall.value) == (None, None)
    assert figures.operating_point.ham_blocked.value == 0.5


def test_comparison_counts_only_disagreements():
    this = scored(ham=[0.1, 0.99], spam=[0.99] * 9 + [0.5])
    other = scored(ham=[0.1, 0.99], spam=[0.5] * 9 + [0.99])
    result = TwoModels(this, other, "eight", COSTS)
    assert (result.both_right, result.both_wrong) == (1, 1)
    assert (result.only_this_right, result.only_other_right) == (9, 1)
    assert result.p_value == pytest.approx(22 / 1024)
    assert result.significant


@pytest.mark.parametrize("abstain_below", [0.0, 0.6])
def test_three_classes_agree_with_scikit_learn(abstain_below):
    random = np.random.default_rng(0)
    probabilities = random.dirichlet([2, 0.7, 0.4], 300)
    truth = np.array([random.choice(3, p=row) for row in probabilities])
    called = np.array([row.argmax() if row.max() >= abstain_below else 3 for row in probabilities])

    ours = Classes(["a", "b", "c"], truth, probabilities, abstain_below)

    matrix = sk.confusion_matrix(truth, called, labels=range(4))[:3]
    assert [[*row.called, row.abstained] for row in ours.matrix] == matrix.tolist()
    for average, value in (("macro", ours.macro_recall), ("micro", ours.micro_recall.value)):
        assert value == pytest.approx(
            sk.recall_score(truth, called, labels=range(3), average=average)
        )
    precisions = sk.precision_score(truth, called, labels=range(3), average=None)
    assert [row.precision.value for row in ours.matrix] == pytest.approx(precisions)
