import gzip
from collections import Counter
from random import Random

import pytest

from spamloop import Filter, Message
from spamloop.storage import totals
from spamloop.storage.database import Database
from spamloop.storage.messages import ROUTES
from tests.storage.helpers import SPAM, run_sql, unlike
from tests.storage.test_released import RELEASES, put_on_server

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
            found = totals.counts(connection, first, last)
        wanted = decisions[first - 1 : last]
        routes = Counter(ROUTES[count.route] for count in found for _ in range(count.messages))
        assert routes == Counter(decision.route for decision in wanted)
        assert sum(count.score_sum for count in found) / 1e6 == pytest.approx(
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
    assert {one["name"]: one["messages"] for one in f.overview().categories} == wanted


def test_accounts_equal_a_tally_for_any_period_before_and_after_rows_go(opened, clock):
    f, rng, log = opened({"storage": {"keep_days": 30.0}}), Random(1), []
    for batch in range(10):
        names = ["acme", "acme-2", None, f"trial{batch // 3}"]
        sent = [
            one._replace(account=rng.choice(names))
            for one in unlike(rng.randint(20, 60), f"b{batch}-")
        ]
        sent += [Message(f"{SPAM} {batch}", account="acme-2")]
        log += [
            (clock.now(), one.account, d.route)
            for one, d in zip(sent, f.process(sent), strict=True)
        ]
        clock.advance(DAY / 2)
    start = log[0][0]

    def check(since, until):
        period = start + since * DAY, start + until * DAY
        wanted = [row[1:] for row in log if period[0] <= row[0] < period[1] and row[1]]
        routes, found = Counter(wanted), f.accounts(*period)
        assert {one.account: one.messages for one in found} == Counter(name for name, _ in wanted)
        for one in found:
            assert (one.blocked, one.held) == (
                routes[one.account, "spam"],
                routes[one.account, "review"],
            )
            assert one.first_seen == next(at for at, name, _ in log if name == one.account)
            assert (
                sum(day["messages"] for day in f.account(one.account, *period).days) == one.messages
            )

    for roll_up_at in (None, clock.now() - DAY):
        if roll_up_at:
            totals.roll_up(f.database, roll_up_at)
        for period in [(0, 9), (0.5, 3.5), (4.5, 5), (6, 7)]:
            check(*period)
    clock.advance(40 * DAY)
    for _ in range(2):
        f.tick()
        clock.advance(2 * DAY)
    assert f.messages() == []
    check(0, 9)
    check(2, 4)


def test_what_became_of_messages_outlives_their_rows(opened, clock):
    held = {"routing": {"band": [0.0, 1.0]}, "costs": {"delayed_ham": 1e-9}}
    f = opened({**held, "review": {"budget": 1.0, "allowance": 99}, "storage": {"keep_days": 7.0}})
    f.process(unlike(10))
    for hours, label, ids in ((1, "ham", range(6)), (2, "ham", [6, 7]), (1, "spam", [8, 9])):
        clock.advance(hours * 3_600)
        f.label_many({f"m{number}": label for number in ids})
    before = f.status().outcomes
    assert (before.spam_stopped, before.ham_lost, before.ham_late) == (1, 0, 0.25)
    assert (before.median_wait, before.p95_wait, before.waited) == (3_600, 10_800, 8)
    later = opened({"storage": {"keep_days": 7.0}, "privacy": {"labelled_days": 7.0}})
    clock.advance(30 * DAY)
    later.tick()
    assert (later.messages(), later.status().outcomes) == ([], before)


def test_an_earlier_releases_totals_become_those_of_accounts(empty_address, tmp_path):
    file = tmp_path / "old.db"
    file.write_bytes(gzip.decompress(RELEASES[1].read_bytes()))
    # Two windows, a day apart. After them come the account, category, route and count.
    early, late = "1, 6, 100, 200", f"7, 12, {DAY + 100}, {DAY + 200}"
    cells = [(early, "'old', 1, 0", 4), (early, "'old', 0, 1", 2), (late, "'old', 0, 2", 1)]
    cells += [(late, "'new', 1, 1", 3), (late, "NULL, 0, 0", 2)]
    for id, (window, key, count) in enumerate(cells):
        run_sql(
            str(file),
            f"INSERT INTO totals VALUES ({id}, {window}, {key}, 0, 0, {count}, 0, 0, 0, 0, 0, 0)",
        )
    run_sql(str(file), "DELETE FROM messages WHERE seq BETWEEN 1 AND 12")
    if on_server := "://" in empty_address:
        put_on_server(file, empty_address)

    def figures(since):
        found = f.accounts(since, 2 * DAY)
        return {a.account: (a.first_seen, a.messages, a.blocked, a.held, a.codes) for a in found}

    with Filter.open(empty_address if on_server else file) as f:
        assert figures(0) == {"old": (100, 7, 2, 1, 4), "new": (DAY + 100, 3, 3, 0, 3)}
        assert figures(DAY) == {"old": (100, 1, 0, 1, 0), "new": (DAY + 100, 3, 3, 0, 3)}
