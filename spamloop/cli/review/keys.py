"""Single keys from a terminal, or the same keys from a pipe."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

ACTIONS = {word[0]: word for word in ("spam", "ham", "rest", "undo", "quit")}
ACTIONS |= {"w": "scope", "n": "skip", " ": "skip"}
# Whole words and escape sequences come first: "skip" is not s, nor is the Home key's ESC [ H an h.
_KEY = re.compile(r"spam|ham|rest|scope|skip|undo|quit|\x1b(?:[\[o][0-9;]*)?.?|.")
_CTRL_D = "\x04"


@contextmanager
def actions() -> Iterator[Iterator[str]]:
    """What the reviewer asks for, until the input ends. Other keys are ignored."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield _actions()
        return
    import termios
    import tty

    # Set once, and without flushing, so that no key typed ahead is echoed or lost.
    earlier = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin, termios.TCSANOW)
    try:
        yield _actions()
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, earlier)


def _actions() -> Iterator[str]:
    at_terminal = sys.stdin.isatty()
    while typed := _read():
        for key in _KEY.findall(typed.lower()):
            if key == _CTRL_D:
                return
            if key in ACTIONS.values():
                yield key
            elif key in ACTIONS and (at_terminal or key != " "):
                yield ACTIONS[key]


def _read() -> str:
    if sys.platform == "win32" and sys.stdin.isatty():
        return typer.getchar()
    return os.read(sys.stdin.fileno(), 2**16).decode(errors="replace")
