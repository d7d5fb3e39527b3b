"""What goes wrong in months of running: long readers, wrong clocks, damage, kills, full disks."""

import resource
import shutil
import sqlite3
from contextlib import closing

import pytest

from spamloop import Filter, Message
from spamloop.errors import InputError, NoModelError, StorageError
from spamloop.retrain import candidate
from tests.storage.helpers import HAM, contents, run_sql, unlike

DAY = 86_400
RETENTION = {"privacy": {"retention_days": 7.0}}


@pytest.fixture
def file(tmp_path, trained_file):
    return shutil.copy(trained_file, tmp_path / "copy.db")


def test_retention_does_not_wait_for_a_reader_and_finishes_later(file, clock):
    # Waiting out this lock timeout would hang the test.
    with (
        Filter.open(file, RETENTION, clock=clock, lock_timeout=3_600) as f,
        closing(sqlite3.connect(file)) as reader,
    ):
        f.process([Message("a private text", "a")])
        reader.execute("BEGIN").execute("SELECT * FROM ledger").fetchall()
        clock.advance(8 * DAY)
        f.tick()
        assert f.message("a").text is None
        assert f.process([Message(HAM)])
        assert b"a private text" in contents(str(file))
        reader.rollback()
        f.tick()
        assert b"a private text" not in contents(str(file))


def test_a_clock_a_year_ahead_for_one_tick_stops_nothing(opened, clock):
    holding = {"routing": {"band": [0.0, 1.0]}, "review": {"allowance": 100, "audit_share": 0.0}}
    f = opened({**RETENTION, **holding})
    clock.advance(365 * DAY)
    f.process(unlike(2, "ahead"))
    f.claim("reviewer")
    f.tick()
    clock.advance(-365 * DAY)
    assert "Check the clock" in f.status().problems[0]

    f.process(unlike(2))
    f.tick()
    assert (f.status().problems, len(f.queue())) == ((), 4)
    assert f.claim("colleague", skip=["m0", "m1"]).id != f.claim("third", skip=["m0", "m1"]).id
    f.label("m0", "ham")
    clock.advance(DAY + 1)
    assert f.tick().promoted
    assert f.messages("review") == []
    clock.advance(3 * DAY)
    f.tick()
    assert f.queue() == []
    clock.advance(4 * DAY)
    f.tick()
    assert [message.id for message in f.messages() if message.text] == ["m0"]


@pytest.mark.parametrize(
    "damage", ["weights = substr(weights, 1, 99)", "evidence = '{'", "kind = 'defaulu'"]
)
def test_a_damaged_version_is_named_refused_and_mended(opened, address, damage):
    run_sql(address, f"UPDATE model_versions SET {damage}")
    f, named = opened(), "version 1 is damaged.*spamloop retrain"
    with pytest.raises(NoModelError, match=named) as refusal:
        f.process([Message(HAM)])
    assert f.status().problems == (str(refusal.value),)
    result = f.retrain()
    assert result.promoted
    assert "Version 1 is damaged" in result.reason
    assert f.status().problems == ()
    with pytest.raises(InputError, match="Version 1 is damaged"):
        f.rollback()
    assert f.process([Message(HAM)])[0].model_version == 2


def test_the_labels_of_a_killed_run_are_still_new(opened, clock, monkeypatch):
    def killed(*_, **__):
        raise SystemExit

    f = opened({"schedule": {"after_labels": 3}})
    f.process(unlike(3))
    f.label_many(dict.fromkeys(["m0", "m1", "m2"], "ham"))
    with monkeypatch.context() as patched:
        patched.setattr(candidate, "build", killed)
        for _ in range(2):
            with pytest.raises(SystemExit):
                f.tick()
            assert f.status().new_labels == 3
    assert f.tick() is None  # It rests after two failures.
    clock.advance(300)
    assert f.tick().promoted
    assert f.status().new_labels == 0


def test_a_full_disk_leaves_no_part_of_a_backup(file, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Filter.open(file) as f:
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
        try:
            with pytest.raises(StorageError, match=r"Cannot back up to .*monday\.db"):
                f.backup(tmp_path / "backups" / "monday.db")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list((tmp_path / "backups").iterdir()) == []


@pytest.mark.cluster
def test_a_retraining_outlasts_the_servers_idle_timeout(postgres_address, monkeypatch):
    def slow(*arguments, **options):
        run_sql(postgres_address, "SELECT pg_sleep(1)")
        return build(*arguments, **options)

    build, name = candidate.build, postgres_address.rsplit("/", 1)[1]
    run_sql(
        postgres_address, f"ALTER DATABASE {name} SET idle_in_transaction_session_timeout = 500"
    )
    monkeypatch.setattr(candidate, "build", slow)
    with Filter.open(postgres_address) as f:
        assert f.retrain(force=True).promoted
