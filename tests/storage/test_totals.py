from collections import Counter
from random import Random

import pytest

from spamloop.storage import totals
from spamloop.storage.database import Database
from spamloop.storage.messages import ROUTES
from tests.storage.helpers import run_sql, unlike

DAY = 86_400


def test_counts_equal_a_tally_of_the_decisions_before_and_after_rows_go(opened, address, clock):
    f, rng, decisions, times = opened(), Random(0), [], []
    database = Database(address)
    for batch in range(8):
        decisions += f.process(unlike(rng.randint(20, 90), f"b{batch}-"))
        times += [clock.now()] * (len(decisions) - len(times))
        clock.advance(rng.choice([60, DAY / 2]))
    total = len(decisions)

    def check(first, last):
        with database.read() as connection:
            first, last = totals.widened(connection, first, last)
            found = totals.counts(connection, first, last, ["route"])
        wanted = decisions[first - 1 : last]
        routes = Counter(decision.route for decision in wanted)
        assert {ROUTES[count.key[0]]: count.messages for count in found} == routes
        assert sum(count.p_spam_sum for count in found) == pytest.approx(
            sum(decision.p_spam for decision in wanted), abs=1e-3
        )
        return first, last

    def roll_up(now):
        totals.roll_up(database, now)
        with database.read() as connection:
            return totals.rolled_up_to(connection)

    ranges = [(1, total), (101, 200), *(sorted(rng.sample(range(1, total), 2)) for _ in range(8))]
    assert all(check(*one) == tuple(one) for one in ranges)
    assert total - 100 < roll_up(times[-1]) < total
    assert all(check(*one) == tuple(one) for one in ranges)
    with database.read() as connection:
        assert all(totals.first_from(connection, at) == times.index(at) + 1 for at in set(times))
        assert totals.first_from(connection, times[-1] + 1) == total + 1

    assert roll_up(times[-1] + DAY) == total
    run_sql(
        address, "DELETE FROM messages WHERE seq > 0 AND seq NOT IN (SELECT seq FROM selections)"
    )
    counted = [check(*one) for one in ranges]
    assert counted[:2] == ranges[:2]
    assert counted[2:] != [tuple(one) for one in ranges[2:]]
    days = [at // DAY for at in times]
    with database.read() as connection:
        assert all(totals.first_from(connection, d * DAY) == days.index(d) + 1 for d in set(days))
    database.close()


def test_a_category_corrected_after_its_window_was_totalled_is_counted_as_corrected(opened, clock):
    f = opened({"storage": {"keep_days": 7.0}})
    f.process(unlike(3))
    clock.advance(DAY)
    f.tick()
    f.set_category("m1", "promotion" if f.message("m1").category == "code" else "code")
    wanted = Counter(message.category for message in f.messages())
    clock.advance(30 * DAY)
    f.tick()
    assert {one.name: one.messages for one in f.overview().categories} == wanted
