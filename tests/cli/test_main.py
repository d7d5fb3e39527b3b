import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from spamloop.cli import COMMANDS, build

ROOT = Path(__file__).parents[2]


def with_sub_commands(name):
    top = typer.main.get_command(build(name)).commands[name]
    return {name: top} | {f"{name} {k}": v for k, v in getattr(top, "commands", {}).items()}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_documented_and_takes_the_shared_options(command, name):
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    for words, found in with_sub_commands(name).items():
        assert f"`spamloop {words}" in manual
        shown = command(*words.split(), "--help")
        assert re.search(r"Examples:\n(.+\n)*.*spamloop " + name, shown.out)
        assert {"--db", "--config"} <= {flag for option in found.params for flag in option.opts}


def test_help_imports_nothing_heavy():
    code = "import sys, spamloop.cli as cli; cli.main(['--help']); print(*sys.modules)"
    shown = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert set(COMMANDS) <= set(shown.split())
    assert not {"numpy", "polars", "sqlalchemy", "rich", "scipy"} & set(shown.split())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("trian", "Did you mean 'train'"),
        ("status --loud", "No such option"),
        ("review list --sort size", "See 'spamloop review list --help'"),
        ("stream", "Missing argument"),
        ("stream absent.csv", "Cannot read absent.csv"),
        ("train absent.csv", "Cannot read absent.csv"),
        ("train absent.csv --label-map promo", "FROM=TO"),
        ("status --config absent.toml", "Cannot read absent.toml"),
        *((words, "spamloop train") for words in ("status", "review", "models", "retrain")),
    ],
)
def test_a_mistake_gives_one_line_and_leaves_no_database(command, tmp_path, words, cause):
    result = command(*words.split())
    assert cause in result.refusal()
    assert (result.out, list(tmp_path.glob("*.db*"))) == ("", [])


def test_flags_beat_the_environment_which_beats_the_file(command, tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text('database = "file.db"')
    assert "file.db" in command("status").refusal()
    monkeypatch.setenv("SPAMLOOP_DB", "environment.db")
    assert "environment.db" in command("status").refusal()
    for words in ("review list --db flag.db", "review --db flag.db list", "--db flag.db status"):
        assert "flag.db" in command(*words.split()).refusal()


@pytest.mark.parametrize(
    "words",
    [
        ["review"],
        ["review", "list"],
        ["review", "list", "--json"],
        ["review", "show", "[b]\x1b]0;x\x07"],
        ["score", "[bold red]look\x1b[2J\x9b1m\u202e[/] :smile:"],
    ],
)
def test_texts_are_shown_as_text(command, queued, words):
    shown = command(*words, stdin="nnnn").out
    assert "[bold red]look" in shown
    assert "[/] :smile:" in shown
    assert shown.replace("\n", "").isprintable()


def test_file_names_in_errors_are_shown_as_text(command):
    assert "<U+001B>[2J" in command("train", "\x1b[2J.csv").refusal()


def test_a_closed_output_ends_without_a_traceback(spawn, queued):
    reading, writing = os.pipe()
    os.close(reading)
    process = spawn("review", "list", stdout=writing)
    os.close(writing)
    assert process.communicate()[1].decode().splitlines() == [
        "Stopped: the program reading the output has closed it."
    ]
    assert process.returncode == 141
