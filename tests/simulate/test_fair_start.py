import json
from pathlib import Path

import pytest

from spamloop import Config, Filter
from spamloop.cli import main
from spamloop.datasets import download, starter, written
from spamloop.datasets.corpus import load_collection
from spamloop.datasets.seen import seen_by_starter
from spamloop.files import read_log
from spamloop.simulate.fair_start import LOG_OVERLAP, fair_start
from spamloop.simulate.replay import IN_MEMORY
from spamloop.simulate.scenario import load_scenario
from spamloop.simulate.traffic import build_traffic

OWN = [f"Our own message number {n}" for n in range(100)]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(download, "user_cache_path", lambda name: tmp_path / "cache")


@pytest.fixture
def fitted(monkeypatch):
    """The corpora of each refit. The fitting itself takes long, so it is left out."""
    calls = []

    def record(folders, without):
        calls.append(starter.find_corpora(folders).keys() - set(without))
        return b""

    monkeypatch.setattr(starter, "build_starter", record)
    return calls


def texts_of(shared_data, name):
    (path,) = shared_data.glob(f"*/{name}.jsonl")
    return [message.text for message in read_log(path).messages]


def test_every_text_that_the_starter_was_fitted_on_is_recognised(shared_data):
    for name in starter.CORPORA:
        exported = [f" {text.lower()}\r\n" for text in texts_of(shared_data, name)]
        assert len(seen_by_starter(exported)[name]) == len(exported)
    own = [one.text for one in written.read()]
    assert len(seen_by_starter(own)["written"]) == len(own)
    assert not seen_by_starter(OWN + texts_of(shared_data, "mobile-money"))


def test_a_corpus_is_left_out_once_and_a_small_overlap_is_only_told(shared_data, fitted):
    inbox, near = texts_of(shared_data, "ph-inbox"), [shared_data]
    assert fair_start(Config(), [*OWN, "Ok", "Thanks"], folders=near) == (Config(), None)
    config, notice = fair_start(Config(), OWN + inbox[:2], LOG_OVERLAP, near)
    assert (config, notice) == (Config(), "The starter was fitted on 2 of the 102 messages.")
    for part in (inbox[:50], inbox[50:]):
        config, notice = fair_start(Config(), OWN + part, LOG_OVERLAP, near)
        assert Path(config.model.starter).is_file()
        assert "thai-gateway" in notice
    assert fitted == [set(starter.CORPORA) - {"ph-inbox"}]


@pytest.mark.parametrize("name", ["written/ham.tsv", "SMSSpamCollection"])
def test_a_refit_is_not_reused_when_its_other_files_differ(shared_data, fitted, tmp_path, name):
    inbox = texts_of(shared_data, "ph-inbox")[:50]
    before, _ = fair_start(Config(), inbox, folders=[tmp_path])
    (tmp_path / "written").mkdir()
    (tmp_path / name).write_text("ham\tsee you at six\n")
    after, _ = fair_start(Config(), inbox, folders=[tmp_path])
    assert before.model.starter != after.model.starter


def test_the_smishing_scenario_leaves_out_the_corpus_that_shares_its_spam(shared_data, fitted):
    config = Config().updated({"corpus": {"folders": [str(shared_data)]}})
    traffic = build_traffic(load_scenario("smishing"), load_collection(config), config)
    fair_start(config, traffic.originals)
    assert fitted == [set(starter.CORPORA) - {"smishx"}]


def test_the_written_texts_cannot_be_left_out_so_the_user_is_warned():
    texts = [one.text for one in written.read()[:50]]
    assert "50 of the 50 messages, so the figures flatter it" in fair_start(Config(), texts)[1]


def test_alone_with_its_file_the_inbox_starts_from_the_written_texts(
    shared_data, capsys, monkeypatch, few_written
):
    monkeypatch.setattr("spamloop.report.drift.write_report", lambda *arguments: None)
    assert main(["simulate", "inbox"]) == 1
    assert "text-messages.csv" in capsys.readouterr().err

    lines = (shared_data / "modern/ph-inbox.jsonl").read_bytes().splitlines(keepends=True)
    Path("part.jsonl").write_bytes(b"".join(lines[:25]))
    assert main(["simulate", "inbox", "--corpus", "part.jsonl", "--json"]) == 0
    assert "model-written texts alone" in " ".join(json.loads(capsys.readouterr().out)["notes"])
    with Filter.open("runs/inbox/run.db") as run, Filter.open(IN_MEMORY) as packaged:
        first = run.messages()[-1]
        (refitted,) = Path("cache").iterdir()
        with Filter.open(IN_MEMORY, {"model": {"starter": str(refitted)}}) as fair:
            fair_p, leaked_p = (one.probabilities([first.text])[0] for one in (fair, packaged))
    assert abs(first.p_spam - fair_p) < abs(first.p_spam - leaked_p)
