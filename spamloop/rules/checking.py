"""Turns a rule as a person wrote it into its stored form, or refuses it with the reason."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from string import punctuation
from typing import Any

from spamloop.clock import DAY, HOUR, WEEK
from spamloop.errors import InputError
from spamloop.inert import MAX_ID_LENGTH, clean
from spamloop.parsing import YEAR_5000, as_name, seconds
from spamloop.rule import ACTIONS, CONDITIONS, Rule
from spamloop.rules.domains import checked_domain
from spamloop.stream.rules import fold
from spamloop.text.contacts.numbers import canonical_number
from spamloop.text.contacts.senders import address_of, canonical_sender, is_too_short

Expiry = float | str | datetime | timedelta | None

FIELDS = ("action", *CONDITIONS, "per_hour", "expires", "note")
UNSTORED_ID = 2**62

_LONGEST_VALUE, _LONGEST_NUMBER = 2_000, 18
# Digits, and perhaps marks for whatever digits follow.
_PREFIX = re.compile(r"(\(?\+?[0-9][0-9 ().-]*)([*%?#x][*%?#x .-]*)?")
_MAIL_DOMAIN = re.compile(r"\*?@(?:\*\.)?([^@]+)")
_PATTERN = re.compile(r"[*\\]|^[%^]|[a-z]%$|\$$|^/.+/$|\[\w-\w|\d[?x]+\d|\w\|\w")
_SEVERAL = re.compile(
    r"[0-9]{5} ?[,;/]|[,;] ?\+?[0-9]{5}|[0-9]{7} ?(?:-|to|\.\.)? ?\+[0-9]|@.*[,; ].*@"
)
_NUMBER_AND_MORE = re.compile(r"\+[0-9][0-9 ().-]{6,}[^0-9@<>]*$")
_AS_FLOAT = re.compile(r"(?<=\d{5})\.0$")
_ROUNDED = re.compile(r"\d[.,]\d+e\+?\d+")
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([mhdw])")
_UNIT_SECONDS = {"m": 60, "h": HOUR, "d": DAY, "w": WEEK}


def checked_rule(given: Mapping[str, Any], region: str | None, now: float) -> Rule:
    """`given` has an action, conditions and perhaps `per_hour`, `expires` and `note`."""
    if unknown := [repr(str(name)[:40]) for name in given if name not in FIELDS]:
        raise InputError(f"A rule has no {' or '.join(unknown[:5])}, only {', '.join(FIELDS)}.")
    action = str(given.get("action")).strip().lower().replace("-", "_")
    if action not in ACTIONS:
        raise InputError(f"A rule's action is one of {', '.join(ACTIONS)}; not {action[:40]!r}.")
    kinds = (kind for kind in CONDITIONS if given.get(kind) is not None)
    fields: dict[str, Any] = {kind: _condition(kind, given[kind], region) for kind in kinds}
    if not fields:
        raise InputError(f"A rule needs at least one of {', '.join(CONDITIONS)}.")
    note, per_hour = _string("note", given.get("note") or "") or None, given.get("per_hour")
    if action != "limit" and per_hour is not None:
        raise InputError(f"per_hour goes with the action limit, not with {action}.")
    if action == "limit" and not re.fullmatch("[1-9][0-9]{0,8}", str(per_hour).strip()):
        raise InputError("A limit needs per_hour: a whole number of messages, from 1.")
    fields |= {"per_hour": per_hour and int(per_hour), "expires": expiry(given.get("expires"), now)}
    return Rule(UNSTORED_ID, action, note=note, **fields)


def expiry(expires: Expiry, now: float) -> float | None:
    """
    >>> expiry("2h", 100.0), expiry("1970-01-02", 100.0), expiry(timedelta(minutes=1), 100.0)
    (7300.0, 86400.0, 160.0)
    """
    if expires is None or expires == "":
        return None
    moment = None
    if isinstance(expires, timedelta):
        moment = now + expires.total_seconds()
    elif duration := _DURATION.fullmatch(str(expires).strip().lower()):
        moment = now + float(duration[1]) * _UNIT_SECONDS[duration[2]]
    else:
        with suppress(InputError):
            moment = seconds(expires)
    if moment is None or not now < moment < YEAR_5000:
        raise InputError(
            "A rule expires at a time still to come, such as 2040-01-31T09:30 or seconds since "
            "1970, or after a while, such as 30m, 12h, 7d or 2w."
        )
    return moment


def _condition(kind: str, given: object, region: str | None) -> str:
    value = _string(kind, as_name(given))
    if not fold(value):
        raise InputError(f"The rule's {kind} is empty. Give one, or leave it out.")
    if kind == "domain":
        return checked_domain(value)
    if kind != "contains" and len(value) > MAX_ID_LENGTH:
        raise InputError(f"No message's {kind} is longer than {MAX_ID_LENGTH} characters.")
    return value if kind in ("contains", "account") else _party(kind, fold(value), region)


def _party(kind: str, value: str, region: str | None) -> str:
    """A sender, number or recipient: a whole one, a prefix, or all of an e-mail domain.

    >>> [_party("sender", s, None) for s in ("+1 (202) 555-xxxx", "@junk.example", "loan*")]
    ['+1202555*', '*@junk.example', 'loan*']
    """
    shown, value = repr(value[:40]), _AS_FLOAT.sub("", value.removeprefix("tel:"))
    canonical = canonical_sender(value, region)
    if number := _PREFIX.fullmatch(value):
        digits = re.sub("^00", "+", re.sub(r"\(0\)|[^+0-9]", "", number[1]))
        is_whole = not is_too_short(digits) and len(digits) <= _LONGEST_NUMBER
        if number[2] or (kind == "recipient" and not (is_whole and canonical[0] == "+")):
            return f"{digits}*"
        if not is_whole:
            raise InputError(
                f"{shown} is not a whole phone number. For all that start so, write {digits}*."
            )
    if _ROUNDED.fullmatch(value):
        raise InputError(f"A spreadsheet has rounded {shown}. Save its column as text.")
    if _SEVERAL.search(value):
        raise InputError(f"{shown} is more than one {kind}. Give each a rule, or use a prefix.")
    needs_number = kind == "number" or (kind == "recipient" and "@" not in value)
    if (needs_number or _NUMBER_AND_MORE.match(value)) and not canonical_number(canonical, region):
        raise InputError(f"{shown} is not a phone number, a short code or a prefix such as +1202*.")
    if domain := _MAIL_DOMAIN.fullmatch(value):
        return f"*@{checked_domain(domain[1])}"
    is_pattern = _PATTERN.search(value.removesuffix("*")) or value.endswith(".*")
    if is_pattern or not value.strip(punctuation):
        raise InputError(
            f"{shown} is a pattern that no {kind} would match. Give a whole one, "
            "a prefix such as +1202555* or LOAN*, or a domain such as *@junk.example."
        )
    return address_of(canonical, region) if "<" in value else canonical


def _string(what: str, value: object) -> str:
    if not isinstance(value, str) or len(value) > _LONGEST_VALUE:
        raise InputError(f"A rule's {what} is one string of up to {_LONGEST_VALUE:,} characters.")
    return clean(value).strip()
