"""`spamloop evaluate`, as a user runs it."""

import json
from collections import Counter

import pytest

from spamloop import Filter
from spamloop.cli import main
from spamloop.files import read_labelled

MARKUP = "<script>document.title='ran'</script><img src=x> see you at home \x1b[2J"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert main(["evaluate", *map(str, words)]) == status
        printed = capsys.readouterr()
        if status:
            return printed.err.splitlines()[-1]
        return json.loads(printed.out) if "--json" in words else printed.out

    return run


def write(path, rows):
    path.write_text("label\ttext\n" + "".join(f"{a}\t{b}\n" for a, b in rows), encoding="utf-8")
    return path


@pytest.fixture
def rows(labelled_file):
    file = read_labelled(labelled_file, notify=lambda line: None)
    return list(zip(file.labels, file.texts, strict=True))


@pytest.mark.parametrize("model", ["default", "eight", "bayes"])
def test_each_model_beats_the_baseline_on_unseen_messages(
    run, labelled_file, rows, model, tmp_path
):
    passport = run(labelled_file, "--model", model, "--json")
    assert (passport["rows"], passport["model"], passport["overlap"]) == (600, model, 0)
    assert passport["class_counts"] == Counter(label for label, _ in rows)
    figures = passport["two_way"]
    tested = sum(figures["at_half"]["confusion"].values())
    assert tested == passport["test_rows"] == 600 - passport["training_rows"]
    assert figures["at_half"]["accuracy"]["value"] > figures["all_ham"]["accuracy"]["value"]
    assert not list(tmp_path.iterdir())


def test_splits_and_seeds(run, rows, tmp_path):
    doubled = write(tmp_path / "doubled.tsv", rows[:200] * 2)
    eight = (doubled, "--model", "eight", "--json")
    assert run(*eight)["overlap"] == 0
    assert run(*eight, "--split", "random")["overlap"] > 50
    assert run(*eight, "--split", "30/70")["training_rows"] == 120
    assert run(*eight)["two_way"] == run(*eight)["two_way"] != run(*eight, "--seed", 1)["two_way"]


def test_settings_give_the_model_costs_and_band(run, labelled_file, tmp_path):
    settings = '[model]\nkind = "eight"\n[costs]\nblocked_ham = 3\n[routing]\nband = [0.3, 0.9]'
    (tmp_path / "config.toml").write_text(settings)
    passport = run(labelled_file, "--json")
    assert len(passport["weights"]) == 8
    assert passport["two_way"]["thresholds"] == {"low": 0.3, "block": 0.75, "high": 0.9}


def test_prior_and_smoothing_reach_naive_bayes(run, labelled_file):
    def figures(*flags):
        return run(labelled_file, "--model", "bayes", "--json", *flags)["two_way"]

    plain, wary = figures(), figures("--prior", 0.99)
    assert wary["at_half"]["confusion"]["fp"] > plain["at_half"]["confusion"]["fp"]
    assert wary["roc"]["area"] == pytest.approx(plain["roc"]["area"])
    assert figures("--smoothing", 50)["histogram"] != plain["histogram"]


def test_terminal_gives_the_five_parts_and_the_comparison(run, labelled_file):
    printed = run(labelled_file, "--model", "eight", "--against", "bayes")
    parts = ("1. Confusion", "2. Baseline", "3. Operating", "4. Calibration", "5. Where")
    for expected in (*parts, "Against the naive Bayes model", "McNemar", "Weights", "Worst"):
        assert expected in printed


