"""The command line. Only the module of the command that is run is imported."""

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

import typer

from spamloop.cli.declaring import DECLARED
from spamloop.errors import SpamloopError
from spamloop.inert import note

# Each command's module and summary.
COMMANDS = {
    "simulate": ("replays", "Replay a corpus under attack through the whole loop."),
    "backtest": ("replays", "Show what the filter would have done on your own log."),
    "train": ("models", "Store a labelled file and train a model."),
    "score": ("traffic", "Give the route and reasons for a text."),
    "stream": ("traffic", "Route and store messages from a file, a pipe or NATS."),
    "review": ("review", "Label the messages that wait for a person."),
    "templates": ("review", "Label the largest campaigns, to start with no labels."),
    "report-spam": ("traffic", "Take a text that a recipient forwarded as spam."),
    "rules": ("rules", "Allow, block or hold by sender, domain, number or text."),
    "retrain": ("models", "Fold new labels into the model, once or on a schedule."),
    "models": ("models", "List model versions, or go back to one."),
    "status": ("health", "Show the filter's health at a glance."),
    "accounts": ("health", "List the accounts that deserve a look, or show one."),
    "report": ("health", "Write the drift report."),
    "evaluate": ("evaluate", "Give a classifier's passport on a labelled file."),
    "serve": ("servers", "Run the HTTP API, the review page and the scheduler."),
    "smpp": ("servers", "Filter between SMPP clients and an SMSC."),
    "notify": ("health", "Send a test notice to the configured addresses."),
    "erase": ("database", "Erase the texts of stored messages."),
    "backup": ("database", "Copy the database while it is in use."),
    "copy": ("database", "Copy an installation into another database."),
}

_ABOUT = """A spam filter for short texts that keeps working while spammers adapt.

\b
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
    # The matrices are small, and idle BLAS threads spin on the cores that scoring needs.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        # Not `command.main`, which has its own ideas about broken pipes and Ctrl-C.
        command = typer.main.get_command(build(words[0]))
        with suppress(typer.Exit), command.make_context("spamloop", words) as context:
            command.invoke(context)
        sys.stdout.flush()
    except BrokenPipeError:
        return _failed("Stopped: the program reading the output has closed it.", _BROKEN_PIPE)
    except (KeyboardInterrupt, typer.Abort):
        return _failed("Interrupted.", _INTERRUPTED)
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "spamloop")
        cause = " ".join(error.format_message().replace("Value error, ", "").split())
        stop = "" if cause.endswith((".", "?")) else "."
        return _failed(f"error: {cause}{stop} See '{path} --help'.", error.exit_code)
    except SpamloopError as error:
        return _failed(f"error: {error}", 1)
    except OSError as error:
        cause = (f"{error.filename}: " if error.filename else "") + str(error.strerror or error)
        return _failed(f"error: {cause}. Check the path, permissions and disk.", 1)
    return 0


def _failed(line: str, status: int) -> int:
    try:
        sys.stdout.flush()
    except OSError:  # Python flushes it on exit, and would complain of the same fault again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    note(line)
    return status


def _ready_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by whoever started us
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), "r+"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def build(chosen: str) -> typer.Typer:
    """The application with one real command, and the others only by name and summary."""
    app = typer.Typer(
        help=_ABOUT,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    version = typer.Option(False, "--version", callback=_version, help="Show the version and exit.")
    app.callback()(lambda version=version: None)
    for name, (module, summary) in COMMANDS.items():
        if name != chosen:
            app.command(name, short_help=summary)(lambda: None)
            continue
        importlib.import_module(f"{__name__}.{module}")
        if len(DECLARED[name]) == 1:
            app.command(name)(DECLARED[name][""])
            continue
        group = typer.Typer(callback=DECLARED[name][""], invoke_without_command=True)
        for word in filter(None, DECLARED[name]):
            group.command(word)(DECLARED[name][word])
        app.add_typer(group, name=name)
    return app


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import distributions

        installed = next(iter(distributions(name="spamloop")), None)
        print("spamloop", installed.version if installed else "(not installed)")
        raise typer.Exit


def _command_first(words: list[str]) -> list[str]:
    """Let options that every command takes stand before its name too.

    >>> _command_first(["--db", "status", "review", "list"])
    ['review', '--db', 'status', 'list']
    """
    at = 0
    while at < len(words) and words[at].partition("=")[0] in ("--db", "--config", "--json", "--"):
        at += 2 if words[at] in ("--db", "--config") else 1
    return [*words[at : at + 1], *words[:at], *words[at + 1 :]]
