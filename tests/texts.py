"""Texts and a model that the tests of the reader and of the model share."""

import numpy as np
import pytest

from spamloop.config import ModelSettings
from spamloop.datasets import starter, written
from spamloop.datasets.corpus import builtin_corpus
from spamloop.model.training import Sample, train


@pytest.fixture(scope="session")
def examples():
    """Model-written texts, and which are spam."""
    corpus = builtin_corpus()
    return list(corpus.texts[:1200]), np.array(corpus.labels[:1200]) == "spam"


@pytest.fixture(scope="session")
def default_model(examples):
    return train(ModelSettings(), Sample.labelled(*examples, np.arange(len(examples[0]))))[0]


@pytest.fixture(scope="session")
def sms(shared_data):
    """The real collection's texts, and which are spam."""
    lines = (shared_data / "SMSSpamCollection").read_text("utf-8").rstrip("\n").split("\n")
    labels, texts = zip(*(line.split("\t", 1) for line in lines), strict=True)
    return list(texts), np.array(labels) == "spam"


@pytest.fixture
def few_written(monkeypatch):
    """A starter is quickly fitted on a part of the model-written texts."""
    monkeypatch.setattr(starter, "_written", lambda folders: written.read()[::6])
