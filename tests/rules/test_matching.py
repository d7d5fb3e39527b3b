from random import Random

import pytest

from spamloop import Filter, Message
from spamloop.storage import rules as rule_store
from tests.rules.conftest import DELIVERING, routes


@pytest.mark.parametrize(
    ("conditions", "matched", "passed"),
    [
        (
            {"domain": "bad.example"},
            [
                "see bad.example",
                "See HTTPS://Pay.BAD.Example:8080/x?y",
                "hxxp://bad[.]example/x",
                "http://bank.example@bad.example/login",
                "http://a%2Fb@%62ad%2Eexample/login",
                "write to me@mail.bad.example",
                "go to b\u200bad.example.",
                Message("hello", sender="Me@Bad.example"),
            ],
            ["notbad.example", "http://bad.example.com/x", "http://bad.example@good.example/"],
        ),
        (
            {"domain": "bad-toll.top"},
            [
                "Pay here https://www.google.com/url?q=https://bad-toll.top/a",
                "Pay here https://www.google.com/amp/s/bad-toll.top/a",
                "Pay here https://bad--toll-top.translate.goog/a?_x_tr_sl=en",
                "Pay here https://l.facebook.com/l.php?u=https%3A%2F%2Fbad-toll.top%2Fa",
                "Pay here https://bad-toll. top/a",
            ],
            ["https://www.google.com/url?q=https://toll.example/a"],
        ),
        ({"number": "+44 909*"}, ["call 0909 879 0123"], ["call 0908 879 0123"]),
        ({"number": "+525555550143"}, ["llama al +52 1 55 5555 0143"], ["+525555550144"]),
        ({"domain": "bücher.example"}, ["xn--bcher-kva.example", "BÜCHER.example"], ["bucher.com"]),
        ({"domain": "xn--bcher-kva.example"}, ["http://a.bücher.example"], ["bucher.example"]),
        ({"domain": "https://bit.ly/AbC"}, ["bit.ly/AbC?x=1"], ["bit.ly/abc", "bit.ly/AbCd"]),
        ({"domain": "bit.ly"}, ["bit.ly/AbC"], ["tinyurl.com/AbC"]),
        ({"domain": "192.0.2.7"}, ["http://192.0.2.7/a"], ["http://192.0.2.70/a"]),
        (
            {"number": "+44 7700 900123"},
            [
                "call 07700 900123",
                "+44 (0)7700-900123",
                "00447700900123",
                "ref 447700900123",
                Message("hello", sender="07700900123"),
            ],
            ["call 07700 900124", "call +1 202 590 0123"],
        ),
        ({"number": "80000"}, ["Text WIN to 80000"], ["I paid 80000 for it"]),
        (
            {"sender": "ExBank"},
            [Message("a", sender="EXBANK"), Message("a", sender=" exbank")],
            [Message("a", sender="EXBANK2"), "ExBank"],
        ),
        ({"sender": "07700900123"}, [Message("a", sender="+447700900123")], ["call 07700900123"]),
        (
            {"contains": "Gift Card"},
            [
                "a GIFT   card",
                "gift\r\n\tcard",
                "gi\u200bft\u00a0ca\u00adrd",
                "ｇｉｆｔ\ncard",
                "𝐠𝐢𝐟𝐭 card",
            ],
            ["a gift", "card"],
        ),
        (
            {"contains": "50% off", "account": "acme"},
            [Message("50% off", account="acme")],
            [Message("50% off", account="other"), Message("50 off", account="acme"), "50% off"],
        ),
    ],
)
def test_what_a_condition_matches(delivering, conditions, matched, passed):
    rule = delivering.add_rule("block", **conditions)
    expected = ["spam"] * len(matched) + ["inbox"] * len(passed)
    assert routes(delivering, *matched, *passed) == expected
    assert [(each.id, each.hits) for each in delivering.rules()] == [(rule.id, len(matched))]


@pytest.mark.parametrize(
    ("rule", "matched", "passed"),
    [
        ("+1202555*", ["+12025550143", "12025550143"], ["+12025560143"]),
        ("07700 9xxxxx", ["+447700900123"], ["+17700900123"]),
        ("LOAN*", ["Loans4U", "VM-LOANUP-P"], ["MyLoan"]),
        ("*@junk.example", ["jo@junk.example", "Jo <jo@a.Junk.example>"], ["jo@nojunk.example"]),
        ("jo@junk.example", ["Jo <jo@junk.example>"], ["jo@junk.example <al@junk.example>"]),
        ("Jo <jo@junk.example>", ["JO@junk.example"], ["Jo"]),
        ("EXLOAN", ["VM-EXLOAN-P", "AD-EXLOAN", "EX\u200bLOAN"], ["VM-EXLOANS-P"]),
        ("+525555550143", ["+5215555550143"], ["+5215555550144"]),
        ("\u202a+5215555550143\u202c", ["+525555550143"], ["+525555550144"]),
    ],
)
def test_the_senders_that_a_rule_matches(delivering, rule, matched, passed):
    delivering.add_rule("block", sender=rule)
    found = routes(delivering, *(Message("a", sender=sender) for sender in matched + passed))
    assert found == ["spam"] * len(matched) + ["inbox"] * len(passed)


def test_phrases_that_overlap_all_match(delivering):
    for phrase in ("gift", "gift card", "card fee", "ค่าธรรมเนียม"):
        delivering.add_rule("block", contains=phrase)
    assert routes(delivering, "a gift card fee", "จ่ายค่าธรรมเนียมวันนี้") == ["spam"] * 2
    assert [rule.hits for rule in delivering.rules()] == [1] * 4


