"""A preview counts from tallies where it can, and still counts exactly what the label moves."""

import pytest

from spamloop import Message
from spamloop.storage import ledger, tallies
from spamloop.storage.schema import SEGMENT_SIZE
from tests.campaigns.test_laws import ACTIONS, REVIEW, History
from tests.campaigns.test_reach import REMINDER
from tests.storage.helpers import run_sql

NOTICE = REMINDER.format("elm.example")


def fill_segment(f):
    with f.database.write() as connection:
        ledger.update(connection, messages=ledger.read(connection).messages + SEGMENT_SIZE)


def tallied(address):
    return run_sql(address, "SELECT coalesce(sum(size), 0) FROM tallies")[0][0]


@pytest.mark.parametrize("shadow", [False, True])
def test_the_laws_hold_with_everything_tallied(opened, address, clock, monkeypatch, shadow):
    for name in ("_FEWEST", "_FEWEST_PER_SOURCE", "_MANY"):
        monkeypatch.setattr(tallies, name, 1)
    monkeypatch.setattr(tallies, "PAUSE_SECONDS", 0)
    f = opened({"routing": {"band": [0.0, 0.999], "shadow": shadow}, "review": REVIEW})
    f.add_rule("hold", account="b")
    history, most = History([f], clock, 3), 0
    history.do_label = history.label  # The rule overrules law 2.
    actions = history.rng.choices([action for action in ACTIONS if action != "model"], k=30)
    for turn, action in enumerate(["arrive"] * 5 + actions):
        history.step(action)
        if turn % 6 == 4:
            fill_segment(f)
            tallies.catch_up(f.database, clock.now())
        most = max(most, tallied(address))
    assert most >= 20
    assert history.seen["many moved"]


def test_a_tally_spares_the_reading_until_its_messages_change(f, address, clock):
    for part in "abc":
        f.process([Message(NOTICE, f"{part}{n}", "ELM", account="elm") for n in range(50)])
        fill_segment(f)
    tallies.catch_up(f.database, clock.now())
    assert run_sql(address, "SELECT size FROM tallies") == [(50,)] * 3
    run_sql(address, "UPDATE tallies SET size = 1050")
    assert f.preview_label("a7", "spam").accounts == {"elm": 2150}
    f.erase("b7")
    assert f.preview_label("a7", "spam").moves == 1149
    f.label("a7", "spam")
    assert (tallied(address), f.preview_label("c7", "ham").moves) == (0, 149)
