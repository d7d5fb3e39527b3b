from random import Random

import numpy as np
import pytest

from spamloop.config import ModelSettings
from spamloop.model.softmax import ABSTAINED, class_probabilities, decide

TOPICS = (
    ["dinner", "home", "tonight", "love", "later", "mum", "sleep", "bus"],
    ["ringtone", "weekly", "offer", "club", "games", "chart", "polyphonic", "subscribe"],
    ["account", "locked", "verify", "bank", "password", "suspended", "login", "urgent"],
)


@pytest.mark.parametrize("kind", ["default", "bayes"])
def test_names_clear_cases_and_abstains_where_two_labels_are_given_to_the_same_kind(kind):
    random, topics = Random(0), [0, 1, 2] * 80
    texts = [" ".join(random.sample(TOPICS[topic], 4)) for topic in topics]
    classes = np.array([random.choice([2, 3]) if topic == 2 else topic for topic in topics])
    given = texts, classes, np.arange(len(texts))
    asked = [" ".join(words[:4]) for words in TOPICS]

    probabilities = class_probabilities(ModelSettings(kind=kind), *given, asked)

    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert decide(probabilities, abstain_below=0.8).tolist() == [0, 1, ABSTAINED]
