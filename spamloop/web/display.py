"""Prepares text for a page: a user's, so that nothing in it but a code goes unseen, and advice."""

import re
import shlex
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple
from urllib.parse import urlencode

from spamloop.inert import is_hidden
from spamloop.plural import counted
from spamloop.records import StoredMessage
from spamloop.review.browsing import masked

_PREVIEW_LENGTH = 400
# Letters, marks and symbols by category, which nonetheless draw nothing.
_BLANKS = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")
# White space from this size on could push the rest of a text out of sight.
_GAP_LINE_BREAKS, _GAP_LENGTH = 3, 20
_SPACES = re.compile(r"\s+")
# These three flags are spelled in tag characters. Any other tags are hidden text.
_FLAGS = re.compile(
    "|".join(
        "\U0001f3f4" + "".join(chr(0xE0000 + ord(c)) for c in f"{country}\x7f")
        for country in ("gbeng", "gbsct", "gbwls")
    )
)
GAP = "white space"
_COMMAND = re.compile("`spamloop ([^`]+)`")
_PAGES = {
    "models": ("Open Models", "/models"),
    "retrain": ("Open Models", "/models"),
    "report": ("Open the report", "/report"),
    "rules": ("Open Rules", "/rules"),
    "templates": ("Open Templates", "/templates"),
}


class Piece(NamedTuple):
    """A run of the text. With a `name`, `text` stands for something that cannot be shown."""

    text: str
    tone: str
    name: str


def pieces(text: str, tones: Sequence[str] = ()) -> list[Piece]:
    r"""
    >>> [piece.text for piece in pieces("fr\u200b\u200bee\n\n\n\ngift")]
    ['fr', 'U+200B ×2', 'ee', '4 line breaks', 'gift']
    """
    kinds = [
        (tones[at] if tones else "", character if _is_unseen(text, at) else "")
        for at, character in enumerate(text)
    ]
    for flag in _FLAGS.finditer(text):
        kinds[flag.start() : flag.end()] = [(kinds[flag.start()][0], "")] * len(flag[0])
    for gap in _SPACES.finditer(text):
        if gap[0].count("\n") >= _GAP_LINE_BREAKS or len(gap[0]) >= min(_GAP_LENGTH, len(text)):
            kinds[gap.start() : gap.end()] = [("", GAP)] * len(gap[0])
    return [
        _piece("".join(character for character, _ in run), *kind)
        for kind, run in groupby(zip(text, kinds, strict=True), lambda pair: pair[1])
    ]


def preview(text: str, length: int = _PREVIEW_LENGTH) -> tuple[list[Piece], int]:
    """The start of a text, and the number of characters left out. White space is not counted."""
    end = length
    for gap in _SPACES.finditer(text):
        if gap.start() >= end:
            break
        end += len(gap[0]) - 1
    return pieces(text[:end]), len(text[end:])


def brief(text: str, length: int = 48) -> str:
    r"""The start of a text as one plain line.

    >>> brief("Hi mum\n\n\n\nsend\nmoney today", 17)
    'Hi mum<4 line breaks>send money…'
    """
    shown, left_out = preview(text, length)
    line = "".join(f"<{piece.text}>" if piece.name else piece.text for piece in shown)
    return _SPACES.sub(" ", line) + ("…" if left_out else "")


def quoted(message: StoredMessage) -> str:
    """For use in a sentence. Right-to-left text stays within the quotes."""
    text = masked(message)
    return f"“\u2068{brief(text)}\u2069”" if text else "a message with no text"


def _piece(run: str, tone: str, unseen: str) -> Piece:
    if unseen == GAP:
        breaks = run.count("\n")
        return Piece(counted(breaks or len(run), "line break" if breaks else "space"), tone, GAP)
    if unseen:
        code = f"U+{ord(unseen):04X}" + (f" ×{len(run)}" if len(run) > 1 else "")
        return Piece(code, tone, unicodedata.name(unseen, "control code").lower())
    return Piece(run, tone, "")


def _is_unseen(text: str, at: int) -> bool:
    character, before = text[at], text[at - 1 : at] or " "
    if character.isascii():
        return not character.isprintable() and character not in "\t\r\n"
    if character in "\u200c\u200d":
        # Emoji and the scripts from Arabic to Sinhala need the joiners.
        in_emoji = before == "\ufe0f" or unicodedata.category(before) in ("So", "Sk")
        return not (in_emoji or "\u0600" <= before <= "\u0dff")
    if "VARIATION SELECTOR" in unicodedata.name(character, ""):
        return before.isalpha() or before.isspace() or character not in "\ufe0e\ufe0f"
    return is_hidden(character) or character in _BLANKS or "\u2006" <= character <= "\u200a"


def advice_links(sentence: str) -> dict[str, str]:
    """The pages that do what its commands would, by the words to show for them.

    >>> advice_links("`spamloop review retract --reviewer 'a b'`, or `spamloop retrain --force`")
    {'Retract those labels': '/retract?reviewer=a+b', 'Open Models': '/models'}
    """
    found = {}
    for command in _COMMAND.findall(sentence):
        with suppress(ValueError):  # A reviewer's name may leave a quote open.
            match shlex.split(command):
                case ["review", "retract", *flags]:
                    names = (flag.removeprefix("--") for flag in flags[::2])
                    query = urlencode(dict(zip(names, flags[1::2], strict=True)))
                    found["Retract those labels"] = f"/retract?{query}"
                case ["rules", "add", "limit", "--account", account, "--per-hour", most]:
                    query = urlencode({"action": "limit", "account": account, "per_hour": most})
                    found["See the account"] = f"/account?{urlencode({'name': account})}"
                    found["Limit it"] = f"/rule?{query}"
                case [name, *_] if name in _PAGES:
                    found.update([_PAGES[name]])
    return found
