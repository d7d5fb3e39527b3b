"""Accounts on a shared gateway, from a new database with the starter and the default settings."""

import json

import pytest

from spamloop import Filter, Message
from spamloop.campaigns import owners
from spamloop.cli import main
from spamloop.clock import DAY, HOUR, ManualClock
from tests.storage.helpers import HAM, contents, run_sql, unlike

PARCEL = "Swiftpost: your parcel {} is out for delivery today. Follow it at {}/t"
NOTICE = "Northbank: a payment of £{} has left your account. If this was not you, call {}"
ORDER = "Thanks for your order {}, it has been packed and will be with you soon. Details at {}"
NO_CONTACTS = "Good afternoon, I am the recruiter and have an easy job for you, are you interested"


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def opened(tmp_path, clock):
    filters = []

    def open_one(config=None):
        filters.append(Filter.open(tmp_path / "gateway.db", config, clock=clock))
        return filters[-1]

    yield open_one
    for one in filters:
        one.close()


@pytest.fixture
def f(opened):
    return opened()


def send(f, account, wording, contact="", count=1, sender=None):
    texts = (wording.format(1000 + n, contact) for n in range(count))
    return f.process([Message(text, sender=sender, account=account) for text in texts])


def for_hours(f, clock, account="swiftpost", host="swiftpost.com", sender=None):
    for _ in range(5):
        send(f, account, PARCEL, host, 100, sender)
        clock.advance(HOUR)


def ends(f, clock, decisions):
    """The folders that they reach with no reviewer."""
    clock.advance(DAY)
    f.tick()
    return {f.message(decision.id).folder for decision in decisions}


def test_a_scorer_forgets_a_batch_that_was_not_committed(opened, monkeypatch):
    one, other = opened(), opened()
    lost, stored = (f"{NO_CONTACTS} {word}" for word in ("today", "tomorrow"))

    def fail(_):
        raise OSError("The disk is full.")

    one.process([Message(HAM)])
    with monkeypatch.context() as patch:
        patch.setattr("sqlalchemy.Connection.commit", fail)
        with pytest.raises(OSError, match="disk is full"):
            one.process([Message(lost)])
    other.process([Message(stored, "first")])
    one.process([Message(stored, "second")])
    assert one.preview_label("first", "spam", scope="campaign").moves == 2


def kinds(decisions):
    return {decision.cause.kind for decision in decisions}


def test_a_spam_label_on_a_pumped_code_blocks_no_other_code(f):
    code = "Your verification code is {}"
    pumped = send(f, "pumper", code, count=20, sender="Verify")
    assert f.preview_label(pumped[0].id, "spam").scope == "message"
    f.label(pumped[0].id, "spam")
    assert {d.route for d in send(f, "bank", code, count=50, sender="Verify")} == {"inbox"}


def test_a_ham_label_makes_a_notices_copy_an_imitation(f, clock):
    f.label(send(f, "northbank", NOTICE, "03069 990123", 30)[0].id, "ham")
    f.retrain()
    copies = send(f, "trial-9", NOTICE, "03069 990777")
    assert (copies[0].route, ends(f, clock, copies)) == ("review", {"spam"})


@pytest.mark.parametrize("restart", [False, True])
def test_no_clone_of_an_owners_notice_is_delivered(f, opened, clock, restart):
    other = opened()
    other.process([Message("warm up")])
    for_hours(f, clock)
    clones = send(opened() if restart else other, "trial-9", PARCEL, "swiftpost-help.com", 200)
    assert {d.route for d in clones} == {"review"}
    assert (
        "copies a notice that swiftpost has sent 500 times, with another link"
        in clones[0].cause.detail
    )
    assert f.message(clones[0].id).cause == clones[0].cause
    assert (f.queue()[0].count, ends(f, clock, clones)) == (200, {"spam"})


