"""A new database: the starter, the signals, and how labels outgrow them."""

from random import Random

import numpy as np
import pytest

from spamloop import Filter, Message, SpamloopError
from spamloop.clock import ManualClock
from spamloop.datasets import written
from spamloop.datasets.starter import build_starter
from spamloop.model.starter import PACKAGED
from tests.retrain.test_retrainer import label_all
from tests.synthetic import HAM, SPAM, Traffic

SCAM = "Your parcel is on hold, confirm your address at parcel-fix.top/a"
CHAT = "Running late, see you at six"
BANK = [
    "Examplebank: you paid £12.40 at Corner Shop. Balance £530.10. Queries? Call 03069990123",
    "Examplebank: your statement is ready at www.examplebank.com/statements",
    "Examplebank: your new card is on its way. Call 03069990123 if it has not arrived in 5 days",
    "Examplebank: direct debit of £45 due tomorrow. Txt STOP to 60000 to end alerts",
    "Examplebank: you are near your overdraft limit. Pay in by 3pm to avoid a £6 fee",
]


@pytest.fixture
def new():
    with Filter.open("sqlite://", clock=ManualClock()) as spam_filter:
        yield spam_filter


def sent(texts, prefix="m", **origin):
    return [Message(text, f"{prefix}{row}", **origin) for row, text in enumerate(texts)]


def scores(texts, **settings):
    with Filter.open("sqlite://", {"model": settings}) as spam_filter:
        return spam_filter.probabilities(texts)


def weights_by_reason(explanation):
    return {reason.reads_as: reason.weight for reason in explanation.reasons}


def test_a_new_database_scores_at_once_as_version_0(new):
    scam, chat = new.process([Message(SCAM), Message(CHAT)])
    assert (scam.route != "inbox", chat.route, chat.model_version) == (True, "inbox", 0)
    assert (new.status().model.version, new.status().problems, new.models()) == (0, (), [])
    assert "starter stays" in new.retrain().reason


def test_greetings_are_delivered_and_classic_spam_is_blocked(new):
    greetings = ["hello there", "Hi, how are you?", "Hello, are you free tonight?", "¿Cómo estás?"]
    assert new.probabilities([*greetings, "Привет, как ты?"]).max() < 0.2
    spam = [
        "Free entry to win cup final tickets! Text FA to 87121 to receive your question. 150p/msg",
        "You have won a £1000 prize! Call 09061700123 now to claim",
        "恭喜您被抽中一等奖，奖金8万元，请登录 lingjiang88.cc 领取",
    ]
    assert {decision.route for decision in new.process(map(Message, spam))} == {"spam"}


def test_an_ending_is_no_reason_against_a_brands_own_host(new):
    own, other = (new.explain(f"See {host}") for host in ("amazon.com", "quiet-garden.com"))
    assert [".com" in [reason.text for reason in one.reasons] for one in (own, other)] == [0, 1]
    assert own.baseline + sum(r.weight for r in own.reasons) == pytest.approx(
        own.log_odds, abs=1e-4
    )


def test_the_packaged_models_are_small_and_hold_no_text():
    files = [path for path in PACKAGED.parent.iterdir() if path.suffix in (".bin", ".npz")]
    assert sum(path.stat().st_size for path in files) < 3_000_000
    assert b"your account" not in b"".join(path.read_bytes() for path in files).lower()


@pytest.mark.parametrize("settings", [{"starter": False}, {"kind": "bayes"}, {"kind": "eight"}])
def test_without_a_starter_there_is_no_model_until_training(settings):
    with pytest.raises(SpamloopError, match="spamloop train"):
        scores([CHAT], **settings)


def test_a_starter_of_ones_own_is_used_and_a_wrong_file_is_named(tmp_path, new, few_written):
    (tmp_path / "own").write_bytes(build_starter([]))
    scam, chat = scores([SCAM, CHAT], starter=str(tmp_path / "own"))
    assert chat < 0.2 < scam != new.probabilities([SCAM])[0]
    (tmp_path / "other").write_text("not a model")
    for name, cause in (("other", "not a starter"), ("missing", "cannot read")):
        with pytest.raises(SpamloopError, match=cause):
            scores([CHAT], starter=str(tmp_path / name))


