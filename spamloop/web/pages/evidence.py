"""Prepares an explanation for the page: the strongest reasons, marked in the text."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

from spamloop.records import Explanation, Reason, Route
from spamloop.web.display import Piece, pieces

_FOR, _AGAINST = 6, 2
_FAINT, _STRONG = 0.05, 0.5


class Weighed(NamedTuple):
    """All the reasons with one wording. `share` is relative to the strongest."""

    text: str
    reads_as: str
    weight: float
    share: float


@dataclass(frozen=True, slots=True)
class MarkedText:
    """`baseline`, the `reasons` and the `other` reasons add up to `log_odds`."""

    p_spam: float
    route: Route
    pieces: list[Piece]
    reasons: list[Weighed]
    other: float
    baseline: float
    log_odds: float
    disguises: list[str]


def evidence(text: str, explanation: Explanation) -> MarkedText:
    """`text` is the one explained, or that one masked."""
    reasons = [_as_in(text, reason) for reason in explanation.reasons]
    shown = _strongest(reasons)
    wordings = {(weighed.text, weighed.reads_as): weighed for weighed in shown}
    tones = [""] * len(text)
    for reason in reversed(reasons):
        if weighed := wordings.get((reason.text, _reading(reason))):
            side = "spam" if weighed.weight > 0 else "ham"
            tone = f"{side} strong" if weighed.share >= _STRONG else side
            tones[reason.start : reason.end] = [tone] * (reason.end - reason.start)
    return MarkedText(
        explanation.p_spam,
        explanation.route,
        pieces(text, tones),
        shown,
        explanation.log_odds - explanation.baseline - sum(weighed.weight for weighed in shown),
        explanation.baseline,
        explanation.log_odds,
        explanation.disguises.in_words(),
    )


def _as_in(text: str, reason: Reason) -> Reason:
    span = text[reason.start : reason.end]
    return reason if span == reason.text else replace(reason, text=span, reads_as=span)


def _strongest(reasons: list[Reason]) -> list[Weighed]:
    weights: dict[tuple[str, str], float] = defaultdict(float)
    for reason in reasons:
        weights[reason.text, _reading(reason)] += reason.weight
    ranked = sorted(weights.items(), key=lambda entry: -abs(entry[1]))
    chosen = [entry for entry in ranked if entry[1] >= _FAINT][:_FOR]
    chosen += [entry for entry in ranked if entry[1] <= -_FAINT][:_AGAINST]
    return [Weighed(*words, weight, abs(weight / ranked[0][1])) for words, weight in chosen]


def _reading(reason: Reason) -> str:
    return "" if reason.reads_as.casefold() == reason.text.casefold() else reason.reads_as