def test_an_owner_is_known_after_its_messages_have_left_the_warm_up(f, opened, clock, monkeypatch):
    monkeypatch.setattr("spamloop.campaigns.known._WARM_UP_MESSAGES", 10)
    for_hours(f, clock)
    f.process(unlike(20))
    reworded = PARCEL.replace("today", "tomorrow")
    assert kinds(send(opened(), "trial-9", reworded, "swiftpost-help.com")) == {"suspect"}


def test_with_no_accounts_another_sender_imitates(f, clock):
    for_hours(f, clock, account=None, sender="Swiftpost")
    assert kinds(send(f, None, PARCEL, "swiftpost-help.com", sender="+447700900666")) == {"suspect"}
    assert kinds(send(f, None, PARCEL, "swiftpost.net", sender="Swiftpost")) == {"score"}


def test_an_owner_may_change_its_link_and_open_a_second_account(f, clock):
    for_hours(f, clock)
    assert kinds(send(f, "swiftpost-uk", PARCEL, "swiftpost.com", 5)) == {"score"}
    assert kinds(send(f, "swiftpost", PARCEL, "swp.example", 5)) == {"score"}
    clones = send(f, "trial-9", PARCEL, "swiftpost-help.com", 5)
    assert kinds(clones) == {"suspect"}
    f.label(clones[0].id, "spam")
    assert kinds(send(f, "swiftpost", PARCEL, "swiftpost.net")) == {"score"}
    assert {d.route for d in send(f, "trial-10", PARCEL, "swiftpost-fee.com")} == {"spam"}


def test_borrowing_the_owners_link_first_gains_nothing(f, clock):
    for_hours(f, clock)
    send(f, "trial-9", PARCEL, "swiftpost.com", 5)
    assert kinds(send(f, "trial-9", PARCEL, "swiftpost-help.com")) == {"suspect"}
    assert kinds(send(f, "trial-9", PARCEL, "swiftpost.com or swiftpost-help.com")) == {"suspect"}


def test_a_stock_wording_has_no_owner(f, clock):
    for hour in range(10):
        for shop in range(hour + 2):
            assert kinds(send(f, f"shop{shop}", ORDER, f"shop{shop}.example", 2)) == {"score"}
        clock.advance(HOUR)


def test_a_firm_that_has_long_had_its_host_may_take_up_anothers_wording(f, clock):
    send(f, "corner-shop", ORDER, "corner.example", 30)
    for_hours(f, clock)
    assert kinds(send(f, "corner-shop", PARCEL, "corner.example")) == {"score"}


def test_a_ham_label_on_a_second_firm_releases_it_and_ends_the_ownership(f, clock):
    for_hours(f, clock)
    held = send(f, "rival", PARCEL, "rival.example", 3)
    assert f.preview_label(held[0].id, "ham").accounts == {"rival": 3}
    f.label(held[0].id, "ham")
    assert ends(f, clock, held) == {"inbox"}
    assert kinds(send(f, "third", PARCEL, "third.example")) == {"score"}


def test_a_ham_label_accuses_no_shop_whose_claim_is_not_stored(f, opened, tmp_path):
    first, *_ = (send(f, f"shop{n}", ORDER, f"shop{n}.example")[0] for n in range(3))
    f.label(first.id, "ham")
    run_sql(str(tmp_path / "gateway.db"), "DELETE FROM claims")  # as after an upgrade
    assert kinds(send(opened(), "shop1", ORDER, "shop1.example")) == {"score"}


def test_a_short_burst_before_the_genuine_notice_owns_nothing(f, clock):
    send(f, "trial-9", PARCEL, "swiftpost-help.com", 10)
    clock.advance(5 * HOUR)
    assert kinds(send(f, "swiftpost", PARCEL, "swiftpost.com")) == {"score"}


def test_ownership_expires(f, clock):
    for_hours(f, clock)
    clock.advance(31 * DAY)
    assert kinds(send(f, "trial-9", PARCEL, "swiftpost-help.com")) == {"score"}


