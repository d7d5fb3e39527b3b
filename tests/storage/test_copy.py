import json
import shutil

import pytest

from spamloop import Filter, Message
from spamloop.cli import main
from spamloop.errors import InputError, StorageError
from spamloop.storage.schema import metadata
from tests.databases import copy
from tests.servers import PASSWORD
from tests.storage.helpers import SPAM, all_rows, contents, plain_connection, run_sql, unlike


@pytest.fixture(scope="module")
def source(tmp_path_factory, trained_file):
    """An installation with rows in every table, and more messages than are copied at once."""
    file = str(shutil.copy(trained_file, tmp_path_factory.mktemp("copy") / "source.db"))
    with Filter.open(file, {"routing": {"band": [0.0, 1.0]}}) as f:
        f.process([*unlike(2500), Message("\\N\t😀", "odd", "007", 1.5)])
        f.label_many({item.id: "spam" for item in f.queue(5)})
        f.undo()
        f.claim("someone")
        f.retrain(force=True)
        for reader in ("a", "B", "ä"):
            f.mark_outcomes_read(reader, 1)
    run_sql(file, "INSERT INTO sessions VALUES ('0a', 1.5, 0, '[]'), ('f9', 1.5, 2.5, '[[1, 2]]')")
    samples = {int: -1, float: 1.5, str: "[]", bytes: b"\x00\xff", bool: True}
    with plain_connection(file) as connection:
        for table in metadata.sorted_tables:
            if not connection.execute(table.select().limit(1)).first():
                row = {column.name: samples[column.type.python_type] for column in table.c}
                connection.execute(table.insert(), row)
    return file


def test_the_copy_has_every_row_and_goes_on_alike(source, empty_address, tmp_path, capsys):
    before = contents(source)
    assert main(["copy", source, empty_address, "--json"]) == 0
    printed, rows = capsys.readouterr().out, all_rows(source)
    assert all(rows.values())
    assert all_rows(empty_address) == rows
    assert contents(source) == before
    assert json.loads(printed)["rows"]["messages"] == len(rows["messages"])
    assert PASSWORD not in printed
    more = [Message(SPAM), *unlike(50, "new"), *unlike(5)]
    with Filter.open(shutil.copy(source, tmp_path)) as old, Filter.open(empty_address) as new:
        # Generated ids end at random.
        assert [d[1:] for d in new.process(more)] == [d[1:] for d in old.process(more)]
        assert [item.id for item in new.queue()] == [item.id for item in old.queue()]


def test_a_target_in_use_is_refused_untouched(source, address):
    before = contents(address)
    with pytest.raises(InputError, match="not empty"):
        copy(source, address)
    assert contents(address) == before


def test_a_row_that_reads_back_changed_undoes_the_whole_copy(source, empty_address):
    Filter.open(empty_address).close()
    before, change = all_rows(empty_address), "UPDATE runs SET reason = 'changed'"
    if "://" in empty_address:
        run_sql(
            empty_address,
            "CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$BEGIN {change}; RETURN NULL; END$$",
            "CREATE TRIGGER meddle AFTER INSERT ON runs EXECUTE FUNCTION meddle()",
        )
    else:
        run_sql(empty_address, f"CREATE TRIGGER meddle AFTER INSERT ON runs BEGIN {change}; END")
    with pytest.raises(StorageError, match="runs read back differently"):
        copy(source, empty_address)
    assert all_rows(empty_address) == before


def test_a_missing_source_creates_nothing(tmp_path, capsys):
    assert main(["copy", str(tmp_path / "typo.db"), str(tmp_path / "new.db")]) == 1
    assert "no database at" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
