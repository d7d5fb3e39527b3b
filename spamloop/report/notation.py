"""How figures are written, alike in pages and terminals. What was not measured is a dash."""

import math
from collections.abc import Iterator, Sequence

from spamloop.clock import DAY, HOUR, iso
from spamloop.inert import for_terminal
from spamloop.plural import counted
from spamloop.records import EstimatedOutcomes

UNKNOWN = "–"
OLD_LOG = (
    "These messages were sent long before they were stored, and are dated by when they were "
    "stored. To see a log by its own dates, run `spamloop backtest FILE`."
)
_EXCERPT_LENGTH = 320
# A best guess is no answer if the interval is wider than this.
_WIDEST = {"spam_stopped": 0.2, "ham_lost": 0.03, "ham_late": 0.03}


def percent(share: float | None) -> str:
    """With enough digits that nothing rounds to 0% or 100%.

    >>> [percent(share) for share in (0, 0.00002, 0.0031, 0.134, 0.9999, 1)]
    ['0%', '<0.01%', '0.31%', '13.4%', '>99.9%', '100%']
    """
    if share is None:
        return UNKNOWN
    if round(share, 9) in (0, 1):
        return f"{abs(share):.0%}"
    if 0 < share < 0.0001:
        return "<0.01%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.2%}" if abs(share) < 0.01 else f"{share:.1%}"


def probability(p: float) -> str:
    """
    >>> [probability(p) for p in (0.00001, 0.95238, 0.99999)]
    ['<0.001', '0.952', '>0.999']
    """
    return "<0.001" if 0 < p < 0.001 else ">0.999" if 0.999 < p < 1 else f"{p:.3f}"


def number(value: float | None, decimals: int = 0) -> str:
    return UNKNOWN if value is None else f"{value:,.{decimals}f}"


def moment(seconds: float) -> str:
    """
    >>> moment(90_000)
    '1970-01-02 01:00 UTC'
    """
    return iso(seconds)[:16].replace("T", " ") + " UTC"


def excerpt(text: str, length: int = _EXCERPT_LENGTH) -> str:
    """The start of a user's text, with hidden characters spelled out."""
    return for_terminal(text[:length]) + ("…" if len(text) > length else "")


def duration(seconds: float | None) -> str:
    """
    >>> [duration(seconds) for seconds in (40, 600, 10_800, 400_000)]
    ['40 s', '10 min', '3 h', '5 days']
    """
    if seconds is None:
        return UNKNOWN
    for unit, length in (("days", DAY), ("h", HOUR), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s"


def listed(names: Sequence[str]) -> str:
    """
    >>> listed(["a", "b", "c"]), listed(["a"])
    ('a, b and c', 'a')
    """
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def whole_range(low: float, high: float) -> str:
    """Rounded outwards.

    >>> whole_range(0.396, 0.971), whole_range(0, 0.0042)
    ('39–98%', '0–0.5%')
    """
    steps = 10 if high < 0.1 else 1
    return f"{math.floor(100 * steps * low) / steps:g}–{math.ceil(100 * steps * high) / steps:g}%"


def outcome_figures(outcomes: EstimatedOutcomes) -> Iterator[tuple[str, str, str]]:
    """The name of each, what to show for it, and how sure that is."""
    for key, (low, high) in outcomes.intervals.items():
        name, value = key.replace("_", " ").capitalize(), getattr(outcomes, key)
        if key == "spam_stopped" and not outcomes.has_spam:
            yield name, UNKNOWN, "no spam was seen"
        elif value is None:
            yield name, whole_range(low, high) if high - low < 0.95 else UNKNOWN, "too few labels"
        elif high - low > _WIDEST[key]:
            yield name, whole_range(low, high), f"best guess {percent(value)}"
        else:
            likely = f"likely {percent(low)} to {percent(high)}"
            yield name, percent(value), likely if low < high else "counted"
    if outcomes.median_wait is None:
        yield "Median wait", UNKNOWN, "no delivered ham waited"
    else:
        note = f"95th percentile {duration(outcomes.p95_wait)}; {outcomes.waited:,} waited"
        yield "Median wait", duration(outcomes.median_wait), note


def outcome_lines(outcomes: EstimatedOutcomes | None) -> Iterator[tuple[str, str]]:
    if outcomes:
        yield from ((name, f"{value} ({note})") for name, value, note in outcome_figures(outcomes))
        yield "Estimated for", outcome_basis(outcomes)


def outcome_basis(outcomes: EstimatedOutcomes) -> str:
    held = f", but for {outcomes.held:,} still held" * bool(outcomes.held)
    return (
        f"messages {outcomes.first:,} to {outcomes.last:,}{held}, from "
        f"{counted(outcomes.labels, 'label')}; late is over two hours"
    )
