import numpy as np

from spamloop.model.splits import assign_folds, duplicate_free_split, random_split


def test_a_random_split_uses_each_row_once():
    training, test = random_split(10, 7, seed=1)
    assert len(training) == 7
    assert sorted([*training, *test]) == list(range(10))


def test_no_group_spans_a_duplicate_free_split():
    groups = np.random.default_rng(0).integers(300, size=1000)
    training, test = duplicate_free_split(groups, 700, seed=1)
    assert 695 <= len(training) <= 700
    assert sorted([*training, *test]) == list(range(1000))
    assert not set(groups[training]) & set(groups[test])


def test_a_text_keeps_its_fold_as_others_are_added():
    texts = [f"text {number}" for number in range(1000)]
    rows, is_spam = np.arange(1000), np.arange(1000) % 3 == 0
    folds = assign_folds(texts, rows, is_spam, seed=0)
    assert (folds[:600] == assign_folds(texts[:600], rows[:600], is_spam[:600], seed=0)).all()
    assert np.bincount(folds).min() > 150


def test_two_groups_of_a_class_fall_in_two_folds():
    groups = np.array([5, 5, 6, 7, 8])
    folds = assign_folds(list("abcde"), groups, groups < 7, seed=0)
    assert folds[0] == folds[1] != folds[2]
    assert folds[3] != folds[4]
