import shutil
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from spamloop import Filter, Message
from spamloop.clock import ManualClock
from spamloop.errors import InputError

PARCEL = "Your parcel is waiting at the depot, pay the fee of £2 at https://{}/pay before noon"
SCAM, GENUINE = PARCEL.format("bad.example"), PARCEL.format("post.example")
LOAN = "Approved! Borrow up to 5000 today with no checks, just visit loans.example and sign"
# Whatever the model makes of a text, it is delivered, and only reports are queued.
QUIET = {"routing": {"band": [1.0, 1.0]}, "review": {"audit_share": 0.0}, "region": "GB"}
DAY = 86_400


@pytest.fixture
def clock():
    return ManualClock(1_000_000.0)


@pytest.fixture
def opened(address, clock):
    filters = []

    def open_with(**settings):
        filters.append(Filter.open(address, QUIET | settings, clock=clock))
        return filters[-1]

    yield open_with
    for each in filters:
        each.close()


@pytest.fixture
def quiet(opened):
    return opened()


def chatter(count, seed):
    rng = Random(seed)
    words = (("".join(rng.choices("abcdefgh", k=6)) for _ in range(7)) for _ in range(count))
    return [" ".join(each) for each in words]


def ranks(spam_filter):
    return [(item.id, item.reporters) for item in spam_filter.queue(reason="reported")]


@pytest.mark.parametrize(
    "forwarded",
    [
        SCAM,
        f"Fwd: {SCAM}\n",
        SCAM.upper(),
        SCAM.replace("£2", "£3"),
        SCAM.replace("noon", "midnight"),
        f"Is this real? I never ordered anything from these people: {SCAM}",
        SCAM[22:],
    ],
)
def test_a_forwarded_text_finds_its_message_and_not_the_genuine_one(quiet, forwarded):
    quiet.process([Message(SCAM, "scam"), Message(GENUINE, "genuine"), Message(LOAN)])
    report = quiet.report_spam(forwarded, "+447700900555")
    assert (report.id, report.matched, report.state) == ("scam", True, "queued")
    assert ranks(quiet) == [("scam", 1)]


def test_the_reporters_own_copy_is_chosen(quiet):
    quiet.process(Message(SCAM, f"m{n}", recipient=f"+44770090055{n}") for n in range(3))
    assert quiet.report_spam(SCAM, "07700 900551").id == "m1"


def test_each_distinct_reporter_moves_a_campaign_up(quiet):
    rotated = [PARCEL.format(f"bad{n}.example") for n in range(3)]
    quiet.process([Message(rotated[0], "parcel"), Message(rotated[1]), Message(LOAN, "loan")])
    quiet.report_spam(rotated[0], "ann")
    for spelling in ("+447700900555", "07700 900555", "00447700900555"):
        quiet.report_spam(LOAN, spelling)
    quiet.report_spam(rotated[1], "bob")
    assert ranks(quiet) == [("parcel", 2), ("loan", 1)]
    for reporter in (None, None, None, "cy"):
        quiet.report_spam(LOAN, reporter)
    assert ranks(quiet) == [("loan", 3), ("parcel", 2)]
    quiet.report_spam(rotated[2], "di")
    quiet.report_spam(rotated[2], "ed")
    assert ranks(quiet) == [("parcel", 4), ("loan", 3)]


def test_reports_block_label_and_teach_nothing(quiet, clock):
    (first,) = quiet.process([Message(GENUINE, "first")])
    examples = quiet.examples()
    for n in range(20):
        quiet.report_spam(GENUINE, f"person {n}")
    (second,) = quiet.process([Message(GENUINE, "second")])
    assert (second.route, second.p_spam) == ("inbox", pytest.approx(first.p_spam, abs=0.1))
    clock.advance(4 * DAY)
    quiet.tick()
    assert [(m.folder, m.label) for m in quiet.messages()] == [("inbox", None)] * 2
    assert (quiet.examples(), quiet.outcomes(), quiet.queue()) == (examples, [], [])


