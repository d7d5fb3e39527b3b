import numpy as np
import pytest

from spamloop.config import Costs
from spamloop.monitor.estimates import estimate_period
from spamloop.storage.messages import INBOX, REVIEW, SPAM
from spamloop.storage.reviews import Answer, Delay
from spamloop.storage.totals import Count
from tests.synthetic import Traffic, trained


def cells(*sizes):
    """All messages of a route score alike, so the scores tell nothing."""
    return [
        Count(route, 0, 0, None, size, size * 500_000) for route, size in enumerate(sizes) if size
    ]


def answers_of(*kinds, every=1):
    rows = [(route, chance, spam) for route, chance, spam, count in kinds for _ in range(count)]
    spaced = zip(range(1, 10_000, every), rows, strict=False)
    return [Answer(n, n, route, 0.5, chance, spam) for n, (route, chance, spam) in spaced]


def test_a_worked_example():
    # 10 of 1,000 delivered are spam, 90 of 100 blocked, and 15 of 20 held.
    answers = answers_of(
        *((INBOX, 0.1, True, 1), (INBOX, 0.1, False, 99)),
        *((SPAM, 0.2, True, 18), (SPAM, 0.2, False, 2)),
        *((REVIEW, 1.0, True, 15), (REVIEW, 1.0, False, 5)),
        every=9,
    )
    # The reviewer releases the ham that was held after three hours, and the blocked after one.
    released = [one for one in answers if one.route != INBOX and not one.is_spam]
    delays = [Delay(one.seq, one.route, 0, 0, 3_600 * (2 * one.route - 1)) for one in released]
    period = estimate_period(1, 1_120, cells(1_000, 100, 20), answers, delays, Costs())
    assert period.spam_stopped.value == pytest.approx(105 / 115)
    assert (period.ham_lost.value, period.ham_late.value) == pytest.approx((8 / 1_005, 5 / 1_005))
    assert (period.outcomes.median_wait, period.outcomes.waited) == (10_800, 7)
    assert period.recall.value == pytest.approx(105 / 115)
    assert period.spam_blocked.value == pytest.approx(90 / 115)
    assert period.precision.value == pytest.approx(0.9)
    assert period.spam_rate.value == pytest.approx(115 / 1_120)
    assert period.error_cost.value == pytest.approx((10 + 20 * 8) / 1.12)
    assert (period.labels, period.precision.labels) == (140, 20)


def test_a_census_has_no_doubt_and_no_labels_give_no_figure():
    census = answers_of((INBOX, 1.0, True, 2), (INBOX, 1.0, False, 10), (SPAM, 1.0, True, 8))
    recall = estimate_period(1, 20, cells(12, 8, 0), census, [], Costs()).recall
    assert (recall.low, recall.value, recall.high) == pytest.approx((0.8, 0.8, 0.8))
    assert estimate_period(1, 20, cells(12, 8, 0), [], [], Costs()).recall.value is None


def test_a_hold_is_no_result():
    # Of ten held spam, four lapse into the inbox, three are blocked, and three still wait.
    answers = answers_of((REVIEW, 1.0, True, 10), (INBOX, 1.0, False, 10))
    delays = [Delay(seq, REVIEW, 0, 0, 600 if seq <= 4 else None) for seq in range(1, 8)]
    period = estimate_period(1, 20, cells(10, 0, 10), answers, delays, Costs())
    assert (period.recall.value, period.spam_stopped.value) == pytest.approx((1, 3 / 7))
    assert (period.outcomes.held, period.outcomes.median_wait) == (3, None)


def test_a_period_with_no_spam_has_no_recall():
    answers = answers_of((INBOX, 0.1, False, 100), every=10)
    period = estimate_period(1, 1_000, cells(1_000), answers, [], Costs())
    for figure in (period.recall, period.spam_stopped):
        assert (figure.value, figure.low, figure.high) == (None, 0, 1)
    assert period.ham_lost.value == period.ham_late.value == 0


def test_until_a_blocked_ham_is_met_none_may_be_lost():
    answers = answers_of((SPAM, 0.1, True, 2), (INBOX, 0.1, False, 100), every=10)
    lost = estimate_period(1, 1_200, cells(1_000, 200), answers, [], Costs()).ham_lost
    assert (lost.value, lost.low) == (None, 0)
    assert lost.high > 0.05


def test_a_fall_in_the_reviewers_capacity_is_no_absence():
    early = answers_of((INBOX, 0.1, False, 100), every=10)
    later = [Answer(seq, seq, INBOX, 0.5, 0.002, False) for seq in range(1_500, 10_001, 500)]
    assert (
        estimate_period(1, 10_000, cells(10_000), early + later, [], Costs()).spam_rate.value == 0
    )


def test_labels_from_one_stretch_do_not_vouch_for_another():
    early = answers_of((INBOX, 0.1, False, 100), every=10)
    watched = estimate_period(1, 1_000, cells(1_000, 0, 0), early, [], Costs()).spam_rate
    then_absent = estimate_period(1, 3_000, cells(3_000, 0, 0), early, [], Costs()).spam_rate
    assert (watched.value, then_absent.value) == (0, None)
    assert watched.high < 0.04 < 0.25 < then_absent.high


