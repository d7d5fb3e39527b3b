import pytest

from spamloop import Message
from spamloop.errors import NotFoundError
from spamloop.review import items
from spamloop.storage import campaigns, ledger
from spamloop.storage.schema import SEGMENT_SIZE
from tests.campaigns.test_reach import FRIEND, PARCEL, REMINDER, SCAMMER, rotating
from tests.storage.helpers import SPAM

NOTICE, COPY = PARCEL.format("parcels.example"), PARCEL.format("parcels-redo.example")
REMINDERS = [Message(REMINDER.format("elm.example"), f"r{n}", "ELM") for n in range(400)]


def folders(f):
    return [message.folder for message in f.messages(limit=None)[::-1]]


def test_a_named_senders_notice_and_its_copy_are_two_items(holding):
    holding.process([Message(NOTICE, "a", "POST"), Message(COPY, "b", SCAMMER)])
    assert len(holding.queue()) == 2
    holding.label("b", "spam")
    assert (holding.message("a").label, holding.message("a").waiting) == (None, True)


def test_a_ham_label_leaves_the_copies_with_other_contacts_waiting(holding):
    holding.process([Message(NOTICE, "a", FRIEND), Message(NOTICE, "b", FRIEND)])
    holding.process([Message(COPY, "c", SCAMMER), Message(COPY, "d", SCAMMER)])
    (item,) = holding.queue()
    assert (item.count, holding.campaign("a").in_words()) == (4, "4 messages, 2 senders, 2 hosts")
    credit = holding.status().review_credit
    holding.label("a", "ham")
    assert folders(holding) == ["inbox", "inbox", None, None]
    assert [(i.id, i.count, i.queued_at) for i in holding.queue()] == [("c", 2, item.queued_at)]
    assert holding.status().review_credit == credit - 1
    holding.label("c", "spam")
    assert folders(holding) == ["inbox", "inbox", "spam", "spam"]


@pytest.mark.parametrize("scope", ["message", "source"])
def test_an_undo_takes_back_the_item_that_succeeded_its_own(holding, scope):
    holding.process([Message(NOTICE, id, FRIEND) for id in "ab"])
    holding.process([Message(COPY, id, SCAMMER) for id in "cd"])
    before = holding.queue(), holding.status().review_credit
    holding.label("a", "ham", scope=scope)
    assert [item.id for item in holding.queue()] == ["b" if scope == "message" else "c"]
    holding.undo()
    assert (holding.queue(), holding.status().review_credit) == before
    holding.label_campaign("a", "spam")
    assert (holding.queue(), folders(holding)) == ([], ["spam"] * 4)


def test_without_budget_for_another_item_those_copies_go_by_the_threshold(opened, clock):
    review = {"budget": 0.0, "allowance": 1, "audit_share": 0.0, "max_held": 1.0}
    f = opened({"routing": {"band": [0.0, 1.0]}, "review": review})
    f.process([Message(NOTICE, "a", FRIEND)])
    (copy,) = f.process([Message(COPY, "b", SCAMMER)])
    f.label("a", "ham")
    clock.advance(86_400)
    f.tick()
    by_score = "spam" if copy.p_spam >= f.thresholds()[1] else "inbox"
    assert (copy.route, f.queue()) == ("review", [])
    assert (f.message("b").label, f.message("b").folder) == (None, by_score)


def test_a_rotating_campaign_is_one_item_and_one_label_stops_it(holding, clock):
    holding.process(rotating(60))
    (item,) = holding.queue()
    campaign = holding.campaign(item.id)
    assert (campaign.messages, campaign.hosts, campaign.rest_ham) == (60, 60, 59)
    holding.label(item.id, "spam")
    clock.advance(86_400)
    holding.tick()
    assert folders(holding) == ["spam"] * 60
    holding.undo()
    assert all(m.label is None for m in holding.messages())


def test_followed_messages_are_audited_and_a_correction_ends_the_error(opened):
    f = opened({"routing": {"band": [1.0, 1.0]}})
    f.process(REMINDERS[:1])
    f.label("r0", "spam", "careless")
    blocked = f.process(REMINDERS[1:300])
    assert {(d.route, d.cause.message_id, d.cause.reviewer) for d in blocked} == {
        ("spam", "r0", "careless")
    }
    (item,) = f.queue()
    assert (item.reason, f.message(item.id).label) == ("audit", None)
    f.label(item.id, "ham", "careful")
    assert {d.route for d in f.process(REMINDERS[300:])} == {"inbox"}
    assert set(folders(f)) == {"inbox"}


