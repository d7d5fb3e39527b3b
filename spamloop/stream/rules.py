"""Finds the rules that match each message of a batch, from a snapshot kept in memory."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from spamloop.model.contacts import canonical_number, canonical_sender
from spamloop.model.contacts.hosts import canonical_host, parents
from spamloop.model.reader import characters, tokens
from spamloop.rule import CONDITIONS
from spamloop.storage import ledger, rules
from spamloop.storage.database import Connection, Database
from spamloop.stream.policy import RuleMatches
from spamloop.stream.read import ReadBatch

_T = TypeVar("_T")
_LONG_NUMBER = re.compile(r"\+?\d(?:[ ().-]{0,2}\d){6,16}")
_SEPARATORS = str.maketrans("", "", " ().-")
# Every spelling of a number ends in the same few digits.
_TAIL = 6


class Entry(NamedTuple):
    """`keys` are the conditions, such as "domain:bad.example". It is filed under the first."""

    id: int
    action: str
    expires: float | None
    keys: tuple[str, ...]


class Matched(NamedTuple):
    """`hits` is the number of messages that each rule matched."""

    rules: RuleMatches | None
    hits: Counter[int]


class RuleSet:
    """The rules as of `change`. It is never altered, so threads may share it."""

    def __init__(self, region: str | None) -> None:
        self.change, self._region = 0, region
        self._filed: dict[str, tuple[Entry, ...]] = {}
        # For each kind of condition, the keys that rules use or have used.
        self._used: dict[str, frozenset[str]] = dict.fromkeys(CONDITIONS, frozenset())
        self._tails: frozenset[str] = frozenset()

    def updated(self, changed: Iterable[Sequence[Any]], change: int) -> "RuleSet":
        """A copy with these rows of `storage.rules.changed_since` added or taken out."""
        new = RuleSet(self._region)
        new.change, new._filed = change, self._filed.copy()
        added: dict[str, list[str]] = defaultdict(list)
        for id, action, expires, removed, *values in changed:
            keys = self.keys(values)
            entries = tuple(entry for entry in new._filed.pop(keys[0], ()) if entry.id != id)
            if not removed:
                entries += (Entry(id, action, expires, keys),)
                for key in keys:
                    added[key.partition(":")[0]].append(key)
            if entries:
                new._filed[keys[0]] = entries
        new._used = self._used | {kind: self._used[kind].union(added[kind]) for kind in added}
        new._tails = self._tails.union(key[-_TAIL:] for key in added["number"])
        return new

    def keys(self, values: Sequence[str | None]) -> tuple[str, ...]:
        """`values` has one for each of `CONDITIONS`."""
        pairs = zip(CONDITIONS, values, strict=True)
        return tuple(f"{kind}:{self._compared(kind, value)}" for kind, value in pairs if value)

    def same(self, action: str, keys: tuple[str, ...]) -> Entry | None:
        filed = self._filed.get(keys[0], ())
        return next((e for e in filed if (e.action, e.keys) == (action, keys)), None)

    def match(
        self,
        texts: Sequence[str],
        senders: Sequence[str],
        accounts: Sequence[str | None],
        contacts: Sequence[str],
        now: float,
    ) -> Matched:
        """`senders` and `contacts` are canonical. Of several rules with one action, the oldest."""
        hits: Counter[int] = Counter()
        if not self._filed:
            return Matched(None, hits)
        met: dict[int, set[str]] = defaultdict(set)
        for row, keys in self._conditions_met(texts, senders, accounts, contacts):
            met[row].update(keys)
        ids = {action: np.zeros(len(texts), np.int64) for action in RuleMatches._fields}
        rows_by_keys: dict[frozenset[str], list[int]] = defaultdict(list)
        for row, keys in met.items():
            rows_by_keys[frozenset(keys)].append(row)
        for keys, rows in rows_by_keys.items():
            for entry in sorted(
                (e for key in keys for e in self._filed.get(key, ())), reverse=True
            ):
                if keys.issuperset(entry.keys) and (entry.expires is None or now < entry.expires):
                    ids[entry.action][rows] = entry.id
                    hits[entry.id] += len(rows)
        return Matched(RuleMatches(**ids) if hits else None, hits)

    def match_batch(self, read: ReadBatch, now: float) -> Matched:
        return self.match(read.batch.texts, read.senders, read.batch.accounts, read.contacts, now)

    def _conditions_met(
        self,
        texts: Sequence[str],
        senders: Sequence[str],
        accounts: Sequence[str | None],
        contacts: Sequence[str],
    ) -> Iterator[tuple[int, Iterable[str]]]:
        used = self._used
        if used["domain"] or used["number"]:
            yield from self._rows(contacts, _contact_keys)
        if used["domain"] or used["number"] or used["sender"]:
            yield from self._rows(senders, _sender_keys)
        if used["number"]:
            yield from self._rows(texts, self._number_keys)
        if used["account"]:
            yield from self._rows(accounts, lambda account: [f"account:{account}"])
        if used["contains"]:
            folded = list(map(fold, texts))
            joined = "\n".join(folded)
            for key in used["contains"]:
                if (phrase := key.partition(":")[2]) in joined:
                    yield from ((row, [key]) for row, text in enumerate(folded) if phrase in text)

    def _rows(
        self, column: Sequence[_T | None], keys_of: Callable[[_T], Iterable[str]]
    ) -> list[tuple[int, list[str]]]:
        """The rows whose value meets a condition. Each distinct value is looked at once."""
        used, met = self._used, dict[_T | None, list[str]]()
        for value in filter(None, set(column)):
            if keys := [key for key in keys_of(value) if key in used[key[: key.index(":")]]]:
                met[value] = keys
        return (
            [(row, met[value]) for row, value in enumerate(column) if value in met] if met else []
        )

    def _number_keys(self, text: str) -> Iterator[str]:
        """A rule's number counts even where it reads like a reference, and so is no contact."""
        for written in _LONG_NUMBER.findall(text):
            if written.translate(_SEPARATORS)[-_TAIL:] in self._tails:
                yield f"number:{canonical_number(written, self._region)}"

    def _compared(self, kind: str, value: str) -> str:
        # A national number may have been stored before the region was set.
        if kind in ("number", "sender") and value[0] != "+":
            return canonical_sender(value, self._region)
        return fold(value) if kind == "contains" else value


