import shutil

import pytest

from spamloop import Filter, Message
from spamloop.clock import ManualClock

# Whatever the model makes of a text, the score delivers it, or holds it.
DELIVERING = {"routing": {"band": [1.0, 1.0]}, "review": {"budget": 0.0, "allowance": 0}}
HOLDING = {"routing": {"band": [0.0, 1.0]}, "review": {"allowance": 1000, "audit_share": 0.0}}


@pytest.fixture
def clock():
    return ManualClock(1_000_000.0)


@pytest.fixture
def path(trained_file, tmp_path):
    return shutil.copy(trained_file, tmp_path / "rules.db")


@pytest.fixture
def delivering(path, clock):
    with Filter.open(path, DELIVERING | {"region": "GB"}, clock=clock) as spam_filter:
        yield spam_filter


@pytest.fixture
def holding(path, clock):
    with Filter.open(path, HOLDING, clock=clock) as spam_filter:
        yield spam_filter


def routes(spam_filter, *messages):
    given = [Message(each) if isinstance(each, str) else each for each in messages]
    return [decision.route for decision in spam_filter.process(given)]
