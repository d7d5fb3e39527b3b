from datetime import UTC, datetime, timedelta

import pytest

from spamloop import Filter, Message
from spamloop.errors import InputError, NotFoundError
from tests.rules.conftest import routes


@pytest.fixture(scope="module")
def untouched():
    with Filter.open(":memory:", {"region": "GB"}) as spam_filter:
        yield spam_filter


@pytest.mark.parametrize(
    ("action", "given", "reason"),
    [
        ("block", {}, "at least one"),
        ("ban", {"sender": "x"}, "action is one of"),
        ("block", {"domain": "co.uk"}, "public suffix"),
        ("block", {"domain": "*.COM"}, "public suffix"),
        ("block", {"domain": "github.io"}, "public suffix"),
        ("block", {"domain": "two words.example"}, "not a domain"),
        ("block", {"domain": "a..example"}, "not a domain"),
        ("block", {"domain": "me@gmail.com"}, "e-mail address"),
        ("block", {"domain": "bad.con"}, "top-level domain"),
        ("block", {"sender": "+1202555"}, r"write \+1202555\*"),
        ("block", {"sender": "*"}, "pattern"),
        ("block", {"sender": "*LOAN*"}, "pattern"),
        ("block", {"sender": "^\\+1202.*"}, "pattern"),
        ("block", {"sender": "+1202???0143"}, "pattern"),
        ("block", {"sender": "+12025550143, +12025550144"}, "more than one"),
        ("block", {"sender": "+12025550100-+12025550199"}, "more than one"),
        ("block", {"sender": "+12025550143 Loan offers"}, "not a phone number"),
        ("block", {"recipient": "NG"}, "not a phone number"),
        ("block", {"domain": "192.0.2.0/24"}, "range"),
        ("block", {"sender": "*@co.uk"}, "public suffix"),
        ("block", {"domain": ["a.example"]}, "one string"),
        ("block", {"number": "call me"}, "not a phone number"),
        ("block", {"contains": " \u200b"}, "empty"),
        ("block", {"sender": "", "account": "acme"}, "empty"),
        ("block", {"host": "a.example", "account": "acme"}, "no 'host'"),
        ("block", {"sender": "x", "expires": 3600}, "still to come"),
        ("block", {"sender": "x", "expires": "soon"}, "still to come"),
    ],
)
def test_a_bad_rule_is_refused_with_the_reason(untouched, action, given, reason):
    with pytest.raises(InputError, match=reason):
        untouched.add_rule(action, **given)
    assert untouched.rules(history=True) == []


@pytest.mark.parametrize(
    "expires", [1_003_600, "1h", timedelta(hours=1), datetime.fromtimestamp(1_003_600, UTC)]
)
def test_a_rule_expires_and_stays_in_the_history(delivering, clock, expires):
    delivering.add_rule("block", contains="kettle", expires=expires)
    clock.advance(3599)
    assert routes(delivering, "kettle") == ["spam"]
    clock.advance(1)
    assert routes(delivering, "kettle") == ["inbox"]
    assert delivering.rules() == []
    assert [(r.expires, r.hits) for r in delivering.rules(history=True)] == [(1_003_600, 1)]


def test_history_names_who_added_and_who_removed(delivering, clock):
    rule = delivering.add_rule("block", domain="Bad.example", note="parcels", author="day")
    clock.advance(60)
    delivering.remove_rule(rule.id, by="night")
    (kept,) = delivering.rules(history=True, search="PARCEL")
    assert (kept.domain, kept.author, kept.created_at) == ("bad.example", "day", 1_000_000)
    assert (kept.removed_by, kept.removed_at) == ("night", 1_000_060)
    for id in (rule.id, 99, 2**70, "x"):
        with pytest.raises(NotFoundError):
            delivering.remove_rule(id)


def test_a_rule_is_kept_once_and_a_new_expiry_replaces_it(delivering):
    first = delivering.add_rule("block", domain="bad.example", expires="1d")
    assert delivering.add_rule("block", domain="BAD[.]example", expires="1d") == first
    lasting = delivering.add_rule("block", domain="bad.example")
    assert delivering.rules() == [lasting]
    delivering.remove_rule(lasting.id)
    assert routes(delivering, "bad.example") == ["inbox"]


def test_a_colleagues_rule_is_replaced_only_on_request(delivering):
    first = delivering.add_rule("block", domain="bad.example", author="day")
    brief = {"action": "block", "domain": "bad.example", "expires": "1h"}
    with pytest.raises(InputError, match=f"day has added that already, as rule {first.id}"):
        delivering.add_rule(**brief, author="night")
    assert delivering.add_rules([brief], "night") == 0
    assert delivering.rules() == [first]
    second = delivering.add_rule(**brief, author="night", replace=True)
    assert (delivering.rules(), second.replaces) == ([second], first.id)


def test_many_rules_are_added_all_or_none(delivering):
    with pytest.raises(InputError, match=r"position 1.*public suffix"):
        delivering.add_rules([{"action": "block", "domain": d} for d in ("a.example", "org")])
    assert delivering.rules() == []


def test_a_preview_holds_no_code(delivering):
    texts = ["Your verification code is 482913. Do not share it.", "Your ladder is here"]
    delivering.process(Message(text, text) for text in texts)
    preview = delivering.preview_rule("hold", contains="your")
    assert (preview.matched, preview.examples) == (2, (texts[1],))


def test_a_preview_counts_the_routes_that_would_change(delivering):
    assert delivering.preview_rule("allow", sender="shop").messages == 0
    delivering.add_rule("block", domain="bad.example")
    delivering.add_rule("hold", contains="ladder")
    texts = ["bad.example", "a ladder", "hello", "a.good.example"]
    delivering.process([*(Message(t, t, "Shop") for t in texts), Message("good.example", "other")])

    def preview(action, **conditions):
        found = delivering.preview_rule(action, **conditions)
        assert found.messages == 5
        return found.matched, found.changed, found.examples

    assert preview("block", domain="good.example") == (2, 2, ("other", "a.good.example"))
    assert preview("block", sender="SHOP")[:2] == (4, 3)
    assert preview("allow", sender="shop") == (4, 0, ())
    assert preview("never_hold", sender="shop") == (4, 1, ("a ladder",))
    assert len(delivering.rules()) == 2
