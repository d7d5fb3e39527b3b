"""Narrows a list of messages by a search, a category, a rule, or whom they come from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, or_, select

from spamloop.dialling import plan_of
from spamloop.records import ANY_DISGUISE, CATEGORIES, Category
from spamloop.storage import rows
from spamloop.storage.schema import messages, rule_hits
from spamloop.text.contacts.numbers import canonical_number
from spamloop.text.reader.batch import read_chunks
from spamloop.text.reader.tokens import SYMBOL
from spamloop.text.words import disguises, words

_m = messages.c
_FEWEST_DIGITS = 7
_BETWEEN_DIGITS = " -.()\u00a0"


class Wanted(NamedTuple):
    """`region` is that of numbers without a country code."""

    search: str | None = None
    category: Category | None = None
    account: str | None = None
    region: str | None = None
    rule: int | None = None
    sender: str | None = None
    host: str | None = None

    def conditions(
        self, connection: Connection, among: ColumnElement[bool]
    ) -> list[ColumnElement[bool]]:
        """A search reads the disguised texts of those `among`, so they should not be millions."""
        found = [_m.account == self.account] if self.account else []
        if self.rule:
            found.append(_m.seq.in_(select(rule_hits.c.seq).where(rule_hits.c.rule == self.rule)))
        if self.sender:
            found.append(_m.sender == self.sender)
        if self.host:
            found.append((" " + _m.contacts + " ").contains(f" host:{self.host} ", autoescape=True))
        if self.category:
            found.append(_m.category == CATEGORIES.index(self.category))
        if self.search:
            number = _national_digits(self.search, self.region)
            disguised = _disguised(connection, number or self.search, [among, *found])
            found.append(or_(*_as_written(self.search, number), rows.listed(_m.seq, disguised)))
        return found


def _as_written(search: str, number: str | None) -> Iterator[ColumnElement[bool]]:
    """Part of the text, sender, account or recipient, the start of a contact, or the whole id."""
    yield _m.id == search
    for column in (_m.text, _m.sender, _m.account, _m.recipient):
        yield rows.contains(column, search)
    for before in ":.":
        yield rows.contains(_m.contacts, before + search)
    if disguises([search])[0]:
        yield rows.contains(_m.text, " ".join(words(search)) or search)
    if number:
        for column in (_m.text, _m.sender, _m.recipient, _m.contacts):
            joined: ColumnElement[str] = column
            for character in _BETWEEN_DIGITS:
                joined = func.replace(joined, character, "")
            # The first test is much the quicker, and few pass it.
            yield column.like(f"%{'%'.join(number)}%") & joined.contains(number)


def _national_digits(search: str, region: str | None) -> str | None:
    """What all spellings of a phone number have in common.

    >>> {_national_digits(n, None) for n in ("+44 7700 900123", "07700-900123", "447700900123")}
    {'7700900123'}
    """
    number = canonical_number(search, region) or canonical_number("".join(words(search)), region)
    if not number or len(number) < _FEWEST_DIGITS:
        return None
    plan = plan_of(number[1:]) if number[0] == "+" else None
    return number.lstrip("+").removeprefix(plan.code if plan else "").lstrip("0") or None


def _disguised(
    connection: Connection, search: str, among: Sequence[ColumnElement[bool]]
) -> list[int]:
    """The messages that have a disguise, and that read as if they held `search`."""
    if not (sought := next(_as_read([search]))):
        return []
    query = select(_m.seq, _m.text).where(_m.flags.bitwise_and(ANY_DISGUISE) != 0, *among)
    found = connection.execute(query.where(_m.text.is_not(None))).all()
    read = _as_read([text for _, text in found])
    return [seq for (seq, _), letters in zip(found, read, strict=True) if sought in letters]


def _as_read(texts: Sequence[str]) -> Iterator[bytes]:
    """The letters of each text's words, as the model reads them."""
    for _, batch in read_chunks(texts):
        letters, width = batch.letters.tobytes(), batch.letters.itemsize
        tokens = [
            None if kind == SYMBOL else letters[width * start : width * (start + size)]
            for start, size, kind in batch.tokens[["start", "size", "kind"]].tolist()
        ]
        for first, end in zip(batch.bounds[:-1].tolist(), batch.bounds[1:].tolist(), strict=True):
            yield bytes(width).join(filter(None, tokens[first:end]))