@pytest.mark.parametrize(("kind", "label"), [("gambling", "ham"), ("promotion", "spam")])
def test_labels_of_one_class_outgrow_the_starter_and_leave_the_rest(new, kind, label):
    texts = [one.text for one in written.read() if one.kind == kind and one.text.isascii()]
    texts = Random(0).sample(texts, 60)

    def agreeing():
        return np.mean((new.probabilities(texts[40:]) > 0.5) == (label == "spam"))

    assert agreeing() < 0.2
    label_all(new, sent(texts[:40]), label)
    assert new.retrain(force=True).promoted
    assert agreeing() >= 0.5
    scam, chat = new.probabilities([SCAM, CHAT])
    assert chat < 0.2 < scam


def test_the_first_labels_bring_a_retraining_and_a_rollback_returns_to_the_starter(new):
    before = new.probabilities(BANK)
    label_all(new, sent(BANK[:4]), "ham")
    new.tick()
    label_all(new, sent([f"{CHAT} {word}" for word in HAM[:5]], "n"), "ham")
    assert new.tick().promoted
    assert (new.probabilities(BANK) < before).all()
    assert new.rollback(0) == 0
    assert (new.probabilities(BANK) == before).all()
    assert new.labels_set_aside() == {"local": 9}


def test_a_known_sender_is_evidence_and_no_proof(new):
    alert = "URGENT: we blocked a £900 payment on your card. Reply YES or NO, or call 03069990123"
    forged = "URGENT: your account is suspended. Verify it now at examplebank-secure.top/login"
    label_all(new, sent(BANK, sender="EXBANK"), "ham")
    new.retrain()
    known, stranger = (new.explain(alert, sender=name) for name in ("ExBank", "OTHERBANK"))
    assert known.route == "inbox"
    assert known.log_odds < stranger.log_odds - 1
    assert weights_by_reason(known)["a sender whose messages were labelled ham"] < -1
    assert new.explain(forged, sender="EXBANK").route != "inbox"


def test_a_domain_labelled_spam_counts_against_other_wordings_and_subdomains(new):
    label_all(new, sent(["Lovely to meet you, my pictures are at a.quiet-garden.com"]), "spam")
    new.retrain()
    seen, unseen = new.probabilities(
        [f"Dinner menu: b.quiet-{x}.com" for x in ("garden", "harbor")]
    )
    assert seen > unseen


def test_explain_process_and_probabilities_agree_and_reasons_add_up(new):
    label_all(new, sent(BANK, sender="EXBANK", account="bank"), "ham")
    label_all(new, sent([SCAM], "s", sender="+447700900123", account="new"), "spam")
    new.retrain()
    text = "See www.examplebank.com or parcel-fix.top"
    for origin in ({}, {"sender": "EXBANK", "account": "new"}):
        explained = new.explain(text, **origin)
        total = explained.baseline + sum(reason.weight for reason in explained.reasons)
        assert total == pytest.approx(explained.log_odds, abs=1e-4)
        assert new.process([Message(text, **origin)])[0].p_spam == pytest.approx(explained.p_spam)
    assert new.probabilities([text])[0] == pytest.approx(new.explain(text).p_spam)


def test_labels_teach_that_a_burst_from_a_new_account_is_spam(new):
    traffic = Traffic()

    def burst(account, count):
        texts = [traffic.text(SPAM, 0.0) for _ in range(count)]
        return sent(texts, account, account=account)

    for round_number in range(6):
        steady = burst("steady", 300)
        steady = [one._replace(id=f"{round_number}-{one.id}") for one in steady]
        new.process(steady)
        new.label_many({one.id: "ham" for one in steady[-4:]})
        new.process(fresh := burst(f"new{round_number}", 60))
        new.label_many({one.id: "spam" for one in fresh[-4:]})
    assert new.retrain(force=True).promoted
    late = [one.p_spam for one in new.process(burst("unknown", 60))[-20:]]
    assert np.mean(late) > 0.5 > new.explain(traffic.text(SPAM, 0.0), account="steady").p_spam
    reasons = weights_by_reason(new.explain("hello", account="unknown"))
    assert reasons["a burst from a new account"] > 0


def test_a_small_import_is_learnt_and_brings_its_spam_rate(new):
    texts, labels = Traffic().labelled(100, spam_rate=0.7)
    assert new.train(texts, labels).version == 1
    assert new.models()[0].spam_rate == pytest.approx(labels.count("spam") / 100, abs=0.01)
    texts, labels = Traffic(1).labelled(200, spam_rate=0.7)
    assert np.mean((new.probabilities(texts) > 0.5) == (np.array(labels) == "spam")) > 0.85
