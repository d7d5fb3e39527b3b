"""When a message was sent. A time that cannot be read is left out; the message never is."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial

import polars as pl
from dateutil import parser

from spamloop.files.file import File, mapped
from spamloop.parsing import seconds

_DAY_AND_MONTH = re.compile(r"(?<![\d./:-])(\d\d?)([./-])(\d\d?)\2\d")
_CLOCK = (
    r"(?s)^(?<hour>(?:.*?[ T])?[0-9]{1,2}):(?<minutes>[0-5][0-9])"
    r":(?<seconds>[0-5][0-9](?:\.[0-9]+)?)(?<rest>.*)"
)
_DAY_NUMBER = re.compile(r"\d{1,5}(\.\d+)?")
_SPREADSHEET_EPOCH = 25_569  # the day number of 1970-01-01
# The names that e-mail dates allow. Most others stand for several zones.
_ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def times(entries: pl.DataFrame, file: File) -> pl.Series:
    """Parsing is slow, so each hour is parsed once, and the minutes and seconds are added."""
    cell, part = pl.col.time.str.strip_chars().str.head(100), pl.col.parts.struct.field
    hours, past = entries.with_columns(parts=cell.str.extract_groups(_CLOCK)).select(
        pl.coalesce(part("hour") + ":00:00" + part("rest"), cell),
        (60 * part("minutes").cast(float) + part("seconds").cast(float)).fill_null(0).alias("past"),
    )
    if file.day_first is None:  # one 31/01 settles what 01/02 means
        dates = filter(None, map(_DAY_AND_MONTH.search, hours.unique()))
        orders = {int(date[1]) > 12 for date in dates if max(int(date[1]), int(date[3])) > 12}
        file.day_first = orders.pop() if len(orders) == 1 else None
    found = mapped(hours, partial(_seconds, day_first=file.day_first), pl.Float64) + past
    file.note_first(
        entries.filter((hours != "") & found.is_null()),
        "times that are unreadable or ambiguous, {}, are left out. "
        "Write them as 2026-01-31 09:30, or give --day-first/--month-first.",
    )
    return found


def time_for_id(cell: str) -> float | str:
    """The same in every file, whatever its other dates say of day and month."""
    moment = _seconds(cell.strip()[:100], True)
    return cell.strip() if moment is None else moment


@lru_cache(maxsize=1024)
def _seconds(cell: str, day_first: bool | None) -> float | None:
    if _DAY_NUMBER.fullmatch(cell):
        return seconds(round((float(cell) - _SPREADSHEET_EPOCH) * 86_400, 3))
    with suppress(ValueError):
        return seconds(cell)  # Unix time and ISO 8601, as everywhere else
    date = _DAY_AND_MONTH.search(cell)
    if date and day_first is None:
        if date[2] != "." and int(date[1]) != int(date[3]) and max(int(date[1]), int(date[3])) < 13:
            return None
        day_first = date[2] == "."
    # dateutil takes GMT+1 for an hour west. A time without a date falls before 1970.
    cell = re.sub("(GMT|UTC)(?=[+-])", "", cell)
    with suppress(ValueError, ArithmeticError, KeyError):
        order = bool(date and day_first)
        return seconds(parser.parse(cell, default=datetime.min, dayfirst=order, tzinfos=_offset))
    return None


def _offset(zone: str | None, given: int | None) -> int:
    return given if given is not None else 3600 * _ZONES[zone] if zone else 0
