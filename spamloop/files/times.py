"""When a message was sent. A time that cannot be read is left out; the message never is."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from spamloop.files.reading import FileReading

_NUMERIC_DATE = re.compile(r"(\d{1,4})([./-])(\d{1,2})\2(\d{1,4})(?!\d)")
_CLOCK = re.compile(r"(?:[ ,T]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?)?", re.I)
_WITH_MONTH_NAME = ("%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y")
_SPREADSHEET_EPOCH = 25_569  # the day number of 1970-01-01
_DAY = 86_400
_YEAR_5000 = 95e9


def _order_shown(cells: list[str]) -> bool | None:
    """Whether days come first. One 31/01 settles what 01/02 means."""
    dates = (_NUMERIC_DATE.match(cell) for cell in cells if not cell[:4].isdecimal())
    pairs = [(int(date[1]), int(date[3])) for date in dates if date]
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


class Times:
    """Reads one file's time column. Times without a zone are UTC."""

    def __init__(self, reading: FileReading) -> None:
        self._reading = reading
        self._day_first = reading.options.day_first

    def parse(self, lines: Sequence[int], cells: list[str]) -> list[float | None]:
        if not any(cells):
            return [None] * len(cells)
        if self._day_first is None:
            self._day_first = _order_shown(cells)
        pairs = zip(lines, cells, strict=True)
        return [self._parse(line, cell) if cell else None for line, cell in pairs]

    def _parse(self, line: int, cell: str) -> float | None:
        try:
            return self._seconds(cell.strip())
        except (ValueError, OverflowError):
            self._reading.note_once(
                "time",
                f"times that are unreadable or ambiguous, first on {self._reading.unit} {line}, "
                "are left out. Write them as 2026-01-31 09:30, or give --day-first/--month-first.",
            )
            return None

    def _seconds(self, cell: str) -> float:
        if cell.replace(".", "", 1).isdecimal() and not re.fullmatch(r"\d{8}", cell):
            number = float(cell[:30])
            if number < 100_000:
                return (number - _SPREADSHEET_EPOCH) * _DAY
            while number > _YEAR_5000:  # milliseconds, microseconds or nanoseconds
                number /= 1000
            return number
        try:
            moment = datetime.fromisoformat(cell)
        except ValueError:
            moment = self._spelled(cell[:100])
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        if not 0 <= seconds < _YEAR_5000:
            raise ValueError(cell)
        return seconds

    def _spelled(self, cell: str) -> datetime:
        date = re.match(r".*?\d{4}\b", cell) if cell[:6].strip("0123456789./- ") else None
        date = date or _NUMERIC_DATE.match(cell)
        clock = _CLOCK.fullmatch(cell, date.end()) if date else None
        if not date or not clock:
            return parsedate_to_datetime(cell)
        hour = int(clock[1] or 0)
        if clock[4]:
            hour = hour % 12 + 12 * (clock[4].lower() == "pm")
        return self._day(date[0]).replace(
            hour=hour, minute=int(clock[2] or 0), second=int(float(clock[3] or 0))
        )

    def _day(self, text: str) -> datetime:
        date = _NUMERIC_DATE.fullmatch(text)
        if not date:
            for form in _WITH_MONTH_NAME:
                with suppress(ValueError):
                    return datetime.strptime(text, form)
            raise ValueError(text)
        first, second, last = int(date[1]), int(date[3]), int(date[4])
        if len(date[1]) == 4:
            return datetime(first, second, last)
        day_first = True if self._day_first is None and date[2] == "." else self._day_first
        if day_first is None and first != second:
            raise ValueError(text)
        day, month = (first, second) if day_first else (second, first)
        return datetime(last + 2000 * (last < 100), month, day)