def test_the_owner_is_the_same_after_a_restart(f, opened, clock):
    firm = Message(PARCEL.format(1, "swiftpost.com"), account="swiftpost")
    for _ in range(4):
        f.process([firm, Message(PARCEL.format(2, ""), account="branch")])
        clock.advance(HOUR)
    f.process([firm])
    for scorer in (f, opened()):
        assert scorer.explain(PARCEL.format(3, "a.top"), account="trial-9").cause.kind == "suspect"


def test_a_claim_expires_for_every_scorer(f, opened, clock):
    for_hours(f, clock, "old", "old.example")
    (other := opened()).explain(HAM)
    clock.advance(31 * DAY)
    for_hours(f, clock)
    for scorer in (f, other):
        assert scorer.explain(PARCEL.format(3, "a.top"), account="old").cause.kind == "suspect"


def test_a_claim_that_expires_within_its_batch_hides_no_later_one(f, opened, clock):
    for_hours(f, clock)
    text = PARCEL.format(1, "swiftpost.com")
    f.process([genuine := Message(text, account="swiftpost")])
    f.process([Message(text, sent_at=clock.now() - 40 * DAY, account="late"), genuine])
    other = opened()
    send(other, "northbank", NOTICE, "03069 990123", 30)
    clock.advance(3 * HOUR)
    assert kinds(send(f, "trial-9", NOTICE, "03069 990777")) == {"suspect"}


def test_a_flood_of_new_wordings_is_bounded_and_unseats_no_owner(f, opened, clock, monkeypatch):
    monkeypatch.setattr(owners, "_MOST_CAMPAIGNS", 40)
    for_hours(f, clock)
    f.add_rule("allow", account="x")
    for part in range(20):
        f.process(Message(f"{m.text} flood.example", account="x") for m in unlike(10, f"{part}-"))
    with f.database.read() as connection:
        assert 30 <= len(owners.store.since(connection, 0)) <= 60
    assert kinds(send(opened(), "trial-9", PARCEL, "swiftpost-help.com")) == {"suspect"}


def test_a_campaign_label_moves_every_source_both_ways(f):
    sent = f.process(Message(NO_CONTACTS, sender=f"+4477009001{n:02}") for n in range(30))
    for id, label, folder in ((sent[0].id, "spam", "spam"), (sent[7].id, "ham", "inbox")):
        f.label_campaign(id, label)
        assert {message.folder for message in f.messages()} == {folder}
        assert f.process([Message(NO_CONTACTS, sender=f"+44770090{folder}")])[0].route == folder


@pytest.mark.parametrize("audited", [False, True])
def test_a_reports_label_reaches_the_real_campaign_and_erasure_its_stand_in(
    opened, audited, tmp_path
):
    review = {"budget": 1.0, "audit_share": 1.0, "even_audit": True} if audited else {"budget": 0.0}
    f = opened({"review": review, "routing": {"band": [1.0, 1.0]}})
    numbers = [f"+4477009001{n:02}" for n in range(6)]
    sent = f.process(Message(NO_CONTACTS, sender=number, account="a") for number in numbers)
    assert f.report_spam(NO_CONTACTS, "+447700900555", numbers[2]).id == sent[2].id
    (item,) = f.queue(reason="reported")
    assert (item.id != sent[2].id) == audited
    f.label(item.id, "spam")
    assert f.message(sent[2].id).folder == "spam"
    f.label_campaign(item.id, "spam")
    assert {message.folder for message in f.messages()} == {"spam"}
    assert f.process([Message(NO_CONTACTS, sender="+447700900199")])[0].route == "spam"
    f.erase(sent[2].id)
    assert numbers[2].encode() not in contents(str(tmp_path / "gateway.db"))


def test_one_flooding_account_takes_at_most_half_of_the_room_to_hold(opened):
    f = opened({"routing": {"band": [0.0, 1.0]}})
    for batch in range(10):
        flood = [Message(ORDER.format(n, "x.example"), account="flood") for n in range(180)]
        others = [Message(PARCEL.format(n, "y.example"), account=f"firm{n % 4}") for n in range(20)]
        f.process(flood + others * (batch > 1))
    held = [message.account for message in f.messages("review", limit=None)]
    assert len(held) > 80
    assert held.count("flood") <= len(held) / 2


