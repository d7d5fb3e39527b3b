"""The commands of docs/inline.md, in order, on the made-up log that its output comes from."""

import csv
import re
import shlex
from pathlib import Path

from spamloop import Config, Filter
from spamloop.cli import main
from spamloop.clock import iso
from spamloop.datasets.gateway import gateway_log, load_texts

PAGE = Path(__file__).parent.parent / "docs" / "inline.md"


def write_log(file):
    texts = load_texts(Config().updated({"corpus": {"folders": []}}))
    log, _ = gateway_log(texts, seed=1, days=2, per_day=2000)
    with file.open("w", newline="", encoding="utf-8") as out:
        rows = csv.writer(out)
        rows.writerow(["id", "sent_at", "account", "sender", "text", "label"])
        for one, label in zip(log.messages, log.labels, strict=True):
            rows.writerow([one.id, iso(one.sent_at), one.account, one.sender, one.text, label])


def without_figures(text):
    return re.sub(r"\s+", " ", re.sub(r"[<>]?\d[\d,.]*%?", "N", text))


def test_each_command_runs_and_says_what_the_page_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_log(tmp_path / "gateway.csv")
    page = PAGE.read_text("utf-8")
    (settings,) = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    (tmp_path / "config.toml").write_text(settings)
    steps = re.findall(r"^\$ spamloop (.*?)(?: > \S+)?\n((?:[^$`\n].*\n|\n)*)", page, re.MULTILINE)
    assert len(steps) >= 6
    for command, shown in steps:
        assert main(shlex.split(command)) == 0, command
        printed = without_figures("\n".join(capsys.readouterr()))
        if shown.strip():
            assert without_figures(shown.splitlines()[0]).strip() in printed
    with Filter.open("spamloop.db") as spam_filter:
        status = spam_filter.status()
    assert (status.messages, status.blocked, status.spam_labels) == (4000, 0, 1)
    assert status.shadow_held > 0