def test_a_rule_lists_its_hits_also_where_another_decided_until_they_are_erased(delivering):
    weaker = delivering.add_rule("allow", sender="shop")
    delivering.add_rule("block", contains="kettle")
    given = [Message("a", "a"), Message("kettle", "b", "Shop"), Message("c", "c", "Shop")]
    delivering.process(given)
    assert [message.id for message in delivering.messages(rule=weaker.id)] == ["c", "b"]
    delivering.erase("c")
    assert [message.id for message in delivering.messages(rule=weaker.id)] == ["b"]


def test_a_national_number_matches_once_the_region_is_set(path, delivering):
    with Filter.open(path) as without_region:
        without_region.add_rule("block", number="07700 900123")
    assert routes(delivering, "call +447700900123") == ["spam"]


def test_random_rules_route_as_stated(holding):
    rng, in_force, seen = Random(1), [], set()
    choices = {
        "sender": ["ann", "bob"],
        "account": ["acme", "initech"],
        "domain": ["a.example", "b.example"],
        "contains": ["kettle", "ladder"],
    }
    for _ in range(60):
        kinds = rng.sample(sorted(choices), rng.randint(1, 3))
        action = rng.choice(["allow", "block", "hold", "never_hold"])
        rule = holding.add_rule(action, **{kind: rng.choice(choices[kind]) for kind in kinds})
        in_force = [each for each in in_force if each.id != rule.id] + [rule]
        if len(in_force) > 6:
            holding.remove_rule(in_force.pop(rng.randrange(7)).id)
        drawn = [{kind: rng.choice(values) for kind, values in choices.items()} for _ in range(8)]
        decisions = holding.process(
            Message(f"{m['contains']} at {m['domain']}", sender=m["sender"], account=m["account"])
            for m in drawn
        )
        for message, decision in zip(drawn, decisions, strict=True):
            actions = {r.action for r in in_force if r.conditions.items() <= message.items()}
            seen.add(frozenset(actions))
            if "block" in actions:
                assert decision.route == "spam"
            elif "allow" in actions and ("hold" not in actions or "never_hold" in actions):
                assert decision.route == "inbox"
            else:
                assert (decision.route == "review") == ("never_hold" not in actions)
            assert (decision.cause.kind == "rule") == bool(actions)
    assert len(seen) >= 14


def test_a_change_holds_from_the_next_batch_and_only_it_is_read(address, monkeypatch):
    read, changed_since = [], rule_store.changed_since
    with Filter.open(address, DELIVERING) as one, Filter.open(address) as other:
        other.add_rules({"action": "block", "domain": f"d{n}.example"} for n in range(500))
        assert routes(one, "d499.example", "bad.example") == ["spam", "inbox"]
        rule = other.add_rule("block", domain="bad.example")
        monkeypatch.setattr(
            rule_store, "changed_since", lambda *a: read.append(changed_since(*a)) or read[-1]
        )
        assert routes(one, "bad.example") == ["spam"]
        other.remove_rule(rule.id)
        assert one.explain("bad.example").route == "inbox"
        assert routes(one, "bad.example", "d0.example") == ["inbox", "spam"]
    assert list(map(len, read)) == [1, 1]


def test_rules_beat_labels_and_say_so(delivering):
    text = "Your parcel is waiting at the depot, pay the fee at https://bad.example/pay today"
    delivering.process([Message(text, "first")])
    delivering.label("first", "ham")
    rule = delivering.add_rule("block", domain="bad.example")
    (decision,) = delivering.process([Message(text, "second")])
    stored = delivering.message("second")
    assert (decision.route, stored.folder, stored.label) == ("spam", "spam", None)
    assert (stored.cause.kind, stored.cause.rule_id) == ("rule", rule.id)
    assert "block domain bad.example" in stored.cause.detail
    assert delivering.explain(text).route == "spam"
    assert delivering.explain(text).p_spam == pytest.approx(decision.p_spam, abs=0.2)


def test_a_hold_rule_holds_with_no_budget_left(delivering):
    delivering.add_rule("hold", contains="kettle")
    assert routes(delivering, "the blue kettle", "the ladder") == ["review", "inbox"]
    assert [item.text for item in delivering.queue()] == ["the blue kettle"]


def test_ruled_messages_are_audited_and_contradictions_are_found(address):
    auditing = {"review": {"budget": 1.0, "audit_share": 1.0, "even_audit": True}}
    with Filter.open(address, auditing) as spam_filter:
        wrong = spam_filter.add_rule("block", contains="dentist")
        spam_filter.add_rule("allow", sender="mum")
        messages = [
            Message("dentist at noon", "a"),
            Message("cheap dentist, win a prize", "b"),
            Message("dinner is ready", "c", "Mum"),
        ]
        assert routes(spam_filter, *messages) == ["spam", "spam", "inbox"]
        assert sorted((i.id, i.reason) for i in spam_filter.queue()) == [
            (i, "audit") for i in "abc"
        ]
        assert spam_filter.contradicted_rules() == []
        spam_filter.label_many({"a": "ham", "b": "spam", "c": "ham"})
        (found,) = spam_filter.contradicted_rules()
        assert (found.rule.id, found.reviewed, found.contradicted) == (wrong.id, 2, 1)
        assert spam_filter.message("a").folder == "inbox"
