import resource
import shutil
import sqlite3
import sys
import threading
import traceback
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from spamloop import Filter, Message
from spamloop.errors import InputError, StorageError, StorageUnavailableError
from spamloop.storage.database import Database
from tests.servers import PASSWORD, wait_until
from tests.storage.helpers import HAM, run_sql, together, unlike

PRIVATE = Message("my private words " * 5000, "private")


@contextmanager
def discreet(expected, cause=None):
    with pytest.raises(expected, match=cause) as raised:
        yield
    shown = "".join(traceback.format_exception(raised.value))
    assert raised.type is expected
    assert "\n" not in str(raised.value)
    assert "private words" not in shown
    assert PASSWORD not in shown


@contextmanager
def full_disk(address):
    if "://" in address:
        # A server's disk cannot be filled from here, so it is made to give that error.
        run_sql(
            address,
            "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS "
            "'BEGIN RAISE disk_full USING DETAIL = NEW.text; END'",
            "CREATE TRIGGER fail BEFORE INSERT ON messages FOR EACH ROW EXECUTE FUNCTION fail()",
        )
        yield
        run_sql(address, "DROP TRIGGER fail ON messages")
        return
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = Path(f"{address}-wal").stat().st_size + 10_000
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def file(tmp_path, trained_file):
    return shutil.copy(trained_file, tmp_path / "live.db")


def test_a_file_is_private_in_wal_mode_and_synced_at_each_commit(tmp_path):
    file = tmp_path / "new folder" / "what? 100%.db"
    with closing(Database(file)) as database, database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
        assert {path.stat().st_mode & 0o777 for path in file.parent.iterdir()} == {0o600}
    assert run_sql(file, "PRAGMA journal_mode") == [("wal",)]


def test_a_locked_database_can_be_read_and_is_written_later(opened, address):
    f = opened(lock_timeout=0.05)
    with closing(Database(address)) as other, other.write():
        with discreet(StorageUnavailableError, "lock"):
            f.process([PRIVATE])
        assert f.status().messages == 0
    f.process([PRIVATE])
    assert f.status().messages == 1


def test_a_full_database_stores_no_part_of_a_batch_and_recovers(holding, address):
    holding.process([Message(HAM, "before"), PRIVATE._replace(id="also before")])
    before = holding.status()
    with full_disk(address), discreet(StorageUnavailableError):
        holding.process([*unlike(3), PRIVATE])
    assert holding.status() == before
    holding.process([*unlike(3), PRIVATE])
    assert holding.status().messages == 6


def test_a_damaged_text_is_not_quoted(file):
    with Filter.open(file) as f:
        f.process([PRIVATE])
        run_sql(file, "UPDATE messages SET text = substr(text, 1, 40) || x'ff' WHERE seq = 1")
        with discreet(StorageError, "Cannot use"):
            f.messages()


@pytest.mark.parametrize(
    "address",
    [
        f"postgresql://me:{PASSWORD}@127.0.0.1:port/db",
        f"postgresql://me:first@{PASSWORD}@127.0.0.1/db",
        f"mysql://me:{PASSWORD}@127.0.0.1/db",
    ],
)
def test_an_unusable_url_is_not_quoted(address):
    with discreet(StorageError, "postgresql://"):
        Filter.open(address)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with discreet(StorageError, r"\[postgres\]"):
        Filter.open("postgresql://127.0.0.1/db")


def test_the_lease_has_one_holder_and_does_not_stop_writers(address, f):
    with closing(Database(address)) as one, closing(Database(address)) as two:
        with one.retraining_lease(wait=True) as first, two.retraining_lease(wait=False) as second:
            assert (first, second) == (True, False)
            assert len(f.process(unlike(1))) == 1
        with two.retraining_lease(wait=False) as later:
            assert later


def test_a_backup_made_while_writing_holds_whole_batches(file, tmp_path):
    writing, copies = threading.Event(), [tmp_path / f"{n}.db" for n in range(3)]

    def write():
        for batch in range(20):
            f.process(unlike(50, f"{batch}-"))
            writing.set()

    with Filter.open(file) as f:
        together(write, lambda: writing.wait(60) and [f.backup(copy) for copy in copies])
        with pytest.raises(InputError, match="exists"):
            f.backup(file)
    for copy in copies:
        with closing(sqlite3.connect(copy)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        with Filter.open(copy) as restored:
            count = len(restored.messages(limit=None))
            assert count == restored.status().messages >= 50
            assert count % 50 == 0
            assert restored.process([Message(HAM)])[0].route == "inbox"


@pytest.mark.cluster
def test_a_server_restart_is_unavailability_and_then_nothing_is_lost(postgres, postgres_address):
    with Filter.open(postgres_address) as f:
        first = f.process(unlike(3))
        postgres.stop()
        try:
            with discreet(StorageUnavailableError):
                f.process([PRIVATE])
        finally:
            postgres.start()
        assert f.process([*unlike(3), PRIVATE])[:3] == first
        assert f.status().messages == 4


@pytest.mark.cluster
def test_a_connection_lost_inside_a_bulk_insert_is_unavailability(postgres_address):
    run_sql(
        postgres_address,
        "CREATE FUNCTION quit() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NEW; END'",
        "CREATE TRIGGER quit BEFORE INSERT ON messages FOR EACH ROW EXECUTE FUNCTION quit()",
    )
    with Filter.open(postgres_address) as f:
        with discreet(StorageUnavailableError):
            f.process(unlike(2000))
        run_sql(postgres_address, "DROP TRIGGER quit ON messages")
        f.process([PRIVATE])
        assert f.status().messages == 1


@pytest.mark.cluster
def test_a_refused_login_shows_no_password(postgres):
    wrong = postgres.url("postgres").replace(PASSWORD, PASSWORD + "x")
    for address in (wrong, f"{postgres.url('missing')}?password={PASSWORD}"):
        with discreet(StorageUnavailableError, "authentication failed|does not exist"):
            Filter.open(address)


@pytest.mark.cluster
def test_a_frozen_writer_loses_the_lock_and_its_changes(postgres_address, monkeypatch):
    with Filter.open(postgres_address) as f, closing(Database(postgres_address)) as frozen:
        monkeypatch.setattr("spamloop.storage.engines._SILENT_WRITER_SECONDS", 1)
        with discreet(StorageUnavailableError), frozen.write() as connection:
            monkeypatch.undo()
            connection.exec_driver_sql("UPDATE ledger SET messages = 99")
            f.process(unlike(1))
        assert f.status().messages == 1


@pytest.mark.cluster
def test_storing_a_batch_does_not_read_all_the_earlier_ones(postgres_address):
    def rows_read():
        others = "SELECT 1 FROM pg_stat_activity WHERE pid != pg_backend_pid() AND datname = "
        # A session reports its counts as it ends.
        wait_until(lambda: not run_sql(postgres_address, others + "current_database()"))
        query = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = "
        return run_sql(postgres_address, query + "'messages'")[0][0]

    before = rows_read()
    with Filter.open(postgres_address) as one, Filter.open(postgres_address) as two:
        for batch in range(40):
            (one, two)[batch % 2].process(unlike(200, f"{batch}-"))
    assert 0 < rows_read() - before < 40 * 200
