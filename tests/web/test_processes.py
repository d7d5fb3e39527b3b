"""`spamloop serve` as real processes."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

import httpx
import pytest

from benchmarks.serving import serving
from spamloop import Filter, Message
from spamloop.cli import main
from spamloop.datasets.corpus import builtin_corpus
from spamloop.retrain.schedule import POLL_SECONDS

SCHEDULER = r"scheduler as process (\d+)"


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    # In a container nobody may collect an orphan that has ended.
    with suppress(OSError):
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    return False


def send_until_gone(url, name, decisions, labels, pause=0.0):
    """Submit messages and label some, noting what was acknowledged."""
    texts = builtin_corpus().texts
    with httpx.Client(base_url=url, timeout=60, verify=False) as http:
        try:
            for n in count():
                message = {"text": texts[-n * 7 % len(texts)], "id": f"{name}-{n}"}
                answer = http.post("/v1/messages", json=message).raise_for_status().json()
                decisions[answer["id"]] = (answer["route"], answer["p_spam"])
                if n % 3 == 0:
                    label = {"id": answer["id"], "label": "ham"}
                    http.post("/v1/labels", json=label).raise_for_status()
                    labels.append(answer["id"])
                    time.sleep(pause)
        except httpx.TransportError:
            return message


def test_kill_9_loses_nothing_acknowledged_and_leaves_no_scheduler(database):
    decisions, labels, unanswered, rng = {}, [], [], Random(0)
    for life in range(2):
        with serving(database) as server, ThreadPoolExecutor(4) as pool:
            (scheduler,) = server.wait_for(SCHEDULER)
            enough = len(decisions) + rng.randrange(40, 80)
            senders = [
                pool.submit(send_until_gone, server.url, f"{life}.{n}", decisions, labels)
                for n in range(4)
            ]
            try:
                eventually(lambda n=enough, s=senders: len(decisions) >= n or wait(s, 0).done)
            finally:
                server.process.kill()
            unanswered += [sender.result() for sender in senders]
            assert len(decisions) >= enough
            eventually(lambda pid=scheduler: has_ended(pid))
    with Filter.open(database) as spam_filter:
        stored = {one.id: one for one in spam_filter.messages(limit=None)}
        assert {id: (stored[id].route, stored[id].p_spam) for id in decisions} == decisions
        assert [len(spam_filter.history(id)) for id in labels] == [1] * len(labels)
        spam_filter.process([Message(**message) for message in unanswered])
        assert spam_filter.status().messages == len({*decisions, *(m["id"] for m in unanswered)})


def test_a_dead_scheduler_is_restarted_and_sigterm_drains(database):
    token, body = "submit-0123456789abcdef", b'{"text": "private words", "id": "late"}'
    with serving(database, env=os.environ | {"SPAMLOOP_SUBMIT_TOKEN": token}) as server:
        assert httpx.get(f"{server.url}/v1/queue?search=private").status_code == 401
        os.kill(int(server.wait_for(SCHEDULER)[0]), signal.SIGKILL)
        restarted = server.wait_for(SCHEDULER, times=2)[1]
        assert "ERROR The scheduler ended" in server.log
        address = ("127.0.0.1", urlsplit(server.url).port)

        def refuses_connections():
            with socket.socket() as probe:
                return probe.connect_ex(address) != 0

        with socket.create_connection(address, timeout=60) as connection:
            connection.sendall(
                f"POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
                f"Authorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n\r\n".encode()
            )
            assert b" 100 " in connection.recv(100)
            server.process.terminate()
            eventually(refuses_connections)
            connection.sendall(body)
            assert connection.makefile("rb").read().startswith(b"HTTP/1.1 200")
        assert server.process.wait() == 0
        assert has_ended(restarted)
        assert token not in server.log and "private" not in server.log
    with Filter.open(database) as spam_filter:
        assert spam_filter.message("late").text == "private words"


@pytest.mark.slow
def test_two_servers_retrain_once_and_share_the_file_with_other_commands(
    database, tmp_path, capsys
):
    config = tmp_path / "config.toml"
    config.write_text("[schedule]\nafter_labels = 1\n[review]\nbudget = 0.5\n")
    lines = tmp_path / "lines.jsonl"
    lines.write_text("".join(json.dumps({"text": t}) + "\n" for t in builtin_corpus().texts[::8]))
    flags = ["--db", str(database), "--config", str(config)]
    by_key = [sys.executable, "-m", "spamloop", "review", *flags]

    with (
        Filter.open(database) as spam_filter,
        serving(database, "--config", config) as first,
        serving(database, "--config", config) as second,
    ):
        for server in (first, second):
            server.wait_for("The scheduler is running")
        spam_filter.process([Message(text) for text in builtin_corpus().texts[:20]])
        spam_filter.label(spam_filter.messages()[0].id, "ham")
        eventually(lambda: "INFO Retraining" in first.log + second.log)
        time.sleep(POLL_SECONDS)
        assert [run.trigger for run in spam_filter.runs()] == ["labels", "train"]
        second.process.terminate()

        decisions, labels = {}, []
        with ThreadPoolExecutor(4) as pool:
            sender = pool.submit(send_until_gone, first.url, "http", decisions, labels, 0.2)
            review = pool.submit(
                subprocess.run, by_key, input="s\n" * 10, capture_output=True, text=True
            )
            retrain = pool.submit(main, ["retrain", *flags])
            statuses = [main(["stream", str(lines), "--batch-size", "200", *flags])]
            statuses += [retrain.result(), review.result().returncode]
            first.process.terminate()
            sender.result()
        told = "".join([first.log, second.log, review.result().stderr, capsys.readouterr().err])
        assert statuses == [0, 0, 0] and not re.search(r"\blocked", told), told
        assert labels and spam_filter.status().messages == 20 + 694 + len(decisions)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits another process's files")
def test_a_database_that_cannot_grow_gives_503_and_recovers(database):
    import resource

    batch = [{"text": "many words " * 50, "id": n} for n in range(1000)]
    with serving(database, "--no-scheduler") as server:
        pid, url = server.process.pid, f"{server.url}/v1/messages"
        usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (100_000, usual[1]))
        refused = httpx.post(url, json=batch, timeout=60)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
        assert httpx.get(f"{server.url}/v1/status", timeout=60).json()["messages"] == 0
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
        assert len(httpx.post(url, json=batch, timeout=60).raise_for_status().json()) == 1000


def test_a_port_in_use_is_one_line(database, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--db", str(database), "--port", str(taken.getsockname()[1])]) == 1
    assert "Choose another --port" in capsys.readouterr().err