@pytest.mark.parametrize(("third", "two_way"), [("smishing", True), ("promo", False)])
def test_three_labels(run, rows, tmp_path, third, two_way):
    spam = [(third if "www" in text or "http" in text else "spam", text) for _, text in rows]
    mixed = [row if row[0] == "ham" else other for row, other in zip(rows, spam, strict=True)]
    file = write(tmp_path / "three.tsv", mixed)
    passport = run(file, "--model", "bayes", "--json", "--out", "page.html")
    classes = passport["classes"]
    assert [row["label"] for row in classes["matrix"]] == ["ham", "spam", third]
    assert classes["answered_right"]["value"] > classes["baseline"]["value"]
    assert bool(passport["two_way"]) == two_way
    assert f"Called {third}" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Macro recall" in run(file, "--model", "bayes")


def test_one_misspelled_label_is_rejected_and_not_made_a_class(run, rows, tmp_path):
    file = write(tmp_path / "slip.tsv", [*rows, ("spma", "win a prize")])
    passport = run(file, "--model", "eight", "--json")
    assert (passport["rows"], passport["classes"]) == (600, None)


def test_a_rejected_row_is_kept_once(run, rows, tmp_path):
    file = write(tmp_path / "slip.tsv", [*rows[:200], ("spma", "win a prize"), ("ham", "")])
    run(file, "--model", "eight", "--rejects", "bad.csv")
    assert (tmp_path / "bad.csv").read_text().count("it has no text") == 1


def test_rejected_rows_are_named_when_no_row_is_left(capsys, tmp_path):
    assert main(["evaluate", str(write(tmp_path / "empty.tsv", [("ham", ""), ("spam", "")]))]) == 1
    assert "line 2 rejected: it has no text" in capsys.readouterr().err


def test_active_model_is_tested_as_it_is_and_overlap_is_told(run, rows, tmp_path):
    labels, texts = zip(*rows[:400], strict=True)
    fresh = [("spam", MARKUP), ("ham", "Квартира свободна с пятницы")]
    with Filter.open("spamloop.db") as live:
        live.train(texts, labels)
        p_markup = live.probabilities([MARKUP])[0]
    file = write(tmp_path / "new.tsv", [*rows[:30], *fresh])

    passport = run(file, "--active", "--json")
    assert (passport["model_version"], passport["test_rows"], passport["overlap"]) == (1, 32, 30)
    missed = {one["text"]: one["p_spam"] for one in passport["two_way"]["mistakes"]}
    assert missed[MARKUP] == pytest.approx(p_markup)

    printed = run(file, "--active", "--against", "eight", "--out", "page.html")
    assert "30 of its 32 messages" in printed
    assert "<U+001B>" in printed
    assert "\x1b" not in printed
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;img src=x&gt;" in page
    assert "<img" not in page

    only_ham = write(tmp_path / "ham.tsv", fresh[1:])
    assert "overlaps" not in run(only_ham, "--active", "--out", "page.html")


@pytest.mark.parametrize(
    ("labels", "flags", "remedy"),
    [
        (["ham"] * 4, [], "needs both ham and spam"),
        (["ham", "spam"] * 2, [], "Too few"),
        (["fine", "junk"] * 2, [], "--label-map"),
        (["ham", "spam"], ["--active"], "spamloop train"),
        (["ham", "spam"], ["--active", "--model", "eight"], "Drop --model"),
        (["ham", "spam"], ["--abstain-below", "2"], "from 0 to 1"),
        (["ham", "spam"], ["--out", "few.tsv"], "overwrite"),
    ],
)
def test_mistakes_name_their_remedy(run, rows, tmp_path, labels, flags, remedy):
    file = write(tmp_path / "few.tsv", zip(labels, (text for _, text in rows), strict=False))
    assert remedy in run(file, *flags, status=1)


def test_smishing_file(run, shared_data):
    passport = run(shared_data / "sms-phishing-5971.csv", "--model", "bayes", "--json")
    assert passport["class_counts"] == {"ham": 4844, "spam": 489, "smishing": 638}
    classes = passport["classes"]
    assert 0.6 < classes["macro_recall"] < classes["micro_recall"]["value"]
    assert classes["abstained"]["hits"] > 0
    assert classes["answered_right"]["value"] > 0.95
