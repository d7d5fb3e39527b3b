"""Rules as files: plain lists of one value a line, and JSON for whole rules."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from spamloop.errors import InputError
from spamloop.rule import CONDITIONS, Rule
from spamloop.rules.checking import checked_rule

_HOSTS_FILE = re.compile(
    r"(?:0\.0\.0\.0|127\.0\.[01]\.1|255\.255\.255\.255|[\da-f]*::[\w%]*)\s+(.+)"
)
_OWN_MACHINE = re.compile(r"localhost(\.localdomain)?|local|broadcasthost|ip6-\w+|0\.0\.0\.0")
_ADBLOCK = re.compile(r"\|\|([^/^$]+)\^")
_COMMENT = re.compile(r"^[;!].*|\s#.*")
_FIELDS = ("action", *CONDITIONS, "per_hour", "expires", "note")


class Listed(NamedTuple):
    """`faults` names each line that is not a rule, with the reason."""

    rules: list[dict[str, Any]]
    faults: list[str]


def read_list(
    text: str, kind: str, shared: dict[str, Any], region: str | None, now: float
) -> Listed:
    r"""A rule for each value of `kind` in the text, with the `shared` action and other fields.

    >>> read_list("# Ours\r\n0.0.0.0 a.example\r\nco.uk", "domain", {"action": "hold"}, None, 0)[0]
    [{'action': 'hold', 'domain': 'a.example'}]
    """
    # A fault in the shared fields is not one of each line.
    checked_rule({**shared, kind: "a.example" if kind == "domain" else "80000"}, region, now)
    given = ((f"line {number}", {**shared, kind: value}) for number, value in _values(text, kind))
    return _checked(given, region, now)


def read_json(text: str, region: str | None, now: float) -> Listed:
    """What `as_json` wrote. Rules that have expired since are left out."""
    try:
        rules = [
            {name: rule.get(name) for name in _FIELDS}
            for rule in json.loads(text)
            if not rule.get("removed_at")
            and not (isinstance(rule.get("expires"), int | float) and rule["expires"] <= now)
        ]
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError("The file is not a JSON array of rules, as `export` writes.") from None
    return _checked(((f"rule {n}", rule) for n, rule in enumerate(rules, 1)), region, now)


def as_list(rules: Sequence[Rule], kind: str) -> list[str]:
    """The value of each rule, quoted where it would not be read back as it is."""
    values = (" ".join(rule.conditions[kind].splitlines()) for rule in rules)
    return [v if [*_values(v, kind)] == [(1, v)] else f'"{v}"' for v in values]


def as_json(rules: Sequence[Rule]) -> list[str]:
    return json.dumps(list(map(asdict, rules)), indent=1).splitlines()


def _checked(given: Iterator[tuple[str, dict[str, Any]]], region: str | None, now: float) -> Listed:
    listed = Listed([], [])
    for place, rule in given:
        try:
            checked_rule(rule, region, now)
            listed.rules.append(rule)
        except InputError as error:
            listed.faults.append(f"{place}: {error}")
    return listed


def _values(text: str, kind: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = line.strip()
        if len(line) > 1 and line[0] == line[-1] == '"':
            yield number, line[1:-1]
            continue
        # A phrase may hold any sign, so only a whole line can be a comment there.
        line = line if kind == "contains" else _COMMENT.sub("", line).strip()
        is_heading = number == 1 and line.lower() in (kind, f"{kind}s")
        if line and line[0] != "#" and not is_heading:
            yield from ((number, v) for v in (_domains(line) if kind == "domain" else [line]))


def _domains(line: str) -> list[str]:
    if hosts := _HOSTS_FILE.fullmatch(line):
        return [host for host in hosts[1].split() if not _OWN_MACHINE.fullmatch(host)]
    adblock = _ADBLOCK.fullmatch(line)
    return [adblock[1] if adblock else line]
