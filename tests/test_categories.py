"""Mailbox categories and one-time codes, as a user of the library meets them."""

import json
import re
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamloop import Filter, Message
from spamloop.datasets import written
from spamloop.errors import InputError, NotFoundError
from spamloop.model import categories
from spamloop.text import codes
from spamloop.text.codes import evidence, mask_codes, without_code

EXAMPLES = {
    "personal": "are we still on for dinner tonight? i can pick you up",
    "code": "482913 is your Acme verification code. Do not share it.",
    "transaction": "Your card ending 4410 was charged $23.50 at Corner Shop. Balance $410.22",
    "promotion": "Weekend sale! 30% off all shoes with code RUN30. Reply STOP to opt out",
}
SCAMS = [
    "Your parcel is on hold due to an unpaid fee. Confirm your address at parcel-fix.top/a",
    "Congratulations, you won a cash prize! To claim it call 09061701461 today",
]
EVERYTHING_HELD = {"routing": {"band": [0.0, 1.0]}}


@pytest.fixture(scope="module")
def trained_file(tmp_path_factory):
    path, texts = tmp_path_factory.mktemp("categories") / "trained.db", written.read()[::4]
    with Filter.open(path) as spam_filter:
        spam_filter.train([one.text for one in texts], [one.label for one in texts])
    return path


@pytest.fixture
def database(trained_file, tmp_path):
    return shutil.copy(trained_file, tmp_path)


@pytest.fixture
def f(database):
    with Filter.open(database) as spam_filter:
        yield spam_filter


def test_a_category_is_stored_on_arrival_and_lists_filter_by_it(f):
    assert f.categories(EXAMPLES.values()) == list(EXAMPLES)
    assert (f.categories([]), f.status().messages) == ([], 0)
    decisions = f.process([Message(text, id) for id, text in EXAMPLES.items()])
    for name, decision in zip(EXAMPLES, decisions, strict=True):
        assert decision.category == f.message(name).category == name
        assert f.explain(EXAMPLES[name]).category == name
        assert [message.id for message in f.messages(category=name)] == [name]


def test_the_kernel_weighs_the_features_that_fitting_sees():
    texts = [*EXAMPLES.values(), "", " ".join(SCAMS * 3), "รหัส 1234"] * 2
    weights = np.random.default_rng(0).normal(size=categories.packaged().weights.shape)
    model = categories.Categoriser(weights.astype(np.float32))
    rows, used = categories._sparse_rows(texts)
    assert model.word_logits(texts) == pytest.approx(rows @ weights[used], abs=1e-3)


def test_a_correction_holds_for_its_campaign_at_once_and_in_every_process(f, database):
    wording = "Hi {}, {} points were added to your Fernhill card. Your balance is {} points"
    first, later = wording.format("Ann", 40, 310), wording.format("Mo", 15, 95)
    with Filter.open(database) as other:
        assert other.process([Message(first, "m1")])[0].category == "transaction"
        f.set_category("m1", "personal")
        f.set_category("m1", "promotion", "ann")
        assert f.message("m1").category == other.explain(later).category == "promotion"
        assert other.process([Message(later)])[0].category == "promotion"
        assert other.categories([later, *EXAMPLES.values()]) == ["promotion", *EXAMPLES]


def test_retraining_carries_a_correction_to_other_wordings_until_it_is_erased(f):
    f.process([Message("Ann, 40 points were added to your Fernhill card. Balance: 310", "m1")])
    alike = ["Balance now 95, since 15 points have been added to your Fernhill card today"]
    f.set_category("m1", "promotion")
    assert f.categories(alike) == ["transaction"]
    f.tick()
    assert f.categories(alike) == ["promotion"]
    f.erase("m1")
    f.retrain()
    assert f.categories(alike) == ["transaction"]


