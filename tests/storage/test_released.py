"""Databases written by earlier releases open whole.

Each file in tests/fixtures is kept as it was written. Its texts are model-written, and the JSON
beside it is what that release read back through the public methods.
"""

import gzip
import json
from dataclasses import asdict
from pathlib import Path

import pytest

from spamloop import Filter, Message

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
        "examples": [{"text": t, "label": n} for t, n in zip(*spam_filter.examples(), strict=True)],
    }


def test_there_is_a_release_to_open():
    assert RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_database_opens_whole_and_goes_on(release, tmp_path):
    (tmp_path / "old.db").write_bytes(gzip.decompress(release.read_bytes()))
    written = json.loads(
        gzip.decompress(release.with_suffix("").with_suffix(".json.gz").read_bytes())
    )
    with Filter.open(tmp_path / "old.db") as spam_filter:
        read = contents(spam_filter)
        for part, rows in written.items():
            assert rows
            # Later releases may add fields, and must keep these.
            kept = [{key: row[key] for key in rows[0]} for row in read[part]]
            if part == "queue":  # Audit items are no longer all at its end.
                kept.sort(key=lambda item: item["reason"] == "audit")
            assert kept == rows
        first = written["messages"][-1]
        again, new = spam_filter.process([Message("other", first["id"]), Message("See you at six")])
        assert (again.route, again.p_spam) == (first["route"], first["p_spam"])
        spam_filter.label(new.id, "ham")
        assert spam_filter.retrain(force=True).promoted
        assert spam_filter.overview().status.messages == len(written["messages"]) + 1
