import csv
import json
import os
import re
import shutil
import subprocess
from itertools import product
from pathlib import Path

import polars as pl
import pytest
from scipy.stats import ttest_rel

from spamloop import Filter, Message
from spamloop.cli import main
from spamloop.datasets import corpus, download
from spamloop.simulate.attacks import ATTACKS
from spamloop.simulate.scenario import Phase, load_scenario, scenario_names

MANUAL = (Path(__file__).parents[2] / "docs/scenarios.md").read_text(encoding="utf-8")
SMALL = """
seed_set.size = 200
settings.review.budget = 0.2
settings.model.starter = false  # Its anchors are most of a small fit.
[[phases]]
name = "calm"
length = 100
[[phases]]
name = "=attack"
length = 140
attacks = ["leet", "picture"]
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(download, "user_cache_path", lambda name: tmp_path / "cache")
    Path("small.toml").write_text(SMALL)


@pytest.fixture
def no_report(monkeypatch):
    """Drawing charts is most of a small run's time."""
    monkeypatch.setattr("spamloop.report.drift.write_report", lambda *arguments: None)


def test_a_run_writes_its_files_and_prints_commands_that_work(capsys, monkeypatch):
    monkeypatch.setenv("SPAMLOOP_DB", "production.db")
    assert main(["simulate", "small.toml", "--out", "my run"]) == 0
    printed = capsys.readouterr().out
    assert sorted(path.name for path in Path("my run").iterdir()) == [
        *("messages.csv", "report.html", "run.db", "summary.json")
    ]
    assert not Path("production.db").exists()
    assert "built-in model-written corpus" in printed
    assert "built-in model-written corpus" in Path("my run/report.html").read_text("utf-8")

    with Path("my run/messages.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["phase"] for row in rows] == ["calm"] * 100 + ["'=attack"] * 140
    spam = [r["route"] for r in rows[:100] if (r["truth"], r["first_seen"]) == ("spam", "1")]
    summary = json.loads(Path("my run/summary.json").read_text("utf-8"))["simulation"]
    blocked = summary["arms"][0]["phases"][0]["spam_blocked"]
    assert blocked == pytest.approx(spam.count("spam") / len(spam), abs=1e-4)

    command = next(line for line in printed.splitlines() if "review list" in line)
    listed = subprocess.check_output(f"{command} --json", shell=True, env={"PATH": os.defpath})
    waiting = len(json.loads(listed))
    assert waiting > 0
    assert f"Waiting for review: {waiting} item" in printed
    with Filter.open("my run/run.db") as real_clock:
        real_clock.tick()
        assert len(real_clock.queue()) == waiting


def test_a_rerun_replaces_the_run_and_the_seed_decides_its_bytes(no_report):
    def messages(*flags):
        assert main(["simulate", "small.toml", *flags]) == 0
        return Path("runs/small/messages.csv").read_bytes()

    first = messages("--seed", "3")
    assert messages() != first
    assert messages("--seed", "3", "--seeds", "2") == first


def test_a_rerun_never_deletes_what_a_person_added(capsys, no_report):
    assert main(["simulate", "small.toml", "--out", "first"]) == 0
    deeds = {
        "labels": lambda mine: mine.label("m1", "spam"),
        "rules": lambda mine: mine.add_rule("block", sender="Pest"),
        "categories": lambda mine: mine.set_category("m1", "promotion"),
    }
    for kind, deed in deeds.items():
        with Filter.open(shutil.copytree("first", Path(kind)) / "run.db") as mine:
            deed(mine)
        before = Path(kind, "run.db").read_bytes()
        assert main(["simulate", "small.toml", "--out", kind]) == 1
        assert f"has {kind} that a person added" in capsys.readouterr().err
        assert Path(kind, "run.db").read_bytes() == before


def test_arms_share_their_traffic_and_differ_seed_by_seed(capsys):
    flags = ["--vary", "reviewer.per_day=0,none", "--seeds", "2", "--json", "--out", "."]
    Path("small.toml").write_text(f"reviewer.error_rate = 0.3{SMALL}")
    assert main(["simulate", "small.toml", *flags]) == 0
    found, runs = json.loads(capsys.readouterr().out), pl.read_csv("runs.csv")
    assert runs.select("reviewer.per_day", "seed").rows() == [*product(("0", "none"), (0, 1))]
    nobody, somebody = runs[:2], runs[2:]
    assert nobody["spam"].equals(somebody["spam"])
    assert nobody["labels"].max() == 0 < somebody["labels"].min()
    assert nobody[0, "spam_stopped"] == pytest.approx(found["outcomes"]["spam_stopped"], abs=1e-6)

    _, second = found["comparison"]["contenders"]
    assert (somebody["cost"] - nobody["cost"]).std() > 1
    interval = ttest_rel(somebody["cost"], nobody["cost"]).confidence_interval()
    difference = second["differences"]["cost"]
    assert (difference["low"], difference["high"]) == pytest.approx(interval, abs=1e-3)
    page = Path("report.html").read_text("utf-8")
    assert second["verdict"] in page
    assert "Spam stopped by labels spent" in page
    assert "2 seeds" in found["tables"][0]["title"]


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("review.budget", "two or more"),
        ("review.budget=0.1,0.10", "different"),
        ("review.bugdet=0.1,0.2", "did you mean budget"),
        ("review.budget=0.1,2", "review.budget"),
        ("reviewer.eror_rate=0,0.1", "did you mean error_rate"),
        ("reviewer=1,2", "reviewer"),
        ("seed=1,2", "--seeds"),
    ],
)
def test_what_cannot_be_varied_is_refused_by_name(capsys, flag, complaint):
    assert main(["simulate", "small.toml", "--vary", flag, "--seeds", "1"]) == 1
    assert complaint in capsys.readouterr().err


