import pytest

from spamloop import Message
from spamloop.errors import NotFoundError
from tests.storage.helpers import HAM, SPAM, all_rows, unlike

DAY = 86_400
KEEP = {"storage": {"keep_days": 7.0}}
AUDIT = {"review": {"budget": 0.3, "audit_share": 0.8}}


def ids(f):
    return {message.id for message in f.messages(limit=None)}


def test_old_rows_go_and_every_figure_stays(opened, address, clock):
    f = opened({**KEEP, **AUDIT, "privacy": {"labelled_days": 7.0}})
    for day in range(3):
        f.process(unlike(150, f"day{day}-"))
        items = f.queue()[5:]
        f.label_many({item.id: ("ham", "ham", "spam")[n % 3] for n, item in enumerate(items)})
        clock.advance(DAY)
        f.tick()

    clock.advance(3 * DAY)
    f.tick()

    def figures():
        overview = f.overview()
        return f.estimate(), f.estimate(151, 300), overview.overall, overview.queue

    before, last_label = figures(), max(all_rows(address)["label_events"])[0]
    assert before[0].spam_rate.value > 0
    clock.advance(2 * DAY + 1)
    f.tick()
    assert {id[:4] for id in ids(f)} == {"day2"}
    assert figures() == before
    clock.advance(5 * DAY)
    f.tick()
    assert figures() == before
    left = all_rows(address)
    assert not ids(f)
    assert not left["queue_items"] | left["selections"]
    assert len(left["outcomes"]) <= 1

    f.process([Message(HAM, "new")])
    f.label("new", "ham")
    assert max(all_rows(address)["label_events"])[0] == last_label + 1
    assert f.status().messages == 451


def test_an_id_is_recognised_until_its_row_goes(opened, clock):
    f = opened({**KEEP, "review": {"budget": 0.0, "allowance": 0}})
    (first,) = f.process([Message(HAM, "a")])
    clock.advance(7 * DAY - 1)
    f.tick()
    assert f.process([Message(HAM, "a")]) == [first]
    clock.advance(DAY)
    f.tick()
    with pytest.raises(NotFoundError):
        f.message("a")
    f.process([Message(HAM, "a")])
    assert f.status().messages == 2


def test_a_labelled_text_stays_for_training_until_its_label_is_undone(opened, clock):
    f = opened({**KEEP, "review": {"budget": 0.0, "allowance": 0}})
    f.process(unlike(3))
    f.label("m1", "spam")
    clock.advance(30 * DAY)
    f.tick()
    assert ids(f) == {"m1"}
    assert f.examples()[0][-1] == f.message("m1").text
    f.undo("m1")
    clock.advance(2 * DAY)
    f.tick()
    assert not ids(f)


def test_a_message_stays_while_a_younger_one_follows_its_label(opened, clock):
    f = opened({**KEEP, "privacy": {"labelled_days": 7.0}})
    f.process([Message(SPAM, "first")])
    f.label("first", "spam", "ann")
    clock.advance(5 * DAY)
    f.process([Message(SPAM, "copy")])
    clock.advance(3 * DAY)
    f.tick()
    assert f.message("first").text is None
    assert (f.message("copy").label, f.message("copy").cause.reviewer) == ("spam", "ann")
    clock.advance(7 * DAY)
    f.tick()
    assert not ids(f)
    assert f.process([Message(SPAM)])[0].cause.kind == "score"


def test_a_held_message_is_not_deleted_before_its_release_can_be_read(opened, clock):
    f = opened({**KEEP, "routing": {"band": [0.0, 1.0]}, "review": {"audit_share": 0.0}})
    f.process([Message(HAM, "held")])
    clock.advance(30 * DAY)
    f.tick()
    assert [(outcome.id, outcome.cause) for outcome in f.outcomes()] == [("held", "expiry")]


def test_a_scorer_forgets_a_label_that_went_while_it_was_idle(opened, clock):
    settings = {**KEEP, "privacy": {"labelled_days": 7.0}}
    scorer, scheduler = opened(settings), opened(settings)
    scorer.process([Message(SPAM, "first")])
    scorer.label("first", "ham")
    assert scorer.process([Message(SPAM)])[0].cause.kind == "label"
    for _ in range(2):
        clock.advance(9 * DAY)
        scheduler.tick()
    assert not ids(scorer)
    assert scorer.process([Message(SPAM)])[0].route != "inbox"
