import json
import re
from xml.etree import ElementTree

import pytest

from spamloop import Filter, Message
from spamloop.cli import main
from spamloop.report.drift import report_html, write_report


@pytest.fixture(scope="module")
def folder(attacked, truth, tmp_path_factory):
    path = tmp_path_factory.mktemp("written")
    write_report(attacked[1], path / "report.html", truth)
    return path


def test_the_same_figures_give_the_same_page(folder, overview, truth):
    assert report_html(overview, truth) == (folder / "report.html").read_text(encoding="utf-8")


def test_summary_holds_the_figures_by_name(folder, markup):
    summary = json.loads((folder / "summary.json").read_text(), parse_constant=pytest.fail)
    assert summary["status"]["messages"] == summary["periods"][-1]["last"] == 1201
    assert summary["simulation"]["arms"][1]["phases"][1]["spam_stopped"] == 0.3
    assert summary["costs"]["blocked_ham"] == 20
    assert summary["missed_spam"][0]["text"] == markup
    assert set(summary["missed_spam"][0]) == {"seq", "id", "text", "p_spam", "marks"}


def test_page_is_self_contained_and_texts_stay_text(folder, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "report.html").as_uri())
    assert len(requests) == 1
    assert page.locator("script, img, a").count() == 0
    assert "<img src=x> <U+202E>" in page.inner_text("#mistakes")
    assert page.inner_text(".notice") == "This is the built-in corpus."
    assert "41.0% to 59.0%" in page.inner_text("#simulation")
    assert "2. <b>$x^$ 攻击" in page.locator("#simulation svg").first.text_content()
    for key in ("estimate", "95% interval", "truth", "retrained", "alarm"):
        assert key in page.inner_text("#estimates .keys").splitlines()

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("figure.wide svg:visible").count() == page.locator("figure.wide").count()


def test_charts_are_whole_and_do_not_share_ids(folder):
    html = (folder / "report.html").read_text(encoding="utf-8")
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:url\(|href=")#(\w+)', html)) <= set(ids)
    charts = re.findall(r"<svg.*?</svg>", html.replace("xlink:", ""), re.DOTALL)
    assert len(charts) > 10
    assert all(ElementTree.fromstring(chart).get("aria-label") for chart in charts)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert main(["report", *map(str, words)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_command_reports_a_database_without_the_truth(run, attacked, tmp_path):
    summary = json.loads(run("--db", attacked[0], "--json"))
    assert summary["simulation"] is None
    assert not list(tmp_path.iterdir())

    assert summary["verdict"]["headline"] in run("--db", attacked[0], "--out", "new/drift.html")
    assert json.loads((tmp_path / "new/summary.json").read_text())["periods"] == summary["periods"]
    html = (tmp_path / "new/drift.html").read_text(encoding="utf-8")
    assert "Estimated spam stopped" in html
    assert "&lt;img src=x&gt;" in html


def test_command_says_what_a_young_database_lacks(run, tmp_path):
    page = tmp_path / "report.html"
    with Filter.open("spamloop.db") as live:
        (tmp_path / "bare.toml").write_text("model.starter = false")
        assert "spamloop train --config bare.toml" in run("--config", "bare.toml")
        assert "There is no model yet" in page.read_text(encoding="utf-8")
        assert "No messages have been filtered yet" in run()
        live.process([Message("see you at six"), Message("Your verification code is 493817")])
        assert "too few labels" in run()
        summary = json.loads((tmp_path / "summary.json").read_text())
        assert summary["state"] == "too few"
        by_category = [(one["name"], one["inbox"]) for one in summary["categories"]]
        assert by_category == [("personal", 1), ("code", 1)]
        assert "The starter model is active" in page.read_text(encoding="utf-8")
        assert "Too few labels" in page.read_text(encoding="utf-8")
        assert "Estimated spam stopped" not in page.read_text(encoding="utf-8")


def test_another_page_leaves_the_summary_of_a_simulation(run, attacked, folder, tmp_path):
    simulated = (folder / "summary.json").read_bytes()
    (tmp_path / "summary.json").write_bytes(simulated)
    run("--db", attacked[0], "--out", "again.html")
    assert (tmp_path / "summary.json").read_bytes() == simulated
    assert json.loads((tmp_path / "again.summary.json").read_text())["simulation"] is None


def test_command_destroys_nothing(run, tmp_path):
    assert "no database" in run(status=1)
    Filter.open("spamloop.db").close()
    assert "would overwrite" in run("--out", "spamloop.db", status=1)
    (tmp_path / "summary.json").write_text('{"mine": 1}')
    assert "not a report's" in run(status=1)
    assert (tmp_path / "summary.json").read_text() == '{"mine": 1}'
