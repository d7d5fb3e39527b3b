"""Finds the rules that match each message of a batch, from a snapshot kept in memory."""

import re
import unicodedata
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from ahocorasick_rs import BytesAhoCorasick

from spamloop.rule import CONDITIONS
from spamloop.storage import ledger, rules
from spamloop.storage.database import Connection, Database
from spamloop.stream.decide import RuleMatches
from spamloop.stream.read import ReadBatch
from spamloop.text.contacts import canonical_number, canonical_sender
from spamloop.text.contacts.hosts import canonical_host, parents
from spamloop.text.reader import characters, tokens

_LONG_NUMBER = re.compile(r"[+0-9](?:[ ().-]{0,2}[0-9]){6,17}")
_SEPARATORS = str.maketrans("", "", " ().-")
# NUL is kept to part the texts, which never hold one.
_NOT_DIGITS = bytes(set(range(1, 256)) - set(b"0123456789"))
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
        # For each kind of condition, the values that rules use or have used.
        self._used: dict[str, frozenset[str]] = dict.fromkeys(CONDITIONS, frozenset())
        self._tails = self._phrases = _searcher([])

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
                    kind, _, value = key.partition(":")
                    added[kind].append(value)
            if entries:
                new._filed[keys[0]] = entries
        new._used = self._used | {kind: self._used[kind].union(added[kind]) for kind in added}
        tails = (number[-_TAIL:] for number in new._used["number"] if len(number) >= _TAIL)
        new._tails = _searcher(tails) if added["number"] else self._tails
        new._phrases = _searcher(new._used["contains"]) if added["contains"] else self._phrases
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
        """Sets and joined texts are sifted first, since few messages meet any condition."""
        used = self._used
        if used["domain"] or used["number"]:
            yield from _rows(contacts, self._contacts_met(contacts))
        if used["domain"] or used["number"] or used["sender"]:
            listed = {*used["sender"].intersection(senders), *used["number"].intersection(senders)}
            if "@" in "".join(senders):
                listed.update(sender for sender in senders if "@" in sender)
            yield from _rows(senders, {sender: self._sender_keys(sender) for sender in listed})
        if used["account"]:
            listed_accounts = used["account"].intersection(accounts)
            yield from _rows(accounts, {name: [f"account:{name}"] for name in listed_accounts})
        if used["number"]:
            yield from self._numbers_met(texts)
        if used["contains"]:
            for row, phrases in _found(self._phrases, _folded_together(texts)).items():
                yield row, [f"contains:{phrase}" for phrase in phrases]

    def _contacts_met(self, contacts: Sequence[str]) -> dict[str, list[str]]:
        domains, numbers, met = self._used["domain"], self._used["number"], defaultdict(list)
        for own in set(contacts):
            for contact in own.split():
                kind, _, value = contact.partition(":")
                if kind == "host":
                    if "/" in value:
                        if value in domains:
                            met[own].append(f"domain:{value}")
                        value = value.partition("/")[0]
                    while "." in value or ":" in value:
                        if value in domains:
                            met[own].append(f"domain:{value}")
                        value = value.partition(".")[2]
                elif value in numbers and kind in ("number", "short"):
                    met[own].append(f"number:{value}")
        return met

    def _sender_keys(self, sender: str) -> list[str]:
        hosts = parents(canonical_host(sender.rpartition("@")[2])) if "@" in sender else []
        named = [("sender", sender), ("number", sender), *(("domain", host) for host in hosts)]
        return [f"{kind}:{name}" for kind, name in named if name in self._used[kind]]

    def _numbers_met(self, texts: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """A rule's number counts even where it reads like a reference, and so is no contact."""
        digits = "\0".join(texts).encode().translate(None, _NOT_DIGITS)
        for row, tails in _found(self._tails, digits).items():
            for written in _LONG_NUMBER.findall(texts[row]):
                if written.translate(_SEPARATORS)[-_TAIL:] in tails:
                    yield row, [f"number:{canonical_number(written, self._region)}"]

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


def _rows(
    column: Sequence[str | None], met: Mapping[str, list[str]]
) -> list[tuple[int, list[str]]]:
    values = enumerate(column) if met else ()
    return [(row, met[value]) for row, value in values if value and value in met]


def _searcher(values: Iterable[str]) -> BytesAhoCorasick:
    return BytesAhoCorasick([value.encode() for value in values])


def _found(searcher: BytesAhoCorasick, joined: bytes) -> dict[int, set[str]]:
    """What occurs in each of some texts that are joined by NUL, which no text holds."""
    found = defaultdict(set)
    if matches := searcher.find_matches_as_indexes(joined, overlapping=True):
        ends = np.flatnonzero(np.frombuffer(joined, np.uint8) == 0).tolist()
        for _, start, end in matches:
            found[bisect(ends, start)].add(joined[start:end].decode())
    return found


def _folded_together(texts: Sequence[str]) -> bytes:
    """As `fold` gives them, joined by NUL. Most are ASCII, and are folded in one pass."""
    joined = "\0".join([text if text.isascii() else fold(text) for text in texts]).encode()
    joined = joined.translate(*_ascii_folding())
    while b"  " in joined:
        joined = joined.replace(b"  ", b" ")
    return joined


@cache
def _ascii_folding() -> tuple[bytes, bytes]:
    """The arguments for `bytes.translate`."""
    folded = {code: fold(f"a{chr(code)}a")[1:-1] for code in range(1, 128)}
    table = bytes(ord(folded.get(code) or chr(code)) for code in range(256))
    return table, bytes(code for code in folded if not folded[code])
