from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from spamloop.config import Config, validate
from spamloop.datasets.corpus import builtin_corpus, load_collection
from spamloop.simulate.arms import FROZEN, FROZEN_EIGHT, LIVE, Arm, baselines, contenders
from spamloop.simulate.plan import scenario_plan
from spamloop.simulate.run import job_of, run_arms, table_of
from spamloop.simulate.scenario import Phase, Scenario, load_scenario
from spamloop.simulate.scoring import outcomes_of, scorer
from spamloop.simulate.traffic import ProbingSpammer

# A long interval spares the tests retrainings that they do not look at.
BUSY = {"review": {"budget": 0.5}, "schedule": {"interval_minutes": 10_000, "after_labels": 1000}}


def small(phase=(), **more):
    values = {
        "name": "test",
        "seed_set": {"size": 200},
        "settings": BUSY,
        "phases": [{"name": "only", "length": 200, **dict(phase)}],
    }
    scenario = validate(Scenario, values | more, "test")
    return partial(scenario_plan, scenario, builtin_corpus()), scenario.configure(Config())


def run(phase=(), compare=False, **more):
    return run_arms(*small(phase, **more), contenders({}, compare))


def live(**reviewer):
    plan_for, config = small(reviewer=reviewer)
    return table_of(job_of(plan_for(config), config, Arm()))


def frozen(name, corpus, config):
    plan = scenario_plan(load_scenario(name), corpus, config)
    return table_of(job_of(plan, config, baselines(True, {})[0]))


def answers(table):
    records = enumerate(table.select("answer", "truth").iter_rows(), 1)
    return {number: answer == truth for number, (answer, truth) in records if answer}


def test_the_reviewer_errs_as_often_as_told():
    right = list(answers(live(error_rate=0.3, delay_minutes=0)).values())
    assert len(right) > 30
    assert 0.55 < sum(right) / len(right) < 0.85


def test_the_reviewer_keeps_to_the_budget_and_the_delay():
    assert list(answers(live(budget=0.05)).values()) == [True] * 8  # of 160 attended
    # The reviewer leaves after 48 minutes; only the first batch, of 6 minutes, is old enough.
    assert max(answers(live(delay_minutes=42))) in range(1, 21)


def test_an_absent_reviewer_leaves_everything_waiting():
    result = run({"reviewer_absent": True})
    assert not answers(result.live)
    assert result.overview.status.waiting > 50


def test_compared_arms_review_in_their_own_ways():
    result = run(compare=True, reviewer={"delay_minutes": 0})
    for arm in (FROZEN, FROZEN_EIGHT, "random review", "all labels"):
        assert set(result.results[arm]["route"]) == {"inbox", "spam"}
    assert not answers(result.results[FROZEN])
    assert set(result.results["band only"].drop_nulls("answer")["route"]) <= {"review"}
    assert 60 < len(answers(result.results["random review"])) <= 90
    assert len(answers(result.results["all labels"])) > 150
    assert result.results[FROZEN][0, "p_spam"] == result.results[LIVE][0, "p_spam"]
    assert result.results[FROZEN][0, "p_spam"] != result.results[FROZEN_EIGHT][0, "p_spam"]


@pytest.mark.cluster
def test_other_processes_give_the_same_results(monkeypatch):
    alone = run(compare=True)
    monkeypatch.setattr("spamloop.simulate.run._BATCHES_PER_START", 1)
    for name, table in run(compare=True).results.items():
        assert_frame_equal(table.drop("at"), alone.results[name].drop("at"), abs_tol=1e-3)


def test_the_spammer_finds_what_gets_through_and_keeps_it():
    phase = Phase(name="probing", probes=50, attacks=[["leet", "picture", "styled"], "casual"])
    spammer, probes = ProbingSpammer([], seed=0), []

    def gets_through(text):
        probes.append(text)
        return "CALL" in text and "07700" not in text

    assert gets_through(spammer.write("CALL 07700900123", phase, gets_through))
    probes.clear()
    assert probes == [spammer.write("CALL 07700900456", phase, gets_through)]


def test_probing_the_live_filter_gets_more_spam_through():
    attacks = ["rewording", "no_small_print", ["picture", "leet"], ["padding", "styled"]]
    blind, probing = (
        run({"attacks": attacks, "spam_rate": 0.3, "probes": probes, "reviewer_absent": True})
        for probes in (0, 8)
    )
    assert (probing.live["route"] == "inbox").sum() > (blind.live["route"] == "inbox").sum()
    assert probing.results[FROZEN]["p_spam"].equals(probing.live["p_spam"])


@pytest.fixture
def real(shared_data):
    config = Config().updated({"corpus": {"folders": [str(shared_data)]}})
    return load_collection(config), config


def test_the_default_bites_and_the_loop_recovers(real):
    corpus, config = real
    plan, sheet = scenario_plan(load_scenario("default"), corpus, config), {}
    for arm in (Arm(), *baselines(True, {})):
        for (phase,), rows in table_of(job_of(plan, config, arm)).group_by("phase"):
            sheet[arm.name, phase] = scorer(rows, config.costs, repeats=False)(1, len(rows))
    for arm in (FROZEN, FROZEN_EIGHT):
        for later in ("hidden numbers", "combination"):
            assert sheet[arm, later].spam_blocked < sheet[arm, "calm"].spam_blocked - 0.2
    live, unchanged = sheet[LIVE, "combination"], sheet[FROZEN, "combination"]
    assert live.spam_stopped > unchanged.spam_stopped + 0.2
    assert live.spam_stopped > sheet[FROZEN, "calm"].spam_stopped - 0.15
    assert live.ham_lost < 0.01
    assert live.cost < 0.75 * unchanged.cost


@pytest.mark.parametrize("name", ["stacked", "unicode", "padding"])
def test_the_last_phase_costs_the_frozen_model_twenty_points(real, name):
    table = frozen(name, *real)
    assert outcomes_of(table[2000:]).spam_stopped < outcomes_of(table[:500]).spam_stopped - 0.2


def test_clones_bite_a_frozen_model_that_delivers_the_genuine_notices(real):
    table, scenario = frozen("brands", *real), load_scenario("brands")
    blocked = table.group_by("phase", "truth").agg(share=(pl.col("route") == "spam").mean())
    share = {(phase, truth): value for phase, truth, value in blocked.iter_rows()}
    for phase in scenario.phases[1:]:
        assert share[phase.name, "spam"] < share["calm", "spam"] - 0.3
        assert share[phase.name, "ham"] < 0.01
