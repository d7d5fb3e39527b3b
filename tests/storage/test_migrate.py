from functools import partial
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from spamloop import Config, Filter
from spamloop.errors import StorageError
from spamloop.storage import migrate, owners, schema
from tests.storage.helpers import all_rows, contents, plain_connection, run_sql, together


def assert_refused_untouched(address, cause):
    before = contents(address)
    with pytest.raises(StorageError, match=cause) as refusal:
        Filter.open(address)
    assert refusal.type is StorageError
    assert contents(address) == before


def open_and_count(address):
    with Filter.open(address) as f:
        return f.status().messages


@pytest.mark.parametrize("start", [None, "0001", "0003"])
def test_a_new_database_and_an_upgraded_one_have_exactly_the_schema(empty_address, start):
    if start:
        with plain_connection(empty_address) as connection:
            migrate.run_migrations(connection, Config(), start)
    Filter.open(empty_address).close()
    with plain_connection(empty_address) as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION
    scripts = ScriptDirectory(Path(migrate.__file__).with_name("migrations"))
    assert scripts.get_heads() == [schema.REVISION]


def test_a_newer_database_is_refused_untouched(address):
    run_sql(address, "UPDATE alembic_version SET version_num = '9999'")
    assert_refused_untouched(address, "newer spamloop")


def test_another_programs_database_is_refused_untouched(empty_address):
    run_sql(empty_address, "CREATE TABLE messages (body TEXT)", "INSERT INTO messages VALUES ('x')")
    assert_refused_untouched(empty_address, "another program")
    run_sql(empty_address, "CREATE TABLE alembic_version AS SELECT '0001' AS version_num")
    assert_refused_untouched(empty_address, "another program")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"ham\tsee you at six\n" * 50,
        lambda data: b"x",
        lambda data: data[: len(data) // 2],
        lambda data: data[:100] + b"\xff" * 3000 + data[3100:],
    ],
    ids=["text file", "one byte", "cut short", "overwritten"],
)
def test_a_corrupt_file_is_refused_untouched(tmp_path, trained_file, damage):
    file = tmp_path / "damaged.db"
    file.write_bytes(damage(trained_file.read_bytes()))
    assert_refused_untouched(str(file), "Cannot use")


def test_many_may_open_a_new_database_at_once(empty_address):
    assert together(*[partial(open_and_count, empty_address)] * 6) == [0] * 6
    assert len(all_rows(empty_address)["ledger"]) == 1


def test_threads_may_create_different_databases_at_once(tmp_path):
    assert together(*(partial(open_and_count, tmp_path / f"{n}.db") for n in range(6))) == [0] * 6


def test_nothing_is_created_unless_asked(empty_address):
    with pytest.raises(StorageError, match="no database at"):
        Filter.open(empty_address, create=False)
    assert not Path(empty_address).exists()
    assert all_rows(empty_address) == {}


@pytest.mark.cluster
def test_a_server_database_may_hold_other_tables_but_must_take_unicode(postgres):
    shared = postgres.new_database()
    run_sql(shared, "CREATE TABLE invoices (total INT)")
    assert open_and_count(shared) == 0
    assert_refused_untouched(postgres.new_database("ENCODING LATIN1 TEMPLATE template0"), "UTF8")


def test_claims_stored_as_one_list_for_each_campaign_become_rows(empty_address):
    with plain_connection(empty_address) as connection:
        migrate.run_migrations(connection, Config(), "0003")
    packed = "[[7, 20.0, 90.0, 3, [255]], [-8, 10.0, 10.0, 1, []]]"
    run_sql(empty_address, f"INSERT INTO owners VALUES (5, 42, 1, '{packed}', 100.0)")
    with Filter.open(empty_address) as f:
        assert [claim[2:] for claim, _ in f.database.ask(owners.since, 0)] == [
            (42, 7, 1, 20.0, 90.0, 3, {"00000000000000ff"}),
            (42, -8, 1, 10.0, 10.0, 1, set()),
        ]
