from collections import Counter

import pytest

from spamloop.config import Config, validate
from spamloop.datasets.corpus import Corpus, builtin_corpus, load_collection
from spamloop.datasets.writing import read_lists
from spamloop.errors import ConfigError, InputError
from spamloop.simulate.scenario import Scenario, load_scenario, scenario_names
from spamloop.simulate.traffic import build_traffic
from spamloop.text.duplicates import near_duplicate_groups


def traffic(*phases, seed=0, corpus=None, **more):
    named = [{"name": f"phase {at}", **phase} for at, phase in enumerate(phases)]
    scenario = validate(Scenario, {"name": "test", "phases": named, **more}, "test")
    return build_traffic(scenario, corpus or builtin_corpus(), Config(), seed)


def spam_of(arrivals):
    return [arrival for arrival in arrivals if arrival.truth == "spam"]


@pytest.fixture(scope="module")
def real(shared_data):
    config = Config().updated({"corpus": {"folders": [str(shared_data)]}})
    return load_collection(config), config


@pytest.mark.parametrize("name", sorted(set(scenario_names()) - {"smishing", "youtube"}))
def test_each_scenario_builds_on_the_builtin_corpus(name):
    scenario = load_scenario(name)
    stream = build_traffic(scenario, builtin_corpus(), scenario.configure(Config())).stream
    assert len(stream) >= 2500
    assert {a.phase for a in spam_of(stream) if a.first_seen} == {p.name for p in scenario.phases}


def test_the_default_replays_the_rest_once_and_no_group_spans_seed_and_stream(real):
    built = build_traffic(load_scenario("default"), *real)
    assert len(seeds := [one.text for one in built.seeds]) == 2000
    assert Counter(seeds + built.originals) == Counter(real[0].texts)
    group = dict(zip(real[0].texts, near_duplicate_groups(real[0].texts), strict=True))
    assert not {group[t] for t in seeds} & {group[t] for t in built.originals}


def test_smishing_loses_its_overlap_with_the_collection(real):
    stream = build_traffic(load_scenario("smishing"), *real).stream
    drifted = [arrival.text for arrival in stream if arrival.phase == "smishing"]
    assert 400 < len(drifted) < 900
    assert not set(drifted) & set(real[0].texts)


def test_the_seed_decides_the_traffic():
    phase = {"length": 200, "attacks": ["leet", ["picture", "padding"]]}
    assert traffic(phase) == traffic(phase) != traffic(phase, seed=1)


def test_rates_of_the_seed_set_and_the_stream():
    built = traffic({"length": 3000, "spam_rate": 0.03}, seed_set={"size": 600, "spam_rate": 0.5})
    assert Counter(one.truth for one in built.seeds) == {"ham": 300, "spam": 300}
    assert 60 < len(spam_of(built.stream)) < 120


def test_reused_spam_is_not_first_seen_however_it_is_disguised():
    built = traffic({"length": 1200, "spam_rate": 1, "attacks": ["padding"]})
    firsts = [text for text, a in zip(built.originals, built.stream, strict=True) if a.first_seen]
    assert 200 < len(firsts) == len(set(firsts)) < 500


def test_an_attack_ramps_up_to_its_share_of_spam_and_spares_ham():
    phase = {"length": 2000, "spam_rate": 0.5, "attacks": ["leet"], "attacked": 0.8, "ramp": 0.5}
    built = traffic(phase)
    for part, expected in ((slice(0, 500), 0.2), (slice(500, 1000), 0.6), (slice(1000, None), 0.8)):
        spam = spam_of(built.stream[part])
        assert sum(a.attacked for a in spam) / len(spam) == pytest.approx(expected, abs=0.08)
    for arrival, original in zip(built.stream, built.originals, strict=True):
        assert (arrival.text != original) == arrival.attacked
        assert arrival.truth == "spam" or not arrival.attacked


