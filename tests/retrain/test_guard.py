"""The guard on real texts: wrong labels wait, and honest surprises get through."""

import shlex
from random import Random

import numpy as np
import pytest

from spamloop import Filter, Message
from spamloop.clock import ManualClock
from spamloop.files import read_labelled
from spamloop.storage import labels
from tests.retrain.test_retrainer import label_all
from tests.synthetic import SPAM, Traffic, trained
from tests.test_starter import BANK, sent

START = 1_700_000_000.0


@pytest.fixture(scope="module")
def collection(shared_data):
    file = read_labelled(shared_data / "SMSSpamCollection", notify=lambda _: None)
    pairs = list(zip(file.texts, file.labels, strict=True))
    Random(0).shuffle(pairs)
    return pairs


@pytest.fixture
def clock():
    return ManualClock(START)


@pytest.fixture
def on_collection(collection, clock):
    with Filter.open("sqlite://", clock=clock) as spam_filter:
        spam_filter.train(*zip(*collection[:2_000], strict=True))
        yield spam_filter


def as_messages(texts, prefix="m"):
    return [Message(text, f"{prefix}{number}") for number, text in enumerate(texts)]


def of_label(pairs, label):
    return [text for text, own in pairs if own == label]


def blocked(spam_filter, texts):
    return np.mean(spam_filter.probabilities(texts) >= spam_filter.thresholds()[1])


def fill_queue(spam_filter, pairs):
    for start in range(0, len(pairs), 100):
        spam_filter.process(as_messages([t for t, _ in pairs[start : start + 100]], f"{start}-"))
    return {item.id: dict(pairs)[item.text] for item in spam_filter.queue()}


def test_select_all_ham_is_rejected_and_the_remedy_works(on_collection, collection, clock):
    truths = fill_queue(on_collection, collection[2_000:4_000])
    clock.advance(60)
    on_collection.label_many(dict.fromkeys(truths, "ham"), "Jo Hasty")
    result = on_collection.retrain()
    assert not result.promoted
    assert "Jo Hasty from 2023-11-14T22:14:20Z to 2023-11-14T22:14:21Z" in result.reason
    remedy = shlex.split(result.reason.split("`")[1])
    assert remedy[:5] == ["spamloop", "review", "retract", "--reviewer", "Jo Hasty"]

    assert on_collection.retract("Jo Hasty", START + 60, START + 61) == len(truths) >= 45
    on_collection.label_many(truths, "careful")
    assert on_collection.retrain().promoted
    assert blocked(on_collection, of_label(collection[4_000:], "spam")) > 0.7


def test_honest_texts_labelled_spam_are_rejected(on_collection, collection):
    label_all(on_collection, as_messages(of_label(collection[2_000:], "ham")[:300]), "spam", "bot")
    result = on_collection.retrain()
    assert not result.promoted
    assert "Labels by bot" in result.reason


def test_wrong_labels_in_small_steps_add_up(on_collection, collection):
    spam, test = (of_label(part, "spam") for part in (collection[2_000:4_000], collection[4_000:]))
    before = blocked(on_collection, test)
    for step in range(8):
        label_all(on_collection, as_messages(spam[3 * step : 3 * step + 3], f"{step}-"), "ham")
        result = on_collection.retrain()
    assert not result.promoted
    assert blocked(on_collection, test) > before - 0.3


def test_honest_corrections_of_one_kind_of_text_get_through(on_collection, collection):
    wordings = [
        "FREE entry to our {} quiz night! Txt QUIZ to 80122 to claim your seat. 150p/msg",
        "Quiz night news: your {} prize awaits, claim it free. Txt QUIZ to 80122 now",
        "WIN at the {} quiz night. Reply QUIZ to 80122 for a free seat, or STOP to end",
        "Last call for the {} quiz night: text QUIZ to 80122 and claim a free entry",
    ]
    fresh, spam = [one.format("Friday") for one in wordings], of_label(collection[4_000:], "spam")
    on_collection.process(as_messages([text for text, _ in collection[2_000:3_000]], "t"))
    assert blocked(on_collection, fresh) == 1
    label_all(on_collection, as_messages([one.format("Monday") for one in wordings]), "ham")
    assert on_collection.retrain().promoted
    assert blocked(on_collection, fresh) == 0
    assert blocked(on_collection, spam) > 0.75


def test_twelve_wrong_labels_wait_until_they_are_confirmed(on_collection, collection):
    spam, test = (of_label(part, "spam") for part in (collection[2_000:3_000], collection[4_000:]))
    before, messages = blocked(on_collection, test), as_messages(spam)
    on_collection.process(messages)
    on_collection.label_many({one.id: "ham" for one in messages[:12]}, "careless")
    result = on_collection.retrain()
    assert not result.promoted
    assert "waits for confirmation" in result.reason
    assert "of the other campaigns that are blocked today" in result.reason
    assert blocked(on_collection, test) == before

    assert on_collection.retrain(force=True).promoted
    assert blocked(on_collection, test) < before - 0.03
    on_collection.label(messages[12].id, "ham", "careless")
    assert on_collection.retrain().promoted


def test_five_labels_keep_a_banks_fraud_alert_from_being_blocked(collection):
    alert = "URGENT: we blocked a £900 payment on your card. Reply YES or NO, or call 03069990123"
    with Filter.open("sqlite://") as spam_filter:
        spam_filter.train(*zip(*collection, strict=True))
        label_all(spam_filter, sent(BANK, sender="EXBANK"), "ham")
        assert spam_filter.retrain().promoted
        own, other = (spam_filter.explain(alert, sender=name) for name in ("EXBANK", "OTHER"))
    assert own.p_spam < 20 / 21 < other.p_spam


def test_with_only_the_starter_chat_labelled_spam_waits(collection):
    with Filter.open("sqlite://") as spam_filter:
        label_all(spam_filter, as_messages(of_label(collection, "ham")[:300]), "spam")
        result = spam_filter.retrain()
        assert not result.promoted
        assert "take for spam" in result.reason
        assert spam_filter.status().model.version == 0


@pytest.mark.parametrize(("kept", "promoted"), [(("ham", "spam"), False), (("ham",), True)])
def test_a_first_queue_of_all_ham_waits_only_if_the_traffic_has_spam(collection, kept, promoted):
    with Filter.open("sqlite://") as spam_filter:
        queued = fill_queue(spam_filter, [pair for pair in collection[:900] if pair[1] in kept])
        spam_filter.label_many(dict.fromkeys(queued, "ham"), "hasty")
        result = spam_filter.retrain()
    assert (result.promoted, "--reviewer hasty" in result.reason) == (promoted, not promoted)


def test_a_lone_outlier_gets_a_second_look_until_it_is_labelled_again():
    def doubted():
        with spam_filter.database.read() as connection:
            return labels.doubted(connection)

    traffic = Traffic()
    with trained() as spam_filter:
        label_all(spam_filter, [Message(traffic.text(SPAM, 1), "slip")], "ham")
        spam_filter.process(traffic.messages(300))
        traffic.truth["slip"] = "ham"
        traffic.answer(spam_filter)
        assert spam_filter.retrain().promoted
        assert doubted() == [1]
        spam_filter.label("slip", "ham", "second reviewer")
        assert doubted() == []
