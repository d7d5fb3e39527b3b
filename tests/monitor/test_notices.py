import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from spamloop import Filter, Message
from spamloop.cli import main
from spamloop.clock import ManualClock
from spamloop.retrain import candidate
from tests.servers import wait_until
from tests.synthetic import NEW_SPAM, SPAM, Traffic, trained

HOUR = 3600
HOLD_ALL = {"routing": {"band": [0.0, 1.0]}, "review": {"audit_share": 0.0}}


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.notices.append(notice)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.notices, server.status = [], 200
        server.address = f"json://127.0.0.1:{server.server_port}/s3cret"
        server.settings = {"notify": {"addresses": [server.address]}}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def file(tmp_path, clock):
    trained(tmp_path / "told.db", clock).close()
    return tmp_path / "told.db"


def titles(hook):
    return [notice["title"].removeprefix("spamloop: ") for notice in hook.notices]


def tick(file, clock, settings):
    """Each time as another process would. Closing waits for what is being sent."""
    with Filter.open(file, settings, clock=clock) as f:
        f.tick()
        f.close()
        return f.status().problems


def test_an_ageing_queue_is_told_once_and_without_the_message(file, clock, hook):
    settings = {**HOLD_ALL, **hook.settings, "server": {"public_url": "https://spam.example"}}
    with Filter.open(file, settings, clock=clock) as f:
        f.process([Message("private words", "private id", "private sender")])
    for hours, count in ((11, 0), (2, 1), (2, 1)):
        clock.advance(hours * HOUR)
        tick(file, clock, settings)
        assert titles(hook) == ["The review queue is ageing"] * count
    assert "13 hours" in hook.notices[0]["message"]
    assert hook.notices[0]["message"].endswith("https://spam.example/")
    assert "private" not in str(hook.notices)
    assert b"s3cret" not in file.read_bytes()


def test_an_episode_is_told_once_however_many_alarms_it_raises(file, clock, hook):
    traffic = Traffic()
    with Filter.open(file, hook.settings, clock=clock) as f:
        f.process(traffic.messages(1000, spam_rate=0.2))
        f.tick()
        for _ in range(4):
            f.process(traffic.messages(200, spam_rate=0.8, spam=NEW_SPAM))
            f.tick()
        (episode,) = f.overview().episodes
    tick(file, clock, hook.settings)
    assert len(episode.alarms) > 1
    assert titles(hook).count("The traffic has changed") == 1
    assert not any(word in str(hook.notices) for word in NEW_SPAM)


def test_a_rejected_model_is_told_with_the_reason_and_no_text(file, clock, hook):
    with Filter.open(file, hook.settings, clock=clock) as f:
        spam = f.process(Traffic().messages(200, spam_rate=1))
        f.label_many({decision.id: "ham" for decision in spam}, "vandal")
        assert not f.retrain().promoted
    tick(file, clock, hook.settings)
    assert titles(hook).count("A new model was rejected") == 1
    assert "vandal" in str(hook.notices)
    assert not any(word in str(hook.notices) for word in SPAM)


def test_a_retraining_that_keeps_failing_is_told_once_until_one_succeeds(
    file, clock, hook, monkeypatch
):
    def broken(*_, **__):
        raise ValueError("private words")

    for count in (1, 2):
        for _ in range(2):
            with monkeypatch.context() as m, Filter.open(file, hook.settings, clock=clock) as f:
                m.setattr(candidate, "build", broken)
                with pytest.raises(ValueError, match="private"):
                    f.retrain(force=True)
        assert titles(hook) == ["A retraining failed"] * count
        with Filter.open(file, hook.settings, clock=clock) as f:
            assert f.retrain(force=True).promoted
    assert "ValueError" in hook.notices[0]["message"]
    assert "private" not in str(hook.notices)


def test_a_silent_address_holds_up_neither_the_scheduler_nor_the_others(file, clock, hook):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        # Waiting out this timeout would hang the test.
        dead = f"json://127.0.0.1:{silent.getsockname()[1]}?rto=3600"
        settings = {**HOLD_ALL, "notify": {"addresses": [dead, hook.address], "queue_hours": 1}}
        with Filter.open(file, settings, clock=clock) as f:
            f.process(Traffic().messages(1))
            clock.advance(2 * HOUR)
            f.tick()
            with silent.accept()[0]:
                wait_until(lambda: hook.notices)
                f.tick()
    assert len(hook.notices) == 1


def test_an_undelivered_notice_is_a_problem_and_is_tried_again(file, clock, hook, caplog):
    settings = {**HOLD_ALL, **hook.settings}
    with Filter.open(file, settings, clock=clock) as f:
        f.process(Traffic().messages(1))
    clock.advance(13 * HOUR)
    hook.status = 500
    assert "has not reached address 1" in str(tick(file, clock, settings))
    hook.status = 200
    tick(file, clock, settings)
    assert not hook.notices
    for _ in range(2):
        clock.advance(600)
        assert "address" not in str(tick(file, clock, settings))
    assert len(hook.notices) == 1
    assert "s3cret" not in caplog.text


def test_the_command_tries_each_address(hook, monkeypatch, capsys):
    monkeypatch.setenv("SPAMLOOP_NOTIFY", f"nonsense://s3cret {hook.address}")
    assert main(["notify"]) == 1
    printed = capsys.readouterr()
    assert "Address 1: Apprise cannot read" in printed.out
    assert "Address 2: Sent." in printed.out
    assert "s3cret" not in printed.out + printed.err
    assert titles(hook) == ["A test"]
