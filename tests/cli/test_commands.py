import math
import signal

import pytest

from spamloop import Filter
from spamloop.datasets.corpus import builtin_corpus


def test_train_stores_a_file_and_activates_a_model(command, tmp_path):
    corpus = builtin_corpus()
    names = {"ham": "ok", "spam": "junk"}
    pairs = zip(corpus.labels[::25], corpus.texts[::25], strict=True)
    (tmp_path / "a.tsv").write_text("".join(f"{names[k]}\t{t}\n" for k, t in pairs), "utf-8")
    assert "--label-map" in command("train", "a.tsv").refusal()
    trained = command("train", "a.tsv", "--label-map", "ok=ham,junk=spam", "--json").json()
    assert (trained["class_counts"], trained["version"]) == ({"ham": 192, "spam": 30}, 1)
    status = command("status", "--json").json()
    assert (status["ham_labels"], status["spam_labels"], status["problems"]) == (192, 30, [])


def test_an_import_can_be_retracted_by_its_reviewers_name(command, queued):
    before = queued.examples()
    command("train", "-", "--reviewer", "vendor", stdin="spam\tsee you soon\nham\twin it now\n")
    assert len(queued.examples()[0]) == len(before[0]) + 2
    assert command("review", "retract", "--reviewer", "vendor", "--json").json()["retracted"] == 2
    assert queued.examples() == before


def test_one_class_is_refused(command, tmp_path):
    (tmp_path / "config.toml").write_text("model.starter = false")
    assert "spam" in command("train", "-", stdin="ham\thi there\nham\tsee you\n").refusal()
    assert command("retrain").refusal()
    assert "no model yet" in command("status").out
    assert "no model yet" in command("models").out


def test_the_starter_is_version_0_and_can_be_gone_back_to(command):
    command("stream", "-", stdin="See you at six\n")
    assert "version 0 (the starter)" in command("status").out
    assert "The starter is active" in command("models").out
    assert command("retrain").out.startswith("Version 0 stays active.")
    with Filter.open("spamloop.db") as spam_filter:
        spam_filter.label(spam_filter.messages()[0].id, "ham")
    assert command("retrain", "--force", "--json").json()["version"] == 1
    assert command("models", "rollback", 0, "--json").json() == {"version": 0}


def test_a_stored_message_is_explained_with_its_sender(command, queued):
    queued.label("007", "spam")
    queued.retrain(force=True)
    reasons = command("review", "show", "007", "--json").json()["reasons"]
    assert "a sender whose messages were labelled spam" in [each["reads_as"] for each in reasons]


def test_score_gives_reasons_that_add_up_and_stores_nothing(command, queued):
    texts = ["WINNER! Claim your fr33 prize, call 09061701234 now", "See you at home tonight"]
    spam, ham = command("score", "--json", stdin="\n".join(texts)).json()
    assert [spam["p_spam"], ham["p_spam"]] == pytest.approx(queued.probabilities(texts))
    assert (spam["route"] != "inbox", ham["route"]) == (True, "inbox")
    shown = command("score", texts[0]).out
    *parts, total = (float(line.split()[0]) for line in shown.splitlines()[1:] if line)
    assert sum(parts) == pytest.approx(total, abs=0.06)
    assert total == pytest.approx(math.log(spam["p_spam"] / (1 - spam["p_spam"])), abs=0.01)
    assert queued.status().messages == 4


def test_retrain_and_rollback_change_the_active_version(command, queued):
    assert "no earlier" in command("models", "rollback").refusal()
    queued.label("007", "spam")
    assert command("retrain", "--force", "--json").json()["version"] == 2
    assert command("models", "rollback").out.startswith(
        "Version 1 is now active.\nSet aside: 1 label."
    )
    assert [model["active"] for model in command("models", "--json").json()] == [True, False]
    assert "active 1" in command("models", "list").out
    assert "rolled back" in command("models", "runs").out


def test_the_schedule_retrains_after_new_labels_and_ends_on_sigterm(spawn, queued, tmp_path):
    (tmp_path / "config.toml").write_text("[schedule]\nafter_labels = 1\n")
    queued.label("007", "spam")
    process = spawn("retrain", "--schedule")
    assert any(b"is active" in line for line in process.stderr)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert queued.runs(1)[0].trigger == "labels"


def test_erase_is_all_or_nothing(command, queued):
    assert "absent" in command("erase", "007", "absent").refusal()
    queued.train([queued.message("007").text], ["spam"])
    told = command("erase", "007", "--dry-run").out
    assert "1 report or training example" in told and "its hold" in told
    assert queued.message("007").text
    command("erase", "007")
    assert queued.message("007").text is None
    assert "(erased)" in command("review", "show", "007").out


def test_a_backup_is_a_whole_database_and_replaces_nothing(command, queued, tmp_path):
    command("backup", "copy.db")
    with Filter.open(tmp_path / "copy.db", create=False) as copy:
        assert copy.queue() == queued.queue()
    assert "exists" in command("backup", "copy.db").refusal()