@pytest.mark.parametrize(
    ("review", "answers", "least", "most"),
    [({"per_day": 40}, 10**6, 35, 45), ({}, 0, 15, 25), ({}, 30, 40, 60), ({}, 10**6, 95, 105)],
)
def test_the_queue_follows_the_reviewers_capacity(opened, clock, review, answers, least, most):
    f, seen = opened({"review": review}), set()
    for day in range(4):
        before, left = len(seen), answers
        for hour in range(8):
            f.process(unlike(250, f"{day}-{hour}-"))
            waiting = f.queue()
            seen.update(item.id for item in waiting)
            f.label_many({item.id: "ham" for item in waiting[:left]})
            left = max(left - len(waiting), 0)
            clock.advance(3 * HOUR)
    assert least <= len(seen) - before <= most


def test_copies_stop_waiting_for_a_question_that_nobody_answers(opened, clock):
    f, routes = opened({"routing": {"band": [0.0, 1.0]}}), []
    for _ in range(5):
        routes += [d.route for d in f.process([Message(HAM, account="a")])]
        clock.advance(0.9 * HOUR)
    assert routes == ["review"] * 3 + ["inbox"] * 2
    assert [(item.count, item.held) for item in f.queue(reason="uncertain")] == [(5, 0)]


def test_one_label_answers_an_imitation_that_gives_a_code(f, clock):
    code = "Your Swiftpost verification code is {}. Do not share it with anyone. Help: {}"
    send(f, "swiftpost", code, "swiftpost.com", 30)
    clock.advance(3 * HOUR)
    clones = send(f, "trial-9", code, "swiftpost-help.com", 5)
    assert f.preview_label(clones[0].id, "spam").moves == 5


def test_a_streamed_log_shows_its_owners_by_its_own_times(tmp_path, capsys):
    notices = [("swiftpost", "swiftpost.com", 60 * n) for n in range(240)]
    shops = [(f"shop{n % 9}", f"shop{n % 9}.example", 600 * n) for n in range(24)]
    rows = [(PARCEL, *row) for row in (*notices, ("trial-9", "swiftpost-help.com", 4 * HOUR))]
    lines = (
        json.dumps({"text": text.format(at, host), "account": account, "sent_at": 1.7e9 + at})
        for text, account, host, at in sorted(
            rows + [(ORDER, *row) for row in shops], key=lambda r: r[3]
        )
    )
    (log := tmp_path / "log.jsonl").write_text("\n".join(lines))
    assert main(["stream", str(log), "--db", str(tmp_path / "log.db")]) == 0
    printed = capsys.readouterr().out.splitlines()
    assert [n for n, line in enumerate(printed) if "copies a notice" in line] == [264]


def test_labelling_imitations_teaches_nothing_against_the_genuine_notice(f, clock):
    for_hours(f, clock)
    before = f.explain(PARCEL.format(1, "swiftpost.com")).p_spam
    for n in range(6):
        f.label(send(f, f"trial-{n}", PARCEL, f"swiftpost-{n}.com")[0].id, "spam")
    f.retrain(force=True)
    assert f.explain(PARCEL.format(1, "swiftpost.com")).p_spam == pytest.approx(before)


def test_a_source_that_a_new_threshold_cuts_off_is_asked_about(opened, clock):
    for_hours(opened({"routing": {"band": [1.0, 1.0]}}), clock)
    strict = opened({"routing": {"band": [0.0, 0.0]}})
    blocked = send(strict, "swiftpost", PARCEL, "swiftpost.com", 5)
    send(strict, "stranger", ORDER, "stranger.example", 5)
    (item,) = strict.queue(reason="uncertain")
    assert (item.id, item.count, item.route) == (blocked[0].id, 5, "spam")
    strict.label(item.id, "ham")
    assert {strict.message(decision.id).folder for decision in blocked} == {"inbox"}
