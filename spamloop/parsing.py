"""The one parser of a message's fields, for HTTP, NATS, files and the library."""

import math
import re
from calendar import isleap, monthrange
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from numbers import Integral, Real
from typing import Annotated, Any, NotRequired

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from spamloop.clock import DAY
from spamloop.errors import InputError
from spamloop.inert import MAX_ID_LENGTH, MAX_TEXT_LENGTH, clean
from spamloop.records import Message

TimeRange = tuple[float | None, float | None]

_YEAR_1973, YEAR_5000 = 95e6, 95e9
_DATE = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_NOT_A_TIME = "sent_at must be seconds since 1970 or ISO 8601, such as 2026-01-31T09:30:00Z."


def seconds(moment: object) -> float | None:
    """Seconds since 1970, from Unix time in any usual unit, ISO 8601 or a datetime.

    A time without a zone is UTC. One before 1970, such as -1 for "unknown", is no time.

    >>> seconds("1970-01-02T01:00+01:00"), seconds(1_700_000_000_500), seconds("60"), seconds(-1)
    (86400.0, 1700000000.5, 60.0, None)
    """
    if moment is None or moment == "":
        return None
    if isinstance(moment, (int, float)) and 0 <= moment < YEAR_5000:
        return float(moment)
    try:
        if isinstance(moment, str):
            moment = _number_or_date(moment.strip())
        if isinstance(moment, datetime):
            number = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
            return number if 0 <= number < YEAR_5000 else None
        if isinstance(moment, Real) and math.isfinite(moment):
            scaled = (float(moment) / unit for unit in (1, 1e3, 1e6, 1e9))
            return next((number for number in scaled if 0 <= number < YEAR_5000), None)
    except (ValueError, OverflowError):
        pass
    raise InputError(_NOT_A_TIME)


def period(
    since: str | None, until: str | None, names: tuple[str, str] = ("From", "Up to")
) -> TimeRange:
    """As people type one. Either end may be empty. It runs up to the start of `until`, but the
    same year, month or day at both ends means all of it.

    >>> period("1971", ""), period("1970-01-02", "1970-01-02"), period("1970-02", "1970-02")
    ((31536000.0, None), (86400.0, 172800.0), (2678400.0, 5097600.0))
    """
    (start, _), (end, after) = map(_span, ((since or "").strip(), (until or "").strip()), names)
    if start is not None and end is not None and start >= end:
        if after is None or after <= start:
            raise InputError("The period ends before it starts. Make its second time the later.")
        return start, after
    return start, end


def _span(text: str, name: str) -> TimeRange:
    """The time that it names and, for a year, a month or a day, the end of that."""
    if not text:
        return None, None
    with suppress(ValueError, InputError):
        if not (date := _DATE.fullmatch(text)):
            # A smaller number is a slip, and would be read as 1970.
            if (moment := seconds(text)) is not None and not 0 < moment < _YEAR_1973:
                return moment, None
        elif (year := int(date[1])) >= 1970:
            month, day = int(date[2] or 1), int(date[3] or 1)
            start = datetime(year, month, day, tzinfo=UTC).timestamp()
            days = 1 if date[3] else monthrange(year, month)[1] if date[2] else 365 + isleap(year)
            return start, start + days * DAY
    raise InputError(f"{name} takes a time such as 2040, 2040-01-31 or 2040-01-31T09:30, in UTC.")


def _number_or_date(text: str) -> float | datetime:
    if ":" not in text and not _COMPACT_DATE.fullmatch(text):
        with suppress(ValueError):
            return float(text)
    return datetime.fromisoformat(text)


def as_name(value: Any) -> Any:
    """An id or a phone number may come as an integer."""
    return str(value) if isinstance(value, Integral) else value


def _cleaned(value: object) -> object:
    return clean(value) if isinstance(value, str) else value


def _name(value: object) -> object:
    return clean(value) if isinstance(value, str) else as_name(value)


def _party(value: object) -> str | None:
    """An account or a recipient. Gateways also put lists and objects under those names: these
    are left out, and the message is kept."""
    name = _name(value)
    return name if isinstance(name, str) and 0 < len(name) <= MAX_ID_LENGTH else None


Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), BeforeValidator(_cleaned)]
Name = Annotated[str, Field(max_length=MAX_ID_LENGTH), BeforeValidator(_name)]
Party = Annotated[str | None, BeforeValidator(_party)]
_TIME = Field(description="Seconds since 1970, or ISO 8601.")
Time = Annotated[float | str | None, _TIME, BeforeValidator(seconds)]


class NewMessage(TypedDict):
    text: Text
    id: NotRequired[Name | None]
    sender: NotRequired[Name | None]
    sent_at: NotRequired[Time]
    account: NotRequired[Party]
    recipient: NotRequired[Party]


_validated = TypeAdapter(NewMessage).validator.validate_python


def parse_message(fields: Mapping[str, object]) -> Message:
    """Fields with other names are ignored. An error names the field, and never quotes it."""
    try:
        return as_message(_validated(fields))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None


def as_message(fields: NewMessage) -> Message:
    return Message(**fields)  # type: ignore[arg-type]  # `seconds` has made the time a number
