"""What one label reaches. The texts are made up, and no test depends on the model's scores."""

from random import Random

import pytest

from spamloop import Message

ALERT = (
    "Examplebank: a payment of £{} to a new payee was requested. If this was not you call {} now"
)
PARCEL = "Your parcel is out for delivery today between 10 and 12. Track it at {}/t/8841"
REMINDER = "Reminder: your appointment at Elm Surgery is tomorrow at 10:30. To cancel go to {}"
SCAMMER, FRIEND = "+447700900666", "+447700900001"


@pytest.fixture
def empty_address(tmp_path):
    """SQLite only. test_campaigns.py and test_outcomes.py run the same SQL on both databases."""
    return str(tmp_path / "spamloop.db")


def labelled(f, label, text, sender=None):
    (decision,) = f.process([Message(text, sender=sender)])
    f.label(decision.id, label, "ann")
    return decision.id


def followed(f, text, sender=None):
    """The route that a label gives this message, or None if no label reaches it."""
    (decision,) = f.process([Message(text, sender=sender)])
    return decision.route if decision.cause.kind == "label" else None


def cause(f, text, sender=None):
    return f.process([Message(text, sender=sender)])[0].cause.kind


def rotating(count, senders=True, seed=0):
    rng = Random(seed)
    return [
        Message(
            PARCEL.format("".join(rng.choices("bcdfghjklmnpqrstvwxz", k=8)) + ".example")
            + f" or call 0770090{rng.randrange(10_000):04}",
            sender=f"+44770091{rng.randrange(10_000):04}" if senders else None,
        )
        for _ in range(count)
    ]


@pytest.mark.parametrize("senders", [("EXBANK", SCAMMER), (FRIEND, SCAMMER), (None, None)])
def test_a_notice_and_its_copy_with_another_number_keep_their_own_labels(holding, senders):
    bank, scammer = senders
    genuine = labelled(holding, "ham", ALERT.format(40, "02079460123"), bank)
    (copy,) = holding.process([Message(ALERT.format(950, "07700900666"), sender=scammer)])
    assert (copy.route, copy.cause.kind, copy.cause.message_id) == ("review", "suspect", genuine)
    holding.label(copy.id, "spam")
    assert followed(holding, ALERT.format(12, "020 7946 0123"), bank) == "inbox"
    assert followed(holding, ALERT.format(70, "07700900777"), scammer and FRIEND + "7") == "spam"


@pytest.mark.parametrize(
    "host",
    ["chem1st.example", "chemi-st.example", "ch\u0435mist.example", "chemist.example.bad.example"],
)
def test_a_ham_label_does_not_reach_a_host_that_only_looks_the_same(holding, host):
    labelled(holding, "ham", REMINDER.format("chemist.example"), "CHEMIST")
    assert followed(holding, REMINDER.format("www.Chemist.example"), "CHEMIST") == "inbox"
    assert cause(holding, REMINDER.format(host), SCAMMER) == "suspect"
    assert followed(holding, REMINDER.format(host), "CHEMIST") is None


def test_a_known_ham_with_a_link_added_is_suspect(holding):
    text = "Your statement for this month is ready to view in the app"
    labelled(holding, "ham", text, "EXBANK")
    assert cause(holding, text + " exbank-app.example/x", SCAMMER) == "suspect"
    assert cause(holding, text + " exbank.example/x", "EXBANK") == "score"


def test_with_no_sender_and_no_room_a_suspect_goes_by_its_score(f):
    labelled(f, "ham", PARCEL.format("parcels.example"))
    assert cause(f, PARCEL.format("parcels-redo.example")) == "score"


@pytest.mark.parametrize(
    ("text", "later"),
    [
        ("Hi mum", "hi mum ❤️"),
        ("", ""),
        ("Are we still on for lunch tomorrow at the usual place?",) * 2,
    ],
)
@pytest.mark.parametrize("senders", [(SCAMMER, FRIEND), ("ACME", "EXBANK")])
def test_an_ordinary_text_carries_over_only_for_its_sender(f, text, later, senders):
    labelled(f, "spam", text, senders[0])
    assert followed(f, later, senders[1]) is None
    assert followed(f, later, senders[0]) == "spam"


