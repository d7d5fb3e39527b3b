from random import Random

import pytest

from spamloop import Filter, Message
from spamloop.clock import ManualClock
from spamloop.errors import InputError
from tests.rules.conftest import DELIVERING, routes

CODE = "Your verification code is 482913. Do not share it."


def codes(count, account="acme", recipient=None):
    return [Message(CODE, account=account, recipient=recipient)] * count


def test_codes_beyond_the_limit_are_blocked_until_the_hour_has_passed(delivering, clock):
    rule = delivering.add_rule("limit", account="acme", per_hour=50)
    delivering.add_rule("allow", account="acme")
    decisions = delivering.process(codes(60) + codes(60, "bank"))
    assert [d.route for d in decisions] == ["inbox"] * 50 + ["spam"] * 10 + ["inbox"] * 60
    assert decisions[50].cause.rule_id == rule.id
    assert "limit account acme to 50 an hour" in decisions[50].cause.detail
    clock.advance(3599)
    assert routes(delivering, *codes(1)) == ["spam"]
    clock.advance(1)
    assert routes(delivering, *codes(51)).count("spam") == 1
    assert delivering.rules()[1].hits == 12


def test_a_destination_has_its_own_limit_and_uses_up_no_other(delivering):
    delivering.add_rule("limit", account="acme", per_hour=5)
    delivering.add_rule("limit", account="acme", recipient="+234", per_hour=2)
    abroad = [
        *codes(1, recipient="+234 801 555 0100"),
        *codes(1, recipient="002348015550101"),
        *codes(8, recipient="2348015550102"),
    ]
    assert routes(delivering, *abroad) == ["inbox"] * 2 + ["spam"] * 8
    assert routes(delivering, *codes(4, recipient="07700900123")) == ["inbox"] * 3 + ["spam"]


def test_a_changed_limit_keeps_its_count(delivering):
    delivering.add_rule("limit", account="acme", per_hour=2)
    delivering.process(codes(5))
    delivering.add_rule("limit", account="acme", per_hour=3)
    assert routes(delivering, *codes(2)) == ["inbox", "spam"]


def test_workers_share_the_count_and_neither_retries_nor_explain_add_to_it(address):
    rng, clock, passed, sent = Random(0), ManualClock(1_000_000.25), [], []
    with Filter.open(address, DELIVERING, clock=clock) as first:
        first.add_rule("limit", account="acme", per_hour=7)
    with (
        Filter.open(address, DELIVERING, clock=clock) as one,
        Filter.open(address, DELIVERING, clock=clock) as other,
    ):
        for _ in range(30):
            clock.advance(rng.choice([0, 1, 600, 1800]))
            room = 7 - sum(at > clock.now() - 3600 for at in passed)
            assert (one.explain(CODE, account="acme").route == "inbox") == (room > 0)
            new = [Message(CODE, f"m{len(sent) + n}", account="acme") for n in range(3)]
            found = routes(rng.choice([one, other]), *new, *sent[-2:], new[0])[:3]
            assert found == (["inbox"] * room + ["spam"] * 3)[:3]
            passed += [clock.now()] * found.count("inbox")
            sent += new
    assert 20 < len(passed) < 80


def test_the_preview_replays_the_hours(delivering, clock):
    for count in (4, 4, 4):
        delivering.process(codes(count))
        clock.advance(2000)
    preview = delivering.preview_rule("limit", account="acme", per_hour=5)
    assert (preview.messages, preview.changed) == (12, 3)


@pytest.mark.parametrize(
    ("action", "per_hour"), [("limit", None), ("limit", 0), ("limit", 1.5), ("block", 5)]
)
def test_a_limit_needs_a_whole_rate_and_no_other_rule_takes_one(delivering, action, per_hour):
    with pytest.raises(InputError, match="per_hour"):
        delivering.add_rule(action, account="acme", per_hour=per_hour)
