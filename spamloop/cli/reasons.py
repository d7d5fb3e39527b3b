"""An explanation, for a terminal and for JSON."""

from dataclasses import asdict
from typing import Any

from spamloop.cli.output import say
from spamloop.records import Explanation, StoredMessage
from spamloop.report.formats import excerpt, probability
from spamloop.review.browsing import masked, strongest


def print_reasons(text: str, explanation: Explanation) -> None:
    """The strongest on each side, then whatever else it takes to add up to the score."""
    reasons, rest = strongest(text, explanation)
    for words, reads_as, weight, _ in reasons:
        reading = f' read as "{excerpt(reads_as, 60)}"' if reads_as else ""
        say(f"  {weight:+7.2f}  " + (f'"{excerpt(words, 60)}"{reading}' if words else reads_as))
    if round(rest, 2):
        say(f"  {rest:+7.2f}  the rest")
    say(f"  {explanation.baseline:+7.2f}  any message")
    say(f"  {explanation.log_odds:+7.2f}  in all, as log-odds of spam")


def print_stored_reasons(message: StoredMessage, explanation: Explanation) -> None:
    now, then = explanation.model_version, message.model_version
    which = (
        ""
        if then is None
        else ", which decided,"
        if then == now
        else f", not version {then} that decided,"
    )
    say(f"Version {now}{which} now gives P(spam) {probability(explanation.p_spam)}:")
    print_reasons(masked(message), explanation)


def reasons_as_json(explanation: Explanation) -> dict[str, Any]:
    return {
        "log_odds": explanation.log_odds,
        "baseline": explanation.baseline,
        "rule_id": explanation.rule_id,
        "reasons": [asdict(reason) for reason in explanation.reasons],
        "disguises": [str(disguise.name).lower() for disguise in explanation.disguises],
    }