def test_an_unmatched_report_is_kept_apart_from_the_traffic(quiet):
    quiet.process([Message(GENUINE, "genuine")])
    report = quiet.report_spam(SCAM, "ann", sender="Post")
    assert (report.matched, quiet.report_spam(SCAM, "bob").id) == (False, report.id)
    assert [(i.id, i.text, i.sender, i.reporters) for i in quiet.queue()] == [
        (report.id, SCAM, "Post", 2)
    ]
    assert quiet.status().messages == 1
    assert SCAM not in quiet.examples()[0]
    quiet.label(report.id, "spam")
    assert (quiet.queue(), quiet.outcomes()) == ([], [])
    assert SCAM in quiet.examples()[0]
    assert quiet.undo() == report.id
    assert ranks(quiet) == [(report.id, 2)]


def test_a_labelled_campaign_is_not_queued_again(quiet):
    quiet.process([Message(SCAM, "a"), Message(SCAM, "b")])
    quiet.label("a", "spam")
    assert {quiet.report_spam(SCAM, f"person {n}").state for n in range(5)} == {"labelled"}
    assert quiet.queue() == []


def test_three_reporters_get_a_ham_label_a_second_look(quiet):
    quiet.process([Message(SCAM, "a")])
    quiet.report_spam(SCAM, "ann")
    quiet.label("a", "ham")
    states = [quiet.report_spam(SCAM, name).state for name in ("bob", "bob", "cy", "di")]
    assert states == ["labelled", "labelled", "labelled", "queued"]
    assert [(item.text, item.reporters) for item in quiet.queue()] == [(SCAM, 3)]


def test_an_imitation_cannot_hide_behind_a_report_of_the_genuine_notice(quiet):
    quiet.process([Message(GENUINE, "genuine"), Message(SCAM, "scam")])
    quiet.report_spam(GENUINE, "ann")
    quiet.report_spam(SCAM, "bob")
    quiet.label("genuine", "ham")
    quiet.tick()
    assert ranks(quiet) == [("scam", 1)]


def test_reporters_still_count_after_their_item_expired(quiet, clock):
    quiet.process([Message(SCAM, "a")])
    quiet.report_spam(SCAM, "ann")
    clock.advance(2 * DAY)
    assert quiet.report_spam(SCAM, "bob").reporters == 2
    assert [(item.text, item.reporters) for item in quiet.queue()] == [(SCAM, 2)]


def test_reports_wait_for_budget_and_the_most_reported_goes_first(opened):
    spam_filter = opened(review={"allowance": 1, "budget": 0.1, "audit_share": 0.0})
    first, *_, last = texts = chatter(4, seed=0)
    states = [spam_filter.report_spam(text, "ann").state for text in texts]
    assert states == ["queued", "pending", "pending", "pending"]
    spam_filter.report_spam(last, "bob")
    spam_filter.process(map(Message, chatter(21, seed=1)))
    assert [item.text for item in spam_filter.queue()] == [last, first]


def test_the_first_reports_are_queued_though_held_messages_took_the_budget(opened):
    spam_filter = opened(routing={"band": [0.0, 1.0]}, review={})
    spam_filter.process(map(Message, chatter(100, seed=1)))
    states = [spam_filter.report_spam(text).state for text in chatter(6, seed=2)]
    assert (states[:3], states[-1]) == (["queued"] * 3, "pending")
    assert len(spam_filter.queue()) <= 10 + 0.05 * 100


def test_a_flood_of_reports_stays_in_the_budget_and_starves_nothing(opened):
    review = {"budget": 0.2, "allowance": 5, "audit_share": 0.3}
    spam_filter = opened(routing={"band": [0.0, 1.0]}, review=review)
    for step in range(1, 21):
        for text in chatter(6, seed=-step - 100):
            spam_filter.report_spam(text, "flooder")
        spam_filter.process(map(Message, chatter(20, seed=step)))
        assert len(spam_filter.queue()) <= 5 + 0.2 * 20 * step
    reasons = [item.reason for item in spam_filter.queue()]
    # Of 80 items earned, the band's 56 are halved. The audit also draws held messages.
    assert 25 <= reasons.count("reported") <= 28 + 5
    assert reasons.count("uncertain") >= 20
    assert reasons.count("audit") >= 15


