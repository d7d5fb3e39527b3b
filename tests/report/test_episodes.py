"""Two waves in five weeks, at 100 messages a day, with no label and no scheduler."""

import json
import shlex
from urllib.parse import parse_qs, urlsplit

import pytest

from spamloop import Filter, Message
from spamloop.cli import main
from spamloop.clock import ManualClock, iso
from spamloop.errors import InputError
from spamloop.report.drift import report_html
from spamloop.storage import totals
from tests.synthetic import HAM, Traffic, trained

DAY = 86_400
START = ManualClock().now()  # A Thursday
SENDER = "<b>A&B</b>"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    clock, traffic = ManualClock(), Traffic()
    path = tmp_path_factory.mktemp("two waves") / "my.db"

    def message(number):
        text = traffic.labelled(1)[0][0]
        if number % 5 == 0 and 1_000 < number <= 1_500:
            # Each is different, and made of words that are common in ham.
            return Message(f"{traffic.text(HAM[:12], 1)} {traffic.text(HAM)}", account="acme")
        if number % 4 == 0 and number > 3_200:
            pitch = f"Your parcel could not be delivered, see parcel-help.com/{number}"
            return Message(pitch, f"parcel{number}", SENDER, account="trial")
        return Message(text, account="acme")

    with trained(path, clock) as spam_filter:
        for day in range(35):
            spam_filter.process(map(message, range(100 * day + 1, 100 * day + 101)))
            clock.advance(DAY)
    return path


@pytest.fixture(scope="module")
def live(path):
    with Filter.open(path, clock=ManualClock(START + 35 * DAY)) as spam_filter:
        yield spam_filter


@pytest.fixture(scope="module")
def whole(live):
    return live.overview()


def test_each_wave_has_its_own_dates_and_size(whole):
    first, second = whole.episodes
    assert (first.status, second.status, whole.state) == ("over", "open", "changed")
    assert [first.first, first.last, second.first] == pytest.approx([1_005, 1_500, 3_204], abs=40)
    assert [first.size, second.size] == pytest.approx([100, 75], rel=0.25)
    assert first.alarms[0].message <= 1_300
    assert whole.recent.first == second.first
    assert whole.changed_at == pytest.approx(START + 32 * DAY, abs=DAY)


def test_an_episode_names_what_is_behind_it_and_nothing_else(whole):
    first, second = whole.episodes
    assert {word.name for word in first.words} <= set(HAM[:12])
    assert first.examples
    assert first.campaigns == first.hosts == first.senders == first.accounts == []
    named = [second.hosts, second.senders, second.accounts]
    assert [[one.name for one in its] for its in named] == [
        ["parcel-help.com"],
        [SENDER],
        ["trial"],
    ]
    assert [one.messages for one in second.campaigns] == [75]


@pytest.mark.parametrize(
    ("days", "state", "episodes"),
    [
        ((0, 1), "too few", 0),
        ((0, 9), "steady", 0),
        ((0, 13), "changed", 1),
        ((0, 30), "recovered", 1),
        ((20, 30), "steady", 0),
        ((30, 99), "changed", 1),
    ],
)
def test_a_period_has_its_own_state(live, days, state, episodes):
    part = live.overview(*(START + day * DAY for day in days))
    assert (part.state, len(part.episodes)) == (state, episodes)
    assert (part.first, part.last) == (100 * days[0] + 1, min(100 * days[1], 3_500))
    assert sum(one["inbox"] + one["blocked"] + one["held"] for one in part.stretches) == (
        part.last - part.first + 1
    )


def test_long_stretches_end_with_windows_and_give_the_same_estimates(live, whole, monkeypatch):
    monkeypatch.setattr(totals, "LONGEST", 200)
    coarse = live.overview()
    ends = {one["last"] for one in coarse.stretches}
    assert {end for end in ends if end % 200} == {whole.recent.first - 1, 3_500}
    assert (coarse.earlier, coarse.recent) == (whole.earlier, whole.recent)


def test_a_period_without_messages_says_so(live):
    assert "No messages arrived in this period" in report_html(live.overview(START + 99 * DAY))
    with pytest.raises(InputError, match="before"):
        live.overview(START + DAY, START)


def test_weeks_begin_on_monday_and_accounts_add_up(whole):
    assert [week["period"].last for week in whole.weeks] == [400, 1_100, 1_800, 2_500, 3_200, 3_500]
    assert iso(whole.weeks[1]["starts_at"]) == "2026-01-05T00:00:00Z"
    assert {one["name"]: one["messages"] for one in whole.accounts} == {"acme": 3_425, "trial": 75}
    assert sum(one["blocked"] for one in whole.accounts) == whole.status.blocked


def test_the_served_page_links_to_the_messages_and_names_no_command(whole, live, page):
    page.set_content(report_html(whole, served=True))
    assert "spamloop " not in page.inner_text("#verdict")
    assert page.get_attribute("#verdict a >> nth=0", "href") == "/queue"
    assert SENDER in page.inner_text("#episodes")

    def query(name):
        address = page.get_by_role("link", name=name, exact=True).get_attribute("href")
        return {key: value for key, (value,) in parse_qs(urlsplit(address).query).items()}

    assert query("Sender") == {"sender": SENDER, "first": str(whole.recent.first), "last": "3500"}
    assert len(live.messages(campaign=query("Campaign")["campaign"])) == 75


def test_the_command_takes_a_period_and_its_advice_runs_as_given(path, capsys):
    assert main(["report", "--db", str(path), "--json", "--since", "2026-02-01"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["state"], summary["first"]) == ("changed", 3_101)
    assert summary["alarms"]
    commands = [part for part in summary["verdict"]["action"].split("`") if "spamloop " in part]
    assert all(shlex.split(command)[-2:] == ["--db", str(path)] for command in commands)
    assert main(shlex.split(next(one for one in commands if "templates" in one))[1:]) == 0
    assert main(["report", "--db", str(path), "--until", "soon"]) == 1
    assert "--until takes a time" in capsys.readouterr().err