def test_not_spam_on_any_member_releases_its_source_and_can_be_undone(f):
    f.process([Message(SPAM, f"m{n}", SCAMMER) for n in range(30)] + [Message(COPY, "apart")])
    examples, before = len(f.examples()[0]), folders(f)
    assert before[:30] == ["spam"] * 30
    f.label("m7", "ham", scope="message")
    assert (f.campaign("m7").rest_ham, len(f.messages(campaign="m7"))) == (29, 30)
    f.label("m7", "ham")
    assert folders(f) == ["inbox"] * 30 + before[30:]
    assert (len(f.outcomes()), len(f.examples()[0])) == (30, examples + 1)
    f.undo()
    assert [m.id for m in f.messages("inbox", campaign="m7")] == ["m7"]


def test_a_wider_label_leaves_a_colleagues_narrower_one(holding):
    holding.process([Message(NOTICE, id, FRIEND) for id in "abc"] + [Message(COPY, "d", SCAMMER)])
    holding.label("b", "spam", "colleague", scope="message")
    holding.label("d", "spam", "colleague")
    holding.label_campaign("c", "ham")
    assert folders(holding) == ["inbox", "spam", "inbox", "spam"]


def test_a_stale_screen_overwrites_no_colleague_through_another_copy(holding):
    holding.process([Message(NOTICE, id, FRIEND) for id in "ab"])
    drawn = holding.labeller.last_event()
    holding.label("a", "spam", "bob")
    events, conflicts = holding.labeller.give({"b": "ham"}, "ann", as_of=drawn)
    assert (events, conflicts["b"].reviewer, folders(holding)) == ([], "bob", ["spam"] * 2)
    with pytest.raises(NotFoundError, match="no label by 'ann'"):
        holding.undo("a", "ann")


def test_a_large_campaign_moves_in_steps_and_a_crash_loses_none(f, opened, monkeypatch):
    monkeypatch.setattr(campaigns, "_STEP_MESSAGES", 1)
    with f.database.write() as connection:  # The copies then lie in two segments.
        ledger.update(connection, messages=SEGMENT_SIZE - 20)
    f.process(REMINDERS[:40])
    assert f.preview_label("r0", "spam").moves == folders(f).count("inbox") == 40
    with monkeypatch.context() as crash, pytest.raises(ZeroDivisionError):
        crash.setattr(items, "answer", lambda *_: 1 / 0)
        f.label("r0", "spam")
    assert 1 < folders(f).count("spam") < 40
    assert f.process(REMINDERS[40:41])[0].route == "spam"
    opened(f.config).tick()
    assert folders(f) == ["spam"] * 41
    assert len({outcome.id for outcome in f.outcomes()}) == len(f.outcomes()) == 40


def test_withdrawing_a_label_releases_what_it_blocked(opened):
    f = opened({"routing": {"band": [1.0, 1.0]}, "review": {"budget": 0.0, "allowance": 0}})
    f.process(REMINDERS[:1])
    f.label("r0", "spam", "careless")
    f.process(REMINDERS[1:5])
    f.retract("careless")
    assert folders(f) == ["inbox"] * 5
    assert [o.id for o in f.outcomes() if o.cause == "undo"] == [f"r{n}" for n in range(5)]


def test_erasing_a_campaigns_item_leaves_the_others_waiting(holding):
    holding.process(REMINDERS[:30])
    holding.erase(holding.queue()[0].id)
    (item,) = holding.queue()
    assert (item.count, folders(holding).count(None), len(holding.outcomes())) == (29, 29, 1)
    holding.process(REMINDERS[30:31])
    holding.label(item.id, "spam")
    assert folders(holding)[1:] == ["spam"] * 30


def test_search_finds_a_sender_an_account_a_host_or_an_id(holding):
    holding.process(
        [
            Message("Your statement is ready", "a", "EXBANK"),
            Message("Pay now at pay[.]bad[.]example", "id-17", SCAMMER, account="Acme"),
        ]
    )
    searches = {"exbank": "a", "900666": "id-17", "acme": "id-17", "bad.example": "id-17"}
    for search, id in {**searches, "id-17": "id-17"}.items():
        assert [m.id for m in holding.messages(search=search)] == [id]
        assert [item.id for item in holding.queue(search=search)] == [id]
    assert holding.messages(search="host") == []
