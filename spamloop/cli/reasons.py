"""An explanation, for a terminal and for JSON."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from spamloop.cli.output import say
from spamloop.records import Explanation, Reason
from spamloop.report.formats import excerpt

_FOR, _AGAINST = 5, 3
_FAINT = 0.005


def print_reasons(explanation: Explanation) -> None:
    """The strongest on each side, then whatever else it takes to add up to the score."""
    weights: dict[str, float] = defaultdict(float)
    for reason in explanation.reasons:
        weights[_wording(reason)] += reason.weight
    strongest = sorted(weights, key=lambda words: -abs(weights[words]))
    shown = [words for words in strongest if weights[words] >= _FAINT][:_FOR]
    shown += [words for words in strongest if weights[words] <= -_FAINT][:_AGAINST]
    for words in shown:
        say(f"  {weights[words]:+7.2f}  {words}")
    rest = explanation.log_odds - explanation.baseline - sum(weights[words] for words in shown)
    if abs(rest) >= _FAINT:
        say(f"  {rest:+7.2f}  the rest")
    say(f"  {explanation.baseline:+7.2f}  any message")
    say(f"  {explanation.log_odds:+7.2f}  in all, as log-odds of spam")
    if explanation.rule_id:
        say(f"  Rule {explanation.rule_id} decides the route, whatever the score.")


def _wording(reason: Reason) -> str:
    if not reason.text:
        return reason.reads_as
    plain = reason.reads_as.casefold() in ("", reason.text.casefold())
    return f'"{excerpt(reason.text, 60)}"' + (
        "" if plain else f' read as "{excerpt(reason.reads_as, 60)}"'
    )


def reasons_as_json(explanation: Explanation) -> dict[str, Any]:
    return {
        "log_odds": explanation.log_odds,
        "baseline": explanation.baseline,
        "rule_id": explanation.rule_id,
        "reasons": [asdict(reason) for reason in explanation.reasons],
        "disguises": [str(disguise.name).lower() for disguise in explanation.disguises],
    }
