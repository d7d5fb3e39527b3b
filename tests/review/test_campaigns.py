from spamloop import Message
from spamloop.review.campaigns import spread
from tests.review.test_reach import FRIEND, PARCEL, REMINDER, SCAMMER, rotating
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
    with holding.database.read() as connection:
        assert spread(connection, item, None) == (2, 2, True)
    credit = holding.status().review_credit
    holding.label("a", "ham")
    assert folders(holding) == ["inbox", "inbox", None, None]
    assert [(i.id, i.count, i.queued_at) for i in holding.queue()] == [("c", 2, item.queued_at)]
    assert holding.status().review_credit == credit - 1
    holding.label("c", "spam")
    assert folders(holding) == ["inbox", "inbox", "spam", "spam"]


def test_without_budget_for_another_item_those_copies_go_by_the_threshold(opened):
    review = {"budget": 0.0, "allowance": 1, "audit_share": 0.0, "max_held": 1.0}
    f = opened({"routing": {"band": [0.0, 1.0]}, "review": review})
    f.process([Message(NOTICE, "a", FRIEND)])
    (copy,) = f.process([Message(COPY, "b", SCAMMER)])
    f.label("a", "ham")
    by_score = "spam" if copy.p_spam >= f.thresholds()[1] else "inbox"
    assert (copy.route, f.queue()) == ("review", [])
    assert (f.message("b").label, f.message("b").folder) == (None, by_score)


def test_a_rotating_campaign_is_one_item_and_one_label_settles_it(holding):
    holding.process(rotating(60))
    (item,) = holding.queue()
    campaign = holding.campaign(item.id)
    assert (campaign.messages, campaign.hosts, campaign.rest_ham) == (60, 60, 0)
    holding.label(item.id, "spam")
    assert (folders(holding), holding.queue()) == (["spam"] * 60, [])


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
    assert f.campaign(item.id).rest_ham >= folders(f).count("spam") > 200
    f.label_campaign(item.id, "ham", "careful")
    assert set(folders(f)) == {"inbox"}


def test_not_spam_on_any_member_can_release_the_rest_and_be_undone(f):
    f.process([Message(SPAM, f"m{n}", SCAMMER) for n in range(30)] + [Message(COPY, "apart")])
    examples, before = len(f.examples()[0]), folders(f)
    assert before[:30] == ["spam"] * 30
    f.label("m7", "ham")
    assert (f.campaign("m7").rest("ham"), len(f.messages(campaign="m7"))) == (29, 30)
    f.label_campaign("m7", "ham")
    assert folders(f) == ["inbox"] * 30 + before[30:]
    assert len(f.outcomes()) == 30
    assert len(f.examples()[0]) == examples + 1
    f.undo()
    assert [m.id for m in f.messages("labelled")] == ["m7"]


def test_the_rest_leaves_out_colleagues_labels_and_other_hosts(holding):
    holding.process([Message(NOTICE, id, FRIEND) for id in "abc"] + [Message(COPY, "d", SCAMMER)])
    holding.label("b", "spam", "colleague")
    holding.label_campaign("c", "ham")
    assert folders(holding) == ["inbox", "spam", "inbox", None]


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
