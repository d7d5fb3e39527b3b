import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamloop import Message
from spamloop.stream.budget import draw
from tests.synthetic import Traffic, trained


def test_each_row_is_drawn_as_often_as_its_stored_chance_says():
    chances = np.array([0.05, 0.3, 0.9, 1.0, 0.6, 0.0, 0.02, 0.7])
    hits, stored = np.zeros(8), np.zeros(8)
    for seed in range(4_000):
        rows, exact, _ = draw(chances, 0.4, seed)
        hits[rows] += 1
        stored[rows] = exact
    assert hits / 4_000 == pytest.approx(stored, abs=0.025)
    assert (stored[[3, 5]] == [1, 0]).all()


@given(
    st.lists(st.lists(st.floats(0, 1), min_size=1, max_size=20), max_size=20), st.integers(0, 99)
)
def test_draws_never_run_more_than_one_ahead_of_their_chances(batches, seed):
    position, taken, allowed = 0.0, 0, 0.0
    for chances in batches:
        rows, _, position = draw(np.array(chances), position, seed)
        taken, allowed = taken + len(rows), allowed + sum(chances)
        assert taken <= allowed + 1


@settings(max_examples=6)
@given(st.lists(st.sampled_from([1, 3, 40, 250]), min_size=4, max_size=10), st.booleans())
def test_the_budget_is_never_overspent(sizes, all_uncertain):
    traffic, sent = Traffic(), 0
    with trained() as spam_filter:
        for size in sizes:
            texts = traffic.labelled(size)[0]
            if all_uncertain:
                texts = traffic.scoring(spam_filter, 0.2, 0.99, size)
            spam_filter.process([Message(text) for text in texts])
            sent += size
            assert len(spam_filter.queue()) <= 10 + 0.05 * sent


@pytest.mark.parametrize("size", [1, 600])
def test_calm_traffic_spends_the_budget_on_an_audit_of_both_folders(size):
    messages = Traffic().messages(600)
    with trained() as spam_filter:
        for start in range(0, 600, size):
            spam_filter.process(messages[start : start + size])
        audited = spam_filter.queue(reason="audit")
        assert len(spam_filter.queue()) >= 22
        assert {item.route for item in audited} == {"inbox", "spam"}
        assert all(spam_filter.message(item.id).folder == item.route for item in audited)


def test_a_scarce_budget_goes_to_the_dearest_doubts_and_the_asking_goes_on():
    traffic = Traffic()
    with trained() as spam_filter:
        cheap = traffic.scoring(spam_filter, 0.2, 0.45, 150)
        dear = traffic.scoring(spam_filter, 0.7, 0.95, 150)
        decisions = spam_filter.process([Message(text) for text in cheap + dear])
        assert {decision.route for decision in decisions[:150]} == {"inbox"}
        assert sum(decision.route == "review" for decision in decisions[150:]) >= 15
        assert spam_filter.queue(reason="audit")
        held = [item.p_spam for item in spam_filter.queue(reason="uncertain")]
        assert held == sorted(held, reverse=True)


@pytest.mark.parametrize("size", [7, 600])
def test_copies_under_one_item_cannot_hold_more_than_a_share_of_the_traffic(size):
    with trained(routing={"band": [0.0, 1.0]}, review={"audit_share": 0.0}) as spam_filter:
        flood = [Message("Your order is ready to collect from the front desk today")] * 600
        decisions = [d for at in range(0, 600, size) for d in spam_filter.process(flood[:size])]
        held = sum(decision.route == "review" for decision in decisions)
        assert 0.05 * 600 <= held <= 10 + 0.05 * len(decisions)
        assert {decision.route for decision in decisions} == {"review", "inbox"}
        assert spam_filter.process([Message("A new doubt")])[0].route == "review"


def test_with_no_share_to_hold_the_two_way_threshold_decides_and_the_asking_goes_on():
    with trained(review={"max_held": 0.0}) as spam_filter:
        texts = Traffic().scoring(spam_filter, 0.2, 0.99, 100)
        block = spam_filter.thresholds()[1]
        for decision in spam_filter.process([Message(text) for text in texts]):
            assert decision.route == ("spam" if decision.p_spam >= block else "inbox")
        assert {item.reason for item in spam_filter.queue()} == {"audit", "uncertain"}
