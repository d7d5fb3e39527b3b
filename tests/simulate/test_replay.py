import pytest

from spamloop import Filter, Message
from spamloop.clock import ManualClock
from spamloop.datasets.corpus import builtin_corpus
from spamloop.simulate import replay as module
from spamloop.simulate.replay import IN_MEMORY, replay
from spamloop.simulate.reviewer import ReviewerSettings

START, MINUTE, HOUR, YEAR = 1_600_000_000.0, 60, 3600, 365 * 86_400
HOLD_ALL = {"routing": {"band": (0.0, 1.0)}, "review": {"budget": 1.0, "audit_share": 0.0}}
TEXTS = ("are we still on for lunch", "the plumber comes at noon", "grandma sends her love to all")


@pytest.fixture
def opened():
    clock, corpus = ManualClock(START), builtin_corpus()
    with Filter.open(IN_MEMORY, HOLD_ALL, clock=clock) as spam_filter:
        spam_filter.train(corpus.texts[::50], corpus.labels[::50])
        yield spam_filter, clock


def test_a_log_of_years_is_answered_learnt_and_expired_on_time(opened, monkeypatch):
    spam_filter, clock = opened
    ticks, tick = [], spam_filter.tick
    monkeypatch.setattr(spam_filter, "tick", lambda **given: ticks.append(1) or tick(**given))
    messages = [
        Message(text, f"m{year}", "+447700900123", START + year * YEAR, "acme", "+447700900456")
        for year, text in enumerate(TEXTS, 1)
    ]
    slow = ReviewerSettings(delay_minutes=40)
    table = replay(spam_filter, clock, messages, ["ham", None, "ham"], slow)

    assert table["route"].to_list() == ["review"] * 3
    assert table["answer"].to_list() == ["ham", None, None]
    assert table["folder"].is_null().to_list() == [False, False, True]
    assert spam_filter.message("m2").received_at == START + 2 * YEAR
    assert spam_filter.message("m2").sender == "+447700900123"
    answered, expired = spam_filter.outcomes()
    assert (answered.id, answered.at) == ("m1", START + YEAR + 40 * MINUTE)
    assert (expired.id, expired.cause) == ("m2", "expiry")
    assert expired.at == pytest.approx(START + 2 * YEAR + 24 * HOUR, abs=2)
    runs = spam_filter.runs()
    assert START + YEAR + HOUR in [run.at for run in runs if run.verdict != "skipped"]
    assert "missed" not in {run.verdict for run in runs}
    assert len(ticks) < 10


def test_a_burst_is_over_before_the_reviewer_answers(opened):
    corpus = builtin_corpus()
    burst = [Message(text, sent_at=START + at) for at, text in enumerate(corpus.texts[:600])]
    sizes = []
    table = replay(*opened, burst, corpus.labels[:600], on_progress=sizes.append)
    assert sizes == [250, 250, 100]
    assert table["answer"].count() == 0


def test_a_long_log_has_a_bounded_number_of_retrainings(opened, monkeypatch):
    monkeypatch.setattr(module, "_LONG_LOG", 50)
    monkeypatch.setattr(module, "_MOST_STEPS", 50)
    monkeypatch.setattr(module, "_MOST_RETRAININGS", 5)
    sizes = []
    hourly = [Message("hello", sent_at=START + HOUR * at) for at in range(1, 201)]
    replay(*opened, hourly, on_progress=sizes.append)
    assert len(sizes) <= 50
    assert len(opened[0].runs(None)) < 25
