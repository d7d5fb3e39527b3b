import random
import re
import sqlite3
from contextlib import closing

import pytest

from spamloop import Filter, Message
from spamloop.errors import StorageUnavailableError
from tests.storage.helpers import HAM, contents, run_sql, unlike

DAY = 86_400
RETENTION = {"privacy": {"retention_days": 7.0}}


def secrets(count):
    """Texts of many lengths, each with a number that nothing else in the database has."""
    lengths = random.Random(0).choices([1, 3, 8, 20, 400], [9, 9, 9, 3, 0.2], k=count)
    return [Message(f"<<{n}>> and so on " * length, f"m{n}") for n, length in enumerate(lengths)]


def secrets_left(address):
    return {int(number) for number in re.findall(rb"<<(\d+)>> and", contents(address))}


def test_an_erased_text_and_sender_are_gone_and_the_rest_stays(f, address):
    (decision,) = f.process([Message("the code is 4417 " * 900, "a", "+447700900123")])
    f.label("a", "ham")
    assert b"code is 4417" in contents(address)
    f.erase("a")
    assert not re.search(rb"code is 4417|447700900123", contents(address))
    stored = f.message("a")
    assert (stored.text, stored.sender, stored.label) == (None, None, "ham")
    assert f.process([Message("the code is 4417", "a")]) == [decision]
    assert not any("4417" in text for text in f.examples()[0])


PERSONAL = rb"447700900|parcel-fee|Your parcel"


def reported_scam(f):
    text = "Your parcel waits: parcel-fee.example.com/pay or +447700900777"
    f.process([Message(text, "a", "+447700900123", recipient="+447700900456")])
    f.report_spam(text, reporter="+447700900555")


def test_erasure_covers_the_recipient_the_contacts_and_the_reporter(f, address):
    reported_scam(f)
    assert all(each in contents(address) for each in (b"900456", b"host:parcel", b"900555"))
    f.erase("a")
    assert not re.search(PERSONAL, contents(address))
    assert run_sql(address, "SELECT signals FROM messages WHERE id = 'a'") == [(None,)]


def test_a_limit_on_labelled_texts_leaves_no_text_at_all(opened, address, clock):
    f = opened({"privacy": {"retention_days": 7.0, "labelled_days": 30.0}})
    examples = f.examples()
    reported_scam(f)
    f.label("a", "spam")
    f.report_spam("Your parcel is elsewhere and matches nothing", reporter="+447700900556")
    clock.advance(29 * DAY)
    f.tick()
    assert f.message("a").text
    assert not re.search(rb"90055[56]|elsewhere", contents(address))
    clock.advance(DAY + 1)
    f.tick()
    assert not re.search(PERSONAL, contents(address))
    assert run_sql(address, "SELECT count(text) FROM messages") == [(0,)]
    assert (f.message("a").label, f.examples()) == ("spam", ([], []))
    assert f.process([Message(HAM)])
    f.train(*examples)
    assert f.examples() == examples


def test_a_message_that_is_reported_late_leaves_the_queue_with_its_text(opened, clock):
    opened({"review": {"budget": 0.0, "allowance": 0}}).process([Message(HAM, "a")])
    f = opened(RETENTION)
    clock.advance(7 * DAY - 60)
    f.report_spam(HAM)
    assert [item.id for item in f.queue()] == ["a"]
    clock.advance(120)
    f.tick()
    assert f.queue() == []


def test_a_label_that_is_set_aside_keeps_its_text(opened, clock):
    f = opened(RETENTION)
    f.process([Message(HAM, "a")])
    f.label("a", "ham")
    f.retrain(force=True)
    f.rollback()
    clock.advance(8 * DAY)
    f.tick()
    f.restore_labels("local")
    assert f.examples()[0][-1] == HAM


def test_erasing_many_one_by_one_leaves_no_copy_in_the_file(f, address):
    f.process(secrets(120))
    erased = random.Random(0).sample(range(120), 80)
    for number in erased:
        f.erase(f"m{number}")
    assert secrets_left(address) == set(range(120)) - set(erased)


def test_erasing_a_held_message_releases_it(holding):
    holding.process([Message(HAM, "a")])
    holding.erase("a")
    assert holding.queue() == []
    assert [(outcome.id, outcome.folder) for outcome in holding.outcomes()] == [("a", "inbox")]


def test_retention_erases_only_old_unlabelled_texts(opened, address, clock):
    f, messages = opened(RETENTION), secrets(3000)
    for day in range(10):
        f.process(messages[300 * day : 300 * (day + 1)])
        clock.advance(DAY)
        f.tick()
    assert secrets_left(address) == set(range(1200, 3000))
    f.label("m2000", "ham")
    clock.advance(7 * DAY)
    f.tick()
    assert secrets_left(address) == {2000}
    f.undo("m2000")
    f.tick()
    assert secrets_left(address) == set()


def test_a_clock_set_back_costs_no_young_text(opened, clock):
    f = opened(RETENTION)
    f.process([Message(HAM, "young")])
    clock.advance(-30 * DAY)
    f.process([Message(HAM, "misdated")])
    clock.advance(30 * DAY)
    f.tick()
    assert f.message("young").text == HAM


def test_estimates_are_the_same_after_erasure(opened, clock):
    f = opened({**RETENTION, "review": {"budget": 0.2, "audit_share": 0.8}})
    f.process(unlike(300))
    labels = {item.id: ("ham", "ham", "spam")[n % 3] for n, item in enumerate(f.queue())}
    f.label_many(labels)
    before = f.estimate()
    f.erase(next(iter(labels)))
    clock.advance(8 * DAY)
    f.tick()
    assert sum(m.text is not None for m in f.messages(limit=None)) == len(labels) - 1
    assert before.spam_rate.value > 0
    assert f.estimate() == before


def test_erasure_says_so_when_a_reader_keeps_a_copy_in_the_log(tmp_path, trained_file):
    file = tmp_path / "read.db"
    file.write_bytes(trained_file.read_bytes())
    with Filter.open(file, lock_timeout=0.05) as f, closing(sqlite3.connect(file)) as reader:
        f.process(secrets(1))
        reader.execute("BEGIN").execute("SELECT * FROM ledger").fetchall()
        with pytest.raises(StorageUnavailableError, match="keeps a copy"):
            f.erase("m0")
        reader.rollback()
        f.erase("m0")
        assert secrets_left(str(file)) == set()
