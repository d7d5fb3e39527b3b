"""Checks and cleans what callers hand in, once, before anything is stored."""

from collections.abc import Iterable, Sequence
from itertools import filterfalse, repeat
from operator import contains, itemgetter
from typing import Any, NamedTuple

from spamloop.errors import InputError
from spamloop.inert import MAX_ID_LENGTH, MAX_TEXT_LENGTH, clean, runs_of
from spamloop.parsing import YEAR_5000, as_name, seconds
from spamloop.records import Message

# Other writers get a turn between transactions of this size. One HTTP request always fits.
MOST_MESSAGES, MOST_CHARACTERS = 10_000, 8 << 20


class Batch(NamedTuple):
    """Messages column by column."""

    texts: Sequence[str]
    ids: Sequence[str | None]
    senders: Sequence[str | None]
    sent_at: Sequence[float | None]
    accounts: Sequence[str | None]
    recipients: Sequence[str | None]

    def take(self, rows: Sequence[int]) -> "Batch":
        columns: list[Any] = [[column[row] for row in rows] for column in self]
        return Batch(*columns)


def transactions(texts: Sequence[str]) -> list[range]:
    return list(runs_of(texts, MOST_MESSAGES, MOST_CHARACTERS))


def as_list(values: Iterable[Any], what: str) -> list[Any]:
    if isinstance(values, str | bytes | Message):
        raise InputError(f"Expected a list of {what}, not a single one. Put it in a list.")
    return values if isinstance(values, list) else list(values)


def checked_strings(
    values: Sequence[Any], what: str = "text", longest: int = MAX_TEXT_LENGTH
) -> Sequence[str]:
    try:
        beyond_ascii = "".join(filterfalse(str.isascii, values))
    except TypeError:
        row, value = next((i, v) for i, v in enumerate(values) if not isinstance(v, str))
        raise InputError(
            f"The {what} at position {row} is {type(value).__name__}, not a string."
        ) from None
    if max(map(len, values), default=0) > longest:
        row = next(i for i, value in enumerate(values) if len(value) > longest)
        raise InputError(
            f"The {what} at position {row} has {len(values[row]):,} characters; "
            f"the limit is {longest:,}."
        )
    if any(map(contains, values, repeat("\x00"))) or not _is_unicode(beyond_ascii):
        return [clean(value) for value in values]
    return values


def checked_batch(messages: Sequence[Message]) -> Batch:
    if not all(issubclass(kind, Message) for kind in set(map(type, messages))):
        raise InputError("Expected Message objects. Wrap each text: Message(text=...).")
    texts, ids, senders, sent_at, accounts, recipients = (
        list(map(itemgetter(n), messages)) for n in range(6)
    )
    times = sent_at if is_empty(sent_at) else _checked_times(sent_at)
    return Batch(
        checked_strings(texts),
        _optional_strings(ids, "id"),
        _optional_strings(senders, "sender"),
        times,
        _optional_strings(accounts, "account"),
        _optional_strings(recipients, "recipient"),
    )


def checked_label(label: object) -> str:
    name = label.strip().lower() if isinstance(label, str) else None
    if name not in ("ham", "spam"):
        # A long "label" is probably a text, and texts stay out of errors.
        shown = repr(label) if len(repr(label)) <= 20 else "that"
        raise InputError(f'A label is "ham" or "spam", not {shown}.')
    return str(name)


def is_empty(column: Sequence[object]) -> bool:
    return column[0] is None and column.count(None) == len(column)


def _optional_strings(values: Sequence[Any], what: str) -> Sequence[str | None]:
    if is_empty(values):
        return values
    if set(map(type, values)) != {str}:
        values = ["" if v is None else as_name(v) for v in values]
    checked = checked_strings(values, what, MAX_ID_LENGTH)
    return checked if all(checked) else [value or None for value in checked]


def _checked_times(times: Sequence[Any]) -> Sequence[float | None]:
    return [t if type(t) is float and 0 <= t < YEAR_5000 else seconds(t) for t in times]


def _is_unicode(text: str) -> bool:
    """False if it has a surrogate."""
    try:
        text.encode("utf-32")
    except UnicodeEncodeError:
        return False
    return True
