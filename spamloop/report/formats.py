"""How figures are written, alike in pages and terminals. What was not measured is a dash."""

import math
from collections.abc import Sequence

from spamloop.clock import DAY, HOUR, iso
from spamloop.inert import for_terminal

UNKNOWN = "–"
_EXCERPT_LENGTH = 320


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


def counted(count: float, noun: str) -> str:
    """
    >>> counted(1, "label"), counted(1200, "label")
    ('1 label', '1,200 labels')
    """
    return f"{number(count)} {noun}{'' if round(count) == 1 else 's'}"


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

    >>> whole_range(0.396, 0.971)
    '39–98%'
    """
    return f"{math.floor(100 * low)}–{math.ceil(100 * high)}%"
