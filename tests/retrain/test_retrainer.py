import numpy as np
import pytest

from spamloop import Filter, Message
from spamloop.clock import ManualClock
from spamloop.retrain import candidate
from tests.synthetic import NEW_SPAM, SPAM, Traffic, trained


def run_loop(spam_filter, traffic, batches, **mix):
    for _ in range(batches):
        spam_filter.process(traffic.messages(250, **mix))
        traffic.answer(spam_filter)
        spam_filter.retrain()


def label_all(spam_filter, messages, label, reviewer="local"):
    spam_filter.process(messages)
    spam_filter.label_many({message.id: label for message in messages}, reviewer)


def test_the_loop_learns_spam_that_scores_below_the_band():
    traffic = Traffic()
    fresh = traffic.labelled(200, spam_rate=1, spam=NEW_SPAM)[0]
    with trained() as spam_filter:
        assert np.mean(spam_filter.probabilities(fresh) > 0.9) < 0.2
        run_loop(spam_filter, traffic, 6, spam=NEW_SPAM)
        assert np.mean(spam_filter.probabilities(fresh) > 0.9) > 0.7


def test_the_spam_rate_is_that_of_the_traffic_not_of_the_labels():
    with trained(spam_rate=0.5) as spam_filter:
        assert spam_filter.models()[0].spam_rate == pytest.approx(0.5, abs=0.05)
        run_loop(spam_filter, Traffic(), 4, spam_rate=0.03)
        assert spam_filter.status().model.spam_rate == pytest.approx(0.03, abs=0.02)


def test_volunteered_corrections_train_but_do_not_measure():
    traffic = Traffic()
    with trained(review={"budget": 0, "allowance": 0}) as spam_filter:
        missed = traffic.messages(30, spam_rate=1, spam=NEW_SPAM)
        label_all(spam_filter, missed, "spam")
        assert spam_filter.retrain().promoted
        assert spam_filter.probabilities([traffic.text(NEW_SPAM, 1)])[0] > 0.5
        assert spam_filter.estimate().labels == 0
        assert spam_filter.estimate().spam_rate.value is None


def test_with_nothing_new_the_model_stays():
    with trained() as spam_filter:
        result = spam_filter.retrain()
        assert (result.promoted, result.version) == (False, 1)
        assert "No new labels" in result.reason


def test_with_one_class_left_and_no_starter_the_model_stays():
    with trained(model={"starter": False}) as spam_filter:
        label_all(spam_filter, Traffic().messages(20, spam_rate=0), "ham")
        spam_filter.retract("import")
        result = spam_filter.retrain()
        assert (result.promoted, result.version) == (False, 1)
        assert "Only one class" in result.reason
        assert spam_filter.runs()[0].verdict == "refused"


def test_poisoned_labels_are_rejected_and_retracting_them_restores_the_model():
    traffic = Traffic()
    probe = [traffic.text(SPAM)]
    with trained() as spam_filter:
        before = spam_filter.probabilities(probe)[0]
        label_all(spam_filter, traffic.messages(80, spam_rate=1), "ham", "vandal")
        label_all(spam_filter, traffic.messages(80, spam_rate=0), "spam", "vandal")
        assert not spam_filter.retrain().promoted
        assert "rejected" in spam_filter.status().problems[0]
        assert spam_filter.retrain(force=True).promoted
        assert spam_filter.retract("vandal") == 160
        assert spam_filter.retrain().promoted
        assert spam_filter.probabilities(probe)[0] == pytest.approx(before, abs=0.02)


def test_a_rollback_restores_the_scores_and_the_scheduler_respects_it():
    clock, probe = ManualClock(), Traffic(1).labelled(20)[0]
    with trained(clock=clock) as spam_filter:
        before = spam_filter.probabilities(probe)
        run_loop(spam_filter, Traffic(), 1)
        assert (spam_filter.probabilities(probe) != before).any()
        assert spam_filter.rollback() == 1
        for _ in range(2):
            clock.advance(3_601)
            assert not spam_filter.tick().promoted
        assert (spam_filter.probabilities(probe) == before).all()


def test_a_failed_run_is_shown_without_its_text_and_the_model_serves_on(monkeypatch, caplog):
    def break_down(*_):
        raise MemoryError("a private text")

    with trained() as spam_filter:
        label_all(spam_filter, [Message("hello", "a")], "ham")
        monkeypatch.setattr(candidate, "build", break_down)
        with pytest.raises(MemoryError):
            spam_filter.retrain()
        assert "failed" in spam_filter.status().problems[0]
        assert "MemoryError" in caplog.text
        assert "private" not in caplog.text + spam_filter.runs()[0].reason
        assert spam_filter.process([Message("again")])[0].model_version == 1


def test_changing_the_kind_takes_effect_at_the_next_retraining(tmp_path):
    trained(tmp_path / "a.db").close()
    with Filter.open(tmp_path / "a.db", {"model": {"kind": "bayes"}}) as spam_filter:
        assert spam_filter.retrain().promoted
        assert spam_filter.status().model.kind == "bayes"
