"""Databases written by earlier releases open whole.

Each file in tests/fixtures is kept as it was written. Its texts are model-written, and the JSON
beside it is what that release read back through the public methods.
"""

import gzip
import json
from dataclasses import asdict
from pathlib import Path

import pytest
from sqlalchemy import MetaData

from spamloop import Config, Filter, Message
from spamloop.storage import migrate
from tests.storage.helpers import plain_connection

RELEASES = sorted((Path(__file__).parent.parent / "fixtures").glob("release-*.db.gz"))


def contents(spam_filter):
    stored = spam_filter.messages(limit=None)
    return {
        "messages": [asdict(message) for message in stored],
        "history": [asdict(e) for message in stored for e in spam_filter.history(message.id)],
        "queue": [asdict(item) for item in spam_filter.queue()],
        "outcomes": [asdict(outcome) for outcome in spam_filter.outcomes()],
        "models": [asdict(model) for model in spam_filter.models()],
        "runs": [asdict(run) for run in spam_filter.runs()],
        "rules": [asdict(rule) for rule in spam_filter.rules()],
        "examples": [{"text": t, "label": n} for t, n in zip(*spam_filter.examples(), strict=True)],
    }


def put_on_server(file, address):
    """The same rows under the same old schema, as that release would have written them there."""
    with plain_connection(str(file)) as old, plain_connection(address) as new:
        migrate.run_migrations(new, Config(), migrate.stored_revision(old, file.name))
        tables = MetaData()
        tables.reflect(old)
        for table in tables.sorted_tables:
            new.execute(table.delete())
            if rows := old.execute(table.select()).mappings().all():
                new.execute(table.insert(), [*map(dict, rows)])


def test_there_is_a_release_to_open():
    assert RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_database_opens_whole_and_goes_on(release, empty_address, tmp_path):
    file = tmp_path / "spamloop.db"
    file.write_bytes(gzip.decompress(release.read_bytes()))
    if "://" in empty_address:
        put_on_server(file, empty_address)
    written = json.loads(
        gzip.decompress(release.with_suffix("").with_suffix(".json.gz").read_bytes())
    )
    with Filter.open(empty_address) as spam_filter:
        read = contents(spam_filter)
        for part, rows in written.items():
            assert rows
            # Later releases may add fields, and must keep these.
            kept = [{key: row[key] for key in rows[0]} for row in read[part]]
            if part == "queue":  # Audit items are now scattered. The others keep their order.
                for items in (kept, rows):
                    items.sort(key=lambda item: item["id"] if item["reason"] == "audit" else "")
            for now, then in zip(kept, rows, strict=True):
                # An undo that held a message again used to repeat its last folder.
                assert now == (then | {"folder": None} if then.get("held") is True else then)
        first = written["messages"][-1]
        retry = Message(first["text"], first["id"], account=first.get("account"))
        again, new = spam_filter.process([retry, Message("See you at six")])
        assert (again.route, again.p_spam) == (first["route"], first["p_spam"])
        spam_filter.label(new.id, "ham")
        assert spam_filter.retrain(force=True).promoted
        assert spam_filter.overview().status.messages == len(written["messages"]) + 1