def test_a_correction_to_code_delivers_its_copies_but_not_one_with_another_link(database):
    wording = "Confirm your parcel at the Fernhill gate tonight with {} or see {}"
    with Filter.open(database, EVERYTHING_HELD) as f:
        assert f.process([Message(wording.format(5521, "fernhill.com"), "m1")])[0].route == "review"
        f.set_category("m1", "code")
        texts = [wording.format(8034, host) for host in ("fernhill.com", "fernhill-pay.top")]
        own, copy = f.process(map(Message, texts))
        assert (own.route, own.cause.kind, copy.route) == ("inbox", "code", "review")
        f.set_category("m1", "transaction")
        assert f.process([Message(texts[0])])[0].route == "review"


def test_a_bad_correction_changes_nothing(f):
    f.process([Message(EXAMPLES["code"], "m1")])
    with pytest.raises(InputError, match="one of personal, code"):
        f.set_category("m1", "junk")
    with pytest.raises(NotFoundError, match="m2"):
        f.set_categories({"m1": "personal", "m2": "personal"})
    assert f.message("m1").category == "code"


@pytest.mark.parametrize(
    "text",
    [
        EXAMPLES["code"],
        "<#> Your Acme code: 4829. FA+9qCX9VSu",
        "Your Acme code is 482913. @acme.example.com #482913",
        "Your chat code: 482-913. Don't share this code with others",
        "รหัส OTP ของคุณคือ 482913 ใช้ได้ภายใน 5 นาที",
        "Kode OTP kamu 482913, jangan berikan ke siapa pun",
        "Ваш код подтверждения: 4829",
        "【示例】验证码482913，五分钟内有效",
    ],
)
def test_a_code_is_delivered_even_if_all_else_is_held(database, text):
    with Filter.open(database, EVERYTHING_HELD) as f:
        f.add_rule("hold", account="acme")
        code, other = f.process([Message(text, account="acme"), Message(EXAMPLES["personal"])])
        assert (code.route, code.cause.kind, other.route) == ("inbox", "code", "review")
        assert f.explain(text).route == "inbox"
        f.add_rule("block", sender="ACME")
        assert f.process([Message(text, sender="ACME")])[0].route == "spam"


@pytest.mark.parametrize("scam", SCAMS)
@pytest.mark.parametrize(
    "form",
    [
        "Your code is 123456. {}",
        "Your code is 123456 {}",
        "123456 is your verification code. Do not share it with anyone. {}",
        "{} Your one-time passcode is 123456",
        "รหัส OTP ของคุณคือ 123456 {}",
    ],
)
def test_a_scam_cannot_borrow_a_code(f, form, scam):
    assert f.explain(scam).route != "inbox"
    (decision,) = f.process([Message(form.format(scam))])
    assert decision.route == f.explain(form.format(scam)).route != "inbox"
    assert decision.category != "code"


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("G-482913 is your verification code", ""),
        ("OTP for Rs 1,250.00 is 4829. Ring us", "Ring us"),
        ("Win 5000 at a.example/x Your PIN: A7K9Q2", "Win 5000 at a.example/x"),
        ("Code of conduct: 07700900123", "Code of conduct: 07700900123"),
    ],
)
def test_only_the_phrase_that_gives_the_code_is_left_out(text, rest):
    assert without_code(text) == rest


