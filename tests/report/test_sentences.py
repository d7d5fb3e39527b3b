"""What the live report says of a small gateway, against its messages and the feed of outcomes."""

import json
import os
import re
from html import unescape
from types import SimpleNamespace
from urllib.parse import parse_qsl

import numpy as np
import pytest

from spamloop import Message
from spamloop.clock import HOUR, ManualClock
from spamloop.report.drift import report_html, summary, write_report
from tests.synthetic import Traffic, trained

NOTICE = "Swiftpost: your parcel {} is out for delivery today. Follow it at {}/track"
CODE = "Your verification code is 493817. Do not share it with anyone at all"
# Every message is reviewed, so the estimates must be the truth.
CENSUS = {"budget": 1.0, "allowance": 500, "audit_share": 1.0, "even_audit": True}


@pytest.fixture(scope="module")
def run():
    clock, traffic = ManualClock(), Traffic()
    with trained(
        clock=clock, review=CENSUS, schedule={"interval_minutes": 1e6, "after_labels": 0}
    ) as f:
        for hour in range(6):
            sent = [one._replace(account="chat") for one in traffic.messages(60)]
            kinds = {("swiftpost", "swiftpost.com", "ham"): 40}
            if hour >= 4:
                kinds["swift", "swiftpost-help.com", "spam"] = 30
                kinds["swiftpost-uk", "swiftpost.example", "ham"] = 3
            for (account, host, label), count in kinds.items():
                ids = [f"{account}-{hour}-{n}" for n in range(count)]
                sent += [
                    Message(NOTICE.format(7 * n, host), id, account, None, account)
                    for n, id in enumerate(ids)
                ]
                traffic.truth.update(dict.fromkeys(ids, label))
            traffic.rng.shuffle(sent)
            f.process(sent)
            clock.advance(HOUR)
        f.process([Message(CODE, "code", account="swift")])
        traffic.truth["code"] = "spam"
        clock.advance(HOUR / 2)
        f.label_many(traffic.truth, scope="message")
        stored, overview = f.messages(limit=None)[::-1], f.overview()
        reached = {one.id: one.received_at for one in stored if one.route == "inbox"}
        for outcome in f.outcomes(limit=10_000):
            if outcome.folder == "inbox":
                reached.setdefault(outcome.id, outcome.at)
        waits = {one.id: reached[one.id] - one.received_at for one in stored if one.id in reached}
        html = report_html(overview, served=True)
        yield SimpleNamespace(
            f=f, truth=traffic.truth, stored=stored, waits=waits, overview=overview, html=html
        )


def words(html):
    return " ".join(unescape(re.sub("<[^>]+>", " ", html)).split())


def test_it_leads_with_what_became_of_the_messages(run):
    spam, ham = ([id for id in run.truth if run.truth[id] == label] for label in ("spam", "ham"))
    stopped = sum(id not in run.waits for id in spam) / len(spam)
    late = sum(run.waits[id] > 2 * HOUR for id in ham) / len(ham)
    waited = sorted(run.waits[id] for id in ham if run.waits[id])
    assert 0 < late < stopped < 1
    found = summary(run.overview)["outcomes"]
    assert [found[name] for name in ("spam_stopped", "ham_lost", "ham_late")] == pytest.approx(
        [stopped, 0, late]
    )
    quantiles = np.quantile(waited, [0.5, 0.95], method="inverted_cdf").tolist()
    assert [found["median_wait"], found["p95_wait"]] == quantiles
    lead = words(run.html.partition('<section id="verdict"')[0])
    assert f"Spam stopped {stopped:.1%} counted Ham lost 0% counted Ham late {late:.2%}" in lead
    assert run.f.status().outcomes == run.overview.outcomes


def test_the_verdict_and_the_episodes_count_the_stored_messages(run):
    def delivered_spam(messages):
        return sum(run.truth[one.id] == "spam" and one.id in run.waits for one in messages)

    text = words(run.html)
    size, missed = re.search(
        r"Of the last (\d+) messages, (\d+) were spam that reached", text
    ).groups()
    assert int(missed) == delivered_spam(run.stored[-int(size) :])
    told = re.findall(
        r"\d+\. Messages (\d+) to (\d+) .*?blocked (\d+) and held (\d+) of the (\d+) messages"
        r".*?Spam delivered (\d+)\.",
        text,
    )
    assert f" {len(told)} episode" in text
    assert len(told) == len(run.overview.episodes) > 0
    for first, last, *counts in (map(int, numbers) for numbers in told):
        during = run.stored[first - 1 : last]
        routes = [one.route for one in during]
        assert counts == [
            routes.count("spam"),
            routes.count("review"),
            len(during),
            delivered_spam(during),
        ]


def test_each_count_equals_what_its_link_lists(run):
    row = r'<a href="/messages\?([^"]*)"[^>]*>[^<]*</a></bdi></td>\s*<td class="figure">(\d+)</td>'
    kinds = set()
    for address, count in re.findall(row, run.html):
        query = dict(parse_qsl(unescape(address)))
        span = {name: int(query.pop(name)) for name in ("first", "last")}
        assert len(run.f.messages(**query, **span, limit=None)) == int(count), query
        kinds |= query.keys()
    assert kinds == {"account", "campaign", "category", "host", "sender"}


def test_imitations_are_shown_with_what_they_copy(run):
    text = words(run.html.partition('id="imitations"')[2].partition("</section>")[0])
    assert "66 messages copied another’s notice" in text
    assert re.search(
        r"swift 60 0 Swiftpost: .* swiftpost has sent \d+ times.* swiftpost-uk 6 6 ", text
    )


def test_no_file_shows_a_code_or_is_open_to_others(run, tmp_path):
    beside = write_report(run.overview, tmp_path / "report.html")
    assert json.loads(beside.read_text())["missed_spam"][0]["id"] == "code"
    for path in (tmp_path / "report.html", beside):
        assert "493817" not in re.sub(r"\.\d+", "", path.read_text(encoding="utf-8"))
        assert os.name == "nt" or path.stat().st_mode & 0o077 == 0
