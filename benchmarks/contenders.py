"""What the classifier's benchmarks share: the collection, and each contender trained one way."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks import corpora
from spamloop import Filter
from spamloop.text.duplicates import near_duplicate_groups

TRAINING_SIZE = 4000
PEER = "character SVM"

# Above zero is spam: for our models, that is p = 0.5.
Scores = Callable[[Sequence[str]], np.ndarray]


class Labelled(NamedTuple):
    texts: list[str]
    is_spam: np.ndarray
    groups: np.ndarray

    def rows(self, rows: np.ndarray) -> "Labelled":
        return Labelled([self.texts[row] for row in rows], self.is_spam[rows], self.groups[rows])

    def only(self, *, spam: bool) -> list[str]:
        return self.rows(np.flatnonzero(self.is_spam == spam)).texts


def collection() -> Labelled:
    corpus = corpora.collection()
    is_spam = np.array(corpus.labels) == "spam"
    return Labelled(list(corpus.texts), is_spam, near_duplicate_groups(corpus.texts))


def train(name: str, training: Labelled) -> Scores:
    """`name` is PEER or a kind of our model, as `spamloop train` gives it."""
    if name == PEER:
        grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        peer = make_pipeline(grams, LinearSVC(random_state=0))
        return peer.fit(training.texts, training.is_spam).decision_function
    spam_filter = Filter.open("sqlite://", {"model": {"kind": name}})
    spam_filter.train(training.texts, np.where(training.is_spam, "spam", "ham").tolist())
    return lambda texts: spam_filter.probabilities(texts) - 0.5


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")