# Each secret stands in braces.
@pytest.mark.parametrize(
    "marked",
    [
        "Login code: {48291}. You can also tap this link: https://chat.example/login/{48291}",
        "B2-{482913} is your Examplo verification code",
        "G-{830829}",
        "Please enter {305742} into the app",
        "您的验证码是{482913}，五分钟内有效。",
        "رمز التحقق {٤٨٢٩١٣}",
        "Your security code is *{482913}*",
        "Your sign-in code is {K7X-2QP}",
        "Your code is {ABCDEF}",
        "Ihre mTAN für die Überweisung lautet: {k7x2qp}",
        "Your PIN is {482}",
        "Your password is {Hunter!two} and your user is bob",
        "Your new password: {sunshine}",
        "Use {4821} to log in and get 20% off",
        "OTP {4829} INR 1500 at Shop on 12/03/2027, card **4410",
        "Reset your password at https://examplo.com/reset?token={Zk3xQ9vB2mLp}",
        "Your magic link https://a.example/open#{eyJhbGciOi}.{eyJzdWIiOiIx}.{SflKxwRJ}",
        "Confirm your email: https://x.example/confirm?k={qwertz}",
        "Verify at https://secure-4821.bank2024.top/login/verify.php?id={88213}",
        "Verify at https://www.google.com/url?q=https%3A%2F%2Fbad-toll7.top%2Flogin",
        "Your code is {482913}. Get 10% off with code SAVE10",
        "Use code 5050 for half off all shoes this weekend at shoe-deals.top/sale",
        "Up to GBP2000 bonus. Code: SPIN25 at bit.ly/3xK9aB",
        "Скидка 20% по промокоду LETO24",
        "Your password has been changed. Not you? Call +1 202 555 0143 or 0800 555 0199",
        "Your code is valid for 10 minutes",
        "Verify now to get Rs. 5000 or 2500 KES",
        "Ang pinakamalaking premyo ay 8888",
    ],
)
def test_every_secret_is_masked_and_nothing_else(marked):
    masked = re.sub(r"\{(.*?)\}", lambda secret: "•" * len(secret[1]), marked)
    assert mask_codes(re.sub("[{}]", "", marked)) == masked


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["code is", ":", "4821", "k7x2qp", "ws://", "a.com", "/", "İ", " "]))
)
def test_masking_keeps_every_position(pieces):
    text = "".join(pieces)
    assert all(new in (old, "•") for old, new in zip(text, mask_codes(text), strict=True))


def test_the_packaged_model_is_small_and_holds_only_numbers():
    assert categories.PACKAGED.stat().st_size < 600_000
    with np.load(categories.PACKAGED) as stored:
        assert {stored[name].dtype.kind for name in stored} <= set("if")


def test_recall_on_corpora_that_the_model_never_saw(f, shared_data):
    files = [
        shared_data / "modern" / f"{name}.jsonl" for name in ("indonesia-2016", "mobile-money")
    ]
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    for name, least in {"personal": 0.8, "transaction": 0.9, "promotion": 0.7}.items():
        found = f.categories(row["text"] for row in rows if row.get("category") == name)
        assert found.count(name) / len(found) > least


def test_a_new_database_delivers_codes_with_a_help_line_and_no_scam_behind_one():
    codes = [
        "Use 482913 to sign in to Acme. It expires in 10 minutes. Reply STOP to opt out",
        "OTP for your payment of Rs 1,250.00 at Shop is 482913. Call 18000000000 if not you",
        "Your Ridely code is 4821. Never share it. Reply STOP to +1 202-555-0143 to unsubscribe.",
        "Ihr Bestätigungscode lautet 482913. Nicht angefordert? Mehr unter beispielbank.de/hilfe",
        "Votre code de sécurité est 482913. Si ce n'est pas vous, appelez le 01 99 00 12 34.",
        "Ihre mTAN für die Überweisung lautet: k7x2qp",
        "Telegram code: 48291 You can also tap on this link to log in: https://t.me/login/48291",
    ]
    scams = [*SCAMS, "Not you? Sign in at paypal-secure.top"]
    texts = codes + [f"Your code is 123456. Do not share it. {scam}" for scam in scams]
    with Filter.open(":memory:") as new:
        found = [
            (d.route == "inbox", d.category == "code") for d in new.process(map(Message, texts))
        ]
    assert found == [(True, True)] * len(codes) + [(False, False)] * len(scams)


def test_evidence_of_a_code():
    texts = ["ŞİFRE 4821", "Your PIN: 482-913", "spin 4821", "Use AB12C", "£1250.00", "รหัส 4821"]
    kinds = ["ONE_TIME", "ONE_TIME", "SHAPE", "SHAPE", "NO_CODE", "NAMED"]
    assert [evidence(text).name for text in texts] == kinds


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.from_regex(codes._NAME, fullmatch=True))
def test_the_quick_search_misses_no_cue(cue):
    assert evidence(f"{cue}: 482913") >= codes.Evidence.NAMED