@pytest.mark.parametrize("senders", [(SCAMMER, FRIEND), (None, None)])
def test_a_spam_label_on_a_code_blocks_nobody_elses_code(f, senders):
    text = "{} is your verification code. Do not share it. For help call {}"
    first = labelled(f, "spam", text.format(111222, "020 7946 0123"), senders[0])
    assert f.message(first).category == "code"
    assert followed(f, text.format(482913, "020 7946 0456"), senders[1]) is None


def test_without_senders_a_short_ordinary_text_blocks_nothing(f):
    labelled(f, "spam", "see you at home")
    assert followed(f, "See you at home!") is None


@pytest.mark.parametrize("senders", [True, False])
@pytest.mark.parametrize("which", [0, 1, 9])
def test_one_spam_label_stops_a_campaign_that_rotates_everything(f, senders, which):
    f.label(f.process(rotating(10, senders))[which].id, "spam")
    later = f.process(rotating(10, senders) + rotating(300, senders, seed=1))
    assert {(d.route, d.cause.kind) for d in later} == {("spam", "label")}


@pytest.mark.parametrize(
    ("genuine", "forger"),
    [("POST", SCAMMER), ("POST", "P0ST"), ("POST", "POST"), (FRIEND, SCAMMER), (None, None)],
)
@pytest.mark.parametrize("seen", [1, 5])
def test_a_spam_label_spares_the_sender_whose_wording_was_copied(f, genuine, forger, seen):
    notice = PARCEL.format("parcels.example")
    f.process([Message(notice, sender=genuine)] * seen)
    labelled(f, "spam", PARCEL.format("parcels-redo.example"), forger)
    assert followed(f, notice, genuine) is None
    assert followed(f, PARCEL.format("parcels-again.example"), forger) == "spam"


def test_the_usual_sender_of_a_wording_is_spared_although_a_copy_came_first(f):
    notice = Message(PARCEL.format("parcels.example"), sender=FRIEND)
    f.process([Message(PARCEL.format("early.example"), sender=SCAMMER), *[notice] * 5])
    labelled(f, "spam", PARCEL.format("redo.example"), SCAMMER)
    assert followed(f, notice.text, FRIEND) is None


def test_a_scam_is_blocked_under_a_new_name_with_the_same_link_or_another(holding):
    labelled(holding, "spam", PARCEL.format("one.example"), "Parcel")
    assert followed(holding, PARCEL.format("one.example"), "Courier") == "spam"
    assert followed(holding, PARCEL.format("two.example"), "Depot") == "spam"


def test_a_few_words_beside_a_number_are_no_wording_that_a_scam_can_own(f):
    labelled(f, "spam", "Call me on 07700 900123", SCAMMER)
    assert followed(f, "Call me on 07700 900456", FRIEND) is None


@pytest.mark.parametrize("sender", ["ELM", FRIEND, None])
def test_a_correction_ends_the_error_although_each_copy_has_its_own_link(f, sender):
    labelled(f, "spam", REMINDER.format("bit.ly/aB3x"), sender)
    (blocked,) = f.process([Message(REMINDER.format("bit.ly/Qq7z"), sender=sender)])
    assert blocked.route == "spam"
    f.label(blocked.id, "ham")
    assert followed(f, REMINDER.format("bit.ly/Zk9w"), sender) is None


def test_another_process_and_a_later_one_reach_the_same_copies(f, opened):
    other = opened(f.config)
    other.process([Message("warm up")])
    labelled(f, "ham", PARCEL.format("parcels.example"), FRIEND)
    copy = labelled(f, "spam", PARCEL.format("redo.example"), SCAMMER)
    for scorer in (other, opened(f.config)):
        assert followed(scorer, PARCEL.format("parcels.example"), FRIEND) == "inbox"
        assert followed(scorer, PARCEL.format("again.example"), FRIEND + "7") == "spam"
    f.erase(copy)
    assert followed(other, PARCEL.format("again.example"), FRIEND + "7") is None
