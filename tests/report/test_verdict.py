import re
from copy import copy
from dataclasses import replace

import pytest

from spamloop.monitor.estimates import Estimate
from spamloop.report.verdict import verdict

HEALTHY = {
    "spam_stopped": Estimate(0.97, 0.88, 1.0, 50),
    "ham_lost": Estimate(0.0, 0.0, 0.02, 50),
    "ham_late": Estimate(0.0, 0.0, 0.0, 50),
    "missed_spam": Estimate(3.0, 1.0, 18.0, 50),
    "error_cost": Estimate(5.0, 1.0, 30.0, 50),
}


def altered(overview, **changes):
    vars(other := copy(overview)).update(changes)
    return other


def calm(overview, **recent):
    return altered(
        overview,
        state="steady",
        episode=None,
        episodes=[],
        disguises=[],
        rising_words=[],
        earlier=replace(overview.earlier, **HEALTHY),
        recent=replace(overview.recent, **{**HEALTHY, **recent}),
    )


def test_an_attack_is_named_and_dated(overview):
    said = verdict(overview)
    assert said.headline.startswith("Traffic has changed")
    assert "Disguised messages rose from" in said.changed
    assert "leet" in said.changed
    assert 500 <= int(said.since.split()[3]) <= 700
    assert "spamloop retrain" in said.action


def test_calm_traffic_raises_no_concern(overview):
    said = verdict(calm(overview))
    assert (said.tone, said.headline) == ("good", "No sign of drift")


@pytest.mark.parametrize(
    ("figure", "words"),
    [
        ({"spam_stopped": Estimate(0.4, 0.2, 0.6, 50)}, "too much spam gets through"),
        ({"ham_lost": Estimate(0.1, 0.05, 0.2, 50)}, "too much ham is lost"),
        ({"ham_late": Estimate(0.04, 0.03, 0.05, 50)}, "too much ham is late"),
        ({"error_cost": Estimate(80.0, 40.0, 150.0, 50)}, "more mistakes than before"),
    ],
)
def test_a_failing_filter_is_not_called_healthy_for_want_of_an_alarm(overview, figure, words):
    said = verdict(calm(overview, **figure))
    assert said.tone == "bad"
    assert words in said.headline


def test_a_poor_estimate_with_a_wide_interval_is_a_warning(overview):
    assert verdict(calm(overview, spam_stopped=Estimate(0.5, 0.2, 0.95, 30))).tone == "watch"


def test_traffic_with_no_spam_is_no_failure_to_catch_it(overview):
    nothing = replace(overview.recent.outcomes, has_spam=False)
    said = verdict(calm(overview, outcomes=nothing, spam_stopped=Estimate(None, 0.0, 1.0, 50)))
    assert (said.tone, said.headline) == ("unknown", "No sign of drift, and no spam was seen")


def test_a_wide_interval_leads_with_its_range_and_is_never_green(overview):
    wide = {
        "spam_stopped": Estimate(0.974, 0.39, 0.975, 58),
        "missed_spam": Estimate(16, 9, 140, 58),
    }
    said = verdict(calm(overview, first=1, last=30_000, labels=58, **wide))
    assert said.tone == "unknown"
    assert "39–98%" in said.headline
    assert "9 to 140 were spam" in said.cost
    assert "16" not in said.cost
    # A third of the width takes nine times the labels, less a little for a finite month.
    assert 400 < int(re.search(r"About (\d+) more labels", said.cost)[1]) < 58 * 8


def test_no_warning_stands_above_nothing_to_do(overview):
    idle = replace(overview.status, waiting=0, new_labels=0, last_run=None)
    for changes in ({}, {"enough_labels": False}, {"state": "too few", "episode": None}):
        said = verdict(altered(overview, status=idle, **changes))
        assert said.tone != "good"
        assert "Nothing now" not in said.action


def test_an_absent_reviewer_is_owned_up_to(overview):
    assert "far off" not in verdict(overview).cost
    said = verdict(altered(overview, queue=overview.queue | {"answered": 90, "expired": 60}))
    assert "60 queue items expired" in said.cost
    assert "review more often" in said.action


def test_without_labels_it_claims_nothing(overview):
    said = verdict(altered(calm(overview), enough_labels=False))
    assert said.tone == "unknown"
    assert said.cost.startswith("Not known")


@pytest.mark.parametrize(
    ("ending", "tone", "words"),
    [
        ({}, "good", "stopped 95.0% of spam, and the frozen model 30.0%"),
        ({"spam_stopped": 0.6}, "watch", "stopped 60.0%"),
        ({"spam_stopped": 0.25}, "bad", "stopped 25.0%"),
        ({"ham_lost": 0.04}, "watch", "lost 4.0% of ham"),
        ({"spam_stopped": None}, "watch", "too little spam"),
    ],
)
def test_a_simulation_is_judged_by_the_truth(overview, truth, ending, tone, words):
    live, frozen = truth.arms
    live = replace(live, phases=(live.phases[0], replace(live.phases[1], **ending)))
    said = verdict(overview, replace(truth, arms=(live, frozen)))
    assert said.tone == tone
    assert words in said.headline
    assert "12.0 per 1,000" in said.cost
    assert "against 51.0" in said.cost
