"""How a text is put to someone who labels by key."""

import shutil
import textwrap

from spamloop.cli.output import say
from spamloop.report.formats import excerpt

PROMPT = "[s]pam  [h]am  [n] skip  [u]ndo  [q]uit"
NO_MORE = "That was the last one.  [u]ndo  [q]uit"

_LONGEST_SHOWN = 2000


def print_text(text: str) -> None:
    width = max(20, shutil.get_terminal_size().columns - 6)
    say()
    for line in textwrap.wrap(excerpt(text, _LONGEST_SHOWN), width):
        say(f"    {line}")
    say()
