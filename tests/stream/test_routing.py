import pytest

from spamloop import Message
from tests.synthetic import HAM, SPAM, Traffic, trained


def routes(spam_filter, texts):
    return [decision.route for decision in spam_filter.process([Message(t) for t in texts])]


def texts_at(spam_filter, *ranges):
    traffic = Traffic()
    return [traffic.scoring(spam_filter, low, high)[0] for low, high in ranges]


def test_costs_set_the_band():
    with trained() as spam_filter:
        texts = texts_at(spam_filter, (0.1, 0.2), (0.2, 0.3), (0.96, 0.99), (0.99, 1.0))
        assert routes(spam_filter, texts) == ["inbox", "review", "review", "spam"]


def test_without_a_budget_the_two_way_threshold_decides():
    with trained(review={"budget": 0, "allowance": 0}) as spam_filter:
        texts = texts_at(spam_filter, (0.9, 20 / 21), (20 / 21, 0.99))
        assert routes(spam_filter, texts) == ["inbox", "spam"]
        assert spam_filter.queue() == []


def test_a_fixed_band_replaces_the_costs():
    with trained(routing={"band": [0.3, 0.9]}) as spam_filter:
        texts = texts_at(spam_filter, (0.2, 0.3), (0.3, 0.4), (0.8, 0.9), (0.9, 0.95))
        assert routes(spam_filter, texts) == ["inbox", "review", "review", "spam"]


def test_a_tighter_cap_on_blocked_ham_blocks_later():
    blocks = []
    for cap in (0.05, 0.0005):
        with trained(routing={"max_blocked_ham": cap}) as spam_filter:
            blocks.append(spam_filter.thresholds()[1])
            ham = spam_filter.probabilities(Traffic().labelled(2_000, spam_rate=0)[0])
            assert (ham >= blocks[-1]).mean() <= cap + 0.002
    assert blocks[0] < blocks[1]


def test_a_hand_set_prior_multiplies_the_odds():
    odds = []
    for rate in (0.5, 0.1):
        with trained(routing={"spam_rate": rate}) as spam_filter:
            p_spam = spam_filter.probabilities(["hello there"])[0]
            odds.append(p_spam / (1 - p_spam))
    assert odds[0] / odds[1] == pytest.approx(9)


def test_shadow_mode_delivers_everything_and_records_what_it_would_do():
    with trained(routing={"shadow": True}) as spam_filter:
        texts = texts_at(spam_filter, (0.4, 0.9), (0.99, 1.0))
        assert routes(spam_filter, texts) == ["inbox", "inbox"]
        stored = spam_filter.messages()[::-1]
        assert [(m.folder, m.shadow_route) for m in stored] == [
            ("inbox", "review"),
            ("inbox", "spam"),
        ]
        assert spam_filter.queue()[0].id == stored[0].id
        assert spam_filter.status().blocked == 0


def test_a_campaign_takes_one_item_and_one_label_settles_it():
    with trained(review={"max_held": 1.0}) as spam_filter:
        (text,) = texts_at(spam_filter, (0.5, 0.7))
        copies = [Message(text.upper() if n % 2 else text, f"c{n}") for n in range(300)]
        decisions = spam_filter.process(copies[:100]) + spam_filter.process(copies[100:])
        held = [decision.id for decision in decisions if decision.route == "review"]
        (item,) = spam_filter.queue()
        assert item.count == 300
        assert len(held) >= 150
        spam_filter.label(item.id, "spam")
        assert spam_filter.queue() == []
        assert len(spam_filter.messages("spam", limit=None)) == 300
        assert set(held) <= {outcome.id for outcome in spam_filter.outcomes()}
        assert set(routes(spam_filter, [text] * 300)) == {"spam"}
        assert [item.reason for item in spam_filter.queue()] == ["audit"]


def test_repeats_follow_a_correction_at_once_and_until_it_is_undone(tmp_path):
    traffic = Traffic()
    missed, blocked = traffic.text(HAM, 1), traffic.text(SPAM, 1)
    with trained(tmp_path / "a.db") as scorer, trained(tmp_path / "a.db") as reviewer:
        first, second = scorer.process([Message(missed), Message(blocked)])
        assert (first.route, second.route) == ("inbox", "spam")
        reviewer.label_many({first.id: "spam", second.id: "ham"})
        assert routes(scorer, [missed + "!", blocked, traffic.text(HAM, 1)]) == [
            "spam",
            "inbox",
            "inbox",
        ]
        reviewer.undo(first.id)
        assert routes(scorer, [missed, blocked]) == ["inbox", "inbox"]
