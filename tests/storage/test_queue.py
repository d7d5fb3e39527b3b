from functools import partial

import pytest

from spamloop import Message
from tests.storage.helpers import HAM, SPAM, together, unlike

DAY = 86_400


def moves(f):
    return [(outcome.id, outcome.folder, outcome.cause) for outcome in f.outcomes()]


def test_one_label_settles_a_campaign_across_batches_and_processes(holding, opened):
    other = opened(holding.config)
    holding.process([Message(SPAM, "a"), Message(SPAM + "!", "b"), Message(HAM, "apart")])
    other.process([Message(SPAM, "c")])
    campaign, apart = holding.queue(order="count")
    assert (campaign.count, apart.count) == (3, 1)
    holding.label(campaign.id, "spam")
    assert holding.queue() == [apart]
    assert moves(holding) == [(id, "spam", "label") for id in "abc"]
    assert other.process([Message(SPAM, "d")])[0].route == "spam"
    assert [m.id for m in holding.messages("spam")] == list("dcba")


def test_undo_puts_a_campaign_back(holding):
    holding.process([Message(SPAM, "a"), Message(SPAM, "b")])
    waiting = holding.queue()
    holding.label(waiting[0].id, "ham")
    holding.undo()
    assert holding.queue() == waiting
    assert [m.folder for m in holding.messages()] == [None, None]
    assert holding.process([Message(SPAM)])[0].route == "review"


@pytest.mark.parametrize("delayed_ham", [2, 0.25])
def test_each_hold_ends_at_its_own_deadline_and_its_item_stays(holding, opened, clock, delayed_ham):
    f, start = opened(holding.config.updated({"costs": {"delayed_ham": delayed_ham}})), clock.now()
    ham, spam = f.process([Message(HAM, "ham"), Message(SPAM, "spam")])
    assert ham.p_spam < f.thresholds()[1] <= spam.p_spam
    wait = 3600 * ham.p_spam / (1 - ham.p_spam) / delayed_ham
    assert (ham.held_until - start, spam.held_until - start) == pytest.approx((wait, DAY), abs=1e-3)
    clock.advance(wait * 0.99)
    f.tick()
    assert moves(f) == []
    clock.advance(wait * 0.02)
    f.tick()
    assert moves(f) == [("ham", "inbox", "expiry")]
    assert {i.id: (i.held, i.held_until) for i in f.queue()} == {
        "ham": (0, None),
        "spam": (1, start + DAY),
    }
    clock.advance(DAY)
    f.tick()
    assert (moves(f)[1:], len(f.queue())) == ([("spam", "spam", "expiry")], 2)
    clock.advance(3 * DAY)
    f.tick()
    assert f.queue() == []
    assert f.process([Message(HAM, "ham")]) == [ham]


def test_what_a_rule_holds_never_lapses_into_the_inbox(f, clock):
    f.add_rule("hold", account="suspended")
    f.process([Message(HAM, id, account="suspended") for id in "ab"])
    clock.advance(DAY)
    f.tick()
    assert moves(f) == [("a", "spam", "expiry"), ("b", "spam", "expiry")]
    f.label(f.queue()[0].id, "ham")
    assert [message.folder for message in f.messages()] == ["inbox"] * 2
    assert f.process([Message(HAM, account="suspended")])[0].route == "review"


def test_traffic_alone_ends_a_hold_and_a_late_label_still_counts(holding, clock):
    holding.process([Message(HAM, "a")])
    clock.advance(DAY)
    holding.process([Message(SPAM, "b")])
    holding.label("a", "spam")
    holding.undo("a")
    assert {item.id for item in holding.queue()} == {"a", "b"}
    assert moves(holding) == [
        ("a", "inbox", "expiry"),
        ("a", "spam", "label"),
        ("a", "inbox", "undo"),
    ]


def test_reviewers_claiming_at_once_get_different_items(holding, opened):
    holding.process(unlike(4))
    claims = together(*(partial(opened().claim, f"reviewer {n}") for n in range(5)))
    assert sorted(item.id for item in claims if item) == ["m0", "m1", "m2", "m3"]


def test_a_claim_ends_by_release_by_the_next_claim_or_by_time(holding, clock):
    holding.process(unlike(2))
    first, second = holding.queue()
    assert holding.claim("one") == holding.claim("one") == first
    assert holding.claim("one", skip=[first.id]) == second
    assert [holding.claim("two"), holding.claim("three")] == [first, None]
    holding.release("one")
    assert [holding.claim("three"), holding.claim("four")] == [second, None]
    clock.advance(300)
    assert holding.claim("four") == first


def test_the_cursor_misses_no_outcome_while_several_write(holding, opened):
    ids = [decision.id for decision in holding.process(unlike(60))]
    finished, seen = [], []

    def label(f, share):
        try:
            for id in share:
                f.label(id, "spam")
        finally:
            finished.append(f)

    def follow():
        while True:
            last_round = len(finished) == 3
            page = holding.outcomes(seen[-1].cursor if seen else 0, limit=7)
            seen.extend(page)
            if last_round and not page:
                return

    together(follow, *(partial(label, opened(), ids[n::3]) for n in range(3)))
    assert sorted(outcome.id for outcome in seen) == sorted(ids)


def test_each_readers_cursor_is_stored_and_never_moves_back(holding, opened):
    holding.label_many({decision.id: "ham" for decision in holding.process(unlike(3))})
    outcomes = holding.unread_outcomes("one")
    holding.mark_outcomes_read("one", outcomes[1].cursor)
    holding.mark_outcomes_read("one", outcomes[0].cursor)
    later = opened()
    assert (later.unread_outcomes("one"), later.unread_outcomes("two")) == (outcomes[2:], outcomes)
