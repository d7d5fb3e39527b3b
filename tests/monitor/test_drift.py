import numpy as np
import pytest

from spamloop import Message
from spamloop.clock import ManualClock
from spamloop.monitor import drift
from spamloop.monitor.sample import Watched
from spamloop.monitor.scan import Scan
from spamloop.records import Flag
from spamloop.storage.traffic import Arrival
from tests.synthetic import HAM, NEW_SPAM, SPAM, Traffic, trained

OPPOSITE = {"ham": "spam", "spam": "ham"}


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


def test_labels_that_contradict_the_scores_raise_an_alarm_until_they_are_retracted():
    traffic = Traffic()
    with trained() as spam_filter:
        spam_filter.process(traffic.messages(400))
        spam_filter.label_many(
            {i.id: OPPOSITE[traffic.truth[i.id]] for i in spam_filter.queue()}, "tired"
        )
        assert spam_filter.overview().state == "changed"
        assert spam_filter.status().alarm.signal == "errors"
        spam_filter.retract("tired")
        assert spam_filter.status().alarm is None
        assert spam_filter.overview().state == "steady"


def test_bulks_raise_no_alarm():
    traffic = Traffic()
    with trained() as spam_filter:
        for _ in range(4):
            spam_filter.process(Message(t) for t in traffic.labelled(125)[0] for _ in range(8))
            spam_filter.tick()
        assert spam_filter.overview().alarms == []


def test_a_daily_rhythm_is_learnt_and_hides_no_wave():
    clock, traffic = ManualClock(), Traffic()
    with trained(clock=clock, spam_rate=0.1) as spam_filter:
        monitors = drift.Monitors(spam_filter.database)

        def day(by_day=SPAM, share=0.05):
            for spam, rate in [(by_day, share)] * 3 + [(SPAM, 0.6)]:
                spam_filter.process(traffic.messages(100, rate, spam))
                monitors.check(clock.now())
                clock.advance(6 * 3600)

        for _ in range(6):
            day()
        # The first nights are news.
        assert 0 < spam_filter.status().alarm.message <= 3 * 400
        day(NEW_SPAM, 0.3)
        assert spam_filter.overview().episodes[-1].first == pytest.approx(6 * 400, abs=50)


def test_a_window_that_holds_two_nights_is_no_change():
    # At 600 a day, the longest window runs from the start of one night to the end of the next.
    rng, hours = np.random.default_rng(0), np.arange(8 * 600) / 25
    flags = (rng.random(len(hours)) < np.where(hours % 24 < 16, 0.04, 0.6)) * int(Flag.SPAM_LIKE)
    rows = [Arrival(n + 1, 3_600 * hours[n], flags[n], 1, "", n + 1) for n in range(len(hours))]
    found = Scan(Watched.of(rows), {}, 0, 0.0).raised(0, [])
    assert 0 < max(one.alarm.message for one in found) <= 3 * 600


def test_traffic_is_not_compared_with_texts_that_were_erased():
    clock, traffic = ManualClock(), Traffic()
    with trained(clock=clock, privacy={"retention_days": 1.0}) as spam_filter:
        spam_filter.process(traffic.messages(1_000))
        clock.advance(2 * 86_400)
        spam_filter.tick()
        spam_filter.process(traffic.messages(300))
        overview = spam_filter.overview()
    assert (overview.state, overview.rising_words) == ("steady", [])


def test_the_baseline_kept_in_memory_gives_the_alarms_of_one_read_afresh():
    def alarms(afresh):
        traffic, found = Traffic(), []
        with trained() as spam_filter:
            monitors = drift.Monitors(spam_filter.database)
            for spam in [SPAM] * 3 + [NEW_SPAM] * 2:
                spam_filter.process(traffic.messages(170, spam=spam))
                found += (drift.Monitors(spam_filter.database) if afresh else monitors).check(0.0)
        return found

    assert alarms(afresh=False) == alarms(afresh=True) != []


def test_a_flood_is_read_as_a_sample(monkeypatch):
    monkeypatch.setattr(drift, "_MOST_NEW_IF_THOROUGH", 1_000)
    traffic = Traffic()
    with trained() as spam_filter:
        spam_filter.process(traffic.messages(3_000) + traffic.messages(1_000, spam=NEW_SPAM))
        (episode,) = spam_filter.overview().episodes
    assert episode.first == pytest.approx(3_000, abs=100)
    assert episode.size == pytest.approx(200, rel=0.3)


def test_the_overview_names_rising_words_and_disguises():
    traffic = Traffic()
    with trained() as spam_filter:
        spam_filter.process(traffic.messages(300))
        spam_filter.process([Message(f"{traffic.text(HAM)} 𝐛𝐨𝐧𝐮𝐬") for _ in range(300)])
        overview = spam_filter.overview()
    assert (overview.rising_words[0].name, overview.rising_words[0].after) == ("bonus", 1.0)
    assert (overview.disguises[0].name, overview.disguises[0].rising) == ("styled", True)
    assert sum(stretch["last"] - stretch["first"] + 1 for stretch in overview.stretches) == 600
