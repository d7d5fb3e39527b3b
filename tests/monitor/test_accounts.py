import shlex

import pytest

from spamloop import Filter, Message
from spamloop.cli import main
from spamloop.clock import DAY, HOUR, ManualClock
from spamloop.monitor import drift
from spamloop.monitor.notices import Told, new_notices
from spamloop.storage import totals
from tests.storage.helpers import HAM, SPAM


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def f(clock, tmp_path):
    with Filter.open(tmp_path / "a.db", clock=clock) as spam_filter:
        yield spam_filter


def codes(account, count, **fields):
    texts = (f"Your verification code is {100_000 + 37 * n}" for n in range(count))
    return [Message(text, account=account, **fields) for text in texts]


def floods(f):
    return [problem for problem in f.status().problems if "one-time codes" in problem]


def test_a_small_bad_account_comes_before_a_large_one_with_more_blocked(f):
    f.add_rule("block", contains="WINNER")
    f.process([Message(HAM, account="big")] * 400 + [Message(SPAM, account="big")] * 12)
    f.process([Message(SPAM, account="Trial 9")] * 8 + [Message(HAM, account="quiet")] * 500)
    assert [one.account for one in f.accounts()] == ["Trial 9", "big", "quiet"]
    assert [one.account for one in f.accounts(search="trial")] == ["Trial 9"]
    (sly,) = f.process([Message("Is this still your number, dear friend of mine?", account="sly")])
    f.report_spam("Is this still your number, dear friend of mine?", "+447700900123")
    f.label(sly.id, "spam")
    first = f.accounts()[0]
    assert (first.account, first.reports, first.labels, first.spam_labels) == ("sly", 1, 1, 1)


def test_a_flood_of_codes_is_told_once_and_the_rule_that_it_offers_answers_it(f, clock, tmp_path):
    told = Told()

    def notices():
        f.tick()
        with f.database.read() as connection:
            found = list(new_notices(connection, told, f.config, clock.now()))
        return [one for one in found if "codes" in one.title]

    for _ in range(6):
        f.process(codes("bank", 150) + codes("Bob's app", 4))
        assert notices() == floods(f) == []
        clock.advance(HOUR + 1)
    f.process(codes("bank", 150) + codes("Bob's app", 160))
    (notice,), (problem,) = notices(), floods(f)
    assert notice.body == problem
    assert "Bob's app sent 160 one-time codes in an hour, against about 4 before" in problem
    f.process(codes("Bob's app", 60))
    assert notices() == []
    assert [(one.account, one.flood) for one in f.accounts()] == [
        ("Bob's app", True),
        ("bank", False),
    ]

    assert main([*shlex.split(problem.split("`")[1])[1:], "--db", str(tmp_path / "a.db")]) == 0
    assert [rule.in_words() for rule in f.rules()] == ["limit account Bob's app to 50 an hour"]
    assert floods(f) == []


def test_a_daily_rush_of_codes_is_news_only_once(f, clock):
    f.process([Message(HAM, account="school")])
    for count in (1, 0, 0):
        clock.advance(DAY + 60)
        f.process(codes("school", 200))
        f.tick()
        assert len(floods(f)) == count


def test_a_log_read_in_a_moment_is_no_flood(f, clock):
    f.process(
        one
        for hour in range(-48, 0)
        for one in codes("bank", 10, sent_at=clock.now() + hour * HOUR)
    )
    f.tick()
    assert floods(f) == []


def test_the_totals_follow_the_traffic_when_nothing_ticks(f, monkeypatch):
    monkeypatch.setattr(totals, "LONGEST", 200)
    monkeypatch.setattr(drift, "_MOST_UNTOTALLED", 300)
    for _ in range(8):
        f.process([Message(HAM, account="acme")] * 100)
    with f.database.read() as connection:
        assert totals.rolled_up_to(connection) == 500
    assert [one.messages for one in f.accounts()] == [800]
