import math
import threading

import numpy as np
import pytest

from spamloop import Filter, Message, SpamloopError, active
from spamloop.errors import InputError
from spamloop.model.version import FEATURE_VERSIONS
from tests.synthetic import Traffic, trained


@pytest.fixture
def spam_filter():
    with trained() as opened:
        yield opened


def test_without_a_model_the_error_names_the_remedy(tmp_path):
    with Filter.open(tmp_path / "new.db", {"model": {"starter": False}}) as empty:
        with pytest.raises(SpamloopError, match="spamloop train"):
            empty.process([Message("hello")])
        assert empty.status().messages == 0
        assert not empty.retrain().promoted


@pytest.mark.parametrize("kind", ["default", "eight", "bayes"])
def test_invariants_of_every_kind_of_model(kind):
    texts = [*Traffic().labelled(20)[0], "", "fr33 prize 0123", "😀"]
    with trained(model={"kind": kind}) as one, trained(model={"kind": kind}) as same_seed:
        scores = one.probabilities(texts)
        assert scores.dtype == np.float64
        assert one.status().messages == 0
        assert scores == pytest.approx([one.probabilities([text])[0] for text in texts])
        assert (scores == same_seed.probabilities(texts)).all()
        assert [d.p_spam for d in one.process(map(Message, texts))] == pytest.approx(scores)
        for text, score in zip(texts, scores, strict=True):
            explanation = one.explain(text)
            total = explanation.baseline + sum(reason.weight for reason in explanation.reasons)
            assert 1 / (1 + math.exp(-total)) == pytest.approx(score, abs=1e-4)


def test_empty_batches_are_fine(spam_filter):
    assert spam_filter.process([]) == []
    assert spam_filter.probabilities([]).shape == (0,)


def test_a_made_up_id_never_takes_a_senders(spam_filter):
    spam_filter.process([Message("one", "sl-2")])
    (second,) = spam_filter.process([Message("two")])
    assert spam_filter.message(second.id).text == "two"
    assert spam_filter.message("sl-2").text == "one"


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        (["bare text"], "Message"),
        (Message("alone"), "list"),
        ([Message("fine"), Message(None)], "position 1 is NoneType"),
        ([Message("fine"), Message("x" * 100_001)], "limit is 100,000"),
        ([Message("fine", "i" * 257)], "limit is 256"),
    ],
)
def test_a_bad_batch_is_refused_whole(spam_filter, messages, cause):
    with pytest.raises(InputError, match=cause):
        spam_filter.process(messages)
    assert spam_filter.status().messages == 0


@pytest.mark.parametrize(
    ("texts", "labels", "cause"),
    [
        (list("abcdefgh"), ["ham"] * 8, "Only one class"),
        (["a", "b"], ["ham", "spam"], "Too few labels"),
        (["a", "b"], ["ham"], "2 texts but 1 labels"),
        (["a"], ["junk"], "'junk'"),
    ],
)
def test_unusable_training_data_is_refused_and_not_stored(texts, labels, cause):
    with Filter.open("sqlite://") as empty:
        with pytest.raises(SpamloopError, match=cause):
            empty.train(texts, labels)
        assert empty.examples() == ([], [])


def test_training_twice_on_a_file_stores_it_once(spam_filter):
    assert spam_filter.train(*Traffic("seed set").labelled(500)).version == 2
    assert len(spam_filter.examples()[0]) == 500


def test_a_new_version_is_picked_up_without_reopening(tmp_path):
    with trained(tmp_path / "a.db") as scorer, Filter.open(tmp_path / "a.db") as trainer:
        assert scorer.process([Message("one")])[0].model_version == 1
        trainer.train(*Traffic().labelled(50))
        assert scorer.process([Message("two")])[0].model_version == 2


def test_a_model_of_other_features_is_rebuilt_from_the_labels(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setitem(FEATURE_VERSIONS, "default", -1)
        with trained(tmp_path / "a.db") as old:
            before = old.probabilities(["hello"])
    active.load.cache_clear()  # A new release runs in a new process.
    with Filter.open(tmp_path / "a.db") as new:
        assert new.probabilities(["hello"]) == pytest.approx(before)
        assert [model.active for model in new.models()] == [False, True]
        assert new.rollback() == 1
        assert new.probabilities(["hello"]) == pytest.approx(before)


def test_threads_share_one_filter(tmp_path):
    messages = Traffic().messages(200)
    with trained(tmp_path / "a.db") as shared:
        answers = []

        def send():
            answers.append(
                [d for i in range(0, 200, 20) for d in shared.process(messages[i:][:20])]
            )

        threads = [threading.Thread(target=send) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert answers == [answers[0]] * 4
        assert shared.status().messages == 200
