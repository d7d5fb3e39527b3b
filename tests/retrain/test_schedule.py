import threading

from spamloop import Filter
from spamloop.clock import ManualClock
from spamloop.retrain import schedule
from tests.synthetic import Traffic, trained


def add_labels(spam_filter, traffic, count):
    messages = traffic.messages(count)
    spam_filter.process(messages)
    spam_filter.label_many({message.id: traffic.truth[message.id] for message in messages})


def test_enough_new_labels_bring_a_retraining():
    traffic = Traffic()
    with trained(schedule={"after_labels": 10}) as spam_filter:
        add_labels(spam_filter, traffic, 9)
        assert spam_filter.tick() is None
        add_labels(spam_filter, traffic, 1)
        assert spam_filter.tick().version == 2
        assert spam_filter.tick() is None


def test_a_restart_does_not_postpone_the_interval(tmp_path):
    clock = ManualClock()
    with trained(tmp_path / "a.db", clock) as spam_filter:
        add_labels(spam_filter, Traffic(), 1)
    clock.advance(3_599)
    with Filter.open(tmp_path / "a.db", clock=clock) as restarted:
        assert restarted.tick() is None
        clock.advance(1)
        assert restarted.tick().promoted


def test_cron_replaces_the_interval_and_a_missed_run_is_reported(caplog):
    clock, traffic = ManualClock(0), Traffic()
    with trained(clock=clock, schedule={"cron": "0 3 * * *"}) as spam_filter:
        add_labels(spam_filter, traffic, 1)
        clock.advance(2 * 3_600)
        assert spam_filter.tick() is None
        clock.advance(3_600)
        assert spam_filter.tick().promoted
        assert spam_filter.status().problems == ()

        add_labels(spam_filter, traffic, 1)
        clock.advance(3 * 86_400)
        assert "1970-01-02T03:00:00Z was missed" in spam_filter.status().problems[0]
        assert spam_filter.tick().promoted
        assert [run.verdict for run in spam_filter.runs(2)] == ["promoted", "missed"]
        assert "1970-01-02T03:00:00Z" in caplog.text


def test_the_scheduler_polls_and_outlives_an_error(monkeypatch, caplog):
    monkeypatch.setattr(schedule, "POLL_SECONDS", 0.02)
    calls, called_again = [], threading.Event()

    def tick():
        calls.append(None)
        if len(calls) == 1:
            raise MemoryError("a private text")
        called_again.set()

    with schedule.polling(tick):
        assert called_again.wait(30)
    assert "MemoryError" in caplog.text
    assert "private" not in caplog.text


def test_status_says_when_nothing_releases_overdue_items():
    clock = ManualClock()
    with trained(clock=clock) as spam_filter:
        spam_filter.process(Traffic().messages(100))
        clock.advance(5 * 86_400)
        assert "overdue" in spam_filter.status().problems[0]
        spam_filter.tick()
        assert (spam_filter.status().problems, spam_filter.queue()) == ((), [])
