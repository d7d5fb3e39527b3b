import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx
import pytest

from spamloop import Config, Filter
from spamloop.clock import ManualClock
from spamloop.datasets.corpus import builtin_corpus
from spamloop.web.access import Access
from spamloop.web.server import application, http_server

# Every message is held, or none is and all are audited, whatever the model makes of it.
PRESETS = {
    "plain": {"review": {"budget": 0.0, "allowance": 0}},
    "untrained": {"model": {"starter": False}},
    "shadow": {"routing": {"shadow": True}, "review": {"budget": 0.0, "allowance": 0}},
    "held": {
        "routing": {"band": [0.0, 1.0]},
        "review": {"budget": 1.0, "allowance": 1000, "audit_share": 0.0},
    },
    "audited": {
        "routing": {"band": [0.5, 0.5]},
        "review": {"budget": 1.0, "allowance": 1000, "audit_share": 1.0, "even_audit": True},
    },
}


@pytest.fixture(autouse=True)
def no_tokens_or_proxies(monkeypatch):
    for role in ("SUBMIT", "REVIEW", "TWILIO"):
        monkeypatch.delenv(f"SPAMLOOP_{role}_TOKEN", raising=False)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture(scope="session")
def trained_file(tmp_path_factory):
    corpus, path = builtin_corpus(), tmp_path_factory.mktemp("web") / "trained.db"
    with Filter.open(path) as spam_filter:
        texts, labels = corpus.texts, corpus.labels
        spam_filter.train(texts[:200] + texts[-100:], labels[:200] + labels[-100:])
    return path


@pytest.fixture
def database(trained_file, tmp_path):
    return shutil.copy(trained_file, tmp_path / "served.db")


@contextmanager
def _served(database, config):
    clock = ManualClock()
    with (
        Filter.open(database, config, clock=clock, lock_timeout=0.5) as spam_filter,
        application(spam_filter, Access(config.server, clock), clock) as app,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        server, port = http_server(app), listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        url = f"http://127.0.0.1:{port}"
        try:
            with httpx.Client(base_url=url, timeout=120, verify=False) as http:
                yield SimpleNamespace(
                    url=url, port=port, http=http, filter=spam_filter, clock=clock
                )
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve(database):
    """Starts the application on a loopback port in this process, with a clock of the test's."""
    with ExitStack() as stack:

        def start(preset="plain", path=database, **server):
            config = Config().updated({**PRESETS[preset], "database": str(path), "server": server})
            return stack.enter_context(_served(path, config))

        start.stop = stack.close
        yield start
        # uvicorn sleeps for 0.2 s as it stops, which the next test need not wait for.
        threading.Thread(target=stack.pop_all().close).start()


@pytest.fixture
def site(serve):
    return serve()


@pytest.fixture
def texts():
    return SimpleNamespace(
        spam=builtin_corpus().texts[-1],
        ham=builtin_corpus().texts[0],
        unlike=[
            "The blue kettle has finally arrived from Portugal",
            "Grandad wants his ladder back before Sunday, apparently",
            "Quarterly figures look wobbly; ring me when convenient",
            "Zebra crossing closed outside school, go round by the park",
        ],
    )
