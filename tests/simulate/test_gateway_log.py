import html
import json
import os
import re
from collections import defaultdict
from pathlib import Path
from statistics import median

import polars as pl
import pytest

from spamloop import Config
from spamloop.cli import main
from spamloop.clock import iso
from spamloop.datasets.gateway import gateway_log, load_texts
from spamloop.report.notation import duration, percent
from spamloop.text.contacts.find import find_contacts

MONDAY, HOUR = 1_767_571_200, 3600
NOTICE = "Swiftpost: parcel {} is out for delivery today. Follow the van at https://{}/track"
PRIZE = "You have won a cash prize! Claim it today at lucky-winner.top/claim"
CODE = "Your Acme verification code is 482913. Do not share it with anyone."


@pytest.mark.parametrize("real", [False, True])
def test_the_log_is_a_gateways_and_its_imitations_have_hosts_of_their_own(shared_data, real):
    texts = load_texts(Config().updated({"corpus": {"folders": [str(shared_data)] * real}}))
    assert any("model-written" in name for name in texts.sources) != real
    log, imitations = gateway_log(texts, seed=1, days=2, per_day=2000)
    assert (log, imitations) == gateway_log(texts, seed=1, days=2, per_day=2000)
    assert (len(log.messages), log.labels.count("spam")) == (4000, 60)
    times = [one.sent_at for one in log.messages]
    assert times == sorted(times)
    assert MONDAY <= times[0] < times[-1] < MONDAY + 48 * HOUR

    contacts = defaultdict(set)
    found = find_contacts([one.text for one in log.messages])
    for label, imitates, own in zip(log.labels, imitations, found, strict=True):
        contacts[label, imitates].add(own)
    assert contacts["spam", True]
    assert not contacts["spam", True] & contacts["ham", False]
    assert not contacts["ham", True]


@pytest.fixture(scope="module")
def backtested(tmp_path_factory):
    """A courier's day, and in the night its copy from a new account. Another sends spam."""
    folder = tmp_path_factory.mktemp("gateway")
    texts = load_texts(Config())
    rows = [
        (600 * (n // 10), NOTICE.format(n, "swiftpost.com"), "swiftpost", "ham") for n in range(200)
    ]
    rows += [(600 * (n // 20), text, "people", "ham") for n, text in enumerate(texts.chat[:1200])]
    rows += [(600 * n, one.text, "firms", "ham") for n, one in enumerate(texts.notices[:40])]
    rows += [
        (11 * HOUR + n, NOTICE.format(n, "swiftpost-help.com"), "<b>trial", "spam")
        for n in range(150)
    ]
    rows += [(11 * HOUR + n, PRIZE, "pumper", "spam") for n in range(100)]
    rows += [(11 * HOUR + 60 * n, CODE, "pumper", "spam") for n in range(3)]
    lines = (
        {"sent_at": iso(MONDAY + 12 * HOUR + at), "text": text, "account": account, "label": label}
        for at, text, account, label in rows
    )
    (folder / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    (folder / "report.html").touch(mode=0o644)
    assert main(["backtest", str(folder / "log.jsonl"), "--out", str(folder)]) == 0
    page = html.unescape((folder / "report.html").read_text("utf-8"))
    return folder, pl.read_csv(folder / "messages.csv", infer_schema_length=None), page


def test_each_sentence_agrees_with_the_messages(backtested):
    _, table, page = backtested
    after = {
        label: table.filter(truth=label)["delivered_after"].to_list() for label in ("ham", "spam")
    }
    stopped, lost = (after[label].count(None) / len(after[label]) for label in ("spam", "ham"))
    waits = [wait for wait in after["ham"] if wait]
    late = sum(wait > 2 * HOUR for wait in waits) / len(after["ham"])
    assert (
        f"It would have stopped {percent(stopped)} of spam, lost {percent(lost)} of ham and made "
        f"{percent(late)} of ham over two hours late."
    ) in page
    assert (
        f"{len(waits)} ham waited for the inbox: the median wait was {duration(median(waits))}"
        in page
    )
    assert f"{table['review_label'].count()} reviews, or" in page

    episodes = re.findall(r"Messages ([\d,]+) to ([\d,]+)</b>(.*?)</details>", page, re.S)
    assert episodes
    for *ends, told in episodes:
        own = table.filter(pl.col("number").is_between(*(int(n.replace(",", "")) for n in ends)))
        spam, routes = own.filter(truth="spam"), own["route"].to_list()
        assert f"{spam['delivered_after'].count()} of the {len(spam)} known spam" in told
        blocked, held = routes.count("spam"), routes.count("review")
        assert f"it blocked {blocked} and held {held} of the {len(own):,} messages" in told


def test_it_shows_accounts_and_imitations(backtested):
    folder, table, page = backtested
    found = json.loads((folder / "summary.json").read_text("utf-8"))["backtest"]
    assert next(iter(found["accounts"])) == "<b>trial"
    for name, tally in found["accounts"].items():
        routes = table.filter(account=name)["route"].to_list()
        assert (tally["messages"], tally["held"]) == (len(routes), routes.count("review"))
    (copy,) = found["imitations"]
    assert (copy["account"], copy["tally"]["missed_spam"]) == ("<b>trial", 0)
    assert "a notice that swiftpost has sent" in page
    assert "<b>trial" not in (folder / "report.html").read_text("utf-8")


def test_codes_are_masked_and_files_private(backtested):
    folder, _, page = backtested
    assert "Your Acme verification code is ••••••" in page
    assert "482913" not in page + (folder / "summary.json").read_text("utf-8")
    for name in ("report.html", "summary.json", "messages.csv", "run.db") * (os.name == "posix"):
        assert Path(folder, name).stat().st_mode & 0o777 == 0o600
