import hashlib
import io
import re
import threading
import zipfile
from collections import Counter
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from spamloop.config import Config
from spamloop.datasets import corpus, download
from spamloop.datasets.corpus import builtin_corpus, load_collection, load_second_corpus
from spamloop.errors import InputError
from spamloop.files import read_log

CONTENT = b'ham\tsee you at six\nspam\twin a "prize now\nham\tok then\n'


def folders(*paths):
    return Config().updated({"corpus": {"folders": [str(path) for path in paths]}})


def zipped(content, name="SMSSpamCollection"):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writing:
        writing.writestr(name, content)
    return archive.getvalue()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The collection's home on loopback, an empty cache and an empty corpus folder."""
    home = SimpleNamespace(body=zipped(CONTENT), status=200, pace=None, requests=0)
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            home.requests += 1
            self.send_response(404 if "gone" in self.path else home.status)
            self.end_headers()
            try:
                while home.pace and not finished.wait(home.pace):
                    self.wfile.write(b"x" * 50)
                self.wfile.write(home.body)
            except OSError:
                pass

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    url = f"http://127.0.0.1:{server.server_port}/collection.zip"
    there = replace(corpus.COLLECTION, urls=(url,), sha256=hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setattr(corpus, "COLLECTION", there)
    monkeypatch.setattr(download, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SPAMLOOP_OFFLINE")
    home.cached, home.config = tmp_path / "cache/SMSSpamCollection", folders(tmp_path / "data")
    yield home
    finished.set()
    server.shutdown()
    server.server_close()


def test_the_real_corpora_have_their_published_counts(shared_data):
    config = folders("no such folder", shared_data)
    assert Counter(load_collection(config).labels) == {"ham": 4827, "spam": 747}
    assert Counter(load_second_corpus(config, "youtube").labels) == {"ham": 951, "spam": 1005}
    assert Counter(load_second_corpus(config, "smishing").labels) == {"ham": 4844, "spam": 1127}


def test_the_download_is_cached_and_a_damaged_cache_is_replaced(home):
    first = load_collection(home.config)
    assert first.texts == ("see you at six", 'win a "prize now', "ok then")
    assert first.notice is None
    assert (load_collection(home.config), home.requests) == (first, 1)
    home.cached.write_bytes(CONTENT[:20])
    assert (load_collection(home.config), home.requests) == (first, 2)


def test_the_next_address_is_tried_when_one_is_gone(home, monkeypatch):
    (url,) = corpus.COLLECTION.urls
    both = replace(corpus.COLLECTION, urls=(url.replace("collection", "gone"), url))
    monkeypatch.setattr(corpus, "COLLECTION", both)
    assert (load_collection(home.config).notice, home.requests) == (None, 2)


def test_the_downloaded_inbox_is_the_published_log(home, shared_data, monkeypatch):
    home.body = (shared_data / "modern/text-messages.csv").read_bytes()
    url = corpus.COLLECTION.urls[0].replace(".zip", ".csv")
    monkeypatch.setattr(corpus, "INBOX", replace(corpus.INBOX, urls=(url,)))

    def rows(log):
        return sorted(
            (m.sent_at, m.text, label) for m, label in zip(log.messages, log.labels, strict=True)
        )

    published = rows(read_log(shared_data / "modern/ph-inbox.jsonl"))
    assert rows(corpus.load_inbox(folders(shared_data))) == published
    assert home.requests == 0
    assert rows(corpus.load_inbox(home.config)) == published
    assert home.requests == 1


def test_a_missing_inbox_says_where_to_get_it(home, monkeypatch):
    monkeypatch.setenv("SPAMLOOP_OFFLINE", "1")
    with pytest.raises(InputError, match=r"SPAMLOOP_OFFLINE.*text-messages\.csv in .*data"):
        corpus.load_inbox(home.config)


def test_a_path_beats_a_folder_which_beats_the_download(home, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/SMSSpamCollection").write_text("ham\tin the folder\nspam\twin it all\n")
    (tmp_path / "mine.csv").write_text("label,text\nham,my own\nspam,win it all\n")
    assert load_collection(home.config).texts[0] == "in the folder"
    assert load_collection(home.config, tmp_path / "mine.csv").texts[0] == "my own"
    assert home.requests == 0


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": zipped(CONTENT + b"ham\textra\n")}, "checksum"),
        ({"body": zipped(CONTENT, "another")}, "not the expected archive"),
        ({"body": b"<html>Sign in to the WiFi</html>"}, "not the expected archive"),
        ({"body": bytes(11_000_000)}, "too large"),
        ({"status": 404}, "Not Found"),
        ({"pace": 60}, "timed out"),
        ({"pace": 0.01}, "timed out"),
    ],
)
def test_a_failed_download_falls_back_and_says_why(home, monkeypatch, fault, cause):
    vars(home).update(fault)
    if home.pace:
        monkeypatch.setattr(corpus, "COLLECTION", replace(corpus.COLLECTION, timeout_seconds=0.1))
    loaded = load_collection(home.config)
    assert loaded.texts == builtin_corpus().texts
    assert cause in loaded.notice
    assert not home.cached.exists()


def test_offline_asks_nobody_and_tells_how_to_get_the_real_one(home, monkeypatch):
    monkeypatch.setenv("SPAMLOOP_OFFLINE", "1")
    notice = load_collection(home.config).notice
    assert home.requests == 0
    for part in ("model-written", corpus.COLLECTION.urls[0], home.config.corpus.folders[0]):
        assert part in notice


def test_a_missing_second_corpus_says_where_to_get_it(tmp_path):
    with pytest.raises(InputError, match=r"doi\.org.*sms-phishing-5971\.csv"):
        load_second_corpus(folders(tmp_path), "smishing")


def test_written_texts_are_varied_and_link_only_to_example_domains():
    for written in (builtin_corpus(), load_second_corpus(Config(), "business")):
        assert len(set(written.texts)) > 0.9 * len(written.texts)
        everything = "\n".join(written.texts)
        assert not re.search("[{}#]", everything)
        assert set(re.findall(r"(\w+)\.(?:com|net|org)\b", everything)) == {"example"}
