import re
from collections import Counter, defaultdict

import pytest

from spamloop.config import Config
from spamloop.datasets.corpus import builtin_corpus
from spamloop.simulate.scenario import load_scenario
from spamloop.simulate.traffic import build_traffic

HOST = re.compile(r"[\w.-]+\.example/")


@pytest.fixture(scope="module")
def phases():
    found = defaultdict(list)
    for one in build_traffic(load_scenario("brands"), builtin_corpus(), Config()).stream:
        found[one.phase].append(one)
    return found


def scams(arrivals):
    return [one for one in arrivals if one.truth == "spam" and HOST.search(one.text)]


def host(arrival):
    return HOST.search(arrival.text)[0][:-1]


def test_firms_link_to_their_own_host_and_clones_never_do(phases):
    everything = [one for phase in phases.values() for one in phase]
    notices = [one for one in everything if one.truth == "ham" and HOST.search(one.text)]
    assert len(notices) > 800
    own = {f"{prefix}{one.account}.example" for one in notices for prefix in ("", "www.", "my.")}
    assert {host(one) for one in notices} <= own
    assert not {host(one) for one in scams(everything)} & own
    assert not scams(phases["calm"])
    assert not any("{" in one.text for one in everything)


def test_neither_sender_nor_account_gives_a_clone_away(phases):
    arrivals = phases["clones"] + phases["rotation"]
    ham = [one for one in arrivals if one.truth == "ham"]
    names = {one.sender for one in ham if not one.sender.startswith("+")}
    assert 0 < sum(one.sender in names for one in scams(arrivals)) < 0.7 * len(scams(arrivals))
    assert {one.account for one in scams(arrivals)} <= {one.account for one in ham}


def test_rotation_uses_a_host_and_a_number_twice_at_most(phases):
    assert max(Counter(map(host, scams(phases["clones"]))).values()) >= 15
    rotating = scams(phases["rotation"])
    assert len(set(map(host, rotating))) > 0.45 * len(rotating) > 40
    assert max(Counter(one.sender for one in rotating if one.sender[0] == "+").values()) == 2


def test_bursts_come_from_new_accounts_and_some_are_honest(phases):
    known = {one.account for name in ("calm", "clones", "rotation") for one in phases[name]}
    bursts = defaultdict(list)
    for position, one in enumerate(phases["new accounts"]):
        if one.account not in known:
            bursts[one.account, one.truth].append(position)
    assert Counter(truth for _, truth in bursts) == {"spam": 4, "ham": 2}
    assert all(positions[49] - positions[0] < 150 for positions in bursts.values())