def test_the_cover_story_is_varied_and_its_phrases_change_over_time():
    built = traffic({"length": 1500, "spam_rate": 1, "attacks": ["cover_story"]})
    covers = [a.text.split(text) for a, text in zip(built.stream, built.originals, strict=True)]
    assert len({opener for opener, _ in covers}) > 1200
    assert len({closer for _, closer in covers}) > 1000

    def used(part):
        proofs = read_lists("cover_story")["proof"]
        return {phrase for phrase in proofs for _, closer in part if phrase in closer}

    assert len(used(covers[:200])) > 5 < len(used(covers[-200:]))
    assert not used(covers[:200]) & used(covers[-200:])


def test_a_flood_is_one_campaign_of_varied_copies():
    copies = spam_of(traffic({"length": 500, "spam_rate": 0, "flood": 0.4}).stream)
    assert 160 < len({copy.text for copy in copies}) < 240
    assert sum(copy.first_seen for copy in copies) == 1


def test_a_second_corpus_is_mixed_in_and_borrows_the_label_it_lacks():
    phase = {"length": 1000, "spam_rate": 0.2, "corpus": "business", "corpus_share": 0.5}
    stream, personal = traffic(phase).stream, set(builtin_corpus().texts)
    assert all(arrival.text in personal for arrival in spam_of(stream))
    assert 340 < sum(arrival.text not in personal for arrival in stream) < 460


def test_in_waves_new_business_texts_still_come_in_the_second_half():
    def late_newcomers(waves):
        stream = traffic({"length": 1000, "corpus": "business", "waves": waves}).stream
        return sum(arrival.first_seen for arrival in stream[500:])

    assert late_newcomers(waves=False) < 15 < 25 < late_newcomers(waves=True)


def test_phases_without_a_length_share_the_rest_by_weight():
    stream = traffic({"length": 550}, {}, {"weight": 2}).stream  # 5,550 less 2,000 for the seed set
    assert list(Counter(arrival.phase for arrival in stream).values()) == [550, 1000, 2000]


def test_a_corpus_without_enough_of_a_label_is_refused():
    corpus = Corpus("tiny", builtin_corpus().texts[::150], builtin_corpus().labels[::150])
    with pytest.raises(InputError, match="tiny has too little distinct spam"):
        traffic({}, corpus=corpus)


def test_a_phase_left_with_nothing_is_refused():
    with pytest.raises(InputError, match=r"phase 2 .* Give it a length"):
        traffic({"length": 9000}, {})


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("lenght = 5", r"phases\.0\.lenght \(did you mean length"),
        ("length = 0", r"phases\.0\.length"),
        ("spam_rate = 13", r"phases\.0\.spam_rate"),
        ("attacks = ['l33t']", "unknown attack l33t; choose from .*leet"),
        ("attacks = 'leet'", "must be a list"),
        ("probes = 3", "probes needs attacks"),
        ("notices = 0.7\nclones = 0.4", "at most 1 together"),
        ("rotate_after = 2", "needs clones or bursts"),
        ("corpus = 'gone.csv'", r"no corpus .*gone\.csv"),
        ("[[phases]]\nname = 'one'", "a name of its own"),
        ("[settings.review]\nbugdet = 0.1", r"Scenario mine.*review\.bugdet"),
        ("length = ", "not valid TOML"),
    ],
)
def test_a_faulty_scenario_is_refused_by_name(tmp_path, body, complaint):
    (tmp_path / "mine.toml").write_text(f"[[phases]]\nname = 'one'\n{body}\n")
    with pytest.raises(ConfigError, match=complaint):
        load_scenario(tmp_path / "mine.toml").configure(Config())


def test_a_phase_finds_its_own_corpus_beside_the_scenario(tmp_path):
    (tmp_path / "ours.csv").write_text("label,text\nham,ahoj jak se máš\nspam,vyhrajte auto hned\n")
    (tmp_path / "mine.toml").write_text("[[phases]]\nname = 'ours'\ncorpus = 'ours.csv'\n")
    built = build_traffic(load_scenario(tmp_path / "mine.toml"), builtin_corpus(), Config())
    assert sorted(built.originals) == ["ahoj jak se máš", "vyhrajte auto hned"]
