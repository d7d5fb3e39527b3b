import csv
import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from spamloop import Filter, Message
from spamloop.cli import main
from spamloop.clock import iso
from spamloop.datasets import download
from spamloop.datasets.corpus import builtin_corpus
from spamloop.files import Log
from spamloop.simulate.plan import in_time_order

MARCH_2021, HOUR = 1_614_556_800, 3600
SETTINGS = """
review.budget = 0.3
schedule.interval_minutes = 4000
routing.shadow = true
"""


def traffic(count=120):
    """One message an hour from 1 March 2021, every fourth a spam."""
    corpus = builtin_corpus()
    return [
        {
            "text": corpus.texts[-n if n % 4 == 0 else n],
            "label": corpus.labels[-n if n % 4 == 0 else n],
            "sender": f"Sender{n % 7}",
            "sent_at": iso(MARCH_2021 + (n - 1) * HOUR),
        }
        for n in range(1, count + 1)
    ]


def without(key, rows):
    return [{name: value for name, value in row.items() if name != key} for row in rows]


def backtest(rows, *flags):
    Path("log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert main(["backtest", "log.jsonl", "--out", "out", *flags]) == 0
    with Path("out/messages.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def summary():
    return json.loads(Path("out/summary.json").read_text("utf-8"))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(download, "user_cache_path", lambda name: tmp_path / "cache")
    Path("config.toml").write_text(SETTINGS)


@pytest.fixture
def result(monkeypatch, capsys):
    """The JSON of a back-test, without the time that charts take."""
    monkeypatch.setattr("spamloop.report.drift.write_report", lambda *arguments: None)

    def run(rows, *flags):
        written = backtest(rows, "--json", *flags)
        return json.loads(capsys.readouterr().out), written

    return run


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path, corpus = tmp_path_factory.mktemp("trained") / "mine.db", builtin_corpus()
    with Filter.open(path) as mine:
        mine.train(corpus.texts[200:-200:40], corpus.labels[200:-200:40])
        mine.process([Message(f"earlier message {n}", f"old{n}") for n in range(300)])
    return path


def test_a_shuffled_log_is_replayed_on_its_own_clock_and_counted_by_its_labels():
    rows = traffic()
    written = backtest(Random(0).sample(rows, len(rows)), "--delay", "90", "--hours", "0-24")

    names = ["messages.csv", "report.html", "run.db", "summary.json"]
    assert sorted(path.name for path in Path("out").iterdir()) == names
    assert [(row["text"], row["truth"], row["sender"]) for row in written] == [
        (row["text"], row["label"], row["sender"]) for row in rows
    ]
    asked = [row for row in written if row["review_label"]]
    assert 10 < len(asked) <= 10 + 0.3 * len(rows)
    with Filter.open("out/run.db") as replayed:
        assert len(replayed.examples()[0]) == len(asked)
        for row in asked:
            arrived = MARCH_2021 + (int(row["number"]) - 1) * HOUR
            assert replayed.message(row["id"]).received_at == arrived
            (event,) = replayed.history(row["id"])
            assert (event.label, event.at) == (row["truth"], arrived + 1.5 * HOUR)

    spam = [row["route"] for row in written if row["truth"] == "spam"]
    assert spam.count("spam") > 0, "shadow mode must not hide the routes"
    overall = summary()["simulation"]["arms"][0]["overall"]
    assert overall["spam_blocked"] == pytest.approx(spam.count("spam") / 30)
    periods = summary()["backtest"]["periods"]
    assert {day: one["messages"] for day, one in periods.items()} == {
        f"2021-03-0{day}": 24 for day in range(1, 6)
    }
    delivered = [row for row in written if row["truth"] == "spam" and row["delivered_after"]]
    assert sum(one["missed_spam"] for one in periods.values()) == len(delivered)
    assert summary()["outcomes"]["spam_stopped"] == pytest.approx(1 - len(delivered) / 30)
    assert "2021-03-01 to 2021-03-05" in Path("out/report.html").read_text("utf-8")


def test_labels_that_nobody_asked_for_change_nothing(result):
    rows = traffic(60)
    _, first = result(rows)
    for row, seen in zip(rows, first, strict=True):
        if not seen["review_label"]:
            row["label"] = "ham" if row["label"] == "spam" else "spam"
    assert without("truth", result(rows)[1]) == without("truth", first)


def test_without_labels_or_times_it_keeps_the_order_and_shows_routes_and_campaigns(capsys):
    rows = without("label", without("sent_at", traffic(60)))
    for n in range(9):
        text = f"<b>Parcel</b> {n}1 is held, pay the fee at depot-{n}.example/pay"
        rows.insert(5 * n, {"text": text, "sender": f"Depot{n % 3}"})
    written = backtest(rows)

    assert [row["text"] for row in written] == [row["text"] for row in rows]
    assert {row["time"] + row["truth"] + row["review_label"] for row in written} == {""}
    found = summary()["backtest"]
    assert (summary()["simulation"], found["span"]) == (None, None)
    assert found["total"]["inbox"] == [row["route"] for row in written].count("inbox")
    (parcel,) = (one for one in found["campaigns"] if "<b>Parcel" in one["example"])
    assert (parcel["tally"]["messages"], parcel["senders"], parcel["last"]) == (9, 3, "message 41")
    assert "<b>Parcel" not in Path("out/report.html").read_text("utf-8")
    assert "no labels" in capsys.readouterr().out


def test_one_message_is_a_log():
    assert len(backtest(traffic(1))) == 1


def test_a_few_labels_answer_the_queue_but_give_no_true_figures(result):
    rows = traffic(40)
    found, written = result(rows[:12] + without("label", rows[12:]), "--budget", "1")
    assert "arms" not in found
    assert any(row["review_label"] for row in written[:12])
    assert not any(row["review_label"] for row in written[12:])


def test_by_default_nobody_works_on_a_saturday(result):
    found, _ = result([row | {"sent_at": "2021-03-06T10:00Z"} for row in traffic(30)])
    assert found["total"]["reviews"] == 0
    assert "--days" in " ".join(found["notes"])
    assert found["outcomes"] == found["no_reviewer"]


def test_equal_and_missing_times_keep_their_places():
    times = {"a": None, "b": 9.0, "c": None, "d": 5.0, "e": 9.0, "f": 5.0}
    log = Log([Message(text, sent_at=at) for text, at in times.items()], [None] * 6, 0)
    assert "".join(message.text for message in in_time_order(log)[0]) == "dfabce"


def test_it_starts_from_a_database_and_leaves_it_as_it_was(trained, result):
    def files():
        return {path.name: path.read_bytes() for path in trained.parent.iterdir()}

    before, rows = files(), traffic(40)
    with Filter.open(shutil.copy(trained, "copy.db")) as copy:
        rows[0] |= {"text": copy.examples()[0][0], "id": "old7"}
        (expected,) = copy.probabilities([rows[0]["text"]])
    rows[0].pop("sender")
    rows[1]["id"] = rows[2]["id"] = "twice"
    found, written = result(rows, "--from", str(trained))

    assert files() == before
    assert float(written[0]["p_spam"]) == pytest.approx(expected, abs=0.01)
    assert len({row["id"] for row in written} - {"old7"}) == found["total"]["messages"] == 40
    assert (written[0]["number"], found["arms"][0]["overall"]["last"]) == ("301", 340)
    assert "has labels for the texts of 1 of" in " ".join(found["notes"])


def test_it_takes_what_a_database_in_use_has_not_yet_checkpointed(trained, result):
    with Filter.open(shutil.copy(trained, "live.db")) as live:
        live.process([Message("only in the log so far", "fresh")])
        result(traffic(5), "--db", "live.db")
        assert live.status().messages == 301
    with Filter.open("out/run.db") as replayed:
        assert replayed.message("fresh").text == "only in the log so far"


def test_a_released_database_is_not_upgraded(result):
    release = min((Path(__file__).parents[1] / "fixtures").glob("release-*.db.gz"))
    Path("old.db").write_bytes(released := gzip.decompress(release.read_bytes()))
    assert len(result(traffic(5), "--from", "old.db")[1]) == 5
    assert [path.read_bytes() for path in Path().glob("old.db*")] == [released]


@pytest.mark.cluster
def test_it_starts_from_postgres(trained, result, postgres):
    address = postgres.new_database()
    assert main(["copy", str(trained), address, "--json"]) == 0
    backtest(traffic(5), "--from", address)
    with Filter.open(address) as source, Filter.open("out/run.db") as replayed:
        assert (source.status().messages, replayed.status().messages) == (300, 305)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--from", "typo.db"], "no database at"),
        (["--from", "config.toml"], "not a database"),
        (["--from", "other.db"], "other.db holds another program's tables"),
        (["--from", "runs/log/run.db"], "would replace its input"),
        (["--config", "eight.toml"], "--from"),
        (["--delay", "nan"], "delay"),
        (["--hours", "9"], "--hours"),
        (["--hours", "9-25"], "hours"),
        (["--vary", "review.budget=0,1"], "too few labels"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(capsys, flags, complaint):
    Path("log.jsonl").write_text(json.dumps(traffic(1)[0]))
    Path("eight.toml").write_text("model.kind = 'eight'")
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE theirs (x)")
    assert main(["backtest", "log.jsonl", *flags]) != 0
    assert complaint in capsys.readouterr().err
    assert not [*Path().glob("typo*"), *Path().glob("runs/log/*")]
