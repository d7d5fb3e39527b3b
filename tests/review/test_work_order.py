import pytest

from tests.storage.helpers import unlike


@pytest.fixture
def backlog(opened):
    """Thirty audit items, and then thirty held messages."""
    review = {"budget": 1.0, "allowance": 100, "audit_share": 1.0, "even_audit": True}
    opened({"review": review}).process(unlike(30, "audit"))
    holding = {"routing": {"band": [0.0, 1.0]}, "review": {**review, "audit_share": 0.0}}
    opened(holding).process(unlike(30, "held"))
    return opened({"review": {"audit_share": 0.25}})


def test_the_audit_gets_its_share_in_every_order(backlog):
    for order in ("useful", "oldest", "newest", "p_spam", "count"):
        items = backlog.queue(order=order)
        assert [item.reason for item in items[:8]] == (["uncertain"] * 3 + ["audit"]) * 2
        assert len({item.id for item in items}) == 60
        assert backlog.queue(7, order=order, offset=5) == items[5:12]


def test_a_reviewer_who_always_takes_the_top_item_answers_the_audit_too(backlog):
    planned, met = backlog.queue(12), []
    for _ in range(12):
        met.append(backlog.claim("ann"))
        backlog.label(met[-1].id, "ham")
    assert met == planned
    assert sum(item.reason == "audit" for item in met) == 3
