from collections import Counter
from datetime import UTC, datetime

import pytest

from spamloop import Filter, Message
from spamloop.clock import ManualClock
from spamloop.datasets.corpus import builtin_corpus
from spamloop.simulate import replay as module
from spamloop.simulate.replay import IN_MEMORY, replay
from spamloop.simulate.reviewer import ReviewerSettings

START, MINUTE, HOUR, YEAR = 1_600_000_000.0, 60, 3600, 365 * 86_400
HOLD_ALL = {"routing": {"band": (0.0, 1.0)}, "review": {"budget": 1.0, "audit_share": 0.0}}
HOLD_ALL["costs"] = {"delayed_ham": 1e-9}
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
    monkeypatch.setattr(spam_filter, "tick", lambda: ticks.append(1) or tick())
    messages = [
        Message(text, f"m{year}", "+447700900123", START + year * YEAR, "acme", "+447700900456")
        for year, text in enumerate(TEXTS, 1)
    ]
    slow = ReviewerSettings(delay_minutes=40)
    table = replay(spam_filter, clock, messages, ["ham", None, "ham"], slow)

    assert table["route"].to_list() == ["review"] * 3
    assert table["answer"].to_list() == ["ham", None, "ham"]
    assert table["delivered_after"].to_list() == [40 * MINUTE, 24 * HOUR, 40 * MINUTE]
    assert spam_filter.message("m2").received_at == START + 2 * YEAR
    assert spam_filter.message("m2").sender == "+447700900123"
    answered, expired, _ = spam_filter.outcomes()
    assert (answered.id, answered.at) == ("m1", START + YEAR + 40 * MINUTE)
    assert (expired.id, expired.cause) == ("m2", "expiry")
    assert expired.at == START + 2 * YEAR + 24 * HOUR
    runs = spam_filter.runs()
    assert any(0 < run.at - START - YEAR <= HOUR for run in runs if run.verdict != "skipped")
    assert "missed" not in {run.verdict for run in runs}
    assert len(ticks) < 10
    # Nobody missed the retrainings after the replay's end, until a scheduler has begun.
    for missed in (0, 1):
        clock.advance(YEAR)
        tick()
        assert [run.verdict for run in spam_filter.runs()].count("missed") == missed


def test_each_hold_ends_at_its_own_deadline_even_after_the_last_message():
    clock, corpus = ManualClock(START), builtin_corpus()
    burst = [Message(text, sent_at=START + at) for at, text in enumerate(corpus.texts[::18])]
    sizes = []
    with Filter.open(IN_MEMORY, HOLD_ALL | {"costs": {}}, clock=clock) as spam_filter:
        table = replay(spam_filter, clock, burst, on_progress=sizes.append)
        assert len(spam_filter.outcomes()) == len(burst)
    assert sizes == [250, 59]
    held = table.filter(route="review", cause="score", folder="inbox")
    assert len(held) > 100
    deadlines = [min(HOUR * p / (2 * (1 - p)), 24 * HOUR) for p in held["p_spam"]]
    assert held["delivered_after"].to_list() == pytest.approx(deadlines, abs=0.01)
    assert table.filter(folder="spam")["delivered_after"].is_null().all(ignore_nulls=False)


@pytest.mark.parametrize(
    ("hours", "worked"), [((9, 13), {9, 10, 11, 12}), ((22, 2), {22, 23, 0, 1})]
)
def test_the_reviewer_keeps_to_hours_weekdays_and_capacity(opened, hours, worked):
    spam_filter, clock = opened
    friday, corpus = datetime(2026, 1, 2, tzinfo=UTC).timestamp(), builtin_corpus()
    sent = [
        Message(text, sent_at=friday + 24 * HOUR * (at // 20) + 5 * HOUR)
        for at, text in enumerate(corpus.texts[1:81])
    ]
    person = ReviewerSettings(per_day=8, hours=hours, days=5)
    table = replay(spam_filter, clock, sent, ["ham"] * len(sent), person)
    times = [spam_filter.history(id)[0].at for id in table.drop_nulls("answer")["id"]]
    assert {datetime.fromtimestamp(at, UTC).hour for at in times} == worked
    shifts = (datetime.fromtimestamp(at - hours[0] * HOUR, UTC).strftime("%a") for at in times)
    assert Counter(shifts) == {"Fri": 8, "Mon": 8}


def test_a_long_log_has_a_bounded_number_of_retrainings(opened, monkeypatch):
    monkeypatch.setattr(module, "_LONG_LOG", 50)
    monkeypatch.setattr(module, "_MOST_STEPS", 50)
    monkeypatch.setattr(module, "_MOST_RETRAININGS", 5)
    sizes = []
    hourly = [Message("hello", sent_at=START + HOUR * at) for at in range(1, 201)]
    replay(*opened, hourly, on_progress=sizes.append)
    assert len(sizes) <= 50
    assert len(opened[0].runs(None)) < 25