@pytest.mark.parametrize("simulated_first", [False, True])
def test_a_database_with_real_messages_is_left_alone(capsys, no_report, simulated_first):
    if simulated_first:
        main(["simulate", "small.toml", "--out", "."])
    with Filter.open("run.db") as mine:
        builtin = corpus.builtin_corpus()
        mine.train(builtin.texts[::50], builtin.labels[::50])
        mine.process([Message("a real message", "real")])
    before = Path("run.db").read_bytes()
    assert main(["simulate", "small.toml", "--out", "."]) == 1
    assert "not a simulation's" in capsys.readouterr().err
    assert Path("run.db").read_bytes() == before


@pytest.mark.parametrize("name", ["run.db", "messages.csv", "runs.csv"])
def test_other_files_are_left_alone(name):
    Path(name).write_text("label,text\nham,my own data\n" * 20)
    assert main(["simulate", "small.toml", "--out", "."]) == 1
    assert Path(name).read_text() == "label,text\nham,my own data\n" * 20


def test_a_run_does_not_replace_its_own_corpus(capsys):
    Path("messages.csv").write_text(earlier := "number,id,phase,text,truth\n1,a,calm,hello,ham\n")
    assert main(["simulate", "small.toml", "--corpus", "messages.csv", "--out", "."]) == 1
    assert "would replace its input" in capsys.readouterr().err
    assert Path("messages.csv").read_text() == earlier


def test_a_failed_run_keeps_the_earlier_one(capsys, no_report):
    main(["simulate", "small.toml", "--out", "out"])
    before = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    assert main(["simulate", "youtube", "--out", "out"]) == 1
    assert "Get it from" in capsys.readouterr().err
    assert {path.name: path.read_bytes() for path in Path("out").iterdir()} == before


def test_an_unknown_scenario_names_the_known_ones(capsys):
    assert main(["simulate", "stakced"]) == 1
    assert "stacked" in capsys.readouterr().err


def test_the_list_and_the_manual_name_everything(capsys):
    assert main(["simulate", "--list", "--json"]) == 0
    assert [entry["name"] for entry in json.loads(capsys.readouterr().out)] == [
        *scenario_names(),
        "inbox",
        "gateway",
    ]
    for name in (*scenario_names(), *ATTACKS, *Phase.model_fields):
        assert f"`{name}`" in MANUAL
    Path("example.toml").write_text(re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1])
    assert load_scenario("example.toml").reviewer.delay_minutes == 120
