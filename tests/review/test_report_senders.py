"""7726 takes a report as two messages: the text, and then its sender."""

import pytest

from spamloop import Filter, Message
from spamloop.clock import ManualClock

QUIET = {"routing": {"band": [1.0, 1.0]}, "review": {"audit_share": 0.0}, "region": "GB"}
TEXT = "Hi mum, I dropped my phone in the bath and need you to pay a bill for me today"
ME, SCAMMER, OTHER = "+447700900555", "+447700900123", "+447700900124"


@pytest.fixture
def clock():
    return ManualClock(1_000_000.0)


@pytest.fixture
def quiet(tmp_path, clock):
    with Filter.open(tmp_path / "a.db", QUIET, clock=clock) as spam_filter:
        yield spam_filter


@pytest.mark.parametrize(
    ("second", "sender"),
    [(SCAMMER, SCAMMER), ("It was from 07700 900123.", "07700 900123"), ("EXLOAN", "EXLOAN")],
)
def test_the_sender_joins_the_report_and_is_erased_with_it(quiet, tmp_path, second, sender):
    first = quiet.report_spam(TEXT, ME)
    theirs = quiet.report_spam("Win a prize at bad.example", OTHER)
    assert quiet.report_spam(second, "07700900555") == quiet.report_spam(second, ME) == first
    assert {item.id for item in quiet.queue()} == {first.id, theirs.id}
    assert [quiet.message(one.id).sender for one in (first, theirs)] == [sender, None]
    quiet.label(first.id, "spam")
    assert quiet.process([Message(TEXT + "!", sender=sender)])[0].route == "spam"
    quiet.erase(quiet.messages()[0].id)
    quiet.erase(first.id)
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("a.db*"))
    assert sender.encode() not in stored and ME.encode() not in stored


def test_the_report_moves_to_that_senders_copy(address):
    with Filter.open(address, QUIET) as quiet:
        quiet.process([Message(TEXT, "theirs", SCAMMER), Message(TEXT, "son", OTHER)])
        quiet.label("son", "ham")
        assert quiet.report_spam(TEXT, ME).state == "labelled"
        completed = quiet.report_spam(SCAMMER, ME)
        assert (completed.id, completed.state) == ("theirs", "queued")
        assert [item.id for item in quiet.queue(reason="reported")] == ["theirs"]


def test_other_short_texts_are_reports_of_their_own(quiet, clock):
    ids = [quiet.report_spam(text, ME).id for text in (TEXT, "Hello", f"Call {SCAMMER}")]
    clock.advance(2 * 86_400)
    assert len({*ids, quiet.report_spam(OTHER, ME).id}) == 4
