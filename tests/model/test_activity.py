from random import Random

import numpy as np
import pytest

from spamloop.model.activity import Activity
from spamloop.model.signals import ACTIVITY


def observe(activity, rows, count=True):
    senders, accounts, contacts, templates = zip(*rows, strict=True)
    values = activity.signals(senders, accounts, contacts, np.array(templates), count)
    return dict(zip(ACTIVITY, values.T, strict=True))


def test_speed_counts_copies_and_spread_counts_their_senders():
    one = observe(Activity(), [("firm", "", "", 7)] * 300)
    many = observe(Activity(), [(f"+4477009{row:05}", "", "", 7) for row in range(300)])
    # 32 copies lie halfway between 4 and 256, on a logarithmic scale.
    assert one["campaign_speed"][[0, 4, 32, -1]] == pytest.approx([0, 0, 0.5, 1], abs=0.01)
    assert (one["campaign_spread"][-1], many["campaign_spread"][-1]) == (0, 1)
    assert one["new_sender"][[0, 200]] == pytest.approx([1, 0.5])
    assert (many["new_sender"] == 1).all()


def test_counts_fade_with_other_traffic():
    activity = Activity()
    observe(activity, [("firm", "", "", 7)] * 300 + [("other", "", "", 8)] * 10_000)
    assert observe(activity, [("firm", "", "", 7)])["campaign_speed"] == [0]


def test_batches_and_looking_without_counting_change_nothing():
    rng = Random(0)
    rows = [
        (
            rng.choice("abc"),
            rng.choice(["", "x"]),
            rng.choice(["", "host:a.top"]),
            rng.randint(1, 4),
        )
        for _ in range(400)
    ]
    whole, activity, parts = observe(Activity(), rows), Activity(), []
    for start in range(0, 400, 25):
        observe(activity, rows[:9], count=False)
        parts.append(observe(activity, rows[start : start + 25]))
    for name, values in whole.items():
        assert values.any()
        assert np.concatenate([part[name] for part in parts]) == pytest.approx(values)