class ActiveRules:
    """The latest snapshot. Only the rules that changed are read again."""

    def __init__(self, database: Database, region: str | None) -> None:
        self._database, self._region = database, region
        self.loaded = RuleSet(region)

    def current(self) -> RuleSet:
        with self._database.read() as connection:
            return self.catch_up(connection)

    def catch_up(self, connection: Connection) -> RuleSet:
        # Read before the ledger, so that another thread cannot put it ahead of `change`.
        known = self.loaded
        change = ledger.read(connection).last_rule_change
        if change < known.change:  # A backup was restored.
            known = RuleSet(self._region)
        if change != known.change:
            known = known.updated(rules.changed_since(connection, known.change), change)
        self.loaded = known
        return known


def fold(text: str) -> str:
    r"""Without case, styling or invisible characters, and with single spaces.

    >>> fold("ＦＲ\u200bEE\n  Gift")
    'free gift'
    """
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text.translate(_VISIBLE))
    return " ".join(text.casefold().split())


class _Visible(dict[int, int | None]):
    """A table for `str.translate` that drops the characters that show nothing."""

    def __missing__(self, code: int) -> int | None:
        kind = characters.describe(chr(code)).kind
        hidden = kind == tokens.HIDDEN or code == ord("\ufe0f")
        return self.setdefault(code, None if hidden else ord(" ") if kind == tokens.SPACE else code)


_VISIBLE = _Visible()


def _contact_keys(contacts: str) -> Iterator[str]:
    for contact in contacts.split():
        kind, _, value = contact.partition(":")
        if kind == "host":
            host, slash, _ = value.partition("/")
            if slash:
                yield f"domain:{value}"
            yield from (f"domain:{parent}" for parent in parents(host))
        elif kind in ("number", "short"):
            yield f"number:{value}"


def _sender_keys(sender: str) -> list[str]:
    hosts = parents(canonical_host(sender.rpartition("@")[2])) if "@" in sender else []
    return [f"sender:{sender}", f"number:{sender}", *(f"domain:{host}" for host in hosts)]
