"""Checks the arguments of `Filter`'s methods, and names the fault in one that cannot be used."""

from collections.abc import Iterable, Sequence
from typing import cast

from spamloop.errors import InputError
from spamloop.inert import MAX_ID_LENGTH
from spamloop.parsing import as_name
from spamloop.records import CATEGORIES, SCOPES, Category, Message, Scope
from spamloop.review.reports import without_prefix
from spamloop.storage.search import Wanted
from spamloop.stream.intake import Batch, as_list, checked_batch, checked_label, checked_strings
from spamloop.text.contacts.senders import canonical_sender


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


def wanted(
    search: str | None,
    category: Category | None,
    account: str | None,
    region: str | None,
    rule: int | None = None,
    *parties: str | None,
) -> Wanted:
    """`parties` are a sender and a host."""
    require_choice("category", category or "code", CATEGORIES)
    search, account, *others = (each and name(each) for each in (search, account, *parties))
    return Wanted(search, category, account, region, count(rule), *others)


def texts(given: Iterable[str]) -> Sequence[str]:
    return checked_strings(as_list(given, "texts"))


def examples(given: Iterable[str], labels: Iterable[str]) -> tuple[Sequence[str], list[str]]:
    checked, names = texts(given), [checked_label(label) for label in as_list(labels, "labels")]
    if not checked:
        raise InputError("There are no texts to train on. To use the stored ones, retrain.")
    if len(checked) != len(names):
        raise InputError(f"There are {len(checked):,} texts but {len(names):,} labels.")
    return checked, names


def scope(given: str | None) -> Scope | None:
    if given is not None:
        require_choice("scope", given, SCOPES)
    return cast(Scope | None, given)


def report(
    text: str, reporter: str | None, sender: str | None, region: str | None
) -> tuple[Batch, str | None]:
    """The forwarded text, and the reporter in canonical form."""
    given = checked_batch([Message(text, sender=sender)])
    (reporter,) = checked_strings([as_name(reporter or "")], "reporter", MAX_ID_LENGTH)
    batch = given._replace(texts=[without_prefix(given.texts[0])])
    return batch, canonical_sender(reporter, region) or None
