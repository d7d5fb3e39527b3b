"""Finds the rules that match each message of a batch, from a snapshot kept in memory."""

import re
import unicodedata
from bisect import bisect
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import filterfalse
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
from ahocorasick_rs import BytesAhoCorasick

from spamloop.clock import HOUR
from spamloop.rule import CONDITIONS
from spamloop.storage import ledger, rules
from spamloop.storage.database import Connection, Database
from spamloop.stream.decide import RuleMatches
from spamloop.stream.read import ReadBatch
from spamloop.text.contacts.hosts import listed, parents
from spamloop.text.contacts.links import refang
from spamloop.text.contacts.numbers import canonical_number
from spamloop.text.contacts.senders import (
    address_of,
    canonical_sender,
    names_of,
    spellings,
    unmarked,
)
from spamloop.text.reader import characters, tokens

_LONG_NUMBER = re.compile(r"[+0-9](?:[ ().-]{0,2}[0-9]){6,17}")
_SEPARATORS = str.maketrans("", "", " ().-")
# NUL is kept to part the texts, which never hold one.
_NOT_DIGITS = bytes(set(range(1, 256)) - set(b"0123456789"))
# Every spelling of a number ends in the same few digits.
_TAIL = 6
_PHONE_LIKE = ("number", "sender", "recipient")
# Nearly every sender is such a name or number, and goes by no other.
_PLAIN_SENDER = re.compile(r"[a-z0-9 ]*|\+(?!521|549)[0-9]+")
_AFTER_HOST = re.compile(r"\.?(?::\d+)?(/[^\s?#]{0,2000})?(?:\?([^\s#]{0,2000}))?")
_ENDS_A_SENTENCE = ".,;:!)]}>'\"*"
_DEEPEST_PAGE = 20


class FiledRule(NamedTuple):
    """`keys` are the conditions, such as "domain:bad.example". It is filed under the first."""

    id: int
    action: str
    expires: float | None
    per_hour: int
    keys: tuple[str, ...]

    def in_force(self, now: float) -> bool:
        return self.expires is None or now < self.expires


class Compared(NamedTuple):
    """What rules look at, for each message. `senders` and `contacts` are canonical."""

    texts: Sequence[str]
    senders: Sequence[str]
    accounts: Sequence[str | None]
    recipients: Sequence[str | None]
    contacts: Sequence[str]


class Matched(NamedTuple):
    """`hits` has the rows that each rule matched, and `limits` the limits on each row.

    Limits decide nothing until `limited`, which gives the number that each has `passed`.
    """

    rules: RuleMatches | None
    hits: Mapping[int, Sequence[int]]
    limits: Mapping[int, Sequence[FiledRule]]
    passed: Mapping[int, int] = {}

    def limited(self, before: Mapping[int, int], arrivals: Sequence[float]) -> "Matched":
        """Blocks what is beyond a limit, which let `before` pass earlier in the hour.

        A message that one limit blocks uses up no other.
        """
        if self.rules is None:
            return self
        block, beyond = self.rules.block.copy(), defaultdict(list)
        passed: dict[int, deque[float]] = defaultdict(deque)
        for row, limits in sorted(self.limits.items()):
            full = 0
            for limit in limits:
                times = passed[limit.id]
                while times and times[0] <= arrivals[row] - HOUR:
                    times.popleft()
                if before.get(limit.id, 0) + len(times) >= limit.per_hour:
                    beyond[full := limit.id].append(row)
            if full:
                block[row] = block[row] or full
            else:
                for limit in limits:
                    passed[limit.id].append(arrivals[row])
        counts = {id: len(times) for id, times in passed.items() if times}
        return Matched(self.rules._replace(block=block), {**self.hits, **beyond}, {}, counts)

    def limited_now(self, connection: Connection, now: float) -> "Matched":
        if not self.limits:
            return self
        ids = list({limit.id for limits in self.limits.values() for limit in limits})
        before = rules.passed_in_last_hour(connection, ids, now)
        return self.limited(before, [now] * (max(self.limits) + 1))


