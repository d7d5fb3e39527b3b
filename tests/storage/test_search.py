import pytest

from spamloop import Filter, Message
from spamloop.storage import folders

MESSAGES = [
    Message("Call +44 7700 900123 today", "international"),
    Message("ring 07700-900-123 later", "national"),
    Message("Call o77oo 9oo123 to claim", "hidden"),
    Message("On my way", "sender", "+447700900123"),
    Message("Thanks for that", "recipient", recipient="07700 900123"),
    Message("Call 07700 900124 or 07800 900123", "near", account="acme"),
    Message("Cl41m your pr1ze now", "leet", account="acme-2"),
    Message("Claim your p r i z e today, winner", "spaced"),
    Message("A \u0440riz\u0435 waits for you", "look-alike"),
    Message("Your prize is a hug", "plain"),
    Message("Fr33 surprise for ice skaters", "other"),
]
NUMBER = {"international", "national", "hidden", "sender", "recipient"}
PRIZE = {"leet", "spaced", "look-alike", "plain"}


@pytest.fixture(scope="module", params=[None, "GB"])
def f(request):
    holding = {"routing": {"band": [0.0, 1.0]}, "review": {"budget": 1.0, "audit_share": 0.0}}
    with Filter.open(":memory:", {**holding, "region": request.param}) as spam_filter:
        spam_filter.process(MESSAGES)
        yield spam_filter


@pytest.mark.parametrize(
    ("search", "found"),
    [
        *((each, NUMBER) for each in ("+447700900123", "07700 900123", "0044 (7700) 900-123")),
        *((each, PRIZE) for each in ("prize", "PRIZE", "pr1ze")),
        ("claim your prize", {"leet", "spaced"}),
        ("rice", set()),
        ("%", set()),
    ],
)
def test_a_search_sees_through_spellings(f, search, found, monkeypatch):
    monkeypatch.setattr(folders, "_SEARCH_STEP", 4)
    assert {one.id for one in f.messages(search=search)} == found
    assert {one.id for one in f.queue(search=search)} == found
    newest = [one.id for one in reversed(MESSAGES) if one.id in found][:3]
    assert [one.id for one in f.messages(search=search, limit=3)] == newest


def test_an_account_is_exact(f):
    for found in (f.messages(account="acme"), f.queue(account="acme")):
        assert [one.id for one in found] == ["near"]
    assert [one.id for one in f.templates(account="acme-2").templates] == ["leet"]
    assert f.messages(account="acme", search="prize") == []
