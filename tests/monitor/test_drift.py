from random import Random

from spamloop import Message
from spamloop.clock import ManualClock
from tests.synthetic import HAM, NEW_SPAM, Traffic, trained


def test_an_alarm_needs_no_labels_and_brings_retraining_forward():
    clock, traffic = ManualClock(), Traffic()
    with trained(clock=clock) as spam_filter:
        spam_filter.process(traffic.messages(600))
        clock.advance(1)
        assert spam_filter.tick() is None
        spam_filter.process(traffic.messages(300, spam=NEW_SPAM))
        assert spam_filter.tick() is not None
        assert spam_filter.runs()[0].trigger == "alarm"
        assert "Drift alarm" in spam_filter.status().problems[-1]
        overview = spam_filter.overview()
        assert "novel words" in {alarm.signal for alarm in overview.alarms}
        assert 500 <= overview.recent.first <= 700
        assert not overview.enough_labels


def test_an_alarm_moves_budget_from_the_band_to_the_audit():
    def audited(alarm):
        traffic = Traffic()
        with trained() as spam_filter:
            doubtful = traffic.scoring(spam_filter, 0.5, 0.95, 1_000)
            spam_filter.process(traffic.messages(200, spam=NEW_SPAM))
            before = len(spam_filter.queue(reason="audit"))
            if alarm:
                spam_filter.tick()
            spam_filter.process(map(Message, doubtful))
            return len(spam_filter.queue(reason="audit")) - before

    assert audited(alarm=True) >= audited(alarm=False) + 4


def test_labels_that_contradict_confident_scores_raise_an_alarm():
    traffic = Traffic()
    with trained() as spam_filter:
        spam_filter.process(traffic.messages(400))
        rng = Random(0)
        spam_filter.label_many({i.id: rng.choice(["ham", "spam"]) for i in spam_filter.queue()})
        spam_filter.tick()
        assert spam_filter.status().alarm.signal == "errors"


def test_the_overview_names_rising_words_and_disguises():
    traffic = Traffic()
    with trained() as spam_filter:
        spam_filter.process(traffic.messages(300))
        spam_filter.process([Message(f"{traffic.text(HAM)} 𝐛𝐨𝐧𝐮𝐬") for _ in range(300)])
        overview = spam_filter.overview()
    assert (overview.rising_words[0].name, overview.rising_words[0].after) == ("bonus", 1.0)
    assert (overview.disguises[0].name, overview.disguises[0].rising) == ("styled", True)
    assert sum(stretch.last - stretch.first + 1 for stretch in overview.stretches) == 600
