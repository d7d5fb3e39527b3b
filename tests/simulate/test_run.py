import polars as pl
import pytest

from spamloop.config import Config, validate
from spamloop.datasets.corpus import builtin_corpus, load_collection
from spamloop.simulate.results import sheet_of
from spamloop.simulate.run import FROZEN, FROZEN_EIGHT, LIVE, Player, run_seeds
from spamloop.simulate.scenario import Phase, Scenario, load_scenario
from spamloop.simulate.scoring import Scorecard
from spamloop.simulate.spammer import ProbingSpammer
from spamloop.simulate.traffic import build_traffic

# A long interval spares the tests retrainings that they do not look at.
BUSY = {"review": {"budget": 0.5}, "schedule": {"interval_minutes": 10_000, "after_labels": 1000}}


def run(phase=(), compare=False, **more):
    values = {
        "name": "test",
        "seed_set": {"size": 200},
        "settings": BUSY,
        "phases": [{"name": "only", "length": 200, **dict(phase)}],
    }
    scenario = validate(Scenario, values | more, "test")
    return next(run_seeds(scenario, builtin_corpus(), Config(), compare=compare))


def answers(result, arm=LIVE):
    records = enumerate(result.results[arm].select("answer", "truth").iter_rows(), 1)
    return {number: answer == truth for number, (answer, truth) in records if answer}


def test_the_reviewer_errs_as_often_as_told():
    right = list(answers(run(reviewer={"error_rate": 0.3, "delay_minutes": 0})).values())
    assert len(right) > 30
    assert 0.55 < sum(right) / len(right) < 0.85


def test_the_reviewer_keeps_to_the_budget_and_the_delay():
    assert list(answers(run(reviewer={"budget": 0.05})).values()) == [True] * 8  # of 160 attended
    # The reviewer leaves after 48 minutes; only the first batch, of 6 minutes, is old enough.
    assert max(answers(run(reviewer={"delay_minutes": 42}))) in range(1, 21)


def test_an_absent_reviewer_leaves_everything_waiting():
    result = run({"reviewer_absent": True})
    assert not answers(result)
    assert result.overview.status.waiting > 50


def test_compared_arms_review_in_their_own_ways():
    result = run(compare=True, reviewer={"delay_minutes": 0})
    for arm in (FROZEN, FROZEN_EIGHT, "random review", "all labels"):
        assert set(result.results[arm]["route"]) == {"inbox", "spam"}
    assert not answers(result, FROZEN)
    assert set(result.results["band only"].drop_nulls("answer")["route"]) <= {"review"}
    assert 60 < len(answers(result, "random review")) <= 90
    assert len(answers(result, "all labels")) > 150
    assert result.results[FROZEN][0, "p_spam"] == result.results[LIVE][0, "p_spam"]
    assert result.results[FROZEN][0, "p_spam"] != result.results[FROZEN_EIGHT][0, "p_spam"]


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
    assert probing.scorecard(LIVE).scores(1, 200).cost > blind.scorecard(LIVE).scores(1, 200).cost


@pytest.fixture
def real(shared_data):
    config = Config().updated({"corpus": {"folders": [str(shared_data)]}})
    return load_collection(config), config


def test_the_default_bites_and_the_loop_recovers(real):
    sheet = sheet_of(next(run_seeds(load_scenario("default"), *real)))
    for arm in (FROZEN, FROZEN_EIGHT):
        for later in ("hidden numbers", "combination"):
            assert sheet[arm, later].spam_blocked < sheet[arm, "calm"].spam_blocked - 0.2
    live, frozen = sheet[LIVE, "combination"], sheet[FROZEN, "combination"]
    assert live.spam_blocked > frozen.spam_blocked + 0.2
    assert live.spam_blocked + live.spam_held > sheet[FROZEN, "calm"].spam_blocked - 0.1
    assert live.ham_blocked < 0.01
    assert live.cost < frozen.cost / 2


@pytest.mark.parametrize("name", ["stacked", "unicode", "padding"])
def test_the_last_phase_costs_the_frozen_model_twenty_points(real, name):
    corpus, config = real
    scenario = load_scenario(name)
    traffic = build_traffic(scenario, corpus, config)
    card = Scorecard(Player(scenario, traffic).frozen(config), config.costs)
    assert card.scores(2001, 3000).spam_blocked < card.scores(1, 500).spam_blocked - 0.2


def test_clones_bite_a_frozen_model_that_delivers_the_genuine_notices(real):
    corpus, config = real
    scenario = load_scenario("brands")
    table = Player(scenario, build_traffic(scenario, corpus, config)).frozen(config)
    blocked = table.group_by("phase", "truth").agg(share=(pl.col("route") == "spam").mean())
    share = {(phase, truth): value for phase, truth, value in blocked.iter_rows()}
    for phase in scenario.phases[1:]:
        assert share[phase.name, "spam"] < share["calm", "spam"] - 0.3
        assert share[phase.name, "ham"] < 0.01
