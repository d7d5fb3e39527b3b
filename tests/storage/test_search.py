import pytest

from spamloop import Message
from spamloop.storage import folders, totals
from tests.storage.helpers import unlike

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
SEARCHES = {
    **dict.fromkeys(("+447700900123", "07700 900123", "0044 (7700) 900-123"), NUMBER),
    **dict.fromkeys(("prize", "PRIZE", "pr1ze"), PRIZE),
    "claim your prize": {"leet", "spaced"},
    "rice": set(),
    "%": set(),
}


@pytest.mark.parametrize("region", [None, "GB"])
def test_a_search_sees_through_spellings(holding, opened, region, monkeypatch):
    monkeypatch.setattr(folders, "_SEARCH_STEP", 4)
    f = opened(holding.config.updated({"region": region}))
    f.process(MESSAGES)
    for search, found in SEARCHES.items():
        assert {one.id for one in f.messages(search=search)} == found, search
        assert {one.id for one in f.queue(search=search)} == found, search
        newest = [one.id for one in reversed(MESSAGES) if one.id in found][:3]
        assert [one.id for one in f.messages(search=search, limit=3)] == newest


def test_an_account_is_exact(holding):
    holding.process(MESSAGES)
    for found in (holding.messages(account="acme"), holding.queue(account="acme")):
        assert [one.id for one in found] == ["near"]
    assert [one.id for one in holding.templates(account="acme-2").templates] == ["leet"]
    assert holding.messages(account="acme", search="prize") == []
    assert holding.previews.effect("near", "ham", None, "ann").words == "moves 1 message of acme"


def test_an_accounts_list_is_whole_though_it_skips_windows(f, clock):
    for first, name in enumerate(["rare", "other", "other", "rare", "other", "rare"]):
        f.process([one._replace(account=name) for one in unlike(70, f"{first}-")])
        if first == 4:
            totals.roll_up(f.database, clock.now())
    every = [one.id for one in f.messages(limit=None) if one.account == "rare"]
    assert [one.id for one in f.messages(account="rare", limit=None)] == every
    assert [one.id for one in f.messages(account="rare", before=every[60])] == every[61:161]
    assert [one.id for one in f.messages(account="rare", first=69, last=211)] == every[139:142]
