import gzip
from pathlib import Path

import pytest

from spamloop import Filter, Message, active
from spamloop.errors import InputError, NotFoundError, StorageUnavailableError
from spamloop.model.version import FEATURE_VERSIONS
from tests.retrain.test_retrainer import label_all
from tests.synthetic import SPAM, Traffic, trained


def test_a_rollback_sets_wrong_labels_aside_and_lasts():
    traffic = Traffic()
    probe = [traffic.text(SPAM, 1) for _ in range(20)]
    with trained(schedule={"after_labels": 1}) as f:
        wrong = traffic.messages(200, spam_rate=1)
        label_all(f, wrong, "ham", "vandal")
        label_all(f, traffic.messages(3, spam_rate=0), "ham", "careful")
        assert f.retrain(force=True).version == 2
        assert f.probabilities(probe).mean() < 0.9

        assert f.rollback() == 1
        assert "Set aside 203 labels" in f.runs()[0].reason
        assert f.labels_set_aside() == {"vandal": 200, "careful": 3}
        assert len(f.examples()[0]) == 500
        repeats = f.process([Message(message.text) for message in wrong])
        assert {(one.route, one.cause.kind) for one in repeats} == {("inbox", "label")}
        assert f.probabilities(probe).mean() > 0.99

        label_all(f, traffic.messages(1, spam_rate=0), "ham")
        assert f.tick().version == 3
        assert f.probabilities(probe).mean() > 0.99
        assert f.restore_labels("careful") == 3
        assert (f.labels_set_aside(), len(f.examples()[0])) == ({"vandal": 200}, 504)
        with pytest.raises(NotFoundError, match="'careful'"):
            f.restore_labels("careful")
        # Version 3 replaced 1, not the bad 2.
        assert f.rollback() == 1
        assert f.labels_set_aside() == {"vandal": 200, "careful": 3, "local": 1}


def test_a_rollback_does_not_run_beside_a_retraining_that_does_not_end(tmp_path, monkeypatch):
    monkeypatch.setattr("spamloop.storage.engines._LONGEST_WAIT_SECONDS", 0.0)
    with Filter.open(tmp_path / "a.db") as f, f.database.retraining_lease(wait=False):
        for attempt in (lambda: f.rollback(0), f.retrain):
            with pytest.raises(StorageUnavailableError, match="Another retraining"):
                attempt()
        assert f.runs() == []


@pytest.mark.parametrize("order", [("first", "second"), ("second", "first")])
def test_restored_labels_keep_their_order_and_their_reviewer(order):
    with trained() as f:
        f.process([Message("one text", "a"), Message("quite another", "b")])
        f.label_many({"a": "ham", "b": "ham"}, "first")
        f.label("a", "spam", "second")
        f.retrain(force=True)
        f.rollback()
        f.label("b", "spam", "newer")
        for reviewer in order:
            f.restore_labels(reviewer)
        assert (f.message("a").label, f.message("b").label) == ("spam", "spam")
        assert f.retract("second") == 1
        assert f.message("a").label == "ham"


def test_a_rollback_also_takes_back_a_restoration():
    traffic = Traffic()
    with trained() as f:
        label_all(f, traffic.messages(5, spam_rate=1), "ham", "vandal")
        f.retrain(force=True)
        f.rollback()
        label_all(f, traffic.messages(1, spam_rate=0), "ham")
        good = f.retrain(force=True).version
        f.restore_labels("vandal")
        f.retrain(force=True)
        assert f.rollback() == good
        assert (f.labels_set_aside(), len(f.examples()[0])) == ({"vandal": 5}, 501)


def test_only_recent_and_pinned_versions_keep_their_weights():
    traffic = Traffic()
    with trained(storage={"keep_versions": 2}) as f:
        f.pin(1)
        for _ in range(4):
            label_all(f, traffic.messages(1, spam_rate=0), "ham")
            f.retrain(force=True)
        assert [model.kept for model in f.models()] == [True, False, False, True, True]
        assert [model.version for model in f.models() if model.pinned] == [1]
        for refused in (f.rollback, f.pin):
            with pytest.raises(InputError, match="keep_versions"):
                refused(2)
        assert f.rollback(1) == 1
        f.pin(1, False)
        assert f.process([Message("still scored")])[0].model_version == 1


@pytest.mark.parametrize("schema", ["0001", "0002"])
def test_every_version_of_an_earlier_release_can_be_activated(schema, tmp_path):
    stored = Path(__file__).parent.parent / "fixtures" / f"release-{schema}.db.gz"
    (tmp_path / "a.db").write_bytes(gzip.decompress(stored.read_bytes()))
    with Filter.open(tmp_path / "a.db") as f:
        versions = [model.version for model in f.models()]
        assert len(versions) > 1
        for version in (*versions, versions[0]):
            assert f.rollback(version) == version
            assert f.process([Message("See you at six")])[0].model_version == version


def test_an_outdated_version_is_rebuilt_from_just_the_labels_that_it_knew(monkeypatch, tmp_path):
    traffic, before = Traffic(), {}
    probe = [traffic.text(SPAM) for _ in range(20)]
    with monkeypatch.context() as earlier_release:
        earlier_release.setitem(FEATURE_VERSIONS, "default", -1)
        with trained(tmp_path / "a.db") as f:
            for label, count in (("spam", 20), ("ham", 100)):
                label_all(f, traffic.messages(count, spam_rate=1), label)
                version = f.retrain(force=True).version
                before[version] = f.probabilities(probe).mean()
    active.load.cache_clear()  # A new release runs in a new process.
    with Filter.open(tmp_path / "a.db") as f:
        assert before[2] > before[3] + 0.2
        for version in (2, 3):
            f.rollback(version)
            assert f.probabilities(probe).mean() == pytest.approx(before[version], abs=0.05)
