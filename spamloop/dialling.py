"""From digits as they are dialled to E.164, by a table that does not change.

Keys of numbers are stored, so they cannot follow a library whose every release knows other ranges.
"""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple


class NumberingPlan(NamedTuple):
    """A region's numbering plan. The prefixes, `shape` and the narrower `in_use` are patterns."""

    code: str
    exit_prefix: str
    trunk_prefix: str
    replacement: str
    lengths: tuple[int, ...]
    shape: str
    in_use: str

    def without_trunk_prefix(self, digits: str) -> str:
        if not (prefix := re.match(self.trunk_prefix, digits)):
            return digits
        # Some plans put back a part of it, as Argentina's does with the area code.
        kept = prefix.expand(self.replacement) if prefix.lastindex else ""
        rest = kept + digits[prefix.end() :]
        if re.fullmatch(self.shape, digits) and not re.fullmatch(self.shape, rest):
            return digits
        return rest if len(rest) in self.lengths or len(rest) > max(self.lengths) else digits


@cache
def plans() -> dict[str, NumberingPlan]:
    """By region, such as "GB", and by country code, such as "44"."""
    found: dict[str, NumberingPlan] = {}
    for line in Path(__file__).with_suffix(".tsv").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            region, code, abroad, trunk, kept, lengths, shape, in_use = line.split("\t")
            plan = NumberingPlan(
                code, abroad, trunk, kept, tuple(map(int, lengths.split())), shape, in_use
            )
            found.setdefault(code, plan)
            found.setdefault(region or code, plan)
    return found


def plan_of(international: str) -> NumberingPlan | None:
    """The plan of the country code that these digits begin with."""
    return next(filter(None, (plans().get(international[:size]) for size in (1, 2, 3))), None)


def e164(digits: str, region: str | None = None) -> str | None:
    """As dialled in `region`, or else with a country code. None if no number has that length.

    >>> e164("07700900123", "GB"), e164("011447700900123", "US"), e164("4407700900123")
    ('+447700900123', '+447700900123', '+447700900123')
    """
    if region is None:
        if not (plan := plan_of(digits)):
            return None
        digits = digits.removeprefix(plan.code)
    else:
        plan = plans()[region]
        if abroad := re.fullmatch(rf"(?>{plan.exit_prefix})([1-9]\d*)", digits):
            return e164(abroad[abroad.re.groups])
        national = plan.without_trunk_prefix(digits.removeprefix(plan.code))
        fits = re.fullmatch(plan.shape, national) and not re.fullmatch(plan.shape, digits)
        if digits.startswith(plan.code) and (fits or len(digits) > max(plan.lengths)):
            digits = national
    digits = plan.without_trunk_prefix(digits)
    return f"+{plan.code}{digits}" if len(digits) in plans()[plan.code].lengths else None
