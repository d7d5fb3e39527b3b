"""Real processes on one SQLite file, killed without warning while they work."""

import multiprocessing
import sqlite3
import time
from collections import Counter
from contextlib import closing
from itertools import count
from random import Random

from spamloop import Filter
from spamloop.clock import SystemClock
from tests.synthetic import Traffic, trained

# A retraining with no starter is short, so a kill can find it in any of its steps.
QUICK = {"model": {"starter": False}}


def stream(spam_filter, acknowledge, attempt):
    # Every attempt starts from the first message, as a gateway that lost its place would.
    traffic = Traffic()
    for _ in count():
        acknowledge(spam_filter.process(traffic.messages(50)))


def label(spam_filter, acknowledge, attempt):
    for turn in count():
        for stored in spam_filter.messages(limit=5):
            reviewer = f"{attempt} {turn}"
            spam_filter.label(stored.id, "spam" if stored.p_spam > 0.5 else "ham", reviewer)
            acknowledge([(stored.id, reviewer)])
        time.sleep(0.005)


def retrain(spam_filter, acknowledge, attempt):
    for turn in count():
        texts, labels = Traffic(f"{attempt} {turn}").labelled(2)
        acknowledge([spam_filter.train(texts, labels).version])


def work(job, path, pipe, attempt):
    with Filter.open(path, QUICK) as spam_filter:
        job(spam_filter, pipe.send, attempt)


def drain(pipe):
    found = []
    try:
        while True:
            found += pipe.recv()
    except (EOFError, OSError):
        return found


def test_kill_9_loses_nothing_acknowledged_and_duplicates_nothing(tmp_path, long_run):
    path, rng = tmp_path / "a.db", Random(0)
    trained(path, SystemClock(), **QUICK).close()
    processes = multiprocessing.get_context("forkserver")
    # Children start from a process that has loaded the compiled code, so each attempt is quick.
    processes.set_forkserver_preload(["tests.warmed_up"])
    acknowledged = {job: [] for job in (retrain, stream, label)}
    for attempt in range(50 if long_run else 3):
        running = []
        for job in acknowledged:
            reader, writer = processes.Pipe(duplex=False)
            child = processes.Process(target=work, args=(job, path, writer, attempt), daemon=True)
            child.start()
            writer.close()
            running.append((job, child, reader))
            # The first retraining of a process is its slowest, so it gets the cores to itself.
            assert reader.poll(120)
        time.sleep(0.15 * rng.random())
        for _, child, _ in running:
            assert child.is_alive()
            child.kill()
        for job, child, reader in running:
            child.join()
            acknowledged[job] += drain(reader)

        with Filter.open(path, QUICK) as survivor:
            assert survivor.status().model.version >= max(acknowledged[retrain])
            assert 0 < survivor.probabilities(["hello"])[0] < 1

    with Filter.open(path, QUICK) as survivor:
        stored = survivor.messages(limit=None)
        assert len({m.id for m in stored}) == len(stored) == survivor.status().messages
        decisions = {(m.id, m.route, m.p_spam, m.model_version) for m in stored}
        assert {one[:4] for one in acknowledged[stream]} <= decisions
        events = Counter(
            (id, event.reviewer)
            for id in {id for id, _ in acknowledged[label]}
            for event in survivor.history(id)
        )
        assert all(events[given] == 1 for given in acknowledged[label])
        assert "running" not in {run.verdict for run in survivor.runs(None)}
    with closing(sqlite3.connect(path)) as raw:
        assert raw.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