def test_intervals_cover_the_truth_under_biased_sampling_and_unanswered_items():
    rng = np.random.default_rng(0)
    routes = np.repeat([INBOX, SPAM, REVIEW], [1_300, 170, 30])
    rng.shuffle(routes)
    is_spam = rng.random(1_500) < np.array([0.04, 0.98, 0.7])[routes]
    chances = np.where(routes == REVIEW, 1.0, np.where(is_spam, 0.12, 0.04))
    recall, covered, rates = 1 - is_spam[routes == INBOX].sum() / is_spam.sum(), [], []
    for _ in range(200):
        rows = np.flatnonzero(rng.random(1_500) < 0.8 * chances)
        answers = [Answer(r, r, routes[r], 0.5, chances[r], is_spam[r]) for r in rows]
        period = estimate_period(1, 1_500, cells(1_300, 170, 30), answers, [], Costs())
        covered.append(period.recall.low <= recall <= period.recall.high)
        rates.append(period.spam_rate.value)
    assert np.mean(covered) >= 0.92
    assert np.mean(rates) == pytest.approx(is_spam.mean(), abs=0.006)


def test_scores_that_tell_spam_from_ham_narrow_the_interval():
    # Of 2,000 delivered, the 400 with a high score are spam. Every twentieth is reviewed.
    def spam_rate(scores):
        drawn = [(seq, int(seq % 100 == 0)) for seq in range(20, 2_001, 20)]
        bins = [spam * (scores[0] != scores[1]) for _, spam in drawn]
        answers = [
            Answer(seq, seq, INBOX, scores[spam], 0.05, bool(spam), its_bin)
            for (seq, spam), its_bin in zip(drawn, bins, strict=True)
        ]
        counts = [
            Count(INBOX, spam * (scores[0] != scores[1]), 0, None, size, size * scores[spam] * 1e6)
            for spam, size in enumerate((1_600, 400))
        ]
        return estimate_period(1, 2_000, counts, answers, [], Costs()).spam_rate

    blind, telling, backwards = map(spam_rate, [(0.2, 0.2), (0.01, 0.9), (0.9, 0.01)])
    assert [one.value for one in (blind, telling, backwards)] == pytest.approx([0.2] * 3, abs=0.01)
    assert blind.high - blind.low == pytest.approx(2 * 1.96 * (0.2 * 0.8 / 100) ** 0.5, abs=0.02)
    assert telling.high - telling.low < 0.4 * (blind.high - blind.low)


def test_copies_of_one_campaign_are_one_piece_of_evidence():
    apart = answers_of((INBOX, 0.1, True, 20), (INBOX, 0.1, False, 80), every=10)
    together = [one._replace(campaign=7) if one.is_spam else one for one in apart]
    narrow, wide = (
        estimate_period(1, 1_000, cells(1_000), answers, [], Costs()).spam_rate
        for answers in (apart, together)
    )
    assert narrow.value == pytest.approx(wide.value)
    assert wide.high - wide.low > 2 * (narrow.high - narrow.low)


def test_an_item_whose_copies_took_two_routes_is_one_label():
    answers = [Answer(1, 1, REVIEW, 0.5, 1.0, True), Answer(2, 1, INBOX, 0.5, 0.5, True)]
    assert estimate_period(1, 4, cells(3, 0, 1), answers, [], Costs()).labels == 1


def test_a_reviewer_who_cannot_finish_still_watches_all_the_traffic():
    traffic = Traffic()
    with trained(review={"budget": 0.2, "audit_share": 1.0}) as spam_filter:
        spam_filter.process(traffic.messages(2_000))
        spam_filter.label_many({item.id: traffic.truth[item.id] for item in spam_filter.queue(80)})
        assert 10 < spam_filter.estimate(1, 500).labels < 30
        assert spam_filter.estimate().spam_rate.value == pytest.approx(0.2, abs=0.08)


def test_volunteered_labels_and_reports_do_not_move_the_estimates():
    traffic = Traffic()
    with trained() as spam_filter:
        sent = traffic.messages(1_000)
        spam_filter.process(sent)
        traffic.answer(spam_filter)
        before = spam_filter.estimate()
        unasked = [one for one in spam_filter.messages("inbox") if one.reason is None]
        for message in unasked[:5]:
            spam_filter.report_spam(message.text, "+447700900555")
        reported = spam_filter.queue(reason="reported")
        assert reported
        spam_filter.label_many({one.id: "spam" for one in [*reported, *unasked[5:]]})
        assert spam_filter.estimate() == before


def test_a_filter_estimates_its_traffic_from_its_own_queue():
    traffic = Traffic()
    with trained() as spam_filter:
        spam_filter.process(traffic.messages(3_000, spam_rate=0.1))
        traffic.answer(spam_filter)
        rate = spam_filter.estimate().spam_rate
        assert spam_filter.overview().overall.spam_rate == rate
    assert rate.low <= list(traffic.truth.values()).count("spam") / 3_000 <= rate.high
    assert rate.high - rate.low < 0.12
