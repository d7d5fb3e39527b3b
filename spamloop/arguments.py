"""Checks the arguments of `Filter`'s methods, and names the fault in one that cannot be used."""

from collections.abc import Iterable, Sequence

from spamloop.errors import InputError
from spamloop.inert import MAX_ID_LENGTH
from spamloop.parsing import as_name
from spamloop.records import CATEGORIES, Category, Message
from spamloop.review.report_matching import Forwarded, read_forwarded
from spamloop.stream.intake import as_list, checked_batch, checked_label, checked_strings


def name(value: str) -> str:
    return checked_strings([value], "name or search", MAX_ID_LENGTH)[0]


def count(value: int | None) -> int | None:
    if value is not None and not 0 <= value < 2**63:
        raise InputError(f"A limit, offset or cursor is from 0 to 2^63 - 1, not {value}.")
    return None if value is None else int(value)


def require_choice(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"The {what} is one of {', '.join(choices)}; not {value!r}.")


def category_number(category: Category) -> int:
    require_choice("category", category, CATEGORIES)
    return CATEGORIES.index(category)


def texts(given: Iterable[str]) -> Sequence[str]:
    return checked_strings(as_list(given, "texts"))


def examples(given: Iterable[str], labels: Iterable[str]) -> tuple[Sequence[str], list[str]]:
    checked, names = texts(given), [checked_label(label) for label in as_list(labels, "labels")]
    if not checked:
        raise InputError("There are no texts to train on. To use the stored ones, retrain.")
    if len(checked) != len(names):
        raise InputError(f"There are {len(checked):,} texts but {len(names):,} labels.")
    return checked, names


def report(text: str, reporter: str | None, sender: str | None, region: str | None) -> Forwarded:
    given = checked_batch([Message(text, sender=sender)])
    (reporter,) = checked_strings([as_name(reporter or "")], "reporter", MAX_ID_LENGTH)
    return read_forwarded(given.texts[0], reporter, given.senders[0], region)