class RuleSet:
    """The rules as of `change`. It is never altered, so threads may share it."""

    def __init__(self, region: str | None) -> None:
        self.change, self._region = 0, region
        self._filed: dict[str, tuple[FiledRule, ...]] = {}
        # The values that rules use or have used: of each condition, and of them the prefixes'
        # kinds and the hosts of pages.
        kinds = (*CONDITIONS, "prefixed", "paged")
        self._used: dict[str, frozenset[str]] = dict.fromkeys(kinds, frozenset())
        self._tails = self._phrases = _searcher([])

    def updated(self, changed: Iterable[Sequence[Any]], change: int) -> "RuleSet":
        """A copy with these rows of `storage.rules.changed_since` added or taken out."""
        new = RuleSet(self._region)
        new.change, new._filed = change, self._filed.copy()
        added: dict[str, list[str]] = defaultdict(list)
        for id, action, expires, per_hour, removed, *values in changed:
            keys = self.keys(zip(CONDITIONS, values, strict=True))
            entries = tuple(entry for entry in new._filed.pop(keys[0], ()) if entry.id != id)
            if not removed:
                entries += (FiledRule(id, action, expires, per_hour or 0, keys),)
                for key in keys:
                    kind, _, value = key.partition(":")
                    added[kind].append(value)
                    if kind in _PHONE_LIKE and value.endswith("*"):
                        added["prefixed"].append(kind)
                    elif kind == "domain" and _is_page(value):
                        added["paged"].append(value.partition("/")[0])
            if entries:
                new._filed[keys[0]] = entries
        new._used = self._used | {kind: self._used[kind].union(added[kind]) for kind in added}
        tails = (number[-_TAIL:] for number in new._used["number"] if len(number) >= _TAIL)
        new._tails = _searcher(tails) if added["number"] else self._tails
        new._phrases = _searcher(new._used["contains"]) if added["contains"] else self._phrases
        return new

    def keys(self, pairs: Iterable[tuple[str, str | None]]) -> tuple[str, ...]:
        """`pairs` are conditions with their values, in the order of `CONDITIONS`."""
        return tuple(f"{kind}:{self._compared(kind, value)}" for kind, value in pairs if value)

    def same(self, action: str, keys: tuple[str, ...], now: float) -> list[int]:
        """The rules in force with that action and those conditions."""
        filed = self._filed.get(keys[0], ())
        return [e.id for e in filed if (e.action, e.keys) == (action, keys) and e.in_force(now)]

    def match(self, messages: Compared, now: float) -> Matched:
        """Of several rules with one action, the oldest is named."""
        if not self._filed:
            return Matched(None, {}, {})
        met: dict[int, set[str]] = defaultdict(set)
        for row, keys in self._conditions_met(messages):
            met[row].update(keys)
        rows_by_keys: dict[frozenset[str], list[int]] = defaultdict(list)
        for row, keys in met.items():
            rows_by_keys[frozenset(keys)].append(row)
        ids = {action: np.zeros(len(messages.texts), np.int64) for action in RuleMatches._fields}
        hits: dict[int, list[int]] = defaultdict(list)
        limits: dict[int, list[FiledRule]] = {}
        for keys, rows in rows_by_keys.items():
            filed = sorted((e for key in keys for e in self._filed.get(key, ())), reverse=True)
            found = [each for each in filed if keys.issuperset(each.keys) and each.in_force(now)]
            if own := [entry for entry in found if entry.per_hour]:
                limits |= dict.fromkeys(rows, own)
            for entry in found:
                if not entry.per_hour:
                    ids[entry.action][rows] = entry.id
                    hits[entry.id] += rows
        return Matched(RuleMatches(**ids) if hits or limits else None, hits, limits)

    def match_batch(self, read: ReadBatch, now: float) -> Matched:
        batch = read.batch
        columns = batch.texts, read.senders, batch.accounts, batch.recipients, read.contacts
        return self.match(Compared(*columns), now)

    def _conditions_met(self, messages: Compared) -> Iterator[tuple[int, Iterable[str]]]:
        """Sets and joined texts are sifted first, since few messages meet any condition."""
        used, (texts, senders, accounts, recipients, contacts) = self._used, messages
        if used["domain"] or used["number"]:
            yield from _rows(contacts, set(contacts), self._contact_keys)
        if used["paged"]:
            for row, hosts in _rows(contacts, set(contacts), self._paged_hosts):
                yield row, self._keys("domain", _pages(texts[row], hosts))
        if used["domain"] or used["number"] or used["sender"]:
            named = set(senders)
            if used["prefixed"].isdisjoint(("sender", "number")):
                named = {*filterfalse(_PLAIN_SENDER.fullmatch, named)}
                named.update(*(used[kind].intersection(senders) for kind in ("sender", "number")))
            yield from _rows(senders, named, self._sender_keys)
        if used["account"]:
            limited = used["account"].intersection(accounts)
            yield from _rows(accounts, limited, lambda name: [f"account:{name}"])
        if used["recipient"]:
            yield from _rows(recipients, set(recipients), self._recipient_keys)
        if used["number"]:
            yield from self._numbers_met(texts)
        if used["contains"]:
            for row, phrases in _found(self._phrases, _folded_together(texts)).items():
                yield row, [f"contains:{phrase}" for phrase in phrases]

    def _keys(self, kind: str, names: list[str]) -> list[str]:
        """The conditions of one kind that something with these names meets."""
        if kind in self._used["prefixed"]:
            written = [each for name in names for each in spellings(name, self._region)]
            names = names + [f"{w[:n]}*" for w in written for n in range(1, len(w) + 1)]
        return [f"{kind}:{name}" for name in self._used[kind].intersection(names)]

    def _contact_keys(self, contacts: str) -> list[str]:
        keys = []
        for contact in contacts.split():
            kind, _, value = contact.partition(":")
            if kind == "host":
                keys += self._keys("domain", [value, *parents(value.partition("/")[0])])
            elif kind in ("number", "short"):
                keys += self._keys("number", [unmarked(value)])
        return keys

    def _paged_hosts(self, contacts: str) -> list[str]:
        hosts = (key[5:].partition("/")[0] for key in contacts.split() if key.startswith("host:"))
        return [*self._used["paged"].intersection(name for h in hosts for name in parents(h))]

    def _sender_keys(self, sender: str) -> list[str]:
        names = names_of(canonical_sender(fold(sender), self._region), self._region)
        domains = [name[2:] for name in names if name.startswith("*@")]
        keys = self._keys("sender", names) + self._keys("number", names[:1])
        return keys + self._keys("domain", domains)

    def _recipient_keys(self, recipient: str) -> list[str]:
        canonical = canonical_sender(recipient, self._region)
        return self._keys("recipient", names_of(canonical, self._region))

    def _numbers_met(self, texts: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """A rule's number counts even where it reads like a reference, and so is no contact."""
        digits = "\0".join(texts).encode().translate(None, _NOT_DIGITS)
        for row, tails in _found(self._tails, digits).items():
            for written in _LONG_NUMBER.findall(texts[row]):
                if written.translate(_SEPARATORS)[-_TAIL:] in tails:
                    yield row, [f"number:{unmarked(canonical_number(written, self._region) or '')}"]

    def _compared(self, kind: str, value: str) -> str:
        if kind in _PHONE_LIKE:
            # A national number may have been stored before the region was set.
            if value[0] != "+":
                value = canonical_sender(fold(value), self._region)
            return address_of(value, self._region)
        if kind == "domain" and _is_page(value):
            page = fold(unquote(value)).removesuffix("/*").partition(" ")[0]
            return page.rstrip(_ENDS_A_SENTENCE)
        return fold(value) if kind == "contains" else value


def _is_page(domain: str) -> bool:
    """A short link is not, since its path is part of the contact."""
    host, _, path = domain.partition("/")
    return bool(path) and host not in listed("shorteners") and host not in listed("chats")


def _pages(text: str, hosts: Iterable[str]) -> list[str]:
    """Each page of these hosts in the text, with each of its parameters, and each folder above.

    >>> _pages("See A.example/b/C?id=7.", ["a.example"])
    ['a.example/b', 'a.example/b/c', 'a.example/b/c?id=7']
    """
    plain, found = fold(unquote(refang(text))), []
    for host in hosts:
        for link in re.finditer(rf"(?<![a-z0-9-]){re.escape(host)}", plain):
            after = _AFTER_HOST.match(plain, link.end())
            path, query = after.groups("") if after else ("", "")
            folders = [*filter(None, path.rstrip(_ENDS_A_SENTENCE).split("/"))][:_DEEPEST_PAGE]
            found += [f"{host}/{'/'.join(folders[: n + 1])}" for n in range(len(folders))]
            parameters = filter(None, query.rstrip(_ENDS_A_SENTENCE).split("&"))
            found += [f"{host}/{'/'.join(folders)}?{each}" for each in parameters]
    return found


class ActiveRules:
    """The latest snapshot. Only the rules that changed are read again."""

    def __init__(self, database: Database, region: str | None) -> None:
        self._database, self._region = database, region
        self.loaded = RuleSet(region)

    def current(self) -> RuleSet:
        return self._database.ask(self.catch_up)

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
    column: Sequence[str | None], values: Iterable[str | None], keys: Callable[[str], list[str]]
) -> list[tuple[int, list[str]]]:
    """The rows that have one of `values`, with the keys that it gives, if any."""
    met = {value: own for value in values if value and (own := keys(value))}
    rows = enumerate(column) if met else ()
    return [(row, met[value]) for row, value in rows if value and value in met]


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
