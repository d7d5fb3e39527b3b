import pytest

from spamloop import Message
from spamloop.clock import HOUR

TEXT = "Quarterly figures look wobbly; ring me when convenient"


@pytest.fixture
def f(holding):
    holding.process(Message(TEXT, id, "ACME", account="acme", recipient="+1") for id in "ab")
    return holding


def told(f, id):
    return [(event.kind, event.detail) for event in f.timeline(id)]


def test_a_copy_tells_whose_label_moved_it_and_who_took_that_back(f):
    f.label("a", "spam", "ann")
    f.undo("a", "ann")
    arrived, routed, *rest = told(f, "b")
    assert arrived == ("arrived", "It arrived from ACME through the account acme for +1.")
    assert routed[1].startswith("Under model version 1 it was held until ")
    assert rest == [
        ("queued", "It joined message a, which was queued for a reviewer to decide."),
        ("labelled", "ann labelled message a spam, with the scope source."),
        ("moved", "It went to the spam folder because ann labelled message a spam."),
        ("undone", "ann took back the spam label on message a."),
        ("moved", "It was held again when ann took back the spam label on message a."),
    ]


def test_a_hold_and_a_queue_item_each_end_at_their_own_time(f, clock):
    start = clock.now()
    for hours in (1, 24 * 30):
        clock.advance(hours * HOUR)
        f.process([Message(f"See you in {hours} hours")])
    assert [(event.kind, (event.at - start) / HOUR) for event in f.timeline("a")] == [
        *(("arrived", 0), ("routed", 0), ("queued", 0)),
        *(("expired", 1), ("moved", 1), ("expired", 721)),
    ]


def test_a_label_that_moves_nothing_is_told_and_a_later_copy_has_it_as_its_cause(f, clock):
    clock.advance(HOUR)
    f.report_spam(TEXT, "+1")
    f.label("a", "ham", "ann")
    f.process([Message(TEXT, "c", "ACME", account="acme")])
    assert told(f, "b")[-1] == ("labelled", "ann labelled message a ham, with the scope source.")
    assert "reported" in dict(told(f, "b"))
    assert told(f, "c")[1:] == [
        (
            "routed",
            "Under model version 1 it was delivered, because it follows message a, "
            "which ann labelled ham.",
        )
    ]


def test_an_erased_message_and_a_kept_report_have_timelines(f):
    f.erase("a")
    assert told(f, "a")[0] == ("arrived", "It arrived through the account acme.")
    kept = f.report_spam("Nothing like this ever came through here", "+2").id
    assert [kind for kind, _ in told(f, kept)] == ["arrived", "reported", "queued"]