def test_reports_and_their_labels_leave_the_estimates_alone(opened, clock):
    spam_filter = opened(review={"budget": 0.2, "audit_share": 0.5, "allowance": 50})
    texts = chatter(200, seed=2)
    spam_filter.process(Message(text, text) for text in texts)
    *answered, unanswered = audited = [item.id for item in spam_filter.queue()]
    spam_filter.label_many(dict.fromkeys(answered, "ham"))
    clock.advance(4 * DAY)
    reported = [unanswered, SCAM, *[text for text in texts if text not in audited][:3]]
    spam_filter.tick()
    before = repr(spam_filter.estimate())
    for text in reported:
        spam_filter.report_spam(text, "ann")
    assert len(spam_filter.queue()) == 5
    spam_filter.label_many({item.id: "spam" for item in spam_filter.queue()})
    assert repr(spam_filter.estimate()) == before


def test_a_report_does_not_hurry_an_audit(opened):
    spam_filter = opened(review={"budget": 1.0, "audit_share": 1.0, "even_audit": True})
    spam_filter.process([Message(SCAM, "scam"), Message(LOAN, "loan")])
    audit = spam_filter.queue(reason="audit")
    spam_filter.report_spam(audit[-1].text, "ann")
    assert spam_filter.queue(reason="audit") == audit
    assert [item.text for item in spam_filter.queue(reason="reported")] == [audit[-1].text]


def test_reports_at_once_open_one_item(quiet):
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda n: quiet.report_spam(SCAM, f"person {n}"), range(8)))
    assert ranks(quiet) == [(made[0].id, 8)]
    assert len({report.id for report in made}) == 1


def test_retention_erases_kept_reports(trained_file, tmp_path, clock):
    path = shutil.copy(trained_file, tmp_path / "kept.db")
    with Filter.open(path, {"privacy": {"retention_days": 3}}, clock=clock) as spam_filter:
        report = spam_filter.report_spam(SCAM, "+447700900555")
        clock.advance(2 * DAY)
        spam_filter.tick()
        assert spam_filter.message(report.id).text == SCAM
        clock.advance(2 * DAY)
        spam_filter.tick()
        assert spam_filter.message(report.id).text is None


@pytest.mark.parametrize(
    ("text", "reporter", "cause"),
    [(" Fwd: ", "ann", "empty"), (None, "ann", "not a string"), ("hi", "x" * 300, "reporter")],
)
def test_a_bad_report_is_refused(quiet, text, reporter, cause):
    with pytest.raises(InputError, match=cause):
        quiet.report_spam(text, reporter)


def test_a_spam_label_on_a_kept_report_stops_the_campaign_when_it_comes(quiet):
    report = quiet.report_spam(SCAM, "ann")
    quiet.process([Message(LOAN)])
    quiet.label(report.id, "spam")
    (decision,) = quiet.process([Message(SCAM, "later")])
    assert (decision.route, decision.cause.message_id) == ("spam", report.id)
    assert quiet.message("later").folder == "spam"
    quiet.undo(report.id)
    assert quiet.message("later").folder == "inbox"


def test_the_label_of_a_reported_message_is_offered_for_its_earlier_copies(quiet):
    quiet.process(Message(SCAM, f"m{n}") for n in range(3))
    report = quiet.report_spam(SCAM, "ann")
    assert quiet.campaign(report.id).messages == 3
    quiet.label(report.id, "spam")
    quiet.label_campaign(report.id, "spam")
    assert sorted((o.id, o.folder) for o in quiet.outcomes()) == [
        (f"m{n}", "spam") for n in range(3)
    ]


def test_an_erased_report_leaves_the_queue(quiet):
    quiet.erase(quiet.report_spam(SCAM, "ann").id)
    assert quiet.queue() == []
    assert quiet.report_spam(SCAM, "bob").state == "queued"
