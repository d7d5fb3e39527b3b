"""Every command with `--db postgresql://…`, and no password in anything it prints or writes."""

import json
from pathlib import Path

import httpx
import pytest

from benchmarks.serving import serving
from spamloop.datasets.corpus import builtin_corpus
from tests.servers import PASSWORD
from tests.storage.helpers import HAM, SPAM, all_rows

pytestmark = pytest.mark.cluster


@pytest.fixture
def run(command, postgres, tmp_path):
    database = postgres.new_database()
    corpus = builtin_corpus()
    rows = zip(corpus.labels[::8], corpus.texts[::8], strict=True)
    Path("labelled.tsv").write_text("".join(f"{label}\t{text}\n" for label, text in rows), "utf-8")

    def on_postgres(*words, status=0, stdin=""):
        result = command("--db", database, *words, stdin=stdin)
        assert result.status == status, result.err
        assert PASSWORD not in result.out + result.err
        return result

    on_postgres.database = database
    yield on_postgres
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [file for file in files if PASSWORD.encode() in file.read_bytes()]


def test_an_installation_from_training_to_leaving(run):
    Path("config.toml").write_text("routing.band = [0.0, 1.0]")
    assert "spamloop train" in run("status", status=1).refusal()
    run("train", "labelled.tsv")
    assert "spam" in run("score", SPAM).out
    lines = "".join(json.dumps({"id": id, "text": t}) + "\n" for id, t in [("a", HAM), ("b", SPAM)])
    assert run("stream", "-", stdin=lines).out.count('"review"') == 2
    assert len(run("review", "list", "--json").json()) == 2
    run("review", "export", "queue.csv")
    run("review", "label", "a", "spam")
    run("review", "undo")
    run("review", stdin="hq")
    assert HAM in run("review", "show", "a").out
    assert run("retrain", "--force", "--json").json()["version"] == 2
    run("review", "retract", "--reviewer", "local")
    run("models", "rollback")
    assert "rolled back" in run("models", "runs").out
    assert run("status", "--json").json()["messages"] == 2
    assert run("evaluate", "labelled.tsv", "--active", "--json").json()["rows"] == 694
    run("report", "--out", "report.html")
    run("erase", "a")
    assert HAM not in run("review", "show", "a").out
    assert "pg_dump" in run("backup", "backup.db", status=1).refusal()
    run("copy", "home.db")
    assert all_rows("home.db") == all_rows(run.database)


def test_a_simulation_gives_the_same_messages_as_on_sqlite(run, command):
    Path("small.toml").write_text(
        'seed_set.size = 200\nsettings.review.budget = 0.2\n[[phases]]\nname = "a"\nlength = 300\n'
        'attacks = ["leet"]'
    )
    words = ("simulate", "small.toml", "--corpus", "labelled.tsv", "--out")
    run(*words, "server")
    assert command(*words, "file").status == 0
    assert Path("server/messages.csv").read_bytes() == Path("file/messages.csv").read_bytes()


def test_the_service_answers_503_during_a_restart_and_then_goes_on(postgres, postgres_address):
    with (
        serving(postgres_address) as server,
        httpx.Client(base_url=server.url, timeout=120, trust_env=False) as http,
    ):
        first = http.post("/v1/messages", json={"id": "a", "text": SPAM}).json()
        postgres.stop()
        try:
            refused = http.post("/v1/messages", json={"text": HAM})
        finally:
            postgres.start()
        assert refused.status_code == 503
        assert http.post("/v1/messages", json={"id": "a", "text": SPAM}).json() == first
        pages = [http.get(path) for path in ("/", "/v1/queue", "/v1/status", "/metrics")]
        assert [page.status_code for page in pages] == [200] * 4
        assert PASSWORD not in "".join([server.log, refused.text, *(page.text for page in pages)])
