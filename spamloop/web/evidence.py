"""Prepares a text for the page: reasons as marked spans, and hidden characters spelled out."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from spamloop.filter import Filter
from spamloop.records import Explanation, Reason, Route
from spamloop.text import is_hidden

_FOR, _AGAINST = 7, 3
_FAINT, _STRONG = 0.05, 0.5
# Letters, marks and symbols by category, which nonetheless draw nothing.
_BLANKS = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")


class Piece(NamedTuple):
    """A run of the text. For hidden characters `text` is their code and `name` their name."""

    text: str
    tone: str
    name: str


class Weighed(NamedTuple):
    """All the reasons with one wording. `share` is relative to the strongest."""

    text: str
    reads_as: str
    weight: float
    share: float


@dataclass(frozen=True, slots=True)
class MarkedText:
    p_spam: float
    route: Route
    pieces: list[Piece]
    reasons: list[Weighed]
    disguises: list[str]


def evidence(spam_filter: Filter, text: str) -> MarkedText:
    explanation = spam_filter.explain(text)
    shown = _strongest(explanation)
    wordings = {(weighed.text, weighed.reads_as): weighed for weighed in shown}
    tones = [""] * len(text)
    for reason in reversed(explanation.reasons):
        if weighed := wordings.get((reason.text, _reading(reason))):
            side = "spam" if weighed.weight > 0 else "ham"
            tone = f"{side} strong" if weighed.share >= _STRONG else side
            tones[reason.start : reason.end] = [tone] * (reason.end - reason.start)
    return MarkedText(
        explanation.p_spam,
        explanation.route,
        pieces(text, tones),
        shown,
        explanation.disguises.in_words(),
    )


def pieces(text: str, tones: Sequence[str] = ()) -> list[Piece]:
    r"""
    >>> [piece.text for piece in pieces("fr\u200b\u200bee")]
    ['fr', 'U+200B ×2', 'ee']
    """

    def kind(at: int) -> tuple[str, str]:
        return tones[at] if tones else "", text[at] if _is_unseen(text, at) else ""

    found = []
    for (tone, unseen), run in groupby(range(len(text)), kind):
        start, *rest = run
        if unseen:
            code = f"U+{ord(unseen):04X}" + (f" ×{len(rest) + 1}" if rest else "")
            found.append(Piece(code, tone, unicodedata.name(unseen, "control code").lower()))
        else:
            found.append(Piece(text[start : start + len(rest) + 1], tone, ""))
    return found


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


def _strongest(explanation: Explanation) -> list[Weighed]:
    weights: dict[tuple[str, str], float] = defaultdict(float)
    for reason in explanation.reasons:
        weights[reason.text, _reading(reason)] += reason.weight
    ranked = sorted(weights.items(), key=lambda entry: -abs(entry[1]))
    chosen = [entry for entry in ranked if entry[1] >= _FAINT][:_FOR]
    chosen += [entry for entry in ranked if entry[1] <= -_FAINT][:_AGAINST]
    return [Weighed(*words, weight, abs(weight / ranked[0][1])) for words, weight in chosen]


def _reading(reason: Reason) -> str:
    return "" if reason.reads_as.casefold() == reason.text.casefold() else reason.reads_as
