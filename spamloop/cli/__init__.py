"""The command line. Each command is a module of that name, imported only when it is run.

A module has either a function named like the command or, for sub-commands, a Typer `app`.
Its docstring is the help text, and ends with a paragraph that starts `Examples:`.
"""

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

import typer

from spamloop.errors import SpamloopError
from spamloop.inert import note

COMMANDS = {
    "simulate": "Replay a corpus under attack through the whole loop.",
    "backtest": "Show what the filter would have done on your own log.",
    "train": "Store a labelled file and train a model.",
    "score": "Give the route and reasons for a text.",
    "stream": "Route and store messages from a file, a pipe or NATS.",
    "review": "Label the messages that wait for a person.",
    "templates": "Label the largest templates, to start with no labels.",
    "report-spam": "Take a text that a recipient forwarded as spam.",
    "rules": "Allow, block or hold by sender, domain, number or text.",
    "retrain": "Fold new labels into the model, once or on a schedule.",
    "models": "List model versions, or go back to one.",
    "status": "Show the filter's health at a glance.",
    "accounts": "List the accounts that deserve a look, or show one.",
    "report": "Write the drift report.",
    "evaluate": "Give a classifier's passport on a labelled file.",
    "serve": "Run the HTTP API, the review page and the scheduler.",
    "smpp": "Filter between SMPP clients and an SMSC.",
    "notify": "Send a test notice to the configured addresses.",
    "erase": "Erase the texts of stored messages.",
    "backup": "Copy the database while it is in use.",
    "copy": "Copy an installation into another database.",
}

_ABOUT = """A spam filter for short texts that keeps working while spammers adapt.

Examples:
  spamloop simulate
  spamloop train
  spamloop score "Claim your fr33 prize now"
  spamloop review --help
"""
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. A user's mistake gives one line on stderr."""
    words = _command_first(list(sys.argv[1:] if arguments is None else arguments)) or ["--help"]
    _ready_streams()
    # Imports and batches make many objects and few cycles, so the collector may look less often,
    # and need not look at all on the way out.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        status = _run(words)
        sys.stdout.flush()
    except BrokenPipeError:
        status = _BROKEN_PIPE
    except (KeyboardInterrupt, typer.Abort):
        status = _INTERRUPTED
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "spamloop")
        cause = " ".join(error.format_message().replace("Value error, ", "").split())
        stop = "" if cause.endswith((".", "?")) else "."
        note(f"error: {cause}{stop} See '{command} --help'.")
        return error.exit_code
    except SpamloopError as error:
        note(f"error: {error}")
        return 1
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        note(f"error: {subject}{error.strerror or error}. Check the path, permissions and disk.")
        _drop_unwritable_output()
        return 1
    if status == _INTERRUPTED:
        note("Interrupted.")
    if status == _BROKEN_PIPE:
        _drop_unwritable_output()
        note("Stopped: the program reading the output has closed it.")
    return status


def _ready_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by whoever started us
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), "r+"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _run(words: list[str]) -> int:
    command = typer.main.get_command(build(words[0]))
    _keep_examples_unwrapped(command)
    # Not `command.main`, which has its own ideas about broken pipes and Ctrl-C.
    try:
        with command.make_context("spamloop", words) as context:
            command.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    return 0


def build(chosen: str) -> typer.Typer:
    """The application with one real command, and the others only by name and summary."""
    app = typer.Typer(
        help=_ABOUT,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name, summary in COMMANDS.items():
        if name != chosen:
            app.command(name, short_help=summary)(lambda: None)
            continue
        identifier = name.replace("-", "_")
        module = importlib.import_module(f"{__name__}.{identifier}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(getattr(module, identifier))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import distributions

        installed = next(iter(distributions(name="spamloop")), None)
        print("spamloop", installed.version if installed else "(not installed)")
        raise typer.Exit


def _root(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, help="Show the version and exit."
    ),
) -> None:
    pass


def _command_first(words: list[str]) -> list[str]:
    """Let options that every command takes stand before its name too.

    >>> _command_first(["--db", "status", "review", "list"])
    ['review', '--db', 'status', 'list']
    """
    at = 0
    while at < len(words) and words[at].partition("=")[0] in ("--db", "--config", "--json", "--"):
        at += 2 if words[at] in ("--db", "--config") else 1
    return [*words[at : at + 1], *words[:at], *words[at + 1 :]]


def _keep_examples_unwrapped(command: object) -> None:
    if text := getattr(command, "help", None):
        vars(command)["help"] = text.replace("\n\nExamples:", "\n\n\b\nExamples:")
    for child in getattr(command, "commands", {}).values():
        _keep_examples_unwrapped(child)


def _drop_unwritable_output() -> None:
    """Python flushes stdout on exit, and would complain of the same fault again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
