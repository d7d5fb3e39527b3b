import gc
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import spamloop
from spamloop import Filter, Message
from spamloop.cli import main
from spamloop.datasets.corpus import builtin_corpus


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refusal(self):
        """The one line that a user's mistake must end in."""
        errors = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert self.status != 0
        assert errors == self.err.splitlines()[-1:]
        return errors[0]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    thresholds = gc.get_threshold()

    def run(*words, stdin=""):
        (tmp_path / ".stdin").write_text(stdin, encoding="utf-8")
        with (tmp_path / ".stdin").open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            return Result(main([str(word) for word in words]), *capsys.readouterr())

    yield run
    gc.set_threshold(*thresholds)


@pytest.fixture
def spawn(tmp_path):
    """Starts a command as a process of its own."""
    started = []
    environment = os.environ | {"PYTHONPATH": str(Path(spamloop.__file__).parent.parent)}
    environment.pop("PYTHONUNBUFFERED", None)

    def start(*words, **streams):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        arguments = [sys.executable, "-m", "spamloop", *words]
        # A child inherits an ignored Ctrl-C, as under `make test &`, but not a handled one.
        earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(subprocess.Popen(arguments, cwd=tmp_path, env=environment, **streams))
        signal.signal(signal.SIGINT, earlier)
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def _prepared_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "prepared.db"
    corpus = builtin_corpus()
    everything_held = {"routing": {"band": [0.0, 1.0]}, "costs": {"delayed_ham": 1e-6}}
    with Filter.open(path, everything_held) as spam_filter:
        spam_filter.train(corpus.texts[::12], corpus.labels[::12])
        spam_filter.process(
            [
                Message("URGENT! You won a prize. Call 09061701234 to claim", "007", "+4470"),
                Message("=SUM(A1) is the bill for lunch, see you at home", "1e5"),
                Message(
                    "[bold red]look\x1b[2J\x9b1m\u202e[/] :smile:", "[b]\x1b]0;x\x07", "\x1b[H"
                ),
            ]
        )
    everything_audited = {
        "routing": {"band": [0.5, 0.5]},
        "review": {"budget": 1.0, "audit_share": 1.0, "even_audit": True},
    }
    with Filter.open(path, everything_audited) as spam_filter:
        spam_filter.process([Message("Running late, start the film without me", "audited")])
        assert [item.reason for item in spam_filter.queue()].count("audit") == 1
    return path


@pytest.fixture
def queued(_prepared_database, tmp_path):
    """spamloop.db in the working folder: a model, three held messages and an audited one."""
    with Filter.open(shutil.copy(_prepared_database, tmp_path / "spamloop.db")) as spam_filter:
        yield spam_filter
